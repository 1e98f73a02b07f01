// The way to the host, and the event emitter. All the files of this folder share one scope.

const rawHost = globalThis.__host;
delete globalThis.__host;
const { stringify, parse } = JSON;
const builtins = {};

function bytesOf(view) {
  const whole = view.byteOffset === 0 && view.byteLength === view.buffer.byteLength;
  return whole
    ? view.buffer
    : view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
}

// Only the last argument may be bytes.
function host(...request) {
  const answer = ArrayBuffer.isView(request.at(-1))
    ? rawHost(stringify(request.slice(0, -1)), bytesOf(request.at(-1)))
    : rawHost(stringify(request));
  if (answer instanceof ArrayBuffer) return new Buffer(answer);
  if (Array.isArray(answer)) return answer[0];
  const { code, errno, message } = answer;
  const wording =
    code === "EEXIST"
      ? "file already exists"
      : code === "EISDIR"
        ? "illegal operation on a directory"
        : message[0].toLowerCase() + message.slice(1);
  throw Object.assign(new Error(`${code}: ${wording}`), { errno, code });
}

function failure(Kind, code, message) {
  return Object.assign(new Kind(message), { code });
}

function unsupported(what) {
  host("report", `${what} is not in this sandbox's JavaScript`);
  throw failure(Error, "ERR_NOT_SUPPORTED", `${what} is not supported`);
}

const LISTENERS = Symbol("listeners");

class EventEmitter {
  listeners(name) {
    return (this[LISTENERS]?.get(name) ?? []).map((entry) => entry.listener);
  }
  listenerCount(name) {
    return this.listeners(name).length;
  }
  on(name, listener, once = false) {
    if (!this[LISTENERS]) Object.defineProperty(this, LISTENERS, { value: new Map() });
    this[LISTENERS].set(name, [...(this[LISTENERS].get(name) ?? []), { listener, once }]);
    return this;
  }
  addListener(name, listener) {
    return this.on(name, listener);
  }
  once(name, listener) {
    return this.on(name, listener, true);
  }
  off(name, listener) {
    const entries = this[LISTENERS]?.get(name) ?? [];
    const index = entries.findLastIndex((entry) => entry.listener === listener);
    if (index >= 0) this[LISTENERS].set(name, entries.toSpliced(index, 1));
    return this;
  }
  removeListener(name, listener) {
    return this.off(name, listener);
  }
  removeAllListeners(name) {
    if (name === undefined) this[LISTENERS]?.clear();
    else this[LISTENERS]?.delete(name);
    return this;
  }
  emit(name, ...values) {
    const entries = this[LISTENERS]?.get(name) ?? [];
    if (name === "error" && !entries.length) throw values[0];
    for (const { listener, once } of entries) {
      if (once) this.off(name, listener);
      listener.apply(this, values);
    }
    return entries.length > 0;
  }
  static once(emitter, name) {
    return new Promise((resolve) => emitter.once(name, (...values) => resolve(values)));
  }
}
EventEmitter.EventEmitter = EventEmitter;
builtins.events = EventEmitter;

// The event loop: ticks, then promise jobs (which the host runs), then one task or timer.
const ticks = [];
const tasks = [];
const timers = new Set();
let timerCount = 0;

class Timeout {
  #action;
  constructor(action, delay, repeats) {
    this.#action = action;
    this.delay = delay >= 1 && delay < 2 ** 31 ? Number(delay) : 1;
    this.repeats = repeats;
    this.referenced = true;
    this.id = ++timerCount;
    this.refresh();
  }
  refresh() {
    this.due = loopTime + this.delay;
    timers.delete(this);
    timers.add(this);
    return this;
  }
  fire() {
    if (this.repeats) this.refresh();
    else timers.delete(this);
    this.#action();
  }
  ref() {
    return Object.assign(this, { referenced: true });
  }
  unref() {
    return Object.assign(this, { referenced: false });
  }
  [Symbol.toPrimitive]() {
    return this.id;
  }
}

let loopTime = 0;
const clock = performance.now.bind(performance);

function schedule(repeats) {
  return (action, delay, ...values) => {
    loopTime = Math.floor(clock());
    return new Timeout(() => action(...values), delay, repeats);
  };
}

function cancel(timer) {
  if (timers.delete(timer)) return;
  for (const other of timers) if (other.id === timer) timers.delete(other);
  if (tasks.includes(timer)) tasks.splice(tasks.indexOf(timer), 1);
}

// Returns the next thing to run, waiting for it, or nothing once the program is over.
function nextTask() {
  let first,
    isAwaited = false;
  for (const timer of timers) {
    if (!first || timer.due < first.due) first = timer;
    isAwaited ||= timer.referenced;
  }
  if (tasks.length && !(first?.due <= clock())) return tasks.shift();
  if (!isAwaited && !tasks.length) return undefined;
  if (first.due > clock()) host("sleep", first.due - clock());
  loopTime = Math.floor(clock());
  return () => first.fire();
}

builtins.timers = {
  setTimeout: schedule(false),
  setInterval: schedule(true),
  setImmediate(action, ...values) {
    tasks.push(() => action(...values));
    return tasks.at(-1);
  },
  clearTimeout: cancel,
  clearInterval: cancel,
  clearImmediate: cancel,
};
builtins["timers/promises"] = {
  setTimeout: (delay, value) =>
    new Promise((done) => builtins.timers.setTimeout(done, delay, value)),
};
Object.assign(globalThis, builtins.timers, { global: globalThis });
