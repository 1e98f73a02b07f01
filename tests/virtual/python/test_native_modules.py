"""Modules that are C on Linux and Python here must print what the machine's own Python prints."""

import pytest

from tests.oracle import assert_same

PRELUDE = """
def attempt(*calls):
    for call in calls:
        try: print(call())
        except Exception as error: print(type(error).__name__)
"""

PROGRAMS = {
    "ctypes numbers": """
import ctypes as c, pickle
for kind in (c.c_byte, c.c_ushort, c.c_int, c.c_uint32, c.c_long, c.c_ulonglong, c.c_size_t):
    print(kind(-1), kind(2**40 + 300).value, c.sizeof(kind), c.alignment(kind), bytes(kind(258)))
print(c.c_float(0.1), c.c_float(1e99), c.c_longdouble(-2.5).value, c.c_bool([1]), c.c_wchar("é"))
print(c.c_char(65), c.c_char_p(b"a\\0b").value, c.c_wchar_p("é").value)
print(c.c_void_p(), c.py_object([1]))
print(bytes(c.c_int.__ctype_be__(1)), pickle.loads(pickle.dumps(c.c_double(2))), bool(c.c_int()))
attempt(lambda: c.c_int(1.5), lambda: c.c_char(b"ab"), lambda: c.c_char_p("s"), lambda: c.sizeof(1))
""",
    "ctypes structures": """
from ctypes import *
class Point(Structure): _fields_ = [("tag", c_char * 3), ("x", c_double), ("y", c_short)]
class Bits(BigEndianStructure): _fields_ = [("a", c_uint16, 3), ("b", c_int16, 9), ("c", c_uint32)]
class Either(Union): _fields_ = [("n", c_uint32), ("f", c_float)]
class Outer(Structure):
    _anonymous_ = ["e"]
    _fields_ = [("p", Point * 2), ("e", Either)]
class Deeper(Point): _fields_ = [("z", c_byte)]
class Node(Structure): pass
Node._fields_ = [("name", c_char_p), ("next", POINTER(Node))]
print([sizeof(kind) for kind in (Point, Bits, Outer, Deeper, Node)], Point.y.offset, Point.y.size)
b = Bits(5, -2, 1); print(bytes(b), b.a, b.b, Bits.from_buffer_copy(b"\\xff" * 8).b)
o = Outer(); o.p[1] = (b"ab", 1.5); o.p[1].y += 7; o.f = 1; print(o.p[1].tag, o.p[1].y, hex(o.n))
n = Node(b"a" * 9, pointer(Node(b"b" * 9))); [bytes(9) for _ in range(99)]
print(n.next[0].name, bool(n.next.contents.next), Deeper(b"", 1, 2, z=3).z)
attempt(lambda: Point(b"long"), lambda: Point(b"", 1, 2, 3), lambda: n.next[0].next[0])
attempt(lambda: setattr(Point, "_fields_", []), lambda: Point.from_buffer(bytearray(2)))
""",
    "ctypes memory and functions": """
from ctypes import *
import struct
a = (c_int * 4)(1, 2, 3); p = cast(a, POINTER(c_ubyte)); p[4] = 9
print(a[:], a[-3], p[0:6], len(a), struct.unpack("4i", a), type(a).__name__, memoryview(a).nbytes)
s = create_string_buffer(b"hello", 8); memmove(s, b"J", 1); memset(byref(s, 4), 33, 2)
print(s.value, s.raw, string_at(addressof(s), 3), wstring_at(create_unicode_buffer("é!")))
shared = bytearray(4); c_int.from_buffer(shared).value = -2; print(shared)
print(cast(id(a), py_object).value is a, cast(pointer(c_float(1)), POINTER(c_int))[0])
f = CFUNCTYPE(c_byte, c_int, POINTER(c_int))(lambda n, p: n + p[0])
print(f(100, c_int(100)), f(1, a), cast(cast(f, c_void_p), type(f))(1, byref(c_int(2))))
new, get = pythonapi.PyCapsule_New, pythonapi.PyCapsule_GetPointer
new.argtypes, new.restype = (c_void_p, c_char_p, c_void_p), py_object
get.argtypes, get.restype = (py_object, c_char_p), c_void_p
print(get(new(77, b"n", None), b"n"))
attempt(lambda: f("x", a), lambda: f(1), lambda: a[4], lambda: CDLL("libnone.so"))
""",
    "a C long has 64 bits": """
import array, pickle, random, struct
random.seed(1); print(random.sample(range(10**12, 0, -3), 2), random.sample("abc", 2))
print(memoryview(bytes(16)).cast("l").tolist())
print([struct.calcsize(f) for f in ("l", "bL", "P", "n", "<l")], struct.pack("l", -2**40))
a = array.array("l", [2**40]); print(a.tobytes(), memoryview(a)[0], pickle.loads(pickle.dumps(a)))
""",
    "numbers that stand for no limit": """
import csv, io, itertools as it, re, sys
from collections import deque
for big in sys.maxsize, sys.maxsize - 1, 10**15:
    print(list(it.islice("abc", 1, big)), "a b".split(" ", big), io.BytesIO(b"x").read(big))
    print(re.compile("a").search("ba", 0, big), len(deque("a", big)), csv.field_size_limit(big) > 0)
    print(next(it.count(big)), next(enumerate("a", big)), range(big)[-1])
""",
    "an exception for another thread": """
import ctypes, threading
def spin():
    started.set()
    while True: pass
def work():
    try: spin()
    except KeyError: print("stopped")
started = threading.Event(); thread = threading.Thread(target=work); thread.start(); started.wait()
stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
count = stop(ctypes.c_ulong(thread.ident), ctypes.py_object(KeyError)); thread.join(); print(count)
""",
    "only what was imported is there": """
import sys, html, xml, email.utils, importlib.util
print("html.parser" in sys.modules, hasattr(xml, "dom"), hasattr(email, "message"))
spec = importlib.util.find_spec("csv"); copy = importlib.util.module_from_spec(spec)
spec.loader.exec_module(copy); print(spec.origin.endswith("csv.py"), copy.QUOTE_ALL)
spec = importlib.util.find_spec("shlex"); spec.loader = importlib.util.LazyLoader(spec.loader)
lazy = sys.modules["shlex"] = importlib.util.module_from_spec(spec); spec.loader.exec_module(lazy)
print(lazy.quote("a b"))
import xml.dom.minidom, multiprocessing.process as process, os
print(xml.dom.minidom.__name__, process.ORIGINAL_DIR == os.getcwd())
sys.modules["alias"] = sys.modules["builtins"]; left = open("left", "w")
""",
    "connections share a database in memory": """
import sqlite3
def connect(name): return sqlite3.connect(f"file:{name}", uri=True)
for name in "a?mode=memory&cache=shared", ":memory:?cache=shared", "a?mode=memory":
    first, second = connect(name), connect(name); first.execute("create table t(x)")
    attempt(lambda: second.execute("select * from t").fetchall()); first.close(); second.close()
    attempt(lambda: connect(name).execute("select * from t"))
""",
    "mmap": """
import mmap, re, struct
f = open("f", "w+b", buffering=0); f.write(b"one\\ntwo\\n" + b"." * 5000 + b"end")
with mmap.mmap(f.fileno(), 0) as m:
    print(m.readline(), m.tell(), m.find(b"end"), m.rfind(b"o", 0), m[6:1:-2], m[-1], len(m))
    m[:3] = b"ONE"; m.move(8, 0, 2); m[10:14:2] = b"ab"; print(open("f", "rb").read(14))
    print(re.search(rb"t\\w+", m)[0]); f.seek(4); f.write(b"TW"); print(m.read(3), bytes(m)[:7])
    struct.pack_into("<h", m, 0, 0x4142); print(open("f", "rb").read(3))
    view = memoryview(m); view[0] = 67; m.flush(); print(m[:2], open("f", "rb").read(2))
    attempt(m.close); view.release(); m.resize(4); print(m.size())
    attempt(lambda: m.seek(9), lambda: m.write(b"toolong"), lambda: m[4])
private = mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_COPY); private[0] = 0
fixed = mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ); plain = mmap.mmap(-1, 3)
plain.write(b"ab"); print(private[:], fixed[:], list(plain), memoryview(fixed).readonly)
attempt(m.read, lambda: fixed.write(b"x"), lambda: mmap.mmap(f.fileno(), 99))
with open("f", "rb") as g: attempt(lambda: mmap.mmap(g.fileno(), 0))
""",
    "processes share memory": """
import multiprocessing as mp
from multiprocessing.shared_memory import SharedMemory
def work(count, numbers, name):
    for _ in range(50):
        with count.get_lock(): count.value += 1
    numbers[1] = 2.5
    block = SharedMemory(name); block.buf[:2] = b"hi"; block.close()
if __name__ == "__main__":
    c = mp.get_context("spawn"); block = SharedMemory(create=True, size=10)
    count, numbers = c.Value("i", 0), c.Array("d", 2)
    ps = [c.Process(target=work, args=(count, numbers, block.name)) for _ in range(2)]
    [p.start() for p in ps]; [p.join() for p in ps]
    print(count.value, numbers[:], bytes(block.buf[:3])); block.close(); block.unlink()
""",
    "terminals": """
import fcntl, os, pty, struct, subprocess, sys, termios, tty
master, slave = pty.openpty()
print(os.isatty(slave), termios.tcgetattr(slave)); attempt(lambda: termios.tcgetattr(0))
os.write(master, b"ab\\x7fc\\rrest\\x04\\x04"); print([os.read(slave, 99) for _ in range(3)])
print(os.read(master, 99))
fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 24, 99, 0, 0))
code = "import os, sys; print(sys.stdout.line_buffering, os.get_terminal_size(), end='')"
subprocess.run([sys.executable, "-c", code], stdout=slave); print(os.read(master, 99))
tty.setraw(slave); os.write(master, b"\\r\\x03"); print(os.read(slave, 9))
os.close(slave); attempt(lambda: os.read(master, 9)); sys.stdout.flush()
print(pty.spawn(["sh", "-c", "echo a; exit 3"]))
""",
    "signals": """
import os, signal, subprocess, threading, time
from signal import *
signal(SIGUSR1, lambda *_: print("handled")); print(len(valid_signals()), SIGRTMIN)
print(pthread_sigmask(SIG_BLOCK, [SIGUSR1, SIGTERM])); raise_signal(SIGUSR1); print(sigpending())
os.kill(os.getpid(), SIGTERM); print(sigwait([SIGTERM]), sigtimedwait([SIGTERM], 0.01))
pthread_sigmask(SIG_SETMASK, []); pthread_kill(threading.get_ident(), SIGUSR1)
seen = []
for number in SIGCHLD, SIGVTALRM: signal(number, lambda number, _: seen.append(number))
subprocess.run(["true"]); time.sleep(0.02); setitimer(ITIMER_VIRTUAL, 0.01)
while len(seen) < 2: pass
print(seen, getitimer(ITIMER_VIRTUAL)); attempt(lambda: signal(SIGSTOP, SIG_IGN))
""",
    "locales": """
import locale, os
for name in "C.UTF-8", "POSIX", "de_DE.UTF-8", "fr_FR", ("de_DE", "UTF-8"):
    attempt(lambda: (locale.setlocale(locale.LC_NUMERIC, name), locale.atof("1.234")))
locale.setlocale(locale.LC_ALL, locale.setlocale(locale.LC_ALL)); print(locale.setlocale(0))
os.environ["LC_ALL"] = "de_DE.UTF-8"; attempt(lambda: locale.setlocale(locale.LC_ALL, ""))
""",
    "passwords": """
from hashlib import pbkdf2_hmac, scrypt
print(pbkdf2_hmac("sha256", b"p", b"s", 600_000).hex(), pbkdf2_hmac("sha1", b"", b"s", 2, 45).hex())
print(scrypt(b"p", salt=b"s", n=1024, r=8, p=2, dklen=9).hex())
attempt(lambda: scrypt(b"p", salt=b"s", n=1 << 20, r=8, p=1), lambda: pbkdf2_hmac("x", b"", b"", 1))
""",
    "the rest of os": """
import fcntl, os, readline, sys, syslog, threading, time
r, w = os.pipe2(0); parts = [bytearray(1), bytearray(3)]
print(os.writev(w, [b"a", b"bc"]), os.readv(r, parts), parts, fcntl.fcntl(r, fcntl.F_DUPFD, 20))
print(fcntl.fcntl(w, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY, os.minor(os.makedev(8, 300)))
actions = [(os.POSIX_SPAWN_OPEN, 1, "out", os.O_WRONLY | os.O_CREAT, 0o600)]
os.waitpid(os.posix_spawnp("echo", ["echo", "hi"], {}, file_actions=actions), 0)
print(open("out").read(), os.spawnlp(os.P_WAIT, "sh", "sh", "-c", "exit 4"), os.nice(0) >= 0)
print(threading.get_native_id() == os.getpid(), time.clock_gettime(time.CLOCK_BOOTTIME) > 0)
readline.add_history("a"); readline.write_history_file("h"); readline.read_history_file("h")
print(readline.get_history_item(2), [entry[:2] for entry in os.fwalk(".")])
syslog.openlog("me", syslog.LOG_PERROR); syslog.syslog("text")
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_real_python(name):
    assert_same("python3 main.py", {"main.py": PRELUDE + PROGRAMS[name]}, needs=["python3"])


def test_a_native_library_is_refused_by_name(box):
    failure = box.run_code("import ctypes; ctypes.CDLL('libc.so.6')").stderr.splitlines()[-1]
    assert failure.startswith("OSError: libc.so.6: ") and "native code" in failure


def test_the_asyncio_prompt_awaits(box):
    assert "42" in box.run("echo 'await asyncio.sleep(0, 42)' | python -m asyncio").stdout
