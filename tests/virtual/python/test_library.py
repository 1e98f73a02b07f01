"""Programs that must print what the machine's own Python prints."""

import pytest

from tests.oracle import assert_same

PROGRAMS = {
    "errors are Linux's": """
import errno, os
os.mkdir("d"); open("d/f", "w").close(); os.symlink("loop", "loop")
for attempt in (
    lambda: open("missing"), lambda: open("d"), lambda: os.mkdir("d"), lambda: os.rmdir("d"),
    lambda: os.listdir("d/f"), lambda: open("loop"), lambda: os.rename("no", "d/x"),
    lambda: os.chmod("no", 0), lambda: os.read(77, 1), lambda: open("x" * 300),
    lambda: open("d/f", "x"), lambda: os.readlink("d"), lambda: os.chdir("d/f"),
    lambda: os.write(os.open("/dev/full", os.O_WRONLY), b"x"), lambda: os.kill(99999, 0),
):
    try: attempt()
    except OSError as error: print(type(error).__name__, errno.errorcode[error.errno], error)
print(errno.ENOENT, errno.EPIPE, os.strerror(13), type(OSError(errno.EACCES, "")).__name__)
""",
    "modes, times and links": """
import os, stat, pathlib
p = pathlib.Path("f"); p.write_text("héllo"); print(oct(p.stat().st_mode), p.stat().st_size)
p.chmod(0o400); print(stat.filemode(p.stat().st_mode), os.access(p, os.W_OK), p.owner(), p.group())
try: p.write_text("x")
except PermissionError as error: print(error)
os.utime(p, ns=(1, 1_700_000_000_123_456_789)); print(p.stat().st_mtime_ns, p.stat().st_atime_ns)
os.link(p, "g"); os.symlink("f", "h"); print(p.stat().st_nlink, os.path.samefile("g", "h"))
print(os.path.realpath("h"), os.path.islink("h"), os.lstat("h").st_size, os.getuid())
print(oct(os.umask(0o077))); os.mkdir("d"); os.mkfifo("pipe")
print(sorted((e.name, e.is_dir(), e.is_file(), e.is_symlink(), oct(e.stat().st_mode))
             for e in os.scandir()))
print(all(e.inode() == os.lstat(e).st_ino for e in os.scandir()))
""",
    "trees": """
import glob, os, shutil, tempfile, pathlib, filecmp
os.makedirs("a/b/c"); pathlib.Path("a/b/c/é x.txt").write_bytes(b"\\xff\\r\\n")
open(b"a/\\xff", "w").close()
shutil.copytree("a", "z"); shutil.move("z/b", "y"); shutil.rmtree("z")
print(ascii(sorted(glob.glob("**", recursive=True))), sorted(os.listdir(b"a")))
print(filecmp.cmp("a/b/c/é x.txt", "y/c/é x.txt", False), shutil.which("sh") is not None)
with tempfile.TemporaryDirectory() as d, tempfile.NamedTemporaryFile(dir=d) as f:
    print(os.path.dirname(d), oct(os.stat(f.name).st_mode))
with tempfile.TemporaryFile() as f: f.write(b"abc"); f.seek(1); print(f.read())
d = os.open("a", os.O_RDONLY); os.mkdir("n", dir_fd=d); os.rename("n", "m", src_dir_fd=d)
print(os.path.exists("m"), os.path.exists("a/n"), os.path.expanduser("~"))
""",
    "descriptors": """
import os, select, sys
r, w = os.pipe(); print(select.select([r], [w], [], 0) == ([], [w], []))
os.set_blocking(r, False)
try: os.read(r, 1)
except BlockingIOError as error: print(error)
os.write(w, b"abc"); os.close(w); print(os.read(r, 9), os.read(r, 9), sys.stdin.isatty())
sys.stdout.flush(); saved = os.dup(1); f = os.open("out", os.O_RDWR | os.O_CREAT); os.dup2(f, 1)
print("moved", flush=True); os.system("echo too"); os.dup2(saved, 1)
os.pwrite(f, b"M", 0); print(os.pread(f, 20, 0)); os.ftruncate(f, 2); print(open("out").read())
with open("out", "a+") as f: f.write("!"); f.seek(0); print(f.read(), f.tell())
print(sys.stdout.encoding, sys.stdout.errors, sys.stderr.errors, sys.stdout.name, sys.stdin.mode)
""",
    "archives": """
import bz2, gzip, lzma, tarfile, zipfile, zlib, random
data = random.Random(1).randbytes(400_000) + b"abc" * 400_000
for codec in (bz2, gzip, lzma, zlib):
    print(codec.decompress(codec.compress(data)) == data)
with lzma.open("f.xz", "wt") as f: f.write("a\\nb\\n")
print(list(lzma.open("f.xz", "rt")), bz2.decompress(bz2.compress(b"1") + bz2.compress(b"2")))
for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
    with zipfile.ZipFile("z.zip", "w", method) as z: z.writestr("d/x", data[390_000:500_000])
    print(len(zipfile.ZipFile("z.zip").read("d/x")))
for kind in ("gz", "bz2", "xz"):
    with tarfile.open("t", f"w:{kind}") as t: t.add("f.xz")
    print([(m.name, m.uname, oct(m.mode)) for m in tarfile.open("t")])
for codec in (bz2, lzma):
    try: codec.decompress(b"not at all compressed data")
    except Exception as error: print(type(error).__name__, error)
""",
    "digests": """
import hashlib, hmac
for name in ("md5", "sha1", "sha256", "sha512", "sha3_256", "blake2b"):
    print(hashlib.new(name, b"abc").hexdigest())
print(hmac.new(b"k", b"m", "sha256").hexdigest())
print(hashlib.pbkdf2_hmac("sha1", b"p", b"s", 50, 30).hex())
""",
    "time": """
import os, time, datetime as dt, zoneinfo
moment = dt.datetime(2024, 7, 1, 12, tzinfo=dt.timezone.utc)
print(moment.astimezone(zoneinfo.ZoneInfo("Asia/Kolkata")), moment.astimezone(), time.tzname)
print(moment.strftime("%-d %e %j %Z %z %s %U %G-%V %c %x %X %p %I %D %F %T %%"))
print(moment.strftime("%k %l %P %^b %_m %-H %10Y %Q"))
print(time.strftime("%Z %z", time.localtime(0)), time.ctime(0), dt.date(987, 6, 5).strftime("%m"))
os.environ["TZ"] = "America/New_York"; time.tzset()
print(time.tzname, time.timezone, dt.datetime.fromtimestamp(1719835200), moment.astimezone())
print(dt.datetime(2024, 1, 1).timestamp(), time.strftime("%H %Z %z", time.localtime(1719835200)))
began = time.monotonic(); time.sleep(0.03); print(0.03 <= time.monotonic() - began < 5)
print(0 < time.process_time() < 5, time.time() > 1.7e9)
""",
    "threads": """
import queue, threading, time, concurrent.futures as futures
jobs, seen, local = queue.Queue(2), [], threading.local()
def worker():
    local.total = 0
    while True:
        seen.append(jobs.get() ** 2); jobs.task_done()
for _ in range(3): threading.Thread(target=worker, daemon=True).start()
for n in range(20): jobs.put(n)
jobs.join(); print(sum(seen), hasattr(local, "total"))
together = threading.Barrier(20)
with futures.ThreadPoolExecutor(20) as pool:
    print(sum(pool.map(lambda _: together.wait(), range(20))))
stop = False
def spin():
    while not stop: pass
spinner = threading.Thread(target=spin); spinner.start(); time.sleep(0.02); stop = True
spinner.join(); print(threading.Event().wait(0.01))
threading.Timer(0.02, print, ["after the main thread"]).start()
""",
    "asyncio": """
import asyncio
async def main():
    async def late(n): await asyncio.sleep(0.01 * n); return n
    print(await asyncio.gather(*map(late, (3, 1, 2))), await asyncio.to_thread(sum, [1, 2]))
    try: await asyncio.wait_for(late(500), 0.02)
    except TimeoutError: print("late")
    child = await asyncio.create_subprocess_shell("cat; exit 3", stdin=-1, stdout=-1)
    print(await child.communicate(b"hi"), child.returncode)
asyncio.run(main())
""",
    "subprocess": """
import os, subprocess as sp, sys
print(sp.run("echo $A; echo e >&2; exit 4", shell=True, capture_output=True, env={"A": "é"}))
print(len(sp.run(["cat"], input=b"x" * 1_000_000, stdout=sp.PIPE).stdout))
os.environ["B"] = "set"; print(sp.getoutput("echo $B"), sp.check_output("pwd", cwd="/tmp"))
for attempt in (["nope"], ["./nope"], ["/tmp"]):
    try: sp.run(attempt)
    except OSError as error: print(error)
try: sp.run(["true"], cwd="nowhere")
except OSError as error: print(error)
try: sp.run(["sleep", "9"], timeout=0.05)
except sp.TimeoutExpired: print("late")
child = sp.Popen(["sleep", "9"]); print(child.poll()); child.terminate(); print(child.wait())
first = sp.Popen(["seq", "3"], stdout=sp.PIPE)
print(sp.check_output(["sort", "-r"], stdin=first.stdout, text=True), first.wait())
print(sp.check_output([sys.executable, "-c", "import os; os.system('python3 -c pass')"]))
print(os.system("exit 3"), os.popen("echo hi").read(), flush=True)
os.execvp("echo", ["echo", "replaced"])
""",
    "multiprocessing": """
import multiprocessing, concurrent.futures as futures
def square(n): return n * n
def send(queue, pipe): queue.put("queued"); pipe.send(pipe.recv() + 1)
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool: print(pool.map(square, range(5)))
    with futures.ProcessPoolExecutor(2) as pool: print(list(pool.map(square, range(5))))
    queue, (near, far) = multiprocessing.Queue(), multiprocessing.Pipe()
    child = multiprocessing.Process(target=send, args=(queue, far)); child.start()
    near.send(1); print(queue.get(), near.recv()); child.join(); print(child.exitcode)
""",
    "signals": """
import os, signal, time
def ring(*_): raise TimeoutError
signal.signal(signal.SIGALRM, ring)
for busy in (lambda: time.sleep(9), lambda: [0 for _ in iter(int, 1) if 0]):
    try: signal.setitimer(signal.ITIMER_REAL, 0.02); busy()
    except TimeoutError: print("rang")
signal.signal(signal.SIGTERM, lambda number, _: print("got", number))
os.kill(os.getpid(), signal.SIGTERM)
print(signal.alarm(5), signal.alarm(0))
""",
    "databases": """
import sqlite3, shelve, fcntl
a, b = (sqlite3.connect("x.db", timeout=0) for _ in "ab")
a.execute("create table t(n)"); a.executemany("insert into t values (?)", [[1], [2], [3]])
print(b.execute("select count(*) from t").fetchone()); a.commit()
reading = a.execute("select n from t")
print(next(reading), b.execute("select max(n) from t").fetchall())
reading.close(); a.execute("insert into t values (4)")
try: b.execute("insert into t values (5)")
except sqlite3.OperationalError as error: print(error)
a.rollback(); b.rollback(); a.execute("vacuum")
print(a.execute("select json_group_array(n), date('2024-01-31', '+1 day') from t").fetchone())
print(a.execute("select datetime(0, 'unixepoch', 'localtime'), date(0, 'UTC')").fetchone())
with shelve.open("s") as shelf: shelf["k"] = {1}
with shelve.open("s") as shelf: print(dict(shelf))
one, two = open("l", "w"), open("l"); fcntl.flock(one, fcntl.LOCK_EX)
try: fcntl.flock(two, fcntl.LOCK_SH | fcntl.LOCK_NB)
except BlockingIOError: one.close(); fcntl.flock(two, fcntl.LOCK_SH); print("free")
""",
    "deep recursion": """
import functools, json, sys
def down(n): return n and down(n - 1)
try: down(5000)
except RecursionError: print("limit")
sys.setrecursionlimit(10**6); print(down(200_000))
cached = functools.cache(lambda n: n and cached(n - 1) + 1); print(cached(5000))
print(len(json.dumps(json.loads("[" * 2000 + "]" * 2000))))
""",
    "numbers past 32 bits": """
import array, csv, itertools, math, random, re, struct, sys
print(min(sys.maxsize, 2**40), csv.field_size_limit(sys.maxsize), "a,b".split(",", sys.maxsize))
print(list(itertools.islice("ab", sys.maxsize)), re.compile("a").findall("a", 0, sys.maxsize))
print(range(10**10)[-1], 5 * 10**9 in range(10**10), math.comb(70, 35), math.isqrt(10**30))
print(struct.pack("<qQ", -2**40, 2**63).hex(), array.array("q", [2**40]), (2**70).to_bytes(9).hex())
random.seed(7); print(random.randint(1, 10**12), random.getrandbits(70), random.gauss(0, 1))
print(sum([2**31] * 4), round(2.675, 2), 1e22 // 3, math.fsum([0.1] * 10), 2**0.5, math.exp(1))
""",
    "the end of a program": """
import atexit, logging, sys
class Noisy:
    def __del__(self): print("deleted", sys.version_info[0])
noisy = Noisy(); atexit.register(print, "at exit")
left_open = open("left", "w"); left_open.write("kept\\n")
logging.basicConfig(filename="log"); logging.error("logged")
""",
    "a module of the project's hides the library's": """
import sys, pathlib
pathlib.Path("lib").mkdir(); pathlib.Path("lib/statistics.py").write_text("mine = 1")
sys.path.insert(0, "lib"); sys.dont_write_bytecode = True
import statistics, json, importlib, importlib.util
print(statistics.mine, "argparse" in sys.modules, importlib.reload(json) is json)
print(importlib.util.find_spec("csv").origin.endswith("csv.py"), importlib.util.find_spec("nope"))
""",
    "no frames below the program": """
import inspect, sys, warnings
print(len(inspect.stack()), sys._getframe().f_back, __name__, __file__, sys.argv, sys.platform)
warnings.warn("careful"); warnings.warn("old", DeprecationWarning)
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_real_python(name):
    script = "python3 main.py; status=$?; cat left log 2>/dev/null; exit $status"
    assert_same(script, {"main.py": PROGRAMS[name]}, needs=["python3"])


def test_every_module_of_the_library_imports_or_is_known_not_to(box):
    code = """
import sys, warnings
warnings.simplefilter("ignore")
for name in sorted(sys.stdlib_module_names - {"this"}):
    if not name.startswith("_"):
        try: __import__(name)
        except ImportError: print(name, end=" ")
"""
    result = box.run_code(code)
    assert result.stderr == ""
    assert set(result.stdout.split()) == {
        *("msvcrt", "nt", "winreg", "winsound"),
        *("antigravity", "curses", "ensurepip", "idlelib", "tkinter", "turtle", "turtledemo"),
    }
