"""Standard modules that the warm interpreter imports ahead, and keeps out of sight until asked for.

Its source runs in the zygote, before the zygote's own.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# None of these reads the environment, the clock or the working directory as it is imported.
_USUAL = """
    argparse ast base64 collections.abc copy csv dataclasses datetime decimal difflib fractions glob
    hashlib heapq json math pathlib pprint random re shutil statistics string struct subprocess
    tempfile textwrap traceback typing urllib.parse
"""


class UsualModules:
    """A finder and loader. A package comes into sight together with those that it imported."""

    def __init__(self) -> None:
        self._needs: dict[str, set[str]] = {"": set()}
        self._standard = sys.modules["os"].__file__.rpartition("/")[0]  # type: ignore[union-attr]
        self._machinery = sys.modules["_frozen_importlib_external"]
        before = set(sys.modules)
        self._import_all()
        self._kept = {
            name: sys.modules.pop(name) for name in list(sys.modules) if name not in before
        }
        sys.meta_path.insert(0, self)

    def _import_all(self) -> None:
        builtins: Any = sys.modules["builtins"]
        real, importers = builtins.__import__, [""]

        def recording(name: str, *given: "Any", **named: "Any") -> "Any":
            level = given[3] if len(given) > 3 else named.get("level", 0)
            package = importers[-1] if level else name.partition(".")[0]
            self._needs.setdefault(importers[-1], set()).add(package)
            importers.append(package)
            try:
                return real(name, *given, **named)
            finally:
                importers.pop()

        path, sys.path = sys.path, [it for it in sys.path if self._is_standard(it)]
        builtins.__import__ = recording
        for name in _USUAL.split():
            try:
                recording(name)
            except Exception:
                pass  # a pared-down Python
        builtins.__import__, sys.path = real, path

    def _is_standard(self, folder: str) -> bool:
        return folder.startswith(self._standard) and not folder.endswith("-packages")

    def _with_needs(self, name: str) -> "list[str]":
        packages = [name.partition(".")[0]]
        for package in packages:
            packages += [it for it in self._needs.get(package, ()) if it not in packages]
        return [it for it in self._kept if it.partition(".")[0] in packages]

    def _is_shadowed(self, names: "list[str]") -> bool:
        """By a file of the user's, or by something that the code has put in its place."""
        if self._standard not in sys.path or any(name in sys.modules for name in names):
            return True
        earlier = sys.path[: sys.path.index(self._standard)]
        earlier = [folder for folder in earlier if not str(folder).endswith(".zip")]
        find = self._machinery.PathFinder.find_spec
        specs = (find(name, earlier) for name in names if "." not in name)
        return any(spec is not None and spec.loader is not None for spec in specs)

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        real = getattr(self._kept.get(name), "__spec__", None)
        if real is None or target is not None:
            return None
        asker = sys._getframe(1).f_back
        if asker is None or asker.f_code.co_name != "_find_and_load_unlocked":
            return None  # `find_spec` or `runpy`, which want the real one
        if self._is_shadowed(self._with_needs(name)):
            self._kept.clear()
            return None
        return type(real)(name, self)

    def create_module(self, spec: "Any") -> None:
        return None

    def exec_module(self, placeholder: "Any") -> None:
        """`import` takes whatever is under that name afterwards."""
        for name in self._with_needs(placeholder.__name__):
            if (module := self._kept.pop(name, None)) is not None:
                sys.modules[name] = module
