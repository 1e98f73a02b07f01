// CommonJS, stack traces, and the entry points that the host calls.

const evaluate = eval;
const cache = Object.create(null);
let mainModule;
let isMainPending = false;

// Evaluated code has no file name, so each file gets line numbers that follow the last one's.
const sources = [];
let nextLine = 1;

function evaluateFile(name, code, before = "", after = "") {
  const firstLine = ++nextLine;
  sources.push({ name, firstLine });
  nextLine += code.split("\n").length;
  return evaluate(before + "\n".repeat(firstLine - 1) + code + after);
}

Error.prepareStackTrace = (error, frames) => {
  const lines = [];
  for (const frame of frames) {
    let [name, line] = [frame.getFileName(), frame.getLineNumber()];
    if (name === "<input>") {
      const source = sources.findLast(({ firstLine }) => firstLine <= line);
      [name, line] = [source?.name, line - source?.firstLine + 1];
    }
    if (!name?.startsWith("/")) continue;
    const [place, caller] = [`${name}:${line}:${frame.getColumnNumber()}`, frame.getFunctionName()];
    lines.push(`\n    at ${caller && !caller.startsWith("<") ? `${caller} (${place})` : place}`);
  }
  return Error.prototype.toString.call(error) + lines.join("");
};

function requireFrom(importer) {
  const resolve = (name) => {
    const found = host("resolve", importer, name, "require");
    if (found) return found;
    if (
      name.startsWith("node:") ||
      /^(https?|net|zlib|worker_threads|vm|dns|tls)$/.test(name)
    ) {
      unsupported(`the module ${name}`);
    }
    throw failure(Error, "MODULE_NOT_FOUND", `Cannot find module '${name}'`);
  };
  const require = (name) => {
    const builtin = [name, name.replace(/^node:/, "")].find((it) => Object.hasOwn(builtins, it));
    if (builtin) return builtins[builtin];
    const file = resolve(name);
    if (!cache[file]) {
      const code = operations.readFile(file, "utf8").replace(/^\ufeff/, "");
      if (file.endsWith(".json")) cache[file] = { exports: parse(code) };
      else compile(file, code)();
    }
    return cache[file].exports;
  };
  return Object.defineProperties(Object.assign(require, { resolve, cache }), {
    main: { get: () => mainModule },
  });
}
builtins.module = { createRequire: (url) => requireFrom(builtins.url.fileURLToPath(url)) };

const WRAPPER = ["(function (exports, require, module, __filename, __dirname, $mport) {", "\n})"];

// Evaluated code does not know its file, so each `import(` becomes a call of a function that does.
// The engine tells one in code from one in a string: only there is nonsense in its place an error.
function withOwnImports(source) {
  const parses = (at, word) => {
    try {
      return Boolean(evaluate(WRAPPER.join(source.slice(0, at) + word + source.slice(at + 6))));
    } catch {
      return false;
    }
  };
  return source.replace(/(?<![\w$.])import(?=\s*\()/g, (word, at) =>
    !parses(at, "@@") && parses(at, "(0)") ? "$mport" : word,
  );
}

const importFrom = (file) => async (given) => {
  const name = String(given);
  return import(host("resolve", file, name, "import") ?? name);
};

function compile(file, code) {
  const body = evaluateFile(file, withOwnImports(code.replace(/^#!/, "//")), ...WRAPPER);
  return (isMain = false) => {
    const module = (cache[file] = { id: file, filename: file, exports: {} });
    if (isMain) mainModule = module;
    try {
      body.call(
        module.exports,
        module.exports,
        requireFrom(file),
        module,
        file,
        path.dirname(file),
        importFrom(file),
      );
    } catch (error) {
      delete cache[file];
      throw error;
    }
  };
}

function runMain({ path: file, code, isFile, isModule, prints, checks, preloads, tests, pattern }) {
  if (tests) return runTestFiles(tests, pattern);
  preloads.forEach(requireFrom(`${process.cwd()}/[preload]`));
  if (prints) return log(evaluateFile(file, code));
  let program;
  if (!(isModule ?? file.endsWith(".mjs"))) {
    try {
      program = compile(file, code);
    } catch (error) {
      const mayBeModule = /\bawait\b|import\.meta/.test(code) || host("is_module", file, code);
      if (isModule === false || file.endsWith(".cjs") || !mayBeModule) throw error;
    }
  }
  if (program) return checks || program(isFile);
  isMainPending = true;
  import(file).then(
    () => (isMainPending = false),
    (error) => {
      isMainPending = false;
      if (!checks || error instanceof SyntaxError) uncaught(error);
    },
  );
}

function uncaught(error) {
  if (process.emit("uncaughtException", error)) return;
  groupIndent = "";
  warn(error instanceof Error ? error : `Uncaught ${inspect(error)}`);
  process.exit(1);
}

// The listeners of `beforeExit` may give the loop more to do.
let isIdle = false;
function windDown() {
  if (isIdle || !process.listenerCount("beforeExit")) process.exit(isMainPending ? 13 : undefined);
  isIdle = true;
  process.emit("beforeExit", process.exitCode ?? 0);
}

// Gives what the host takes for "go on".
function guarded(action) {
  for (let next = action; next; next = ticks.shift()) {
    try {
      next();
    } catch (error) {
      try {
        uncaught(error);
      } catch {
        host("exit", 7);
      }
    }
  }
  return "null";
}

const exportsOf = (module) =>
  Object.getOwnPropertyNames(module).filter((key) => /^[a-z]\w*$/i.test(key));

Object.defineProperty(globalThis, "__runtime", {
  value: Object.freeze({
    builtins: stringify(
      Object.fromEntries(
        Object.entries(builtins).map(([name, module]) => [name, exportsOf(module)]),
      ),
    ),
    start: (settings) =>
      guarded(() => {
        const { argv, env, pid, version, seed } = settings;
        [randomA, randomB, randomC, randomD] = seed;
        startTime = clock();
        Object.assign(process, { argv, env, pid, version, versions: { node: version.slice(1) } });
        globalThis.require = requireFrom(settings.path);
        if (!settings.isFile)
          Object.assign(globalThis, { fs, path, os: builtins.os, util: builtins.util });
        runMain(settings);
      }),
    rejected: () =>
      guarded(() => {
        const reason = globalThis.__reason;
        delete globalThis.__reason;
        if (!process.emit("unhandledRejection", reason)) throw reason;
      }),
    step() {
      const next = ticks.shift() ?? nextTask();
      isIdle &&= !next;
      return guarded(next ?? windDown);
    },
  }),
});
