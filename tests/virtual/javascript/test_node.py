"""`node` against the real one, and under the sandbox's limits."""
# ruff: noqa: E501

import pytest

import anyshell
from tests.oracle import real

FILES = {
    "data.json": '{"items": [1, 2]}',
    "text.txt": "één\r\ntwo\n\nlast",
    "lib/helper.js": "exports.twice = (n) => 2 * n; exports.where = __dirname;",
    "lib/index.js": "const { twice } = require('./helper'); module.exports = { twice, x: 1 };",
    "lib/modern.mjs": "export const answer = 42; export default import.meta.url;",
    "lib/lazy.js": "module.exports = import('./modern.mjs').then((m) => [m.answer, 'import(1)']);",
    "node_modules/both/package.json": '{"exports": {".": {"import": "./m.mjs", "default": "./c.js"}, "./part/*": "./*.js"}}',
    "node_modules/both/m.mjs": "export default 'module';",
    "node_modules/both/c.js": "module.exports = 'common';",
    "node_modules/both/a.js": "module.exports = 'part';",
    "sum.test.js": """
const { test, describe, it, before, after, beforeEach, mock } = require('node:test'), assert = require('assert');
let steps = [];
test('one', () => console.log('hi')); test('two', () => assert.strictEqual(1, 2));
test('skipped', { skip: 'why' }, () => {}); test.todo('later'); test('calls back', (t, done) => setTimeout(done, 1));
describe('suite', () => {
  before(() => steps.push('b')); beforeEach(() => steps.push('e')); after(() => steps.push('a'));
  it('inner', async () => steps.push(1)); it('bad', () => { throw new Error('x'); });
});
test('parent', async (t) => { await t.test('child', () => assert.deepEqual(steps, ['b', 'e', 1, 'e', 'a'])); t.diagnostic('note'); });
test('mocks', (t) => { const f = mock.fn((n) => n + 1); f(1); assert.deepEqual([f.mock.callCount(), f.mock.calls[0].result], [1, 2]); });
test('late', () => new Promise(() => setTimeout(() => { throw new Error('late'); })));
""",
    "test/module.mjs": "import test from 'node:test'; test('in a module', () => {});",
    "node_modules/pkg/package.json": '{"main": "src/main"}',
    "node_modules/pkg/src/main.js": "module.exports = 'pkg';",
}

PROGRAMS = {
    "values": """
console.log(1, -0, 2n, 'a', null, undefined, Symbol('s'), [], {}, [[]], new Date(0), /a/g);
console.log({ a: 1, 'b-c': "it's", d: { e: { f: { g: 1 } } }, get h() { return 1 } }, [1, , 3]);
console.log(new Map([['k', { v: [1] }]]), new Set('ab'), new Uint8Array(2), Buffer.from('é'));
class A { x = 1 } class B extends A {}
console.log(new B(), B, function f() {}, async () => {}, Object.create(null), ['a\\nb']);
const loop = { n: 1 }; loop.self = loop; console.log(loop);
for (const n of [6, 7, 26, 120]) console.log(Array.from({ length: n }, (_, i) => i * 37));
console.log('the quick brown fox jumps over the lazy dog and on to the woods'.split(' '));
console.log(Array.from({ length: 3 }, (_, id) => ({ id, name: 'x'.repeat(20 * id), tags: ['a'] })));
for (let n = 58; n < 72; n++) console.log({ a: 'x'.repeat(n), b: 1 });
console.log('%s=%d %i%% %j %o', 'a', '4.5', 4.5, { a: 1 }, 'q', 'rest');
console.dir({ a: { b: { c: { d: 1 } } } }, { depth: null }); console.table([{ a: 1, b: 'x' }, { a: 22 }]);
console.log(new Date(0).toLocaleString(), new String('s'), Object.assign([], { 5: 1, length: 1e6 }));
console.group('g'); console.log('in\\nside'); console.groupEnd();
console.log((1234567.891).toLocaleString(), ['b', 'A', 'é', 'a', 'Z', '_', 'e'].sort((a, b) => a.localeCompare(b)));
""",
    "files": """
const fs = require('fs'), path = require('node:path');
fs.mkdirSync('a/b', { recursive: true }); fs.writeFileSync('a/b/f', 'é\\n');
fs.appendFileSync('a/b/f', Buffer.from([255])); fs.copyFileSync('a/b/f', 'a/g'); fs.symlinkSync('g', 'a/l');
console.log(fs.readFileSync('a/l'), fs.readFileSync('a/g', 'utf8'), fs.readFileSync('a/g', 'base64'));
console.log(fs.readdirSync('a', { recursive: true }).sort(), fs.statSync('a/l').size, fs.existsSync('no'));
console.log(fs.readdirSync('a', { withFileTypes: true }).map((e) => [e.name, e.isFile(), e.isDirectory()]));
for (const act of [() => fs.readFileSync('no'), () => fs.mkdirSync('a'), () => fs.readFileSync('a'),
                   () => fs.renameSync('no', 'x'), () => fs.readdirSync('a/g'), () => fs.rmdirSync('a')]) {
  try { act(); } catch (e) { console.log(e.code, e.message, e.syscall); }
}
fs.rmSync('a', { recursive: true }); fs.rmSync('a', { force: true });
fs.readFile('data.json', 'utf8', async (error, text) => {
  await fs.promises.writeFile('copy', text); console.log(error, await fs.promises.readFile('copy', 'utf8'));
  const out = fs.createWriteStream('out'); out.write('a'); out.end('b', () => console.log(fs.readFileSync('out', 'utf8')));
});
console.log(path.join('a/', '../..', 'b/'), path.resolve('x', '../y'), path.relative('/a/b', '/a/c/d'));
console.log(path.parse('/a/b.tar.gz'), path.dirname('a'), path.extname('.rc'), path.basename('a/b.js', '.js'));
""",
    "modules": """
console.log(require('./lib'), require('./lib/helper').where, require('./data'), require('pkg'));
console.log(require.main === module, __filename, process.argv.slice(1), process.env.HOME, process.cwd());
try { require('./nope'); } catch (error) { console.log(error.code); }
import('./lib/modern.mjs').then((m) => console.log(m.answer, m.default));
""",
    "order of events": """
clearTimeout(setTimeout(() => console.log('never'), 1)); setTimeout(() => console.log('never'), 9e4).unref();
setImmediate(() => {
  setTimeout(console.log, 1, 'first'); setTimeout(console.log, 1, 'second');
  setTimeout(() => { let n = 0; const t = setInterval(() => { console.log(++n); if (n == 2) clearInterval(t); }, 1); }, 30);
});
Promise.resolve().then(() => console.log('promise')); process.nextTick(() => console.log('tick'));
process.on('exit', (status) => console.log('exit', status)); process.exitCode = 3;
""",
    "input": """
const lines = require('readline').createInterface({ input: process.stdin });
lines.on('line', (line) => console.log([line])).on('close', async () => {
  const input = require('fs').createReadStream('text.txt');
  for await (const line of require('readline').createInterface({ input })) console.log(line.length);
});
""",
    "library": """
const assert = require('assert'), { execSync, spawnSync } = require('child_process');
assert.deepStrictEqual({ a: [new Set([1])] }, { a: [new Set([1])] }); assert.deepEqual([1], ['1']);
assert.throws(() => assert.deepStrictEqual([1], ['1']), { code: 'ERR_ASSERTION' });
console.log(execSync('tr a b', { input: 'aé' }).toString(), spawnSync('nope').error.code);
try { execSync('echo out; exit 3'); } catch (e) { console.log(e.status, e.message, String(e.stdout)); }
console.log(require('crypto').createHash('sha256').update('é').digest('hex'), btoa('a'), atob('YQ'));
console.log(structuredClone({ m: new Map([[1, [2]]]) }), new TextEncoder().encode('é\\ud800'));
const depth = (n) => n && depth(n - 1) + 1; console.log(depth(3000));
""",
    "a handled rejection": """
const failing = async () => { throw new Error('x'); };
(async () => { try { await failing(); } catch (e) { console.log(e.message); } })();
failing().catch(() => console.log('caught')); Promise.allSettled([failing()]).then((r) => console.log(r.length));
""",
    "an unhandled rejection": "[1].forEach(async () => { await 0; null.x; }); console.log('on');",
    "a rejection's handler": "process.on('unhandledRejection', (e) => console.log(e)); Promise.reject({ a: 'b' + 1 });",
    "an exception": "console.log(1); setTimeout(() => { throw 'text'; }); setTimeout(console.log, 50, 2);",
    "streams": """
const fs = require('fs'), { Readable, Writable, Transform, PassThrough, pipeline } = require('stream');
const promised = require('node:stream/promises'), readline = require('readline');
const upper = () => new Transform({ transform(chunk, _, done) { done(null, String(chunk).toUpperCase()); }, flush(done) { done(null, '!'); } });
(async () => {
  await promised.pipeline(fs.createReadStream('text.txt'), upper(), fs.createWriteStream('out'));
  console.log(fs.readFileSync('out', 'utf8'), await fs.createReadStream('data.json', { start: 2, end: 6, encoding: 'utf8' }).toArray());
  let total = 0;
  const slow = new Writable({ objectMode: true, highWaterMark: 2, write(n, _, done) { total += n; setImmediate(done); } });
  await promised.pipeline(Readable.from(Array(300).keys()), async function* (numbers) { for await (const n of numbers) yield n * 2; }, slow);
  console.log(total, slow.writableFinished);
  await promised.pipeline(fs.createReadStream('nope'), upper(), new PassThrough()).catch((e) => console.log(e.code));
  const broken = new Transform({ transform: (_, __, done) => done(new Error('bad')) });
  await new Promise((done) => pipeline(Readable.from(['a']), broken, new PassThrough(), (e) => done(console.log(e.message))));
  let n = 0; const counting = new Readable({ read() { this.push(n < 3 ? `${n++}\\n` : null); } });
  for await (const line of readline.createInterface({ input: counting })) console.log('line', line);
  const cut = new PassThrough({ encoding: 'utf8' }); cut.write(Buffer.from([0xc3])); cut.end(Buffer.from([0xa9]));
  console.log(await cut.toArray());
  const big = Readable.from(function* () { for (let i = 0; i < 200; i++) yield 'x'.repeat(1000); }());
  await promised.pipeline(big, upper(), new PassThrough(), fs.createWriteStream('big')); console.log(fs.statSync('big').size);
  let text = ''; process.stdin.on('readable', () => { for (let c; (c = process.stdin.read()) !== null;) text += c; });
  process.stdin.on('end', () => Readable.from([text.length + '\\n']).pipe(upper()).pipe(process.stdout));
})();
""",
    "addresses": """
const show = (...given) => { try { const u = new URL(...given); console.log(u.href, u.origin, u.host, u.pathname, u.search, u.hash, u.username); } catch (e) { console.log(e.code); } };
for (const text of ['HTTPS://me:p@ss@Example.COM:443/a/./b/../c d?q=é "#x y', 'http://h:8080', 'http:\\\\h\\\\a', 'mailto:a@b?x', 'file:///tmp/a%20b', 'git+ssh://git@h:22/r.git', 'http://[::1]:3/', 'http://bücher.example/', 'nope', 'http://', 'http://h:99999', 'redis://h', 'http://h/a/..', 'http://h/?#']) show(text);
for (const text of ['', 'x', '../x?y', '/x', '//o/x', '?q', '#f', '.', 'https:x']) show(text, 'https://h/a/b/c?p#g');
const u = new URL('http://h/?a=1&b=x+y&a=%C3%A9&c'); console.log(u, [...u.searchParams], u.searchParams.getAll('a'));
u.searchParams.set('a', 'p q&~'); u.searchParams.delete('c'); u.searchParams.append('A', 1); u.searchParams.sort(); u.port = 81; u.pathname = 'n é'; u.hash = 'h'; u.protocol = 'https';
console.log(JSON.stringify(u), String(new URLSearchParams({ k: [1, 2] })), URL.canParse('x'), Object.fromEntries(u.searchParams));
const { pathToFileURL, fileURLToPath } = require('url'); console.log(fileURLToPath(pathToFileURL('a #b%.txt')), require('fs').readFileSync(new URL('data.json', pathToFileURL(__filename)), 'utf8'));
""",
    "an import beside its file": "require('./lib/lazy').then(console.log)",
    "conditional exports": "console.log(require('both'), require('both/part/a')); import('both').then((m) => console.log(m.default))",
    "millions of promise jobs": "(async () => { let n = 0; while (n < 1.2e6) n += await 1; console.log(n); })(); setTimeout(console.log, 0, 'timer');",
    "an exit": "try { process.exit(4); } finally { console.log('never'); }",
}

SCRIPTS = [
    "node -e 'console.log(process.argv.slice(1))' a b; node -p '[1 + 1]'; echo 'console.log(1)' | node",
    'node -e \'console.log(require("fs").readFileSync(0, "utf8").length)\' < text.txt',
    'seq 30000 | sed \'s/$/é/\' | node -e \'let s = ""; process.stdin.setEncoding("utf8")'
    '.on("data", (c) => s += c).on("end", () => process.stdout.write(s))\' | md5sum',
    'echo \'import { readFile } from "fs/promises"; import { twice } from "./lib/index.js";'
    'console.log(twice((await readFile("data.json")).length))\' > m.mjs; node m.mjs',
    "node --test | grep -E '^ *(ok|not ok|1[.]|# [^d])'; echo ${PIPESTATUS[0]}",
    "node sum.test.js >/dev/null; echo $?; node --test test | grep '^# pass'; echo 'throw 1' > b.test.js; node --test b.test.js | grep '^# fail'",
    "node --test --test-name-pattern='^(one|inner)$' sum.test.js | grep -E '^# (pass|fail)'",
    "echo 'console.log(1)' > a.js; node -c a.js; echo $?; echo 'import x from \"no\"; console.log(await x)' > m.mjs; node --check m.mjs; echo $?; echo ')' | tee -a a.js >> m.mjs; node -c a.js; echo $?; node -c m.mjs; echo $?",
    "echo 'globalThis.x = 5' > p.js; node -r ./p.js -p x",
    "echo 'await new Promise(() => {})' > m.mjs; node m.mjs; echo $?",
    "echo 'await 0; throw 1' > m.mjs; node m.mjs; echo $?; node nope.js; echo $?; node -e '('; echo $?",
    "printf '#!/usr/bin/env node\\nconsole.log(process.argv[2])' > s; chmod +x s; ./s -x",
]


def run(script, files=None, timeout=20, **options):
    with anyshell.open("memory", javascript=True, files=files, **options) as box:
        return box.run(script, timeout=timeout)


@pytest.mark.parametrize("case", [*PROGRAMS, *SCRIPTS])
def test_agrees_with_real_node(case):
    script = "node main.js x < text.txt" if case in PROGRAMS else case
    files = {**FILES, "main.js": PROGRAMS.get(case, "")}
    got, want = run(script, files), real(script, files)
    assert got.stdout == want.stdout.decode(), got.stderr
    assert (got.exit_code, bool(got.stderr)) == (want.exit_code, bool(want.stderr)), got.stderr


def test_an_error_names_its_files_and_lines():
    files = {"a.js": "\nrequire('./b')();", "b.js": "\n\nmodule.exports = function f() { null.x };"}
    lines = run("node a.js", files).stderr.splitlines()
    assert lines[0].startswith("TypeError")
    assert "f (/workspace/b.js:3:" in lines[1]
    assert "/workspace/a.js:2:" in lines[2]


def test_js_exec_and_run_code_start_afresh():
    with anyshell.open("memory", javascript=True) as box:
        code = "console.log(Math.random(), globalThis.kept); globalThis.kept = 1"
        first, second = box.run_code(code, "node").stdout, box.run(f"js-exec -c '{code}'").stdout
        assert first != second
        assert first.endswith(" undefined\n") and second.endswith(" undefined\n")
        echo = "console.log(await Promise.resolve(require('fs').readFileSync(0, 'utf8')))"
        assert box.run_code(echo, "node", stdin="in").stdout == "in\n"


@pytest.mark.parametrize(
    "code",
    [
        "for (;;) try { for (;;); } catch {}",
        '/(a+)+$/.test("a".repeat(99) + "b")',
        "setInterval(() => {}, 9)",
        "(function again() { Promise.resolve().then(again) })()",
    ],
)
def test_a_timeout_stops_it(code):
    result = run(f"node -e 'console.log(1); {code}'", timeout=0.2)
    assert (result.stdout, result.timed_out) == ("1\n", True)


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("const all = []; for (;;) all.push({ all })", "memory limit exceeded"),
        ("(function f() { f() })()", "stack overflow"),
        ('require("http")', "http is not in"),
    ],
)
def test_what_it_cannot_do_is_named(code, named):
    result = run(f"node -e '{code}' 2>/dev/null", limits=anyshell.Limits(memory=32 << 20))
    assert result.exit_code and named in result.stderr


def test_it_is_off_by_default():
    with anyshell.open("memory") as box:
        assert box.run("node -e 1").exit_code == 127
