// The smaller modules: assert, util, readline, child_process, crypto and os.

function isDeepEqual(left, right, same, seen = new Map()) {
  if (Object(left) !== left || Object(right) !== right) return same(left, right);
  if (left === right || seen.get(left) === right) return true;
  seen.set(left, right);
  const equal = (a, b) => isDeepEqual(a, b, same, seen);
  if (same === Object.is && Object.getPrototypeOf(left) !== Object.getPrototypeOf(right))
    return false;
  if (Array.isArray(left) !== Array.isArray(right) || left.length !== right.length) return false;
  if (left instanceof Date) return +left === +right;
  if ((left instanceof RegExp || left instanceof Error) && String(left) !== String(right))
    return false;
  if (left instanceof Map || left instanceof Set) {
    const rest = [...right];
    const takes = (item) => {
      const at = rest.findIndex((other) =>
        isDeepEqual(item, other, same, new Map([[left, right]])),
      );
      return at >= 0 && rest.splice(at, 1);
    };
    return [...left].every(takes) && !rest.length;
  }
  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && equal(left[key], right[key]))
  );
}

const loosely = (left, right) => left == right || (left !== left && right !== right);

class AssertionError extends Error {}
AssertionError.prototype.name = "AssertionError";

function check(holds, message, otherwise, details = {}) {
  if (holds) return;
  if (message instanceof Error) throw message;
  throw Object.assign(failure(AssertionError, "ERR_ASSERTION", message ?? otherwise()), details);
}

function matches(error, expected) {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    return expected !== Error && !Error.isPrototypeOf(expected) && expected(error) === true;
  }
  const keys = Object(expected) !== expected ? [] : Object.keys(expected);
  return [...keys, ...(expected instanceof Error ? ["name", "message"] : [])].every((key) =>
    expected[key] instanceof RegExp
      ? expected[key].test(error[key])
      : isDeepEqual(error[key], expected[key], Object.is),
  );
}

function asserter(strict) {
  const assert = (value, message) =>
    check(value, message, () => "The expression evaluated to a falsy value");
  const same = strict ? Object.is : loosely;
  const comparisons = {
    equal: same,
    strictEqual: Object.is,
    deepEqual: (a, b) => isDeepEqual(a, b, same),
    deepStrictEqual: (a, b) => isDeepEqual(a, b, Object.is),
  };
  for (const [name, compare] of Object.entries(comparisons)) {
    for (const wanted of [true, false]) {
      const operator = wanted ? name : `not${name[0].toUpperCase()}${name.slice(1)}`;
      assert[operator] = (actual, expected, message) =>
        check(
          compare(actual, expected) === wanted,
          message,
          () => `Expected ${inspect(actual)} to be ${operator} to ${inspect(expected)}`,
          { actual, expected, operator },
        );
    }
  }
  return Object.assign(assert, {
    AssertionError,
    ok: assert,
    fail: (message) => check(false, message, () => "Failed"),
    match: (text, pattern, message) =>
      check(pattern.test(text), message, () => `${inspect(text)} does not match ${pattern}`),
    doesNotMatch: (text, pattern, message) =>
      check(!pattern.test(text), message, () => `${inspect(text)} matches ${pattern}`),
    ifError: (value) => check(value === undefined || value === null, value, () => inspect(value)),
    doesNotReject: async (action) => void (await (typeof action === "function" ? action() : action)),
    doesNotThrow: (action) => void action(),
    throws(action, expected, message) {
      try {
        action();
      } catch (error) {
        if (matches(error, expected)) return;
        throw error;
      }
      check(false, message, () => "Missing expected exception.");
    },
    rejects: (action, expected, message) =>
      (typeof action === "function" ? action() : action).then(
        () => check(false, message, () => "Missing expected rejection."),
        (error) =>
          check(matches(error, expected), error instanceof Error ? error : message, () =>
            inspect(error),
          ),
      ),
  });
}
builtins.assert = asserter(false);
builtins["assert/strict"] = builtins.assert.strict = asserter(true);

builtins.util = {
  format,
  inspect,
  TextEncoder,
  TextDecoder,
  isDeepStrictEqual: (left, right) => isDeepEqual(left, right, Object.is),
  promisify: (action) =>
    action === builtins.timers.setTimeout
      ? builtins["timers/promises"].setTimeout
      : (...values) =>
          new Promise((resolve, reject) =>
            action(...values, (error, result) => (error ? reject(error) : resolve(result))),
          ),
};

function structuredClone(value, copies = new Map()) {
  if (typeof value === "function") throw new TypeError(`${value} could not be cloned.`);
  if (Object(value) !== value) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value))
    return new value.constructor(value);
  const Kind = [Array, Map, Set].find((kind) => value instanceof kind) ?? Object;
  const copy = new Kind();
  copies.set(value, copy);
  const clone = (item) => structuredClone(item, copies);
  if (Kind === Map) for (const [key, item] of value) copy.set(clone(key), clone(item));
  else if (Kind === Set) for (const item of value) copy.add(clone(item));
  else for (const [key, item] of Object.entries(value)) copy[key] = clone(item);
  return copy;
}
globalThis.structuredClone = (value) => structuredClone(value);

class Interface extends EventEmitter {
  #input;
  #output;
  #rest = "";
  #lines = [];
  #next = 0;
  #isOver = false;
  #closed = false;
  #answer;
  #wake;
  constructor({ input, output }) {
    super();
    [this.#input, this.#output] = [input, output];
    const decoder = new StringDecoder();
    input.on("data", (chunk) => this.#receive(decoder.write(chunk)));
    input.on("end", () => this.#receive(decoder.end(), true));
    input.on("error", (error) => (this.#wake ? this.#wake(Promise.reject(error)) : this.emit("error", error)));
  }
  #receive(text, isLast = false) {
    const lines = (this.#rest + text).split("\n");
    this.#rest = isLast && lines.at(-1) ? "" : lines.pop();
    const wasIdle = this.#next === this.#lines.length;
    this.#lines = wasIdle ? lines : this.#lines.slice(this.#next).concat(lines);
    [this.#next, this.#isOver] = [0, isLast];
    this.#input.pause();
    if (this.#wake) this.#wake();
    else if (wasIdle) this.#flow();
  }
  // Undefined if the next line has yet to come.
  #line() {
    if (this.#next < this.#lines.length) return this.#lines[this.#next++].replace(/\r$/, "");
    if (this.#isOver) this.close();
    else this.#input.resume();
  }
  // After an answer, promise jobs get their turn to ask the next question.
  #flow() {
    for (let line; !this.#closed && (line = this.#line()) !== undefined; ) {
      const answer = this.#answer;
      this.#answer = undefined;
      if (!answer) this.emit("line", line);
      else {
        tasks.push(() => this.#flow());
        return answer(line);
      }
    }
  }
  question(prompt, answer) {
    this.#output?.write(prompt);
    if (!answer) return new Promise((resolve) => (this.#answer = resolve));
    this.#answer = answer;
  }
  close() {
    if (this.#closed) return;
    this.#closed = true;
    this.#input.pause();
    this.emit("close");
  }
  async *[Symbol.asyncIterator]() {
    this.#wake = () => {};
    while (!this.#closed) {
      const line = this.#line();
      if (line !== undefined) yield line;
      else if (!this.#closed) await new Promise((resolve) => (this.#wake = resolve));
    }
  }
}
builtins.readline = builtins["readline/promises"] = {
  createInterface: (options, output) =>
    new Interface(options.input ? options : { input: options, output }),
};

const SIGNALS = { 2: "SIGINT", 9: "SIGKILL", 13: "SIGPIPE", 15: "SIGTERM" };

function spawnSync(program, words = [], options = {}) {
  if (!Array.isArray(words)) return spawnSync(program, [], words);
  const { cwd, env = process.env, input = "", encoding, timeout, shell } = options;
  const stdio = Array.isArray(options.stdio)
    ? options.stdio
    : Array(3).fill(options.stdio ?? "pipe");
  const argv = shell
    ? [shell === true ? "/bin/sh" : shell, "-c", [program, ...words].join(" ")]
    : [program, ...words];
  try {
    const [status, signal, ...outputs] = host(
      "run",
      argv,
      { cwd, env, stdio, timeout },
      Buffer.from(input),
    );
    const [stdout, stderr] = outputs.map((text, at) => {
      if ((stdio[at + 1] ?? "pipe") !== "pipe") return null;
      const bytes = Buffer.from(text, "latin1");
      return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
    });
    return { status: signal ? null : status, signal: SIGNALS[signal] ?? null, stdout, stderr };
  } catch ({ code }) {
    return {
      error: failure(Error, code, `spawnSync ${program} ${code}`),
      status: null,
      signal: null,
      stdout: null,
      stderr: null,
    };
  }
}

function execFileSync(program, words = [], options = {}) {
  if (!Array.isArray(words)) return execFileSync(program, [], words);
  const result = spawnSync(program, words, options);
  if (result.error) throw result.error;
  if (!options.stdio) host("write", 2, result.stderr);
  if (result.status === 0) return result.stdout;
  const said = result.stderr?.length ? `\n${result.stderr}` : "";
  throw Object.assign(new Error(`Command failed: ${[program, ...words].join(" ")}${said}`), result);
}

builtins.child_process = {
  spawnSync,
  execFileSync,
  execSync: (command, options) => execFileSync(command, [], { shell: true, ...options }),
  exec: () => unsupported("child_process.exec (execSync is)"),
  spawn: () => unsupported("child_process.spawn (spawnSync is)"),
};

globalThis.crypto = builtins.crypto = {
  randomBytes: (size) =>
    Buffer.concat(
      Array.from({ length: Math.ceil(size / 65536) }, (_, n) =>
        host("random", Math.min(65536, size - n * 65536)),
      ),
    ),
  randomUUID() {
    const bytes = host("random", 16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
  createHash(algorithm) {
    const parts = [];
    return {
      update(data, encoding) {
        parts.push(typeof data === "string" ? Buffer.from(data, encoding) : Buffer.from(data));
        return this;
      },
      digest(encoding) {
        const digest = host("digest", algorithm, Buffer.concat(parts));
        return encoding ? digest.toString(encoding) : digest;
      },
    };
  },
};

builtins.os = {
  EOL: "\n",
  platform: () => "linux",
  homedir: () => process.env.HOME,
  tmpdir: () => process.env.TMPDIR ?? "/tmp",
  hostname: () => operations.readFile("/etc/hostname", "utf8").trim(),
};
builtins.perf_hooks = { performance };
