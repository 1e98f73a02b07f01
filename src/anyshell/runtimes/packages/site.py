"""The site-packages folder that a sandbox is to see, as plain data."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from .choosing import Environment

_FINDER = '''"""Imports editable installs from where they are edited."""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

PLACES = {places!r}


class EditableFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        place = PLACES.get(name)
        if place is None:
            is_parent = any(other.startswith(name + ".") for other in PLACES)
            return ModuleSpec(name, None, is_package=True) if is_parent else None
        for file in (place + "/__init__.py", place):
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        if not os.path.isdir(place):
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations.append(place)
        return spec


sys.meta_path.append(EditableFinder)
'''


class Site(NamedTuple):
    paths: dict[str, str]
    """The host's folders and files, by their path below site-packages."""
    texts: dict[str, str]
    """Files to write there, which lead editable installs to the sandbox's copy."""


def mounted_at(path: str, mounts: Mapping[str, str]) -> str | None:
    """Where a sandbox sees a real path of the host. `mounts` gives host paths by target."""
    sources = [(os.path.realpath(source).rstrip("/"), target) for target, source in mounts.items()]
    for source, target in sorted(sources, key=lambda pair: -len(pair[0])):
        if f"{path}/".startswith(f"{source}/"):
            return target.rstrip("/") + path[len(source) :] or "/"
    return None


def site_of(environment: Environment, mounts: Mapping[str, str]) -> Site:
    """`mounts` gives the host's path for each mount's target."""
    site = Site({}, {})
    loose = {folder: mounted_at(folder, mounts) for folder in environment.folders}
    for package in environment.packages.values():
        site.paths.update(package.contents)
        for folder in package.folders:
            loose.pop(folder, None)
        folders = {it: inside for it in package.folders if (inside := mounted_at(it, mounts))}
        lines, places = [*folders.values()], {}
        for name, path in package.modules.items():
            if os.path.dirname(path) in folders:
                continue
            if inside := mounted_at(path, mounts):
                places[name] = inside
            else:
                site.paths[name.replace(".", "/") + ("" if os.path.isdir(path) else ".py")] = path
        stem = "__editable___" + "".join(it if it.isalnum() else "_" for it in package.name)
        if places:
            site.texts[f"{stem}.py"] = _FINDER.format(places=places)
            lines.append(f"import {stem}")
        if lines:
            site.texts[f"{stem}.pth"] = "".join(f"{line}\n" for line in lines)
        if package.project and (project := mounted_at(package.project, mounts)):
            origin = {"url": f"file://{quote(project)}", "dir_info": {"editable": True}}
            site.texts[f"{package.metadata_folder}/direct_url.json"] = json.dumps(origin)
        if lines and (record := package.contents.get(f"{package.metadata_folder}/RECORD")):
            # So that pip removes these with the package.
            listed = Path(record).read_text("utf-8", "replace").rstrip()
            site.texts[f"{package.metadata_folder}/RECORD"] = (
                f"{listed}\n{stem}.py,,\n{stem}.pth,,\n"
            )
    if lines := [f"{inside}\n" for inside in loose.values() if inside]:
        site.texts["mounted.pth"] = "".join(lines)
    return site
