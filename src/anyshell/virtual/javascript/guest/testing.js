// `node:test` and `node --test`, which report in TAP as Node does when it has no terminal.

const RESULTS_MARK = "\0results ";
const attempt = (action, context) =>
  action.length > 1
    ? new Promise((resolve, reject) => action(context, (error) => (error ? reject(error) : resolve())))
    : action.call(context, context);

class MockTracker {
  #undo = [];
  fn(original = () => {}, implementation = original) {
    const [calls, once] = [[], []];
    const mocked = function (...values) {
      const call = { arguments: values, error: undefined, result: undefined, this: this };
      calls.push(call);
      try {
        return (call.result = (once.shift() ?? implementation).apply(this, values));
      } catch (error) {
        throw (call.error = error);
      }
    };
    mocked.mock = {
      calls,
      callCount: () => calls.length,
      resetCalls: () => void calls.splice(0),
      mockImplementation: (action) => void (implementation = action),
      mockImplementationOnce: (action) => void once.push(action),
      restore: () => void (implementation = original),
    };
    return mocked;
  }
  method(owner, name, implementation = owner[name]) {
    const original = owner[name];
    const mocked = (owner[name] = this.fn(original, implementation));
    this.#undo.push((mocked.mock.restore = () => void (owner[name] = original)));
    return mocked;
  }
  restoreAll() {
    for (const undo of this.#undo.splice(0).reverse()) undo();
  }
  reset() {
    this.restoreAll();
  }
  get timers() {
    return unsupported("mock.timers");
  }
}

let openSuite, rootSuite, runningTest;

class Test {
  children = [];
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  notes = [];
  last = Promise.resolve();
  constructor(parent, isSuite, values, flags = {}) {
    this.action = values.find((value) => typeof value === "function");
    const { skip, todo, timeout } = { ...values.find((it) => typeof it === "object"), ...flags };
    const name = typeof values[0] === "string" ? values[0] : this.action?.name || "<anonymous>";
    Object.assign(this, { parent, isSuite, name, skip, todo, timeout });
    parent?.children.push(this);
  }
  // A suite's tests wait until it runs, and any other's start as soon as the one before has ended.
  add(isSuite, values, flags) {
    const child = new Test(this, isSuite, values, flags);
    if (isSuite && !child.skip) {
      const outer = openSuite;
      openSuite = child;
      child.built = (async () => child.action?.({ name: child.name }))().catch((it) => child.fail(it));
      openSuite = outer;
    }
    return this.isSuite ? Promise.resolve() : (this.last = this.last.then(() => child.run()));
  }
  fail(error) {
    const message = error instanceof Error ? error.message : inspect(error);
    const details = error instanceof AssertionError ? ["expected", "actual", "operator"] : [];
    this.failure ??= {
      error: message,
      code: error?.code ?? "ERR_TEST_FAILURE",
      ...Object.fromEntries(details.filter((key) => key in error).map((key) => [key, inspect(error[key])])),
      ...(error?.stack && { stack: error.stack.split("\n    at ").slice(1).join("\n") }),
    };
  }
  async #guard(actions, context) {
    try {
      for (const action of actions) await attempt(action, context);
    } catch (error) {
      this.fail(error);
    }
  }
  #inherited(kind) {
    return this.parent ? [...this.parent.#inherited(kind), ...this.parent.hooks[kind]] : [];
  }
  #context() {
    const hook = (kind) => [kind, (action) => void this.hooks[kind].push(action)];
    return {
      ...Object.fromEntries(Object.keys(this.hooks).map(hook)),
      name: this.name,
      mock: new MockTracker(),
      assert: builtins.assert,
      test: (...values) => this.add(false, values),
      skip: (reason) => void (this.skip = reason ?? true),
      todo: (reason) => void (this.todo = reason ?? true),
      diagnostic: (text) => void this.notes.push(text),
    };
  }
  async #runBody(context) {
    let timer;
    const interrupted = new Promise((_, reject) => {
      runningTest = { reject };
      const late = () => reject(new Error(`test timed out after ${this.timeout}ms`));
      if (this.timeout < Infinity) timer = builtins.timers.setTimeout(late, this.timeout);
    });
    await this.#guard([() => Promise.race([interrupted, attempt(this.action, context)])]);
    cancel(timer);
    await this.last;
  }
  async run() {
    const [start, context, outer] = [clock(), this.#context(), runningTest];
    const pattern = process.env.NODE_TEST_NAME_PATTERN;
    if (pattern && !this.isSuite && !this.#lineage().some((name) => new RegExp(pattern).test(name)))
      this.skip = "test name does not match pattern";
    if (!this.skip) {
      await this.parent.#guard(this.parent.hooks.before.splice(0), context);
      if (this.parent.failure && this.parent.isSuite) this.fail(new Error("a hook of its suite failed"));
      else if (this.isSuite) {
        await this.built;
        for (const child of this.children) await child.run();
      } else {
        await this.#guard(this.#inherited("beforeEach"), context);
        if (this.action && !this.failure) await this.#runBody(context);
        await this.#guard(this.#inherited("afterEach").reverse(), context);
      }
      await this.end(context);
    }
    context.mock.restoreAll();
    [runningTest, this.duration] = [outer, clock() - start];
  }
  #lineage() {
    return this.parent ? [this.name, ...this.parent.#lineage()] : [];
  }
  async end(context) {
    await this.#guard(this.hooks.after.splice(0), context);
    const count = this.children.filter((child) => child.failure && !child.todo).length;
    if (count && this.parent) this.fail({ [CUSTOM_INSPECT]: () => `${count} subtest${count > 1 ? "s" : ""} failed` });
  }
  toJSON() {
    if (this.duration === undefined && !this.parent?.skip)
      this.fail(new Error("Promise resolution is still pending but the event loop has already resolved"));
    const { name, isSuite, skip, todo, failure, duration = 0, notes, children } = this;
    return { name, isSuite, skip, todo, failure, duration, notes, children };
  }
}

// Prints the results, and tells whether all is well.
function reportTests(results, start) {
  const counts = { tests: 0, suites: 0, pass: 0, fail: 0, cancelled: 0, skipped: 0, todo: 0 };
  const lines = ["TAP version 13"];
  const field = ([key, text]) =>
    String(text).includes("\n") || key === "stack"
      ? [`${key}: |-`, ...text.split("\n").map((line) => `  ${line}`)]
      : `${key}: ${key === "error" || key === "code" ? inspect(text) : text}`;
  function show(tests, margin) {
    tests.forEach(({ name, isSuite, skip, todo, failure, duration, notes, children, output }, at) => {
      const say = (...texts) => lines.push(...texts.map((text) => margin + text));
      const [word, reason] = skip ? ["SKIP", skip] : ["TODO", todo];
      const remark = reason ? ` # ${word}${reason === true ? "" : ` ${reason}`}` : "";
      say(...(output ?? []).map((text) => `# ${text}`), `# Subtest: ${name}`);
      if (children.length) show(children, `${margin}    `);
      const details = { duration_ms: duration, ...(isSuite && { type: "'suite'" }), ...failure };
      say(`${failure ? "not ok" : "ok"} ${at + 1} - ${name}${remark}`);
      say(...["---", ...Object.entries(details).flatMap(field), "..."].map((text) => `  ${text}`));
      say(...notes.map((text) => `# ${text}`));
      counts[isSuite ? "suites" : "tests"]++;
      if (!isSuite) counts[skip ? "skipped" : todo ? "todo" : failure ? "fail" : "pass"]++;
    });
    lines.push(`${margin}1..${tests.length}`);
  }
  show(results, "");
  for (const entry of Object.entries({ ...counts, duration_ms: clock() - start }))
    lines.push(`# ${entry.join(" ")}`);
  host("write", 1, `${lines.join("\n")}\n`);
  return !results.some((result) => result.failure && !result.todo);
}

function currentSuite() {
  if (!rootSuite) {
    const [start, isChild] = [clock(), process.env.NODE_TEST_CONTEXT];
    delete process.env.NODE_TEST_CONTEXT;
    rootSuite = new Test(undefined, false, ["root"]);
    rootSuite.last = new Promise((resolve) => tasks.push(resolve));
    const interrupt = (error) => {
      if (runningTest) return runningTest.reject(error);
      warn(error);
      process.exitCode = 1;
    };
    process.on("uncaughtException", interrupt).once("beforeExit", () => rootSuite.end({}));
    process.on("exit", () => {
      const results = stringify(rootSuite.children);
      if (rootSuite.failure) warn(rootSuite.failure.error);
      if (isChild) host("write", 1, `\n${RESULTS_MARK}${results}\n`);
      const isWell = isChild || reportTests(parse(results), start);
      if (!isWell || rootSuite.failure) process.exitCode = 1;
    });
  }
  return openSuite ?? rootSuite;
}

// Each file runs in a process of its own.
function runTestFiles(files, pattern) {
  const start = clock();
  const env = { ...process.env, NODE_TEST_CONTEXT: "child", NODE_TEST_NAME_PATTERN: pattern ?? "" };
  const results = files.flatMap((name) => {
    const { status, stdout, stderr } = spawnSync("node", [name], { env, encoding: "utf8" });
    const [printed, reported = "[]"] = stdout.split(`\n${RESULTS_MARK}`);
    const tests = parse(reported.split("\n")[0]);
    const failure = status !== 0 && { error: "test failed", code: "ERR_TEST_FAILURE", exitCode: status };
    if (failure || !tests.length) tests.push({ name, failure, duration: 0, notes: [], children: [] });
    tests[0].output = (printed + stderr).split("\n").filter(Boolean);
    return tests;
  });
  process.exitCode = reportTests(results, start) ? 0 : 1;
}

function declaring(isSuite) {
  const form = (flags) => (...values) => currentSuite().add(isSuite, values, flags);
  return Object.assign(form(), { skip: form({ skip: true }), todo: form({ todo: true }), only: form() });
}

{
  const [test, suite] = [declaring(false), declaring(true)];
  builtins["node:test"] = Object.assign(test, { test, it: test, describe: suite, suite });
  test.mock = new MockTracker();
  for (const kind of ["before", "after", "beforeEach", "afterEach"])
    test[kind] = (action) => void currentSuite().hooks[kind].push(action);
}
