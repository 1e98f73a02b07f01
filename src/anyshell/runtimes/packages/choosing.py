"""From `python_packages=` and `venv=` to the packages that they stand for."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from anyshell.errors import Unsupported

from .distributions import Package, canonical, installed_in, path_lines, read_module, read_package


class Environment(NamedTuple):
    packages: dict[str, Package]
    """By canonical name."""
    named: tuple[Package, ...]
    """Those that `python_packages` names itself."""
    needs: dict[Package, tuple[Package, ...]]
    """Each package's direct dependencies among `packages`."""
    venv: str
    """The virtual environment's real path, if there is one."""
    folders: tuple[str, ...]
    """The host's folders that the virtual environment's .pth files put on `sys.path`."""


def resolve(
    python_packages: Iterable[str] = (),
    venv: str | os.PathLike[str] | None = None,
    markers: Mapping[str, str] | None = None,
) -> Environment:
    """The named packages with their installed dependencies, and all that `venv` holds.

    A name is what pip or `import` knows, and may have extras and a version that the installed one
    must match. It is looked for in `venv` first. `markers` describe the interpreter that will run
    the packages, if it is not this one. Raises `Unsupported` for what is not there.
    """
    names = (python_packages,) if isinstance(python_packages, str) else tuple(python_packages)
    root = "" if venv is None else os.path.realpath(os.path.expanduser(venv))
    sites = _site_folders(root) if root else []
    path = [os.path.abspath(entry) for entry in sys.path] if names else []
    # An installer adds or removes a name in one of these folders, which changes its time.
    times = tuple(os.stat(it).st_mtime_ns if os.path.isdir(it) else 0 for it in (*sites, *path))
    return _resolve(names, root, (*sites,), (*path,), (*(markers or {}).items(),), times)


def _site_folders(root: str) -> list[str]:
    found = sorted({path.resolve() for path in Path(root).glob("lib*/python3*/site-packages")})
    if not found:
        raise Unsupported(
            f"venv: {root} is not a virtual environment, as it has no lib/python3.*/site-packages"
        )
    configuration = Path(root, "pyvenv.cfg")
    lines = configuration.read_text("utf-8").splitlines() if configuration.is_file() else []
    settings = {key.strip(): value.strip() for key, _, value in (it.partition("=") for it in lines)}
    if settings.get("include-system-site-packages", "").lower() == "true" and "home" in settings:
        base, version = Path(settings["home"]).parent, found[0].parent.name
        found += base.glob(f"lib/{version}/site-packages")
        found += base.glob(f"local/lib/{version}/dist-packages")
        found += base.glob("lib/python3/dist-packages")
    return [*map(str, found)]


@lru_cache(maxsize=32)
def _resolve(
    names: tuple[str, ...],
    venv: str,
    sites: tuple[str, ...],
    path: tuple[str, ...],
    markers: tuple[tuple[str, str], ...],
    _times: tuple[int, ...],
) -> Environment:
    files = (file for site in sites for file in sorted(Path(site).glob("[!.]*.pth")))
    folders = tuple(dict.fromkeys(folder for file in files for folder in path_lines(file)))
    own = installed_in([*sites, *folders])
    # A project's leftover .egg-info in the current folder says less than its installed metadata.
    ordered = sorted(path, key=lambda folder: not folder.endswith("-packages"))
    chooser = _Chooser(installed_in(ordered) | own, dict(markers), list(path))
    for name in own:
        chooser.add(name, ())
    named = tuple(package for name in names for package in chooser.add_named(name))
    needs = {package: tuple(found) for package, found in chooser.needs.items()}
    return Environment(chooser.packages, named, needs, venv, folders)


class _Chooser:
    def __init__(
        self, installed: dict[str, Path], markers: dict[str, str], path: list[str]
    ) -> None:
        self.installed, self.markers, self.path = installed, markers, path
        self.packages: dict[str, Package] = {}
        self.needs: dict[Package, list[Package]] = {}
        self._followed: set[tuple[str, str]] = set()

    def add_named(self, text: str) -> list[Package]:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            if not text.isidentifier():
                raise Unsupported(f"python_packages: {text!r} is not a package's name") from None
            return self._add_by_import_name(text)
        if canonical(wanted.name) not in self.installed:
            return self._add_by_import_name(wanted.name)
        package = self.add(canonical(wanted.name), wanted.extras)
        if wanted.specifier and not wanted.specifier.contains(package.version, prereleases=True):
            raise Unsupported(
                f"python_packages: {text!r} was asked for, but the host has {package.version}"
            )
        return [package]

    def _add_by_import_name(self, name: str) -> list[Package]:
        owners = {canonical(owner) for owner in packages_distributions().get(name, ())}
        if found := [self.add(owner, ()) for owner in sorted(owners & self.installed.keys())]:
            return found
        if name in sys.stdlib_module_names:
            return []
        spec = PathFinder.find_spec(name, self.path) if name.isidentifier() else None
        place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        if not place:
            raise Unsupported(
                f"python_packages: {name!r} is not installed on the host; install it beside "
                "anyshell, or give the virtual environment that has it as venv="
            )
        package = self.packages[canonical(name)] = read_module(name, place)
        self.needs[package] = []
        return [package]

    def add(self, name: str, extras: Iterable[str]) -> Package:
        if name not in self.packages:
            self.packages[name] = read_package(self.installed[name])
            self.needs[self.packages[name]] = []
        package = self.packages[name]
        for extra in ("", *sorted(extras)):
            if (name, extra) not in self._followed:
                self._followed.add((name, extra))
                self._follow(package, extra)
        return package

    def _follow(self, package: Package, extra: str) -> None:
        for text in package.requires:
            if not extra and "extra ==" in text and " or " not in text:
                continue  # most are of this kind, and parsing them is most of the work
            try:
                needed = Requirement(text)
            except InvalidRequirement:
                continue
            name = canonical(needed.name)
            applies = not needed.marker or needed.marker.evaluate({**self.markers, "extra": extra})
            if applies and name in self.installed:
                self.needs[package].append(self.add(name, needed.extras))
