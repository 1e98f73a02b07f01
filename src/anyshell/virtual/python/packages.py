"""Chooses the files of the host's pure-Python packages that a sandbox is to see."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path, PurePath

from anyshell.virtual.kernel import Failure

from .layout import VERSION

_NATIVE = (".so", ".pyd", ".dylib", ".dll")
_LEFT_OUT = (*_NATIVE, ".pyc", ".pth")
# The rest of a distribution's metadata may name paths of the host.
_METADATA = ("METADATA", "entry_points.txt", "top_level.txt")
_REQUIREMENT = re.compile(r"([\w.-]+)\s*(?:\[(.*?)\])?")
_EXTRA = re.compile(r"""extra\s*==\s*['"](.*?)['"]""")


class Selection:
    """Packages by the name that pip or `import` knows, with their installed dependencies."""

    def __init__(self, names: Iterable[str]) -> None:
        self.files: dict[str, Path] = {}
        self._seen: set[tuple[str, str]] = set()
        for name in names:
            if not (self._add_distribution(name) or self._add_by_import_name(name)):
                raise Failure(f"python_packages: {name!r} is not installed on the host", 126)

    def _add_distribution(self, requirement: str) -> bool:
        named = _REQUIREMENT.match(requirement)
        if named is None:
            return False
        name, extras = named[1], named[2] or ""
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            return False
        if (distribution.name, extras) in self._seen:
            return True
        self._seen.add((distribution.name, extras))
        listed = [file for file in distribution.files or () if _is_wanted(file)]
        self.files |= {file.as_posix(): Path(str(file.locate())) for file in listed}
        if not any(file.suffix == ".py" and "__editable__" not in file.name for file in listed):
            self._add_module(name.replace("-", "_").lower())
        for dependency in distribution.requires or ():
            needs = _EXTRA.findall(dependency)
            if not needs or set(needs) & set(extras.replace(" ", "").split(",")):
                self._add_distribution(dependency)
        return True

    def _add_by_import_name(self, name: str) -> bool:
        owners = metadata.packages_distributions().get(name, ())
        return sum(map(self._add_distribution, owners)) > 0 or self._add_module(name)

    def _add_module(self, name: str) -> bool:
        """For what has no list of files, such as an editable install."""
        spec = find_spec(name) if name.isidentifier() else None
        if spec is None:
            return False
        for folder in map(Path, spec.submodule_search_locations or ()):
            for path in folder.rglob("*"):
                relative = name / path.relative_to(folder)
                hidden = any(part.startswith(".") for part in relative.parts)
                if _is_wanted(relative) and not hidden:
                    self.files[relative.as_posix()] = path
        if not spec.submodule_search_locations and spec.origin and spec.origin.endswith(".py"):
            self.files[f"{name}.py"] = Path(spec.origin)
        return True

    def _present(self) -> list[tuple[str, Path]]:
        return [(name, path) for name, path in sorted(self.files.items()) if path.is_file()]

    def fingerprint(self) -> str:
        digest = hashlib.sha256(VERSION.encode())
        for name, path in self._present():
            digest.update(hashlib.sha256(path.read_bytes()).digest() + repr(name).encode())
        return digest.hexdigest()[:16]

    def copy_to(self, folder: str) -> None:
        for name, path in self._present():
            target = Path(folder, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)


def _is_wanted(file: PurePath) -> bool:
    if file.is_absolute() or ".." in file.parts or file.suffix in _LEFT_OUT or ".so." in file.name:
        return False
    return file.name in _METADATA or not file.parts[0].endswith((".dist-info", ".egg-info"))
