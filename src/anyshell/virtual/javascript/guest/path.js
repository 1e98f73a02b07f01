// Node's `path`, for POSIX.

const withoutEndSlashes = (name) => name.replace(/(?<=.)\/+$/, "");

const path = {
  sep: "/",
  delimiter: ":",
  isAbsolute: (name) => name.startsWith("/"),
  normalize(name) {
    const absolute = path.isAbsolute(name);
    const kept = [];
    for (const part of name.split("/")) {
      if (part === ".." && kept.length && kept.at(-1) !== "..") kept.pop();
      else if (part && part !== "." && !(part === ".." && absolute)) kept.push(part);
    }
    const joined = (absolute ? "/" : "") + kept.join("/") || ".";
    return name.endsWith("/") && joined !== "/" ? `${joined}/` : joined;
  },
  join(...parts) {
    if (parts.some((part) => typeof part !== "string")) {
      throw failure(
        TypeError,
        "ERR_INVALID_ARG_TYPE",
        'The "path" argument must be of type string',
      );
    }
    return path.normalize(parts.filter(Boolean).join("/"));
  },
  resolve(...parts) {
    const all = [host("cwd"), ...parts];
    return withoutEndSlashes(path.join(...all.slice(all.findLastIndex(path.isAbsolute))));
  },
  relative(from, to) {
    const [start, end] = [from, to].map((name) => path.resolve(name).split("/").filter(Boolean));
    let shared = 0;
    while (shared < start.length && start[shared] === end[shared]) shared++;
    return [...start.slice(shared).fill(".."), ...end.slice(shared)].join("/");
  },
  dirname(name) {
    const cut = withoutEndSlashes(name).lastIndexOf("/");
    return cut < 0 ? "." : name.slice(0, cut) || "/";
  },
  basename(name, ending = "") {
    const base = withoutEndSlashes(name).split("/").at(-1);
    return base !== ending && base.endsWith(ending)
      ? base.slice(0, base.length - ending.length)
      : base;
  },
  extname(name) {
    const base = path.basename(name);
    return base.lastIndexOf(".") > 0 && base !== ".." ? base.slice(base.lastIndexOf(".")) : "";
  },
  parse(name) {
    const [base, ext] = [path.basename(name), path.extname(name)];
    const dir = withoutEndSlashes(name).includes("/") ? path.dirname(name) : "";
    return {
      root: path.isAbsolute(name) ? "/" : "",
      dir,
      base,
      ext,
      name: path.basename(base, ext),
    };
  },
  format({ root = "", dir = root, name = "", ext = "", base = name + ext }) {
    return dir === root ? dir + base : `${dir}/${base}`;
  },
};
builtins.path = path.posix = path;
