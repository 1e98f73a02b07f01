"""The steps of the build. All that they need is installed, so they download nothing."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import wasmtime

from anyshell.virtual.image import boot
from anyshell.virtual.kernel import Budget
from anyshell.virtual.kernel.host import HostStore
from anyshell.virtual.wasm.building import run_alone, save_memory, save_module, say
from anyshell.virtual.wasm.engine import LARGEST_MEMORY, Image
from anyshell.virtual.wasm.interpreter import Thread

from ..calls import CALLS, NAMES
from ..calls.services import Launch
from ..guest.amendments import AMENDMENTS
from ..layout import LIBRARY, STANDARD_LIBRARY, TIME_ZONES
from ..threads import MAIN_STACK, enter_main
from .busy import BUSY
from .linker import link

_HERE = Path(__file__).parent
_GUEST = _HERE.parent / "guest"
_EXPORTS = (
    "PyBytes_FromStringAndSize",
    "PyGILState_Ensure",
    "PyLong_AsLong",
    "PyLong_FromLong",
    "PyMemoryView_FromMemory",
    "PyObject_CallNoArgs",
    "PyObject_CallOneArg",
    "PyRun_SimpleStringFlags",
    "PySys_SetObject",
    "PyThreadState_GetUnchecked",
    "_Py_GetConfig",
    "_Py_InitializeRecursionLimits",
    "call_from_anywhere",
    "deliver_signal",
    "enter_thread",
    "retire_pools",
    "run_program",
    "run_thread",
)
_IMMORTAL = 5 << 28  # a reference count
_WRITABLE = 0x200
_WORLD = "package anyshell:python;\nworld seed { export unused: func(); }\n"
# componentize-py runs this once, with its standard library at /python and its folder at /0.
_SEED = """
import os, wit_world
skipped = {"__pycache__", "config-3.14-wasm32-wasi", "curses", "ensurepip", "idlelib",
           "site-packages", "tkinter", "turtledemo", "turtle.py", "antigravity.py"}
for folder, folders, names in os.walk("/python"):
    folders[:] = set(folders) - skipped
    target = "/0/library" + folder.removeprefix("/python")
    os.makedirs(target)
    for name in set(names) - skipped:
        with open(f"{folder}/{name}", "rb") as old, open(f"{target}/{name}", "wb") as new:
            new.write(old.read())
class WitWorld(wit_world.WitWorld):
    def unused(self): pass
"""
_RELOCATE = f"""
import sys
sys.path[:] = [{STANDARD_LIBRARY!r}]
sys.path_importer_cache.clear()
sys.dont_write_bytecode = True
import _sandbox.snapshot
_sandbox.snapshot.leave_the_seed()
"""
_COMPILE = """
import _sandbox.snapshot
_sandbox.snapshot.compile_tree({folder!r}, {share}, {shares})
"""


def build_interpreter(folder: str) -> None:
    say("building Python for the in-memory runtime; this happens once and takes 10 to 20 seconds")
    say("[1/4] unpacking CPython")
    component = _componentize(Path(folder))
    add_guest(Path(folder, LIBRARY))
    say("[2/4] compiling it for this machine")
    compile_module(Path(folder), component)
    say("[3/4] compiling the standard library")
    _compile_tree(folder, _RELOCATE, STANDARD_LIBRARY, {})
    say("[4/4] starting it")
    take_snapshot(folder)


def _componentize(folder: Path) -> bytes:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        seed = Path(scratch)
        (seed / "seed.wit").write_text(_WORLD)
        (seed / "app.py").write_text(_SEED)
        # It would otherwise search the host's packages for more to include.
        (seed / "venv/lib/site-packages").mkdir(parents=True)
        program = "import sys, componentize_py; sys.exit(componentize_py.script())"
        arguments = ["-q", "-d", "seed.wit", "-w", "seed", "componentize", "app", "-o", "out.wasm"]
        subprocess.run(
            [sys.executable, "-c", program, *arguments],
            cwd=seed,
            env={**os.environ, "VIRTUAL_ENV": str(seed / "venv"), "TMPDIR": scratch},
            check=True,
        )
        (seed / "library").rename(folder / LIBRARY)
        return (seed / "out.wasm").read_bytes()


def add_guest(library: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(_GUEST, library / "_sandbox", ignore=ignored, copy_function=shutil.copyfile)
    for module in (_GUEST / "modules").glob("*.py"):
        if module.stem != "__init__":
            (library / module.name).write_text(f"from _sandbox.modules.{module.stem} import *\n")
    for name in AMENDMENTS:
        with open(library / f"{name.replace('.', '/')}.py", "a") as file:
            file.write("\n__import__('_sandbox.amendments').amendments.amend(globals())\n")
    configuration = (library / "_sysconfigdata__wasi_wasm32-wasi.py").read_text()
    configuration += f"build_time_vars['TZPATH'] = {TIME_ZONES!r}\n"
    (library / "_sysconfigdata__linux_wasm32-wasi.py").write_text(configuration)


def compile_module(folder: Path, component: bytes) -> None:
    shims = [bytes(wasmtime.wat2wasm(path.read_text())) for path in sorted(_HERE.glob("*.wat"))]
    linked = link(component, shims, NAMES, _EXPORTS, BUSY)
    save_module(folder, linked.module)
    addresses = {name: linked.addresses[name] for name in ("errno", "_Py_tss_tstate")}
    # The stack that it came with is too small for recursion as deep as programs expect.
    save_memory(
        folder, linked.memory + bytes(MAIN_STACK), addresses | {"main_thread": len(linked.memory)}
    )


def _run(
    folder: str, code: str, mounts: dict[str, str], then: Callable[[Thread], None] | None = None
) -> None:
    """Runs our own code in a sandbox that may write to the folders being built."""
    kernel = boot(Budget(memory=1 << 30), {}, {})
    for path, source in {STANDARD_LIBRARY: f"{folder}/{LIBRARY}", **mounts}.items():
        kernel.files.mount(path, HostStore(source, copy_on_write=False, read_only=False))

    def entry(thread: Thread) -> None:
        enter_main(thread)
        call = thread.instance.call
        call("PyGILState_Ensure")
        call("_Py_InitializeRecursionLimits", call("PyThreadState_GetUnchecked"))
        for name, value in {  # for `guest.raw`
            b"_memory": call("PyMemoryView_FromMemory", 0, LARGEST_MEMORY, _WRITABLE),
            b"_config": call("PyLong_FromLong", call("_Py_GetConfig")),
            b"_main_state": call("PyLong_FromLong", call("PyThreadState_GetUnchecked")),
        }.items():
            thread.memory.put(thread.scratch, name + b"\0")
            call("PySys_SetObject", thread.scratch, value)
        thread.memory.put(thread.scratch, code.encode() + b"\0")
        if call("PyRun_SimpleStringFlags", thread.scratch, 0):
            raise RuntimeError("the guest failed")
        if then is not None:
            then(thread)

    run_alone(kernel, Image(folder), CALLS, entry)


def _compile_tree(interpreter: str, prologue: str, folder: str, mounts: dict[str, str]) -> None:
    shares = min(os.cpu_count() or 1, 4)

    def compile_share(share: int) -> None:
        code = prologue + _COMPILE.format(folder=folder, share=share, shares=shares)
        _run(interpreter, code, mounts)

    with ThreadPoolExecutor(shares) as pool:
        list(pool.map(compile_share, range(shares)))


def take_snapshot(folder: str) -> None:
    def save(thread: Thread) -> None:
        addresses = thread.interpreter.image.addresses | thread.interpreter.part(Launch).settings
        objects = thread.memory.load(f"<{addresses.pop('count')}i", addresses.pop("objects"))
        for address in objects:
            if thread.memory.load("<I", address)[0] < _IMMORTAL:
                thread.memory.store("<I", address, _IMMORTAL)
        thread.instance.call("retire_pools")
        save_memory(Path(folder), bytes(thread.memory.view), addresses)

    _run(folder, _RELOCATE + "_sandbox.snapshot.prepare()", {}, save)
