"""Has the host find modules and keep their bytecode. `calls.bytecode` answers."""

import _imp
import _warnings
import os
import sys
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader, SourcelessFileLoader
from marshal import dumps, loads
from types import CodeType, ModuleType
from typing import Any, cast

from .host import ask

_usual_get_code = SourceFileLoader.get_code
_usual_steps = SourceFileLoader.get_data, SourceFileLoader.source_to_code
_rename: Any = vars(_imp)["_fix_co_filename"]
_usual_find_spec = FileFinder.find_spec
_usual_loaders = vars(sys.path_hooks[-1](os.path.dirname(__file__)))["_loaders"]


def find_spec(self: Any, fullname: str, target: Any = None) -> ModuleSpec | None:
    if self._loaders != _usual_loaders:
        return _usual_find_spec(self, fullname, target)
    afresh, self._path_mtime = self._path_mtime == -1, 0  # as `invalidate_caches` leaves it
    if not (found := ask("find_module", self.path, fullname.rpartition(".")[2], afresh)):
        return None
    path = f"{self.path.rstrip('/')}/{found}"
    folders = [path.rpartition("/")[0]] if "/" in found else None
    if found.endswith("/"):
        spec = ModuleSpec(fullname, None)
        spec.submodule_search_locations = folders
        return spec
    loader = SourceFileLoader if found.endswith(".py") else SourcelessFileLoader
    return cast(ModuleSpec, self._get_spec(loader, fullname, path, folders, target))


def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
    kind = type(self)
    if (kind.get_data, kind.source_to_code) != _usual_steps or "source_to_code" in vars(self):
        return _usual_get_code(self, fullname)
    path = self.get_filename(fullname)
    found = ask("module_code", path, sys.flags.optimize) if type(path) is str else None
    if found is None:
        return self.source_to_code(self.get_data(path), path)
    marshalled, warnings_key = found
    if warnings_key:
        # As on a real machine, the compiler's warnings show until the file has compiled once.
        code = self.source_to_code(self.get_data(path), path)
        ask("remember", warnings_key, data=b"")
        return code
    code = cast(CodeType, loads(marshalled))
    _rename(code, path)
    if sys.flags.verbose:
        print(f"# code object from {path}", file=sys.stderr)
    return code


def compile_alone(request: bytes) -> bytes:
    """All that an interpreter does when it compiles for the shared cache.

    The first byte of the request is the optimization level, and that of the answer says whether
    the compiler warned.
    """
    action = "error"
    while True:
        vars(_warnings)["filters"][:] = [(action, None, Warning, None, 0)]
        try:
            code = compile(request[1:], "", "exec", dont_inherit=True, optimize=request[0])
            return bytes([action == "ignore"]) + dumps(code)
        except (SyntaxError, Warning):
            if action == "ignore":
                raise
            action = "ignore"


def fill_cache() -> None:
    """Has the host compile every module of the packages."""
    import site

    for folder, _, names in os.walk(site.getsitepackages()[0]):
        for name in names:
            if name.endswith(".py"):
                ask("module_code", f"{folder}/{name}", 0)


class PytestLoader(SourceFileLoader):
    """Has the sandbox keep the test modules whose assertions pytest has rewritten."""

    def exec_module(self, module: ModuleType) -> None:
        from hashlib import sha256

        super().exec_module(module)
        rewrite = getattr(module, "_rewrite_test", None)
        release = sha256(self.get_data(self.path))

        def rewrite_once(path: Any, config: Any) -> tuple[os.stat_result, CodeType]:
            __tracebackhide__ = True
            digest = release.copy()
            settings = str(path), config.getini("enable_assertion_pass_hook"), sys.flags.optimize
            digest.update(repr(settings).encode() + self.get_data(str(path)))
            if marshalled := ask("recall", digest.hexdigest()):
                return os.stat(path), loads(marshalled)
            assert rewrite is not None
            status, code = rewrite(path, config)
            if len(marshalled := dumps(code)) < 4 << 20:
                ask("remember", digest.hexdigest(), data=marshalled)
            return status, code

        if rewrite is not None:
            vars(module)["_rewrite_test"] = rewrite_once


def install() -> None:
    # Tracebacks and warnings skip the frames of the import system, which they know by this name.
    filename = _usual_get_code.__code__.co_filename
    get_code.__code__ = get_code.__code__.replace(co_filename=filename)
    type.__setattr__(SourceFileLoader, "get_code", get_code)
    type.__setattr__(FileFinder, "find_spec", find_spec)
