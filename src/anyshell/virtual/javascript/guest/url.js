// `URL` and `URLSearchParams`, after the WHATWG URL Standard.

const DEFAULT_PORTS = { "http:": "80", "https:": "443", "ws:": "80", "wss:": "443", "ftp:": "21" };
const isSpecial = (protocol) => protocol === "file:" || Object.hasOwn(DEFAULT_PORTS, protocol);
const UNSAFE = {
  hash: /[^!-~]|["<>`]/gu,
  search: /[^!-~]|["#<>]/gu,
  specialSearch: /[^!-~]|["#<>']/gu,
  path: /[^!-~]|["#<>?`{}]/gu,
  user: /[^!-~]|["#<>?`{}/:;=@[\\\]^|]/gu,
  form: /[^\w*.\- ]/gu,
};
const escaped = (text, unsafe) =>
  String(text).replace(unsafe, (found) =>
    Buffer.from(found).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
const unescaped = (text) =>
  text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
const ON_CHANGE = Symbol("on change");

class URLSearchParams {
  #pairs;
  constructor(source = "") {
    const isText = Object(source) !== source;
    const pairs = isText
      ? String(source)
          .replace(/^\?/, "")
          .split("&")
          .filter(Boolean)
          .map((part) => part.replaceAll("+", " ").match(/([^=]*)=?(.*)/s).slice(1).map(unescaped))
      : source[Symbol.iterator]
        ? [...source]
        : Object.entries(source);
    this.#pairs = pairs.map(([name, value]) => [String(name), String(value)]);
  }
  #become(pairs) {
    this.#pairs = pairs;
    this[ON_CHANGE]?.(String(this));
  }
  get size() {
    return this.#pairs.length;
  }
  getAll(name) {
    return this.#pairs.filter((pair) => pair[0] === String(name)).map((pair) => pair[1]);
  }
  get(name) {
    return this.getAll(name)[0] ?? null;
  }
  has(name, value) {
    return this.getAll(name).some((each) => value === undefined || each === String(value));
  }
  append(name, value) {
    this.#become([...this.#pairs, [String(name), String(value)]]);
  }
  delete(name, value) {
    const goes = (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));
    this.#become(this.#pairs.filter((pair) => !goes(pair)));
  }
  set(name, value) {
    const at = this.#pairs.findIndex((pair) => pair[0] === String(name));
    const others = this.#pairs.filter((pair) => pair[0] !== String(name));
    this.#become(others.toSpliced(at < 0 ? others.length : at, 0, [String(name), String(value)]));
  }
  sort() {
    this.#become(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : +(a > b))));
  }
  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }
  keys() {
    return this.#pairs.map((pair) => pair[0]).values();
  }
  values() {
    return this.#pairs.map((pair) => pair[1]).values();
  }
  forEach(action, self) {
    for (const [name, value] of this) action.call(self, value, name, this);
  }
  [Symbol.iterator]() {
    return this.entries();
  }
  toString() {
    const form = (text) => escaped(text, UNSAFE.form).replaceAll(" ", "+");
    return this.#pairs.map((pair) => pair.map(form).join("=")).join("&");
  }
  [CUSTOM_INSPECT]() {
    const shown = this.#pairs.map((pair) => pair.map((text) => inspect(text)).join(" => "));
    return `URLSearchParams {${shown.length ? ` ${shown.join(", ")} ` : ""}}`;
  }
}

function pathOf(text) {
  const kept = [];
  const parts = escaped(text, UNSAFE.path).replace(/^\//, "").split("/");
  parts.forEach((part, at) => {
    const dots = part.replace(/%2e/gi, ".");
    if (dots === "..") kept.pop();
    if (dots !== "." && dots !== "..") kept.push(part);
    else if (at === parts.length - 1) kept.push("");
  });
  return `/${kept.join("/")}`;
}

// Null if it is no host.
function hostOf(text, protocol) {
  if (/^\[[\da-f:.]+\]$/i.test(text)) return text.toLowerCase();
  const name = isSpecial(protocol) ? unescaped(text).toLowerCase() : text;
  if (/[\0- #/:<>?@[\\\]^|]/.test(name) || (!name && DEFAULT_PORTS[protocol])) return null;
  if (protocol === "file:" && name === "localhost") return "";
  return /[^\0-~]/.test(name) && isSpecial(protocol) ? host("punycode", name) : name;
}

// The parts of a URL, or null. A part that it lacks is undefined.
function partsOf(given, base) {
  const text = String(given).replace(/^[\0- ]+|[\0- ]+$|[\t\n\r]/g, "");
  let [, scheme, rest, search, hash] = text.match(/^([a-z][a-z\d+.-]*:)?([^?#]*)(\?[^#]*)?(#.*)?$/is);
  const protocol = scheme?.toLowerCase() ?? base?.protocol;
  if (!protocol) return null;
  const special = isSpecial(protocol);
  if (special) rest = rest.replaceAll("\\", "/");
  search &&= escaped(search, special ? UNSAFE.specialSearch : UNSAFE.search);
  hash &&= escaped(hash, UNSAFE.hash);
  if ((!scheme || (special && protocol === base?.protocol)) && !rest.startsWith("//")) {
    if (!rest) return { ...base, search: search ?? base.search, hash };
    if (base.hostname === undefined && !base.pathname.startsWith("/")) return null;
    const folder = rest.startsWith("/") ? "" : base.pathname.replace(/[^/]*$/, "");
    return { ...base, pathname: pathOf(folder + rest), search, hash };
  }
  const parts = { protocol, username: "", password: "", port: "", search, hash };
  const slashes = DEFAULT_PORTS[protocol] ? /^\/*([^/]*)(.*)/s : /^\/\/([^/]*)(.*)/s;
  const [, authority, path = rest] = rest.match(slashes) ?? [];
  if (authority !== undefined) {
    const [, user = "", name, port = ""] = authority.match(/^(?:(.*)@)?(\[.*\]|[^:]*)(?::(.*))?$/s);
    const [, username, password] = user.match(/([^:]*):?(.*)/s);
    if (!/^\d*$/.test(port) || port > 65535) return null;
    if ((parts.hostname = hostOf(name, protocol)) === null) return null;
    [parts.username, parts.password] = [username, password].map((it) => escaped(it, UNSAFE.user));
    parts.port = !port || String(+port) === DEFAULT_PORTS[protocol] ? "" : String(+port);
  } else if (special) parts.hostname = "";
  const isOpaque = !special && !path.startsWith("/");
  return { ...parts, pathname: isOpaque ? escaped(path, /[^ -~]/gu) : pathOf(path) };
}

const marked = (text, mark, unsafe) =>
  text ? mark + escaped(text.startsWith(mark) ? text.slice(1) : text, unsafe) : undefined;

class URL {
  #parts;
  #params;
  constructor(input, base) {
    const outer = base === undefined ? undefined : partsOf(base);
    this.#parts = outer === null ? null : partsOf(input, outer);
    if (!this.#parts)
      throw Object.assign(failure(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: `${input}` });
  }
  static canParse(input, base) {
    const outer = base === undefined ? undefined : partsOf(base);
    return outer !== null && partsOf(input, outer) !== null;
  }
  static {
    const changes = {
      protocol: (text) => ({ protocol: text.split(":")[0].toLowerCase() + ":" }),
      username: (text) => ({ username: escaped(text, UNSAFE.user) }),
      password: (text) => ({ password: escaped(text, UNSAFE.user) }),
      hostname: (text) => ({ hostname: text }),
      port: (text) => ({ port: text.match(/^\d*/)[0] }),
      pathname: (text) => ({ pathname: pathOf(text) }),
      search: (text) => ({ search: marked(text, "?", UNSAFE.search) }),
      hash: (text) => ({ hash: marked(text, "#", UNSAFE.hash) }),
    };
    for (const [name, change] of Object.entries(changes)) {
      Object.defineProperty(this.prototype, name, {
        get() {
          const text = this.#parts[name] ?? "";
          return text === "?" || text === "#" ? "" : text;
        },
        set(value) {
          const old = this.#parts;
          this.#parts = { ...old, ...change(String(value)) };
          this.#parts = partsOf(this.href) ?? old;
          if (name === "search") this.#params = undefined;
        },
      });
    }
  }
  get host() {
    return this.hostname + (this.port && `:${this.port}`);
  }
  set host(text) {
    const [, name, port] = String(text).match(/^(\[.*\]|[^:]*)(?::(\d+))?/);
    Object.assign(this, { hostname: name }, port && { port });
  }
  get origin() {
    return DEFAULT_PORTS[this.protocol] ? `${this.protocol}//${this.host}` : "null";
  }
  get href() {
    const { protocol, username, password, hostname, pathname, search, hash } = this.#parts;
    const user = username || password ? `${username}${password && `:${password}`}@` : "";
    const authority = hostname === undefined ? "" : `//${user}${this.host}`;
    return protocol + authority + pathname + (search ?? "") + (hash ?? "");
  }
  set href(text) {
    [this.#parts, this.#params] = [new URL(text).#parts, undefined];
  }
  get searchParams() {
    const update = (text) => (this.#parts.search = text ? `?${text}` : undefined);
    return (this.#params ??= hide(new URLSearchParams(this.search), ON_CHANGE, update));
  }
  toString() {
    return this.href;
  }
  toJSON() {
    return this.href;
  }
  [CUSTOM_INSPECT]() {
    const names = "href origin protocol username password host hostname port pathname search";
    const lines = `${names} searchParams hash`.split(" ").map((key) => `${key}: ${inspect(this[key])}`);
    return `URL {\n  ${lines.join(",\n  ")}\n}`;
  }
}

builtins.url = {
  URL,
  URLSearchParams,
  fileURLToPath: (url) => unescaped(new URL(url).pathname),
  pathToFileURL: (name) => new URL(`file://${escaped(path.resolve(name), /[%?#\\\t\n\r]/g)}`),
  parse: () => unsupported("url.parse (new URL is)"),
};
Object.assign(globalThis, { URL, URLSearchParams });
