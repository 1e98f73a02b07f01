"""Reads one installed distribution: its files, its commands, and where an editable one lives."""

from __future__ import annotations

import ast
import csv
import json
import os
import re
from dataclasses import dataclass, field
from importlib.metadata import PathDistribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from anyshell.virtual.python.compatibility import extension_name

# The rest of a distribution's metadata may name paths of the host, or a private index.
_METADATA = ("METADATA", "RECORD", "WHEEL", "entry_points.txt", "top_level.txt")
_EGG_METADATA = ("PKG-INFO", "entry_points.txt", "requires.txt", "top_level.txt")
_EDITABLE_HOOK = re.compile(r"(__editable__|_editable_impl_)[^/]*|[^/]*\.pth")
_SETUPTOOLS_MAPPING = re.compile(r"^MAPPING\b.*?= (\{.*\})$", re.MULTILINE)
_MAPPED_MODULE = re.compile(r"\.map_module(\(.*\))$", re.MULTILINE)


@dataclass(eq=False)
class Package:
    name: str
    version: str = ""
    """Empty for a module that no installer put there."""
    location: str = ""
    """The host's folder that holds its metadata."""
    requires: tuple[str, ...] = ()
    contents: dict[str, str] = field(default_factory=dict)
    """The host's folders and files, by their path below site-packages."""
    metadata_folder: str = ""
    commands: dict[str, str] = field(default_factory=dict)
    """`module:function` by the command's name."""
    scripts: dict[str, str] = field(default_factory=dict)
    """The host's file by the command's name, for those that were installed as they are."""
    extensions: tuple[str, ...] = ()
    """The names of its compiled modules."""
    project: str = ""
    """The host's folder of an editable install."""
    folders: tuple[str, ...] = ()
    """The host's folders that an editable install puts on `sys.path`."""
    modules: dict[str, str] = field(default_factory=dict)
    """The host's folder or file by module name, for what is imported from where it is edited."""


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed_in(folders: list[str]) -> dict[str, Path]:
    """Each distribution's metadata folder by its canonical name. Earlier folders win."""
    found: dict[str, Path] = {}
    for folder in folders:
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            stem, suffix = os.path.splitext(name)
            if suffix in (".dist-info", ".egg-info") and not name.startswith("~"):
                found.setdefault(canonical(stem.partition("-")[0]), Path(folder, name))
    return found


def path_lines(file: Path) -> list[str]:
    """The folders that a .pth file adds."""
    lines = file.read_text("utf-8-sig", "surrogateescape").splitlines()
    paths = (
        file.parent / line.rstrip() for line in lines if not re.match(r"#|import\s|\s*$", line)
    )
    return [os.path.realpath(path) for path in paths if path.is_dir()]


def read_package(info: Path) -> Package:
    distribution = PathDistribution(info)
    headers = distribution.metadata
    package = Package(
        headers["Name"] if "Name" in headers else info.stem.partition("-")[0],
        headers["Version"] if "Version" in headers else "0",  # noqa: SIM401
        str(info.parent),
        tuple(distribution.requires or ()),
        metadata_folder=info.name,
    )
    for point in distribution.entry_points:
        if point.group in ("console_scripts", "gui_scripts") and "/" not in point.name:
            package.commands[point.name] = f"{point.module}:{point.attr}"
    top_level = (distribution.read_text("top_level.txt") or "").split()
    files = [
        row[0] for row in csv.reader((distribution.read_text("RECORD") or "").splitlines()) if row
    ]
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        package.project = os.path.realpath(unquote(urlsplit(origin["url"]).path))
    elif info.suffix == ".egg-info" and not info.parent.name.endswith("-packages"):
        package.project = os.path.realpath(info.parent)  # from `setup.py develop`
        package.folders = (package.project,)
    elif not files:  # as Debian installs them
        files = _files_below(info.parent, top_level or [package.name.replace("-", "_")])
    hooks = [name for name in files if _EDITABLE_HOOK.fullmatch(name)]
    _follow_hooks(package, [info.parent / name for name in hooks])
    if package.project:
        files = [name for name in files if name not in hooks]
        for folder in package.folders:
            package.modules |= _importable(Path(folder), top_level, package.name)
    _place(package, files)
    for name in _METADATA if info.suffix == ".dist-info" else _EGG_METADATA:
        if (info / name).is_file():
            package.contents[f"{info.name}/{name}"] = os.path.realpath(info / name)
    return package


def read_module(name: str, path: str) -> Package:
    """For a package or module that is merely on the host's `sys.path`."""
    return Package(name, modules={name: os.path.realpath(path)})


def _files_below(location: Path, names: list[str]) -> list[str]:
    found = (
        path
        for name in names
        for path in (*location.glob(f"{name}.*"), *location.glob(f"{name}/**/*"))
    )
    return [path.relative_to(location).as_posix() for path in found if path.is_file()]


def _follow_hooks(package: Package, hooks: list[Path]) -> None:
    """Reads, without running them, the files by which build backends point to a project."""
    for hook in filter(Path.is_file, hooks):
        if hook.suffix == ".pth":
            outside = [
                it for it in path_lines(hook) if not Path(it).is_relative_to(hook.parent.resolve())
            ]
            package.folders += tuple(outside)
            package.project = package.project or next(iter(outside), "")
        elif hook.suffix == ".py":
            text = hook.read_text("utf-8", "surrogateescape")
            pairs = [ast.literal_eval(call) for call in _MAPPED_MODULE.findall(text)]
            for mapping in _SETUPTOOLS_MAPPING.findall(text):
                pairs += ast.literal_eval(mapping).items()
            for name, path in pairs:
                path = path.removesuffix("/__init__.py")
                package.modules[name] = os.path.realpath(
                    path if os.path.exists(path) else f"{path}.py"
                )


def _importable(folder: Path, top_level: list[str], name: str) -> dict[str, str]:
    """The project's own modules in a folder that may also hold its tests and private files."""
    everything = {
        path.stem: os.path.realpath(path)
        for path in sorted(folder.iterdir())
        if path.stem.isidentifier()
        and (path.suffix == ".py" or (path.is_dir() and not path.suffix))
    }
    everything.pop("__pycache__", None)
    if folder.name == "src":
        return everything
    wanted = top_level or [canonical(name).replace("-", "_")]
    named = {stem: path for stem, path in everything.items() if stem in wanted}
    return named or {
        stem: path for stem, path in everything.items() if os.path.isfile(f"{path}/__init__.py")
    }


def _place(package: Package, files: list[str]) -> None:
    """Whole folders where it owns them, and single files in those that others may share."""
    location = os.path.realpath(package.location)
    owned = {name.removesuffix("/__init__.py") for name in files if name.endswith("/__init__.py")}
    # Some installers link each file to a store, and a sandbox follows no link of the host's.
    owned = {folder for folder in owned if not os.path.islink(f"{location}/{folder}/__init__.py")}
    extensions = []
    tops = set()
    for name in files:
        parts = name.split("/")
        if name.startswith("../") and parts[-2] == "bin":
            if parts[-1] not in package.commands and os.path.isfile(f"{location}/{name}"):
                package.scripts[parts[-1]] = os.path.normpath(f"{location}/{name}")
        elif parts[0] and ".." not in parts and not name.endswith(".pyc"):
            if compiled := extension_name(name):
                extensions.append(compiled)
            if not parts[0].endswith((".dist-info", ".egg-info")):
                above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
                tops.add(next((folder for folder in above if folder in owned), name))
    package.extensions = tuple(extensions)
    for top in sorted(tops):
        path = f"{location}/{top}"
        if os.path.exists(path):
            package.contents[top] = os.path.realpath(path) if os.path.islink(path) else path
