"""Reads a wheel, and lays its files out for an interpreter."""

from __future__ import annotations

import csv
import io
import json
import posixpath
import re
import shlex
import zipfile
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from anyshell.virtual.kernel import Process

from ..compatibility import command_script, extension_name, is_built_on, is_native_file
from ..sites import Scheme
from .metadata import Metadata, canonical
from .session import PipError

_SECTION = re.compile(r"^\[(?:console|gui)_scripts\]\s*$(.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\s*([^\s=/#;]+)\s*=\s*([\w.]+)\s*:\s*([\w.]+)", re.MULTILINE)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, KeyError)
_MOST_TO_PARSE = 1 << 20


class Placed(NamedTuple):
    path: str
    content: bytes
    is_executable: bool = False


def first_line(python: str) -> str:
    """What makes a script run by this interpreter. The kernel would end its path at a space."""
    if " " not in python:
        return f"#!{python}"
    return f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''"


class Wheel:
    def __init__(self, process: Process, filename: str, content: bytes) -> None:
        self._process = process
        self.filename = filename
        self.content = content
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except (*_DAMAGE, ValueError):
            raise PipError(f"Wheel '{filename}' is invalid: it is not a zip file.") from None
        self._names = {name: None for name in self._zip.namelist() if not name.endswith("/")}
        tops = {name.partition("/")[0] for name in self._names}
        infos = [top for top in tops if top.endswith(".dist-info")]
        if len(infos) != 1 or any(it[:1] == "/" or ".." in it.split("/") for it in self._names):
            problem = "a file lies outside it" if len(infos) == 1 else "it needs one .dist-info"
            raise PipError(f"Wheel '{filename}' is invalid: {problem}.")
        self._info = infos[0]
        self._data = self._info.removesuffix(".dist-info") + ".data/"
        self.metadata = Metadata(self._read(f"{self._info}/METADATA").decode(errors="replace"))
        if not (self.metadata.name and self.metadata.version):
            raise PipError(f"Wheel '{filename}' is invalid: it has no name or no version.")

    def _read(self, name: str) -> bytes:
        self._process.check()
        try:
            size = self._zip.getinfo(name).file_size
            self._process.reserve(size)
            with self._zip.open(name) as file:
                return file.read(size + 1)
        except _DAMAGE:
            raise PipError(f"Wheel '{self.filename}' is invalid: cannot read {name}.") from None

    def needs_native_code(self) -> bool:
        scripts = (name for name in self._names if name.startswith(f"{self._data}scripts/"))
        if any(b"\0" in self._read(name)[:256] for name in scripts) and not self._commands():
            return True
        modules = filter(None, map(extension_name, self._names))
        compiled = [it for it in modules if f"{it.replace('.', '/')}.py" not in self._names]

        def sources() -> list[bytes]:
            own = (name for name in self._names if not {"test", "tests"} & {*name.split("/")})
            return [self._read(name)[:_MOST_TO_PARSE] for name in own if name.endswith(".py")]

        return is_built_on(canonical(self.metadata.name), compiled, sources)

    def _commands(self) -> dict[str, str]:
        name = f"{self._info}/entry_points.txt"
        text = self._read(name).decode(errors="replace") if name in self._names else ""
        found = (it for section in _SECTION.findall(text) for it in _COMMAND.findall(section))
        return {command: f"{module}:{function}" for command, module, function in found}

    def _files(self, scheme: Scheme) -> Iterator[Placed]:
        base = posixpath.dirname(scheme.commands)
        folders = {"purelib": scheme.own, "platlib": scheme.own, "scripts": scheme.commands}
        folders |= {"data": base, "headers": f"{base}/include/{self.metadata.name}"}
        start = first_line(scheme.executable)
        for name in self._names:
            if is_native_file(name) or name == f"{self._info}/RECORD":
                continue
            kind, rest, content = "purelib", name, self._read(name)
            if name.startswith(self._data):
                kind, _, rest = name.removeprefix(self._data).partition("/")
            if kind not in folders or not rest:
                raise PipError(f"Wheel '{self.filename}' is invalid: {name} has no place.")
            if kind == "scripts" and content.startswith(b"#!python"):
                content = start.encode() + b"\n" + content.partition(b"\n")[2]
            is_executable = kind == "scripts" or self._zip.getinfo(name).external_attr >> 16 & 0o111
            yield Placed(f"{folders[kind]}/{rest}", content, bool(is_executable))
        for command, target in self._commands().items():
            script = command_script(target, start.removeprefix("#!"))
            yield Placed(f"{scheme.commands}/{command}", script.encode(), True)

    def laid_out(
        self, scheme: Scheme, origin: dict[str, Any], *, is_requested: bool
    ) -> Iterator[Placed]:
        """Every file to write, with the record of them last."""
        info = f"{scheme.own}/{self._info}"
        notes = [Placed(f"{info}/INSTALLER", b"pip\n")]
        notes += [Placed(f"{info}/REQUESTED", b"")] * is_requested
        notes += [Placed(f"{info}/direct_url.json", json.dumps(origin).encode())] * bool(origin)
        rows = {f"{self._info}/RECORD": ("", "")}
        for files in (self._files(scheme), notes):
            for file in files:
                name = file.path.removeprefix(f"{scheme.own}/")
                name = posixpath.relpath(name, scheme.own) if name[0] == "/" else name
                digest = urlsafe_b64encode(sha256(file.content).digest()).decode().rstrip("=")
                rows[name] = f"sha256={digest}", str(len(file.content))
                yield file
        record = io.StringIO()
        csv.writer(record).writerows((name, *rows[name]) for name in sorted(rows))
        yield Placed(f"{info}/RECORD", record.getvalue().encode(errors="surrogateescape"))
