// Node's `fs`: each operation once, and from it the callback and promise forms.

function onPath(syscall, service, name, ...rest) {
  if (name instanceof URL) name = builtins.url.fileURLToPath(name);
  if (typeof name !== "string" && typeof name !== "number") {
    throw failure(
      TypeError,
      "ERR_INVALID_ARG_TYPE",
      `The "path" argument must be of type string. Received ${inspect(name)}`,
    );
  }
  try {
    return host(service, name, ...rest);
  } catch (error) {
    const hasTarget = ["rename", "link", "symlink"].includes(service);
    const where =
      typeof name === "string" ? ` '${name}'${hasTarget ? ` -> '${rest[0]}'` : ""}` : "";
    const named = Object.assign(new Error(`${error.message}, ${syscall}${where}`), error, {
      syscall,
    });
    throw where ? Object.assign(named, { path: name }) : named;
  }
}

const optionsOf = (given) => (typeof given === "string" ? { encoding: given } : (given ?? {}));

function withFile(name, flags, mode, use) {
  if (typeof name === "number") return use(name);
  const descriptor = operations.open(name, flags, mode);
  try {
    return use(descriptor);
  } finally {
    host("close", descriptor);
  }
}

function atPosition(descriptor, position, use) {
  if (typeof position !== "number" || position < 0) return use();
  const before = host("seek", descriptor, 0, 1);
  host("seek", descriptor, position, 0);
  try {
    return use();
  } finally {
    host("seek", descriptor, before, 0);
  }
}

function contentOf(data, encoding) {
  if (ArrayBuffer.isView(data)) return data;
  if (typeof data === "string")
    return encodingNamed(encoding) === "utf8" ? data : Buffer.from(data, encoding);
  throw failure(
    TypeError,
    "ERR_INVALID_ARG_TYPE",
    `The "data" argument must be a string or bytes. Received ${inspect(data)}`,
  );
}

class Kinded {
  #kind;
  constructor(mode) {
    this.#kind = mode & 0o170000;
  }
  isFile() {
    return this.#kind === 0o100000;
  }
  isDirectory() {
    return this.#kind === 0o040000;
  }
  isSymbolicLink() {
    return this.#kind === 0o120000;
  }
}

class Stats extends Kinded {
  constructor([mode, ino, dev, nlink, uid, gid, size, ...times]) {
    super(mode);
    Object.assign(this, { dev, mode, nlink, uid, gid, ino, size });
    ["atime", "mtime", "ctime"].forEach((name, at) => {
      this[`${name}Ms`] = times[at] / 1e6;
      this[name] = new Date(times[at] / 1e6);
    });
  }
}

class Dirent extends Kinded {
  constructor(folder, name) {
    super(host("stat", `${folder}/${name}`, false)[0]);
    Object.assign(this, { name, parentPath: folder, path: folder });
  }
}

const statter = (syscall, follow) => (name, options) => {
  try {
    return new Stats(onPath(syscall, "stat", name, follow));
  } catch (error) {
    if (options?.throwIfNoEntry !== false || error.code !== "ENOENT") throw error;
  }
};

const operations = {
  open: (name, flags = "r", mode = 0o666) => onPath("open", "open", name, flags, mode),
  close: (descriptor) => void onPath("close", "close", descriptor),
  read(descriptor, buffer, offset = 0, length = buffer.length - offset, position = null) {
    return atPosition(descriptor, position, () =>
      onPath("read", "read", descriptor, length, null),
    ).copy(buffer, offset);
  },
  write(descriptor, data, ...rest) {
    const isText = typeof data === "string";
    const [offset = 0, length = Infinity, position] = isText ? [0, Infinity, rest[0]] : rest;
    const part = isText ? contentOf(data, rest[1]) : data.subarray(offset, offset + length);
    return atPosition(descriptor, position, () => onPath("write", "write", descriptor, part));
  },
  readFile(name, options) {
    const { encoding, flag = "r" } = optionsOf(options);
    return withFile(name, flag, 0o666, (file) =>
      onPath("read", "read", file, null, encoding ? encodingNamed(encoding) : null),
    );
  },
  writeFile(name, data, options) {
    const { encoding, flag = "w", mode } = optionsOf(options);
    const content = contentOf(data, encoding);
    withFile(name, flag, mode, (file) => onPath("write", "write", file, content));
  },
  appendFile: (name, data, options) =>
    operations.writeFile(name, data, { flag: "a", ...optionsOf(options) }),
  copyFile(from, to, exclusive = 0) {
    const options = { mode: operations.stat(from).mode, flag: exclusive & 1 ? "wx" : "w" };
    operations.writeFile(to, operations.readFile(from), options);
  },
  stat: statter("stat", true),
  lstat: statter("lstat", false),
  fstat: statter("fstat", true),
  access(name, mode = 0) {
    if (!onPath("access", "access", name, mode)) {
      throw failure(Error, "EACCES", `EACCES: permission denied, access '${name}'`);
    }
  },
  readdir(folder, options) {
    const { withFileTypes, recursive } = optionsOf(options);
    const names = onPath("scandir", "listdir", folder).sort();
    const found = withFileTypes ? names.map((name) => new Dirent(folder, name)) : [...names];
    for (const name of recursive ? names : []) {
      if (!new Dirent(folder, name).isDirectory()) continue;
      for (const below of operations.readdir(path.join(folder, name), options)) {
        found.push(withFileTypes ? below : `${name}/${below}`);
      }
    }
    return found;
  },
  mkdir: (name, options) =>
    void (options?.recursive
      ? onPath("mkdir", "makedirs", name)
      : onPath(
          "mkdir",
          "mkdir",
          name,
          (typeof options === "number" ? options : options?.mode) ?? 0o777,
        )),
  mkdtemp(prefix) {
    const name = prefix + host("random", 3).toString("hex");
    operations.mkdir(name, 0o700);
    return name;
  },
  rm(name, { recursive, force } = {}) {
    const found = operations.lstat(name, { throwIfNoEntry: !force });
    if (!found) return;
    if (!found.isDirectory() || !recursive) return operations.unlink(name);
    for (const inner of operations.readdir(name)) operations.rm(`${name}/${inner}`, { recursive });
    operations.rmdir(name);
  },
  rmdir: (name, options) =>
    options?.recursive ? operations.rm(name, options) : void onPath("rmdir", "rmdir", name),
  truncate: (name, size = 0) => void onPath("open", "truncate", name, size),
  realpath: (name) => (operations.stat(name), onPath("realpath", "realpath", name)),
  readlink: (name) => onPath("readlink", "readlink", name),
  unlink: (name) => void onPath("unlink", "unlink", name),
};
for (const name of ["rename", "link", "symlink", "chmod"]) {
  operations[name] = (first, second) => void onPath(name, name, first, second);
}

// What standard input and `createReadStream` give.
class Reader extends Readable {
  #open;
  #descriptor;
  #left;
  constructor(open, encoding, length = Infinity) {
    super({ encoding, highWaterMark: 65536 });
    [this.#open, this.#left] = [open, length];
  }
  _read(size) {
    tasks.push(() => {
      if (this.destroyed) return;
      try {
        const wanted = Math.min(size, this.#left);
        const chunk = onPath("read", "read", (this.#descriptor ??= this.#open()), wanted, null);
        this.#left -= chunk.length;
        this.push(chunk.length ? chunk : null);
      } catch (error) {
        this.destroy(error);
      }
    });
  }
  _destroy(error, done) {
    if (this.#descriptor > 2) host("close", this.#descriptor);
    done(error);
  }
}

// It writes at once, so that nothing is left over when the program exits.
class Writer extends Writable {
  constructor(fd) {
    super();
    this.fd = fd;
  }
  write(data, ...rest) {
    if (this.writableEnded && this.fd > 2) return super.write(data, ...rest);
    const done = rest.find((item) => typeof item === "function");
    const content = contentOf(data, typeof rest[0] === "string" ? rest[0] : undefined);
    onPath("write", "write", this.fd, content);
    if (done) ticks.push(done);
    return true;
  }
  _destroy(error, done) {
    if (this.fd > 2) host("close", this.fd);
    done(error);
  }
  close(done) {
    this.end(done);
  }
}

const fs = {
  promises: {},
  constants: { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 },
  existsSync(name) {
    try {
      return host("access", name, 0);
    } catch {
      return false;
    }
  },
  createReadStream(name, options) {
    const { encoding, start = 0, end = Infinity } = optionsOf(options);
    const open = () => {
      const descriptor = operations.open(name);
      if (start) host("seek", descriptor, start, 0);
      return descriptor;
    };
    return new Reader(open, encoding, end - start + 1);
  },
  createWriteStream: (name, options) => new Writer(operations.open(name, options?.flags ?? "w")),
};
for (const [name, operation] of Object.entries(operations)) {
  fs[`${name}Sync`] = operation;
  fs[name] = (...values) => {
    const done = values.pop();
    if (typeof done !== "function")
      throw failure(
        TypeError,
        "ERR_INVALID_ARG_TYPE",
        'The "cb" argument must be of type function',
      );
    tasks.push(() => {
      let result;
      try {
        result = operation(...values);
      } catch (error) {
        return done(error);
      }
      done(null, result);
    });
  };
  fs.promises[name] = (...values) =>
    new Promise((resolve, reject) =>
      fs[name](...values, (error, result) => (error ? reject(error) : resolve(result))),
    );
}
fs.promises.open = () => unsupported("fs.promises.open");
builtins.fs = fs;
builtins["fs/promises"] = fs.promises;
