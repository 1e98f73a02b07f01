"""Has a project's own backend build its wheel (PEP 517 and 660), inside the sandbox."""

from __future__ import annotations

import io
import json
import posixpath
import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from anyshell.virtual.kernel import Process

from ..compatibility import NEEDS_NATIVE_CODE
from ..sites import scheme_below
from .backends import provided
from .files import put, scratch_folder
from .index import Index
from .metadata import Installed, applies, canonical, installed_in
from .requirements import Wish
from .resolving import Resolution
from .session import PipError, Session
from .wheels import Wheel

_OLDEST_WAY = {"requires": ["setuptools"], "build-backend": "setuptools.build_meta:__legacy__"}
_LIKE_UV = {"requires": ["flit_core"], "build-backend": "flit_core.buildapi"}
"""uv's backend is native code. For a project with its usual layout, flit's builds the same."""
_COMPILER = re.compile(r"(?:command|directory:) '(?:\S*/)?(?:gcc|cc|clang|g\+\+|cargo|cmake)\S*'")
_BUILD_SETTINGS: dict[str, type] = {"requires": list, "build-backend": str, "backend-path": list}
_MOST_SHOWN = 1 << 16
_CALL_BACKEND = """
import functools, importlib, json, sys
order = json.loads(sys.argv.pop())
library = next(at for at, path in enumerate(sys.path) if path.endswith("/python3.14")) + 1
sys.path[library:library] = order["first"]
sys.path[:] = order["own"] + sys.path + order["last"]
module, _, inner = order["backend"].partition(":")
backend = functools.reduce(getattr, filter(None, inner.split(".")), importlib.import_module(module))
ask = getattr(backend, "get_requires_for_build_" + order["kind"], None) if order["asks"] else None
more = [text for text in ask(order["settings"]) if text not in order["has"]] if ask else []
answer = more or getattr(backend, "build_" + order["kind"])(order["out"], order["settings"])
with open(order["out"] + "/answer", "w") as file:
    json.dump(answer, file)
"""


def read_toml(process: Process, path: str) -> dict[str, Any]:
    try:
        settings = tomllib.loads(process.read_file(path).decode("utf-8-sig"))
        for name in ("project", "build-system", "dependency-groups", "tool"):
            if not isinstance(settings.get(name, {}), dict):
                raise ValueError(f"{name} is not a table")
        for name, kind in _BUILD_SETTINGS.items():
            if not isinstance(settings.get("build-system", {}).get(name, kind()), kind):
                raise ValueError(f"build-system.{name} is not a {kind.__name__}")
    except OSError as error:
        raise PipError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise PipError(f"Error parsing {path}: {error}") from None
    return settings


def _members(process: Process, content: bytes) -> Iterator[tuple[str, bytes, bool]]:
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for entry in (entry for entry in archive.infolist() if not entry.is_dir()):
            process.reserve(entry.file_size)
            yield entry.filename, archive.open(entry).read(entry.file_size + 1), False
        return
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        for member in tar:
            process.reserve(member.size)
            with suppress(KeyError):  # a link to nothing
                if file := tar.extractfile(member):
                    yield member.name, file.read(), bool(member.mode & 0o100)


def build_archive(session: Session, filename: str, content: bytes) -> Wheel:
    process = session.process
    with scratch_folder(process) as folder:
        try:
            for name, data, is_executable in _members(process, content):
                process.check()
                path = folder + posixpath.normpath(f"/{name}")
                put(process, path, data, is_executable=is_executable)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise PipError(f"Cannot unpack {filename}: it is not a whole archive") from None
        tops = [f"{folder}/{name}" for name in process.listdir(folder)]
        root = tops[0] if len(tops) == 1 and process.is_dir(tops[0]) else folder
        return build_folder(session, root, editable=False)


def build_folder(session: Session, project: str, *, editable: bool) -> Wheel:
    with scratch_folder(session.process) as scratch:
        return _Build(session, project, scratch).run("editable" if editable else "wheel")


class _Build:
    def __init__(self, session: Session, project: str, scratch: str) -> None:
        self._session = session
        self._process = process = session.process
        self._project = project
        self._scratch = scratch
        self._is_isolated = "no-build-isolation" not in session.options
        has_settings = process.exists(f"{project}/pyproject.toml")
        if not has_settings and not process.exists(f"{project}/setup.py"):
            raise PipError(
                f"Directory {project!r} is not installable. "
                "Neither 'setup.py' nor 'pyproject.toml' found."
            )
        settings = read_toml(process, f"{project}/pyproject.toml") if has_settings else {}
        self._name = settings.get("project", {}).get("name") or posixpath.basename(project)
        self._system: dict[str, Any] = _OLDEST_WAY | settings.get("build-system", {})
        if self._system["build-backend"] == "uv_build":
            if "build-backend" in settings.get("tool", {}).get("uv", {}):
                raise PipError(f"Cannot build {self._name}", NEEDS_NATIVE_CODE.format("uv_build"))
            self._system = _LIKE_UV
        self._provided = provided(process)
        self._present = installed_in(process, session.scheme.folders(process))

    def run(self, kind: str) -> Wheel:
        process, backend = self._process, str(self._system["build-backend"])
        needs = [*self._system["requires"], *["editables~=0.3"] * backend.startswith("hatchling")]
        needs += ["setuptools"] * (backend == _OLDEST_WAY["build-backend"])
        # Asking setuptools takes as long as the build, and only this setting changes its answer.
        scripts = (f"{self._project}/{name}" for name in ("setup.py", "setup.cfg"))
        asks = not backend.startswith("setuptools") or any(
            b"setup_requires" in process.read_file(path) for path in filter(process.exists, scripts)
        )
        answer = self._call(kind, needs, asks=asks)
        if isinstance(answer, list):
            answer = self._call(kind, needs + answer, asks=False)
        self._session.say(f"  Building {kind} for {self._name} (pyproject.toml) ... done")
        return Wheel(process, str(answer), process.read_file(f"{self._scratch}/{answer}"))

    def _call(self, kind: str, needs: list[str], *, asks: bool) -> Any:
        process, session = self._process, self._session
        folders = self._furnish(needs)
        pairs = (text.partition("=") for text in session.options.all("config-settings"))
        order = {
            "first": folders if self._is_isolated else [],
            "last": [] if self._is_isolated else folders,
            "own": [f"{self._project}/{it}" for it in self._system.get("backend-path", ())],
            "backend": self._system["build-backend"],
            "kind": kind,
            "asks": asks,
            "has": needs,
            "settings": {key: value for key, _, value in pairs},
            "out": self._scratch,
        }
        output = bytearray()

        def keep(data: bytes) -> None:
            output[:] = (output + data)[-_MOST_SHOWN:]

        python = [session.scheme.executable, "-PS" if self._is_isolated else "-P"]
        with process.output_to(keep) as outlet, process.kernel.null() as null:
            status = process.execute(
                [*python, "-c", _CALL_BACKEND, json.dumps(order)],
                cwd=self._project,
                fds={0: null, 1: outlet, 2: outlet},
            )
        text = "".join(f"    {line}\n" for line in output.decode(errors="replace").splitlines())
        if status or not process.exists(f"{self._scratch}/answer"):
            raise PipError(
                f"Failed to build {self._name}: its backend ended with exit code {status}\n{text}",
                NEEDS_NATIVE_CODE.format(self._name) if _COMPILER.search(text) else "",
            )
        if session.quietness < 0:
            process.print(text, end="")
        return json.loads(process.read_file(f"{self._scratch}/answer"))

    def _furnish(self, needs: list[str]) -> list[str]:
        """The folders that hold what the build needs."""
        try:
            wishes = [Wish.of(it) for it in map(Requirement, needs) if applies(it)]
        except (InvalidRequirement, TypeError) as error:
            raise PipError(f"{self._name} has an invalid build requirement: {error}") from None
        # setuptools has its own copy of this, which is all that projects name it for.
        wishes = [wish for wish in wishes if wish.name != "wheel"]
        first, second = self._provided, self._present
        if not self._is_isolated:
            first, second = second, first
        at_hand = second | first
        at_hand |= {name: it for name, it in second.items() if not _meets(at_hand[name], wishes)}
        quiet = self._session.for_a_build()
        try:
            chosen = Resolution(quiet, Index(quiet), at_hand).solve(wishes)
        except PipError:
            chosen = Resolution(quiet, Index(quiet), at_hand).solve(self._relaxed(wishes, at_hand))
        scheme = scheme_below(self._scratch, self._session.scheme)
        for wheel in filter(None, (candidate.wheel for candidate in chosen)):
            for file in wheel.laid_out(scheme, {}, is_requested=False):
                put(self._process, file.path, file.content, is_executable=file.is_executable)
        places = {candidate.installed.location for candidate in chosen if candidate.installed}
        return [scheme.own, *sorted(places, key=lambda it: (it.endswith("-packages"), it))]

    def _relaxed(self, wishes: list[Wish], at_hand: dict[str, Installed]) -> list[Wish]:
        """For when no index has the version of a backend that the project names."""
        relaxed = []
        for wish in wishes:
            if wish.name in self._provided and not _meets(at_hand[wish.name], [wish]):
                have = f"{wish.name} {at_hand[wish.name].metadata.version}"
                self._session.warn(
                    f"{wish.text} cannot be had, so {self._name} is built with {have}"
                )
                wish = Wish(wish.name, text=wish.name)
            relaxed.append(wish)
        return relaxed


def _meets(package: Installed, wishes: list[Wish]) -> bool:
    own = (wish for wish in wishes if wish.name == canonical(package.metadata.name))
    return all(wish.specifier.contains(package.metadata.version, True) for wish in own)
