// Shows values as Node's console does.

const CUSTOM_INSPECT = Symbol.for("nodejs.util.inspect.custom");
const ESCAPES = { "\n": "\\n", "\t": "\\t", "\r": "\\r", "\b": "\\b", "\f": "\\f", "\\": "\\\\" };

function quote(text) {
  const mark = ["'", '"', "`"].find((candidate) => !text.includes(candidate)) ?? "'";
  const escaped = text.replace(
    /[\x00-\x1f\x7f\\]/g,
    (character) =>
      ESCAPES[character] ??
      "\\x" + character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0"),
  );
  return mark + escaped.replaceAll(mark, "\\" + mark) + mark;
}

function showPrimitive(value, view) {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "string") return Object.is(value, -0) ? "-0" : String(value);
  if (value.length <= 16 || value.length <= view.breakLength - view.indent - 4) return quote(value);
  return value
    .split(/(?<=\n)/)
    .map(quote)
    .join(" +\n" + " ".repeat(view.indent + 2));
}

function showFunction(value) {
  if (!/^class\b/.test(Function.prototype.toString.call(value))) {
    return `[${value.constructor?.name ?? "Function"}${value.name ? `: ${value.name}` : " (anonymous)"}]`;
  }
  const parent = Object.getPrototypeOf(value).name;
  return `[class ${value.name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
}

function showError(error, view) {
  const frames = String(error.stack ?? "").match(/(\n    at .*)*$/)[0];
  const text = Error.prototype.toString.call(error) + frames;
  return (text.includes("\n    at ") ? text : `[${text}]`).replaceAll(
    "\n",
    "\n" + " ".repeat(view.indent),
  );
}

// Many short items go into columns, in a block that is roughly square.
function inColumns(items, hasMore, source, view) {
  const shown = hasMore ? items.slice(0, -1) : items;
  const total = shown.reduce((sum, item) => sum + item.length + 2, 0);
  const widest = Math.max(...shown.map((item) => item.length)) + 2;
  const isEven = total / widest > 5 || widest <= 8;
  if (widest * 3 + view.indent >= view.breakLength || !isEven) return items;
  const typical = Math.max(widest - 3 - Math.sqrt(widest - total / items.length), 1);
  const columns = Math.min(
    Math.round(Math.sqrt(2.5 * typical * shown.length) / typical),
    Math.floor((view.breakLength - view.indent) / widest),
    12,
  );
  if (columns <= 1) return items;
  const widths = Array(columns).fill(0);
  shown.forEach((item, at) => (widths[at % columns] = Math.max(widths[at % columns], item.length)));
  const numeric = items.every((_, at) => ["number", "bigint"].includes(typeof source[at]));
  const rows = [];
  for (let start = 0; start < shown.length; start += columns) {
    const row = shown.slice(start, start + columns);
    rows.push(
      row
        .map((item, at) => {
          const cell = numeric ? item.padStart(widths[at]) : item;
          return at === row.length - 1 ? cell : `${cell}, `.padEnd(widths[at] + 2);
        })
        .join(""),
    );
  }
  return hasMore ? [...rows, items.at(-1)] : rows;
}

function showItems(list, inner, view) {
  const items = [];
  let at = 0;
  for (; at < list.length && items.length < view.maxArrayLength; at++) {
    const gap = at in list ? 0 : (Object.keys(list).find((key) => key > at) ?? list.length) - at;
    items.push(gap ? `<${gap} empty item${gap > 1 ? "s" : ""}>` : inner(list[at]));
    at += Math.max(gap - 1, 0);
  }
  const more = list.length - at;
  return more ? [...items, `... ${more} more item${more > 1 ? "s" : ""}`] : items;
}

function showProperty(owner, key, inner) {
  const { get, set, value, enumerable } = Object.getOwnPropertyDescriptor(owner, key);
  const name =
    typeof key === "symbol" || !enumerable
      ? `[${String(key)}]`
      : /^[a-zA-Z_]\w*$/.test(key)
        ? key
        : quote(key);
  const accessors = [get && "Getter", set && "Setter"].filter(Boolean).join("/");
  return `${name}: ${accessors ? `[${accessors}]` : inner(value)}`;
}

function show(value, view, level) {
  if (Object(value) !== value) return showPrimitive(value, view);
  if (typeof value[CUSTOM_INSPECT] === "function") {
    const custom = value[CUSTOM_INSPECT](view.depth - level, view, inspect);
    if (custom !== value) return typeof custom === "string" ? custom : show(custom, view, level);
  }
  if (view.path.includes(value)) {
    if (!view.cycles.includes(value)) view.cycles.push(value);
    return `[Circular *${view.cycles.indexOf(value) + 1}]`;
  }
  const prototype = Object.getPrototypeOf(value);
  const kind = prototype ? prototype.constructor?.name || "Object" : "[Object: null prototype]";
  const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
  const isCollection = value instanceof Map || value instanceof Set;
  const keys = Reflect.ownKeys(value).filter(
    (key) =>
      Object.prototype.propertyIsEnumerable.call(value, key) &&
      !(isList && typeof key === "string" && /^\d+$/.test(key)),
  );
  let base = "";
  if (typeof value === "function") base = showFunction(value);
  else if (value instanceof RegExp) base = String(value);
  else if (value instanceof Date) base = isNaN(value) ? "Invalid Date" : value.toISOString();
  else if (value instanceof Error) base = showError(value, view);
  else if (value instanceof Number || value instanceof Boolean) base = `[${kind}: ${value}]`;
  else if (value instanceof String) return `[String: ${quote(String(value))}]`;
  else if (value instanceof Promise) base = "Promise { <unknown> }";
  if (value instanceof Error && Object.hasOwn(value, "cause") && !keys.includes("cause"))
    keys.push("cause");
  if (value instanceof Error && keys.includes("name")) keys.splice(keys.indexOf("name"), 1);
  if (base && !keys.length) return base;
  const size = isList ? value.length : isCollection ? value.size : 0;
  const sized = isCollection || (isList && kind !== "Array") ? `${kind}(${size}) ` : "";
  const prefix = base ? `${base} ` : sized || (isList || kind === "Object" ? "" : `${kind} `);
  const [open, close] = isList ? "[]" : "{}";
  if (!size && !keys.length) return prefix + open + close;
  if (level > view.depth) return prototype ? `[${kind}]` : kind;

  const inner = (item) => {
    view.indent += 2;
    const text = show(item, view, level + 1);
    view.indent -= 2;
    return text;
  };
  view.path.push(value);
  view.lastLevel = level;
  let items = isList
    ? showItems(value, inner, view)
    : value instanceof Map
      ? showItems([...value], ([k, v]) => `${inner(k)} => ${inner(v)}`, view)
      : isCollection
        ? showItems([...value], inner, view)
        : [];
  items.push(...keys.map((key) => showProperty(value, key, inner)));
  view.path.pop();

  const start =
    (view.cycles.includes(value) ? `<ref *${view.cycles.indexOf(value) + 1}> ` : "") +
    prefix +
    open;
  const count = items.length;
  if (isList && count > 6) items = inColumns(items, size > view.maxArrayLength, value, view);
  const width = items.reduce((sum, item) => sum + item.length + 2, view.indent + start.length + 10);
  const fits = width <= view.breakLength && ![start, ...items].some((item) => item.includes("\n"));
  if (fits && items.length === count && view.lastLevel - level < 3) {
    return `${start} ${items.join(", ")} ${close}`;
  }
  const margin = "\n" + " ".repeat(view.indent);
  return `${start}${margin}  ${items.join(`,${margin}  `)}${margin}${close}`;
}

function inspect(value, options = {}, depth = undefined) {
  const view = { depth: 2, breakLength: 80, maxArrayLength: 100, ...options };
  if (depth !== undefined) view.depth = depth;
  view.depth ??= Infinity;
  view.maxArrayLength ??= Infinity;
  return show(value, { ...view, indent: 0, path: [], cycles: [] }, 0);
}
inspect.custom = CUSTOM_INSPECT;

const number = (value) => inspect(typeof value === "bigint" ? value : Number(value));
const PLACEHOLDERS = {
  s: (value) =>
    typeof value === "string"
      ? value
      : Object(value) === value &&
          value.toString !== Object.prototype.toString &&
          !Array.isArray(value)
        ? String(value)
        : inspect(value, { depth: 0 }),
  d: number,
  i: (value) => number(typeof value === "bigint" ? value : parseInt(value)),
  f: (value) => number(parseFloat(value)),
  j: (value) => stringify(value),
  o: (value) => inspect(value, { depth: 4 }),
  O: (value) => inspect(value),
  c: () => "",
};

function format(...values) {
  const words = [];
  if (typeof values[0] === "string" && values.length > 1 && values[0].includes("%")) {
    words.push(
      values
        .shift()
        .replace(/%([sdifjoOc%])/g, (whole, letter) =>
          letter === "%" ? "%" : values.length ? PLACEHOLDERS[letter](values.shift()) : whole,
        ),
    );
  }
  for (const value of values) words.push(typeof value === "string" ? value : inspect(value));
  return words.join(" ");
}

function table(data, chosen) {
  const rows = Object.entries(data);
  const isRecord = (row) => Object(row) === row;
  const keys = chosen ?? [
    ...new Set(rows.flatMap(([, row]) => (isRecord(row) ? Object.keys(row) : []))),
  ];
  const cell = (value) => inspect(value, { depth: 0, breakLength: Infinity });
  const columns = [
    ["(index)", ...rows.map(([index]) => index)],
    ...keys.map((key) => [
      key,
      ...rows.map(([, row]) => (isRecord(row) && key in row ? cell(row[key]) : "")),
    ]),
  ];
  if (!rows.every(([, row]) => isRecord(row))) {
    columns.push(["Values", ...rows.map(([, row]) => (isRecord(row) ? "" : cell(row)))]);
  }
  const widths = columns.map((column) => Math.max(...column.map((text) => text.length)));
  const rule = ([left, cross, right]) =>
    left + widths.map((w) => "─".repeat(w + 2)).join(cross) + right;
  const line = (at) =>
    `│ ${columns.map((column, n) => column[at].padEnd(widths[n])).join(" │ ")} │`;
  return [
    rule("┌┬┐"),
    line(0),
    rule("├┼┤"),
    ...rows.map((_, at) => line(at + 1)),
    rule("└┴┘"),
  ].join("\n");
}

let groupIndent = "";
const counts = new Map();
const stopwatches = new Map();
const printer =
  (descriptor) =>
  (...values) => {
    const text = format(...values);
    host("write", descriptor, (groupIndent ? text.replace(/^/gm, groupIndent) : text) + "\n");
  };
const log = printer(1);
const warn = printer(2);

globalThis.console = builtins.console = {
  log,
  info: log,
  debug: log,
  warn,
  error: warn,
  dir: (value, options) => log(inspect(value, options)),
  table: (data, columns) => log(Object(data) === data ? table(data, columns) : data),
  trace: (...values) => warn(new Error(format(...values)).stack.replace("Error", "Trace")),
  assert(condition, ...values) {
    if (!condition) warn("Assertion failed" + (values.length ? `: ${format(...values)}` : ""));
  },
  count: (label = "default") =>
    log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  group(...values) {
    if (values.length) log(...values);
    groupIndent += "  ";
  },
  groupEnd: () => void (groupIndent = groupIndent.slice(2)),
  time: (label = "default") => void stopwatches.set(label, clock()),
  timeEnd: (label = "default") =>
    log(`${label}: ${(clock() - stopwatches.get(label)).toFixed(3)}ms`),
};
