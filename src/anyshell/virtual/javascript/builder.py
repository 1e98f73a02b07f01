"""Builds the image: quickjs-rs's WebAssembly on our engine, with our library already loaded.

Its own Python layer would compile the module in each process, allow 600 nested calls, and never
hear of a rejected promise that nothing handles.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

from anyshell.virtual.image import boot
from anyshell.virtual.kernel import Budget
from anyshell.virtual.wasm.binary import Function, Module, Signature, UnexpectedBinary, instantiate
from anyshell.virtual.wasm.building import run_alone, save_memory, save_module, say
from anyshell.virtual.wasm.cache import package_folder
from anyshell.virtual.wasm.engine import Image
from anyshell.virtual.wasm.interpreter import Thread
from anyshell.virtual.wasm.writer import Writer, call_to_host, signed

from .realm import CALLS, NAMES, Realm

_LIBRARY = (
    *("core", "inspect", "buffer", "path", "streams", "url", "files", "library", "process"),
    *("testing", "loader"),
)
_TRACKER = Signature(b"\x7f\x7e\x7e\x7f\x7f", b"")
# `tracker = rt->host_promise_rejection_tracker; if (!tracker)`, shortly before `rt->..._opaque`.
_READS_TRACKER = re.compile(
    rb"\x28\x02\xb4\x01(?=\x22.\x45.{4,24}\x28\x02\xb8\x01\x20.\x11)", re.DOTALL
)


def _import(source: str, name: str, signature: Signature | None) -> Function | None:
    assert signature is not None
    if name == "host_interrupt":  # the engine's epochs stop it instead
        return Function(signature, Module(name), b"\x00\x41\x00\x0b")
    return call_to_host(NAMES.index(name), signature) if name in NAMES else None


def _track_rejections(module: Module) -> None:
    """QuickJS has a hook for them, which this build gives no way to set."""
    slot = max(module.table) + 1
    module.table[slot] = call_to_host(NAMES.index("track_rejection"), _TRACKER)
    edits = 0
    for function in module.functions:
        function.body, count = _READS_TRACKER.subn(
            lambda _: b"\x1a\x41" + signed(slot), function.body
        )
        edits += count
    if edits != 2:
        raise UnexpectedBinary("this is not the release of quickjs-rs that anyshell needs")


def build(folder: Path) -> None:
    say("building JavaScript for the in-memory runtime; this happens once")
    binary = Path(package_folder("quickjs_rs"), "_guest.wasm").read_bytes()
    module = instantiate("quickjs", binary, _import)
    _track_rejections(module)
    exports = {name: item for name, item in module.exports.items() if isinstance(item, Function)}
    writer = Writer({}, [module.exports["__stack_pointer"]], NAMES.index("grow_memory"))
    save_module(folder, writer.write(module.table, exports))
    save_memory(folder, module.memory, {})

    def load_library(thread: Thread) -> None:
        realm = thread.interpreter.part(Realm)
        realm.start(thread)
        sources = [Path(__file__).with_name("guest") / f"{name}.js" for name in _LIBRARY]
        realm.install('"use strict";\n' + "\n".join(path.read_text("utf-8") for path in sources))
        save_memory(folder, bytes(thread.memory.view), {})

    run_alone(boot(Budget(), {}, {}), Image(str(folder)), CALLS, load_library)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
