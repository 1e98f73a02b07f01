// Bytes and their encodings.

const ENCODINGS = ["utf8", "hex", "base64", "base64url", "latin1", "ascii", "utf16le"];

function encodingNamed(name) {
  const plain = String(name ?? "utf8")
    .toLowerCase()
    .replace("-", "");
  const found = { binary: "latin1", ucs2: "utf16le" }[plain] ?? plain;
  if (ENCODINGS.includes(found)) return found;
  throw failure(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
}

class Buffer extends Uint8Array {
  static from(source, ...rest) {
    if (typeof source === "string") return host("encode", source, encodingNamed(rest[0]));
    if (source?.type === "Buffer") return new Buffer(source.data);
    if (Object(source) === source) return new Buffer(source, ...rest);
    throw failure(
      TypeError,
      "ERR_INVALID_ARG_TYPE",
      `Expected text or bytes. Received ${inspect(source)}`,
    );
  }
  static alloc(size, filling = 0) {
    const buffer = new Buffer(size);
    if (typeof filling === "number") return buffer.fill(filling);
    const pattern = Buffer.from(filling);
    return buffer.map((_, at) => pattern[at % pattern.length]);
  }
  static allocUnsafe = (size) => new Buffer(size);
  static isBuffer = (value) => value instanceof Buffer;
  static byteLength = (value, encoding) => Buffer.from(value, encoding).length;
  static concat(parts) {
    const whole = new Buffer(parts.reduce((size, part) => size + part.length, 0));
    parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
    return whole;
  }
  toString(encoding, start, end) {
    return host("decode", encodingNamed(encoding), this.subarray(start, end));
  }
  toJSON() {
    return { type: "Buffer", data: [...this] };
  }
  slice(start, end) {
    return this.subarray(start, end);
  }
  equals(other) {
    return this.length === other.length && this.every((byte, at) => byte === other[at]);
  }
  copy(target, at = 0, start = 0, end = this.length) {
    const part = this.subarray(start, end).subarray(0, target.length - at);
    target.set(part, at);
    return part.length;
  }
  write(text, at = 0) {
    return Buffer.from(text).copy(this, at);
  }
  indexOf(wanted, from) {
    if (typeof wanted === "number") return super.indexOf(wanted, from);
    return this.toString("latin1").indexOf(Buffer.from(wanted).toString("latin1"), from);
  }
  includes(wanted, from) {
    return this.indexOf(wanted, from) >= 0;
  }
  [CUSTOM_INSPECT]() {
    const shown = this.toString("hex", 0, 50).replace(/..(?!$)/g, "$& ");
    const more = this.length - 50;
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : ""}>`;
  }
}

for (const type of ["Uint8", "Int8", "Uint16", "Int16", "Uint32", "Int32", "Float32", "Float64"]) {
  const name = { Float32: "Float", Float64: "Double" }[type] ?? type.replace("Uint", "UInt");
  const viewOf = (buffer) => new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
  for (const order of type.endsWith("8") ? [""] : ["LE", "BE"]) {
    Buffer.prototype[`read${name}${order}`] = function (at = 0) {
      return viewOf(this)[`get${type}`](at, order === "LE");
    };
    Buffer.prototype[`write${name}${order}`] = function (value, at = 0) {
      viewOf(this)[`set${type}`](at, value, order === "LE");
      return at + parseInt(type.match(/\d+/)) / 8;
    };
  }
}

class TextEncoder {
  encode(text = "") {
    return new Uint8Array(Buffer.from(String(text)).buffer);
  }
}

class TextDecoder {
  #encoding;
  constructor(encoding) {
    this.#encoding = encodingNamed(encoding);
  }
  decode(bytes) {
    return Buffer.from(bytes)
      .toString(this.#encoding)
      .replace(/^\ufeff/, "");
  }
}

builtins.buffer = { Buffer };
Object.assign(globalThis, {
  Buffer,
  TextEncoder,
  TextDecoder,
  btoa: (text) => Buffer.from(String(text), "latin1").toString("base64"),
  atob: (text) => Buffer.from(String(text), "base64").toString("latin1"),
});
