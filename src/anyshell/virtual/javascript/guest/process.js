// `process`, and the globals that must differ from run to run.

let startTime = 0;

const process = Object.assign(new EventEmitter(), {
  platform: "linux",
  execPath: "/usr/bin/node",
  argv: [],
  env: {},
  exitCode: undefined,
  stdin: Object.assign(new Reader(() => 0), { fd: 0 }),
  stdout: new Writer(1),
  stderr: new Writer(2),
  cwd: () => host("cwd"),
  chdir: (folder) => void onPath("chdir", "chdir", folder),
  nextTick: (action, ...values) => void ticks.push(() => action(...values)),
  uptime: () => (clock() - startTime) / 1000,
  hrtime([seconds, nanoseconds] = [0, 0]) {
    const passed = Math.round((clock() - startTime) * 1e6) - seconds * 1e9 - nanoseconds;
    return [Math.floor(passed / 1e9), passed % 1e9];
  },
  exit(status) {
    if (status !== undefined) process.exitCode = status;
    const listeners = process.listeners("exit");
    process.removeAllListeners("exit");
    for (const listener of listeners) listener(process.exitCode ?? 0);
    host("exit", Number(process.exitCode ?? 0));
  },
});
process.hrtime.bigint = () => BigInt(Math.round((clock() - startTime) * 1e6));
globalThis.process = builtins.process = process;
globalThis.performance = builtins.perf_hooks.performance = { now: () => clock() - startTime };
globalThis.fetch = () => unsupported("fetch (there is no network)");

// The engine's generator was seeded when the image was made, so this is sfc32 seeded anew.
let [randomA, randomB, randomC, randomD] = [0, 0, 0, 0];
function randomWord() {
  const word = (randomA + randomB + randomD++) | 0;
  randomD |= 0;
  randomA = randomB ^ (randomB >>> 9);
  randomB = (randomC + (randomC << 3)) | 0;
  randomC = (((randomC << 21) | (randomC >>> 11)) + word) | 0;
  return word;
}
Math.random = () => ((randomWord() >>> 5) * 2 ** 26 + (randomWord() >>> 6)) / 2 ** 53;

// QuickJS has no Intl. This is en-US, for the uses that programs often make of it.
Number.prototype.toLocaleString = function (locale = "en-US", options = {}) {
  const {
    minimumFractionDigits: least = 0,
    maximumFractionDigits: most = Math.max(least, 3),
    ...rest
  } = options;
  if (!/^en(-US)?$/.test(locale) || Object.keys(rest).length)
    unsupported("this use of toLocaleString");
  const [whole, fraction = ""] = this.toFixed(most).split(".");
  const digits = fraction.replace(/0+$/, "").padEnd(least, "0");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (digits && `.${digits}`);
};

const twoDigits = (number) => String(number).padStart(2, "0");
const dateText = (date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`;
const timeText = (date) =>
  `${date.getHours() % 12 || 12}:${twoDigits(date.getMinutes())}:${twoDigits(date.getSeconds())} ${date.getHours() < 12 ? "AM" : "PM"}`;
for (const [name, parts] of Object.entries({
  Date: [dateText],
  Time: [timeText],
  "": [dateText, timeText],
})) {
  Date.prototype[`toLocale${name}String`] = function (locale = "en-US", options = undefined) {
    if (!/^en(-US)?$/.test(locale) || options) unsupported(`this use of toLocale${name}String`);
    return parts.map((part) => part(this)).join(", ");
  };
}

const PUNCTUATION_ORDER = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
String.prototype.localeCompare = function (
  other,
  _locale,
  { numeric, sensitivity = "variant" } = {},
) {
  const [left, right] = [String(this), String(other)].map((text) => text.normalize("NFD"));
  const letters = (text) => {
    const plain = text.replace(/\p{M}/gu, "").toLowerCase();
    const ranked = plain.replace(/[^\da-z]/g, (mark) =>
      PUNCTUATION_ORDER.includes(mark)
        ? String.fromCharCode(PUNCTUATION_ORDER.indexOf(mark))
        : mark,
    );
    return numeric ? ranked.replace(/\d+/g, (digits) => digits.padStart(40, "0")) : ranked;
  };
  const accents = (text) => text.replace(/\P{M}/gu, " ");
  const cases = (text) => text.replace(/\P{M}/gu, (letter) => +(letter !== letter.toLowerCase()));
  const levels = { base: [letters], accent: [letters, accents], case: [letters, cases] };
  for (const key of levels[sensitivity] ?? [letters, accents, cases]) {
    const [a, b] = [key(left), key(right)];
    if (a !== b) return a < b ? -1 : 1;
  }
  return 0;
};
