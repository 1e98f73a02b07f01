// Node's `stream`. A chunk is a Buffer, text, or in object mode anything but null.

const later = (action) => void ticks.push(action);

class StringDecoder {
  #pending = new Buffer(0);
  constructor(encoding = "utf8") {
    this.encoding = encodingNamed(encoding);
  }
  // Text is cut only between characters.
  write(chunk) {
    if (typeof chunk === "string") return chunk;
    const bytes = this.#pending.length ? Buffer.concat([this.#pending, chunk]) : chunk;
    let end = bytes.length - (bytes.length % ({ base64: 3, utf16le: 2 }[this.encoding] ?? 1));
    if (this.encoding === "utf8") {
      let start = end - 1;
      while (start > 0 && end - start < 4 && bytes[start] >> 6 === 2) start--;
      const length = 1 + (bytes[start] >= 0xc0) + (bytes[start] >= 0xe0) + (bytes[start] >= 0xf0);
      if (start + length > end) end = start;
    }
    this.#pending = bytes.subarray(end);
    return bytes.toString(this.encoding, 0, end);
  }
  end(chunk) {
    const text = (chunk ? this.write(chunk) : "") + this.#pending.toString(this.encoding);
    this.#pending = new Buffer(0);
    return text;
  }
}
builtins.string_decoder = { StringDecoder };

const [READING, WRITING] = [Symbol("reading"), Symbol("writing")];
const hide = (owner, key, value) => Object.defineProperty(owner, key, { value });

function sideOf(options, side) {
  const objects = Boolean(options.objectMode ?? options[`${side}ObjectMode`]);
  return { objects, most: options.highWaterMark ?? (objects ? 16 : 16384), queue: [], size: 0 };
}

class Stream extends EventEmitter {
  constructor(options = {}) {
    super();
    this.destroyed = false;
    for (const name of ["read", "write", "final", "destroy", "transform", "flush"]) {
      if (options[name]) this[`_${name}`] = options[name];
    }
  }
  _destroy(error, done) {
    done(error);
  }
  destroy(error) {
    if (this.destroyed) return this;
    Object.assign(this, { destroyed: true, errored: error });
    this._destroy(error ?? null, (problem) =>
      later(() => {
        if (problem) this.emit("error", problem);
        this.closed = true;
        this.emit("close");
      }),
    );
    return this;
  }
}

function closeIfDone(stream) {
  const isRead = !stream[READING] || stream.readableEnded;
  if (isRead && (!stream[WRITING] || stream.writableFinished)) stream.destroy();
}

// Asks for more, and hands on what there is.
function serve(stream) {
  const state = stream[READING];
  if (state.isServed) return;
  state.isServed = true;
  later(() => {
    state.isServed = false;
    while (state.flowing && state.queue.length && !stream.destroyed) {
      stream.emit("data", takeChunk(state));
    }
    if (stream.destroyed) return;
    if (state.isNews && (state.queue.length || state.ended)) {
      state.isNews = false;
      stream.emit("readable");
    }
    if (state.ended) {
      if (state.queue.length || stream.readableEnded || !state.isUsed) return;
      stream.readableEnded = true;
      stream.emit("end");
      closeIfDone(stream);
    } else if (state.isUsed && !state.isAsking && state.size < Math.max(state.most, state.wanted)) {
      state.isAsking = true;
      try {
        stream._read(state.most);
      } catch (error) {
        stream.destroy(error);
      }
    }
  });
}

function takeChunk(state) {
  const chunk = state.queue.shift();
  state.size -= state.objects ? 1 : chunk.length;
  return chunk;
}

class Readable extends Stream {
  constructor(options = {}) {
    super(options);
    hide(this, READING, { ...sideOf(options, "readable"), flowing: null, wanted: 1, pipes: [] });
    this.readableEnded = false;
    if (options.encoding) this.setEncoding(options.encoding);
  }
  get readable() {
    return !this.destroyed && !this.readableEnded;
  }
  _read() {
    throw failure(Error, "ERR_METHOD_NOT_IMPLEMENTED", "The _read() method is not implemented");
  }
  setEncoding(encoding) {
    const state = this[READING];
    state.decoder = new StringDecoder(encoding);
    if (!state.objects) state.queue = state.queue.map((chunk) => state.decoder.write(chunk));
    if (!state.objects) state.size = state.queue.join("").length;
    return this;
  }
  push(chunk, encoding) {
    const state = this[READING];
    Object.assign(state, { isAsking: false, isNews: true });
    if (chunk === null) [state.ended, chunk] = [true, state.decoder?.end() || undefined];
    else if (typeof chunk === "string" && !state.objects && !state.decoder)
      chunk = Buffer.from(chunk, encoding);
    else if (state.decoder && ArrayBuffer.isView(chunk)) chunk = state.decoder.write(chunk);
    if (chunk !== undefined && (state.objects || chunk.length)) {
      state.queue.push(chunk);
      state.size += state.objects ? 1 : chunk.length;
    }
    serve(this);
    return !state.ended && state.size < state.most;
  }
  read(size) {
    const state = this[READING];
    Object.assign(state, { isUsed: true, wanted: size ?? 1 });
    serve(this);
    if (!state.queue.length || (size > state.size && !state.ended && !state.objects)) return null;
    let chunk;
    if (state.objects) chunk = takeChunk(state);
    else {
      const all = state.decoder ? state.queue.join("") : Buffer.concat(state.queue);
      const rest = all.slice(size ?? all.length);
      [chunk, state.queue, state.size] = [all.slice(0, size), rest.length ? [rest] : [], rest.length];
    }
    this.emit("data", chunk);
    return chunk;
  }
  on(name, ...rest) {
    super.on(name, ...rest);
    const state = this[READING];
    if (name === "readable") Object.assign(state, { isUsed: true, isNews: true }) && serve(this);
    return name === "data" && state.flowing === null ? this.resume() : this;
  }
  resume() {
    Object.assign(this[READING], { isUsed: true, flowing: true });
    serve(this);
    return this;
  }
  pause() {
    this[READING].flowing = false;
    return this;
  }
  isPaused() {
    return this[READING].flowing === false;
  }
  pipe(writer, { end = true } = {}) {
    const onData = (chunk) => {
      if (writer.write(chunk) === false) this.pause() && writer.once("drain", () => this.resume());
    };
    const onEnd = () => end && !(writer.fd < 3) && writer.end();
    this[READING].pipes.push({ writer, onData, onEnd });
    this.on("data", onData).on("end", onEnd).resume();
    return writer;
  }
  unpipe(writer) {
    for (const pipe of this[READING].pipes) {
      if ((writer ?? pipe.writer) === pipe.writer) this.off("data", pipe.onData).off("end", pipe.onEnd);
    }
    return this.listenerCount("data") ? this : this.pause();
  }
  async *[Symbol.asyncIterator]() {
    const state = this[READING];
    let wake = () => {};
    for (const name of ["readable", "error", "close", "end"]) this.on(name, () => wake());
    try {
      while (!this.readableEnded) {
        if (state.queue.length) yield (serve(this), takeChunk(state));
        else if (this.errored) throw this.errored;
        else if (this.destroyed) return;
        else await new Promise((resolve) => ((wake = resolve), serve(this)));
      }
    } finally {
      this.destroy();
    }
  }
  async toArray() {
    const chunks = [];
    for await (const chunk of this) chunks.push(chunk);
    return chunks;
  }
  static from(source, options) {
    const isWhole = typeof source === "string" || ArrayBuffer.isView(source);
    const items = (async function* () {
      yield* isWhole ? [source] : await source;
    })();
    return new Readable({
      objectMode: true,
      ...options,
      read() {
        items.next().then(
          ({ done, value }) => this.push(done ? null : value),
          (error) => this.destroy(error),
        );
      },
    });
  }
}

// Writes what is queued, one chunk at a time, and then finishes if the stream has been ended.
function drain(stream) {
  const state = stream[WRITING];
  if (state.isBusy || stream.destroyed) return;
  const [chunk, encoding, done] = state.queue.shift() ?? [];
  if (done === undefined && !stream.writableEnded) {
    if (state.isFull) later(() => ((state.isFull = false), stream.emit("drain")));
    return;
  }
  state.isBusy = true;
  const next = (error) =>
    later(() => {
      done?.(error ?? null);
      if (error) return stream.destroy(error);
      if (!done) {
        stream.writableFinished = true;
        stream.emit("finish");
        return closeIfDone(stream);
      }
      state.size -= state.objects ? 1 : chunk.length;
      state.isBusy = false;
      drain(stream);
    });
  if (done) stream._write(chunk, encoding, next);
  else if (stream._final) later(() => stream._final(next));
  else next();
}

const writable = (Base) =>
  class extends Base {
    constructor(options = {}) {
      super(options);
      const decodes = options.decodeStrings !== false;
      hide(this, WRITING, { ...sideOf(options, "writable"), decodes });
      Object.assign(this, { writableEnded: false, writableFinished: false });
    }
    get writable() {
      return !this.destroyed && !this.writableEnded;
    }
    write(chunk, ...rest) {
      const state = this[WRITING];
      let encoding = typeof rest[0] === "string" ? rest[0] : "utf8";
      if (this.writableEnded) {
        this.destroy(failure(Error, "ERR_STREAM_WRITE_AFTER_END", "write after end"));
        return false;
      }
      if (!state.objects && (state.decodes || typeof chunk !== "string")) {
        [chunk, encoding] = [Buffer.from(contentOf(chunk, encoding)), "buffer"];
      }
      state.queue.push([chunk, encoding, rest.find((item) => item instanceof Function) ?? (() => {})]);
      state.size += state.objects ? 1 : chunk.length;
      state.isFull ||= state.size >= state.most;
      drain(this);
      return !state.isFull;
    }
    end(...rest) {
      if (typeof rest.at(-1) === "function") this.once("finish", rest.pop());
      if (rest[0] !== undefined && rest[0] !== null) this.write(...rest);
      this.writableEnded = true;
      drain(this);
      return this;
    }
  };

class Writable extends writable(Stream) {}
class Duplex extends writable(Readable) {}

class Transform extends Duplex {
  #resume;
  _write(chunk, encoding, done) {
    this._transform(chunk, encoding, (error, result) => {
      if (!error && result !== undefined && result !== null) this.push(result);
      if (error || this[READING].size < this[READING].most) done(error);
      else this.#resume = done;
    });
  }
  _read() {
    const resume = this.#resume;
    [this.#resume, this[READING].isAsking] = [undefined, !resume];
    resume?.();
  }
  _final(done) {
    const finish = (error, result) => {
      if (result !== undefined && result !== null) this.push(result);
      if (!error) this.push(null);
      done(error);
    };
    if (this._flush) this._flush(finish);
    else finish();
  }
}

class PassThrough extends Transform {
  _transform(chunk, _encoding, done) {
    done(null, chunk);
  }
}

const finished = (stream) =>
  new Promise((resolve, reject) => {
    const settle = () => {
      const isRead = !stream[READING] || stream.readableEnded;
      if (stream.errored) reject(stream.errored);
      else if (isRead && (!stream[WRITING] || stream.writableFinished)) resolve();
      else if (stream.destroyed) reject(failure(Error, "ERR_STREAM_PREMATURE_CLOSE", "Premature close"));
    };
    for (const name of ["end", "finish", "error", "close"]) stream.on(name, settle);
    settle();
  });

async function pipeline(...given) {
  const stages = Array.isArray(given[0]) && given.length === 1 ? given[0] : given;
  const streams = stages.filter((stage) => stage instanceof Stream && !(stage.fd < 3));
  const failed = new Promise((_, reject) => streams.forEach((each) => each.on("error", reject)));
  const readable = (source) => (source instanceof Readable ? source : Readable.from(source));
  const run = async () => {
    let source = typeof stages[0] === "function" ? stages[0]() : stages[0];
    for (const stage of stages.slice(1)) {
      if (typeof stage === "function") source = stage(source);
      else {
        const from = readable(source).on("error", (error) => stage.destroy(error));
        source = from.pipe(stage);
        if (stage.fd < 3) return finished(from);
      }
    }
    if (!(source instanceof Stream)) return source;
    return source[WRITING] && source[READING] ? EventEmitter.once(source, "finish") : finished(source);
  };
  try {
    return await Promise.race([failed, run()]);
  } catch (error) {
    for (const stream of streams) stream.destroy();
    throw error;
  }
}

const withCallback =
  (action) =>
  (...values) => {
    const done = values.pop();
    action(...values).then(
      (result) => later(() => done(undefined, result)),
      (error) => later(() => done(error)),
    );
    return values.at(-1);
  };

builtins["stream/promises"] = { pipeline, finished };
builtins.stream = Object.assign(Stream, {
  ...{ Stream, Readable, Writable, Duplex, Transform, PassThrough },
  pipeline: withCallback(pipeline),
  finished: withCallback(finished),
  promises: builtins["stream/promises"],
});
