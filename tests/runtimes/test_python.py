"""A copy of the warm interpreter must be no different from a new one."""

import asyncio
import glob
import os
import shutil
import subprocess
import sys
import venv

import pytest

import anyshell
from anyshell.runtimes import local
from anyshell.runtimes.processes.helper_driver import HelperDriver
from anyshell.testing.support import until

PATH = f"{os.path.dirname(sys.executable)}:/usr/bin:/bin"
PROGRAMS = [
    "import sys; print(sys.argv, sys.path, sys.flags, sys.executable, sorted(sys.modules))",
    "print(sorted(globals()), __file__, __name__, __spec__)",
    "import os; print(sorted(os.environ), os.listdir('/dev/fd'), os.umask(0))",
    "import sys; print(sys.stdout.encoding, sys.stderr.errors, sys.stdout.isatty(), input())",
    "import signal as s; print([s.getsignal(n) for n in (2, 13, 15, 17)], s.set_wakeup_fd(-1))",
    "import gc; print(gc.isenabled())",
    "def f(): 1/0\ntry: f()\nexcept Exception as error: raise KeyError('k') from error",
    "x = (1,\nif",
    "raise SystemExit('message')",
    "raise SystemExit(256 + 7)",
    "raise KeyboardInterrupt",
    "import os; os.abort()",
    "print(len('é'), __builtins__)",
    "class A:\n  def __del__(self): print('collected', len('x'))\na = A(); a.me = a",
    "import threading, time; threading.Thread(target=lambda: (time.sleep(.1), print(1))).start()",
    "import gzip; f = gzip.GzipFile('out', 'wb', mtime=0); f.write(b'never closed')",
    "import sys; sys.stdout = open('out', 'w'); print('redirected')",
    "import csv; w = csv.writer(open('out', 'w')); w.writerow([1, 2])",
    "import tempfile; t = tempfile.NamedTemporaryFile(dir='.')",
    "import logging; logging.basicConfig(filename='out'); logging.warning('logged')",
    "import ctypes; ctypes.CDLL(None).printf(b'from C')",
    "import multiprocessing as m\ndef f(x): return x * x\n"
    "with m.get_context('fork').Pool(2) as p: print(p.map(f, range(4)))",
    "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "import subprocess; print(subprocess.run('cat; echo child', shell=True).returncode)",
    "import asyncio; print(asyncio.run(asyncio.sleep(0, 'awaited')))",
    "open('select.py', 'w').write('WORD = 1'); import select; print(hasattr(select, 'WORD'))",
    "open('heapq.py', 'w').write('WORD = 1'); import json, heapq; print(hasattr(heapq, 'WORD'))",
    "open('bisect.py', 'w').write('print(1)'); import random",
    "import sys; sys.modules['re'] = None; import json",
    "import sys, json; print(json.__spec__.name, {'json.decoder', 'csv'} & {*sys.modules})",
    "import importlib as i, importlib.util as u; print(u.find_spec('csv').origin)\n"
    "print(i.reload(i.import_module('csv')).__file__)",
    "import dataclasses as d, decimal, pickle, typing\n@d.dataclass\nclass A: x: 'typing.Any'\n"
    "print(pickle.loads(pickle.dumps(A(decimal.Decimal(1) / 3))))",
    "import os; os.environ['TMPDIR'] = '.'; import tempfile; print(tempfile.gettempdir())",
]


@pytest.fixture(scope="module")
def warm():
    with anyshell.open("local", env={"PATH": PATH, "PYTHONDONTWRITEBYTECODE": "1"}) as box:
        until(lambda: "Usual" in box.run_code("import sys; print(sys.meta_path)").stdout)
        yield box


@pytest.mark.parametrize("code", PROGRAMS)
def test_a_copy_behaves_as_a_new_interpreter(warm, code, tmp_path):
    def outcome(run):
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        return run()[:3], {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    command = "ulimit -c 0; exec env -u SHLVL -u _ python3 -"
    new = outcome(lambda: warm.run(command, stdin=code, cwd=tmp_path))
    assert outcome(lambda: warm.run_code(code, cwd=tmp_path)) == new


@pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")
def test_code_really_runs_in_a_copy(warm):
    code = "import os; print(open(f'/proc/{os.getppid()}/comm').read(), end='')"
    assert warm.run_code(code).stdout == "anyshell-warm\n"
    assert warm.run_code(code, env={"PYTHONHASHSEED": "0"}).stdout == "anyshell-helper\n"


def test_the_usual_modules_are_not_read_again_and_keep_nothing(warm):
    code = """if True:
        import sys; opened = []; sys.addaudithook(lambda it, _: it == "open" and opened.append(it))
        import json, re, csv, collections, datetime, pathlib, random
        print(len(opened), hasattr(json, "mark"), random.random()); json.mark = 1
    """
    outputs = {warm.run_code(code).stdout for _ in range(3)}
    assert len(outputs) == 3 and all(output.startswith("0 False") for output in outputs)


def test_it_follows_the_path_and_what_was_installed_a_moment_ago(tmp_path):
    with anyshell.open("local", env={"PATH": f"{tmp_path}/venv/bin:{PATH}"}) as box:
        prefix = "import sys; print(sys.prefix)"
        assert box.run_code(prefix).stdout == f"{sys.prefix}\n"
        venv.create(tmp_path / "venv", symlinks=True)
        assert box.run_code(prefix).stdout == f"{tmp_path}/venv\n"
        assert box.run_code(prefix, env={"PATH": PATH}).stdout == f"{sys.prefix}\n"

        (packages,) = tmp_path.glob("venv/lib/*/site-packages")
        assert box.run_code("import fresh").exit_code == 1
        (packages / "fresh.py").write_text("print('installed')")
        assert box.run_code("import fresh").stdout == "installed\n"
        box.write_text("source/editable.py", "print('editable')")
        (packages / "editable.pth").write_text(f"{box.workdir}/source\n")
        assert box.run_code("import editable").stdout == "editable\n"
        box.write_text("other/named.py", "print('named')")
        assert box.run_code("import named", env={"PYTHONPATH": "other"}).stdout == "named\n"


def test_a_script_named_python3_is_run_once_a_call(tmp_path):
    script = tmp_path / "python3"
    script.write_text(f'#!/bin/sh\necho run >> calls; exec {sys.executable} "$@"')
    script.chmod(0o755)
    with anyshell.open("local", env={"PATH": f"{tmp_path}:{PATH}"}) as box:
        assert [box.run_code("print(1)").stdout for _ in range(2)] == ["1\n", "1\n"]
        assert box.read_text("calls") == "run\nrun\n"


def test_preloaded_modules_are_there_and_keep_nothing():
    with anyshell.open("local", env={"PATH": PATH}, preload=["decimal", "random"]) as box:
        assert box.run_code("import sys; print('decimal' in sys.modules)").stdout == "True\n"
        draws = {box.run_code("import random; print(random.random())").stdout for _ in range(3)}
        assert len(draws) == 3
    with pytest.raises(ValueError, match="No module named 'not_a_module'"):
        anyshell.open("local", preload=["not_a_module"])


def test_many_at_once(warm):
    commands = [warm.aio.run_code(f"import time; time.sleep(0.1); print({n})") for n in range(20)]

    async def together():
        return [int(result.stdout) for result in await asyncio.gather(*commands)]

    assert asyncio.run(together()) == list(range(20))


def other_python(version):
    candidates = glob.glob(os.path.expanduser(f"~/.pyenv/versions/{version}.*/bin/python3"))
    for path in [*candidates, shutil.which(f"python{version}")]:
        if path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return path
    pytest.skip(f"no Python {version} here")


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_the_helper_runs_on_other_pythons(version, monkeypatch, tmp_path):
    python = other_python(version)
    monkeypatch.setattr(local._Host, "python", python)
    (tmp_path / "up").mkdir()
    (tmp_path / "up" / "file").write_text("text")
    with anyshell.open("local", env={"PATH": f"{os.path.dirname(python)}:{PATH}"}) as box:
        assert isinstance(box._runtime._driver(), HelperDriver)
        box.upload(tmp_path / "up")
        box.download(".", tmp_path / "down")
        box.write_text("file", box.read_text("file") * 2)
        code = "import sys; print(open('file').read(), *sys.version_info[:2], sep='.')"
        assert box.run_code(code, language=os.path.basename(python))[:3] == (
            0,
            f"texttext.{version}\n".encode(),
            b"",
        )
        assert box.run("sleep 60", timeout=0.1).timed_out
    assert (tmp_path / "down" / "file").read_text() == "text"
