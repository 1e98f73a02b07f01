"""Sends the helper's source to a far Python, which runs it from memory."""

from __future__ import annotations

from functools import cache
from importlib.resources import files

from anyshell.runtimes.helper import wire
from anyshell.sandbox.session import quote

from .scripts import as_line

_HELPER = (
    "descendants",
    "files",
    "gateway",
    "interpreters",
    "limits",
    "loop",
    "main",
    "programs",
    "title",
    "watching",
    "wire",
)
_MODULES = (
    *(f"runtimes.helper.{name}" for name in _HELPER),
    "sandbox.cancellation",
    "sandbox.host_tree",
    "sandbox.trees",
)
_LOADER = """
import json, sys
from importlib.machinery import ModuleSpec

sources, settings = json.loads(sys.stdin.buffer.readline())

class Finder:
    def find_spec(name, path=None, target=None):
        if name.partition(".")[0] == "anyshell":
            return ModuleSpec(name, Finder, is_package=name not in sources)

    def create_module(spec):
        return None

    def exec_module(module):
        exec(compile(sources.get(module.__name__, ""), module.__name__, "exec"), vars(module))

sys.meta_path.insert(0, Finder)
from anyshell.runtimes.helper.main import main
main(settings)
"""


@cache
def _source(module: str) -> str:
    return files("anyshell").joinpath(module.replace(".", "/") + ".py").read_text("utf-8")


def shipment(python: str, settings: dict[str, object]) -> bytes:
    """Input that turns a far shell, waiting for a script, into the helper."""
    stub = "import sys; exec(eval(sys.stdin.buffer.readline()))"
    script = as_line(f"exec {quote(python)} -I -S -X utf8 -c {quote(stub)}")
    zygote = "".join(_source(f"runtimes.helper.{name}") for name in ("title", "usual", "zygote"))
    sources = {f"anyshell.{module}": _source(module) for module in _MODULES}
    cargo = wire.encode([sources, {**settings, "zygote": zygote}])
    return b"%b%a\n%b\n" % (script, _LOADER, cargo)
