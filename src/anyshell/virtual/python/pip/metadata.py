"""What a distribution says of itself, in a wheel or once it is installed."""

from __future__ import annotations

import csv
import json
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from anyshell.virtual.kernel import Process

from ..compatibility import MARKERS
from ..layout import STANDARD_LIBRARY
from . import VERSION
from .files import files_below
from .session import path_of

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_HEADER = re.compile(r"^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def applies(requirement: Requirement, extra: str = "") -> bool:
    return not requirement.marker or requirement.marker.evaluate({**MARKERS, "extra": extra})


class Metadata:
    def __init__(self, text: str) -> None:
        self._fields: dict[str, list[str]] = {}
        for name, value in _HEADER.findall(text.replace("\r\n", "\n").partition("\n\n")[0]):
            self._fields.setdefault(name.lower(), []).append(value.strip())
        self.name, self.version = self.get("name"), self.get("version")

    def all(self, field: str) -> list[str]:
        return self._fields.get(field, [])

    def get(self, field: str) -> str:
        return next(iter(self.all(field)), "")

    def requirements(self, extras: Iterable[str] = ()) -> list[Requirement]:
        """Those that hold here, for the package with these extras."""
        from packaging.requirements import InvalidRequirement, Requirement

        found, chosen = [], ["", *extras]
        for text in self.all("requires-dist"):
            if len(chosen) == 1 and "extra ==" in text and " or " not in text:
                continue  # most are of this kind, and parsing them is most of the work
            try:
                requirement = Requirement(text)
            except InvalidRequirement:
                continue
            if any(applies(requirement, extra) for extra in chosen):
                found.append(requirement)
        return found


class Installed:
    def __init__(self, process: Process, folder: str) -> None:
        self._process = process
        self.folder = folder
        """Its .dist-info or .egg-info."""
        self.location = posixpath.dirname(folder)

    def read(self, name: str) -> str:
        try:
            return self._process.read_file(f"{self.folder}/{name}").decode(errors="replace")
        except OSError:
            return ""

    @cached_property
    def metadata(self) -> Metadata:
        if self.location == STANDARD_LIBRARY:
            summary = "Installs pure-Python packages in this sandbox."
            return Metadata(f"Name: pip\nVersion: {VERSION}\nSummary: {summary}")
        return Metadata(self.read("METADATA") or self.read("PKG-INFO"))

    @cached_property
    def origin(self) -> dict[str, Any]:
        """Its direct_url.json, if it did not come from an index."""
        try:
            found = json.loads(self.read("direct_url.json"))
        except ValueError:
            return {}
        return found if isinstance(found, dict) and "url" in found else {}

    @property
    def project(self) -> str:
        """The folder of an editable install."""
        is_editable = self.origin.get("dir_info", {}).get("editable")
        return path_of(self.origin["url"]) if is_editable else ""

    def recorded(self) -> list[str]:
        """Its files, from its location."""
        return [row[0] for row in csv.reader(self.read("RECORD").splitlines()) if row and row[0]]

    def files(self) -> list[str]:
        """Those that exist, by their full paths."""
        names = self.recorded() or self.read("top_level.txt").split()
        paths = [posixpath.normpath(posixpath.join(self.location, name)) for name in names]
        if self.recorded():
            paths = [path for path in paths if not self._process.is_dir(path)]
        below = (files_below(self._process, path) for path in [*paths, self.folder])
        return sorted({file for files in below for file in files})


def installed_in(
    process: Process, folders: Iterable[str], *, with_pip: bool = True
) -> dict[str, Installed]:
    """By canonical name. Earlier folders win."""
    found: dict[str, Installed] = {}
    for folder in filter(process.is_dir, folders):
        for name in process.listdir(folder):
            stem, suffix = posixpath.splitext(name)
            key = canonical(stem.partition("-")[0])
            if suffix in (".dist-info", ".egg-info") and key not in found:
                package = Installed(process, f"{folder}/{name}")
                if package.metadata.version:
                    found[key] = package
    if with_pip:
        found.setdefault("pip", Installed(process, f"{STANDARD_LIBRARY}/pip"))
    return found
