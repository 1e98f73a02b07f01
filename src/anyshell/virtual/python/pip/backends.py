"""The usual build backends. They are installed beside anyshell, so a build needs no index."""

from __future__ import annotations

import os
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution

from anyshell.virtual.kernel import Process

from ..packages import SiteStore
from .metadata import Installed, installed_in

_PLACE = "/usr/share/pip"
_MODULES = {
    "editables": ["editables"],
    "flit_core": ["flit_core"],
    "hatchling": ["hatchling"],
    "packaging": ["packaging"],
    "pathspec": ["pathspec"],
    "pluggy": ["pluggy"],
    "poetry_core": ["poetry/core"],
    "setuptools": ["setuptools", "_distutils_hack", "pkg_resources"],
    "tomlkit": ["tomlkit"],
    "trove_classifiers": ["trove_classifiers"],
}


@cache
def _on_host(name: str) -> tuple[dict[str, str], dict[str, str]]:
    try:
        found = distribution(name)
    except PackageNotFoundError:
        return {}, {}
    paths = {module: os.path.realpath(str(found.locate_file(module))) for module in _MODULES[name]}
    info = f"{name}-{found.version}.dist-info"
    texts = {f"{info}/{it}": found.read_text(it) or "" for it in ("METADATA", "entry_points.txt")}
    return {module: path for module, path in paths.items() if os.path.isdir(path)}, texts


def provided(process: Process) -> dict[str, Installed]:
    """Each is in a folder of its own, so that a build can take some and not the others."""
    folders = {f"{_PLACE}/{name}": name for name in _MODULES}
    for folder, name in folders.items():
        if not process.exists(folder):
            process.kernel.files.mount(folder, SiteStore(*_on_host(name)))
    return installed_in(process, folders)
