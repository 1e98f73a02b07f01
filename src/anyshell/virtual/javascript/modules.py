"""Finds the file that an `import` or `require` means, as Node does."""

from __future__ import annotations

import json
import posixpath
import re
from stat import S_IFREG
from typing import Any

from anyshell.virtual.kernel import Process

_MODULE_SYNTAX = re.compile(r"""^[ \t]*(?:import\s*[\w{*"']|export\s*[{*]|export\s+\w)""", re.M)
_EXPORTED = re.compile(r"\bexports\.([\w$]+)\s*=|\bmodule\.exports\s*=\s*\{([^{}]*)")
_KEY = re.compile(r"(?:^|,)\s*([A-Za-z_$][\w$]*)")


def text_of(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _manifest(process: Process, folder: str) -> dict[str, Any]:
    try:
        found = json.loads(process.read_file(f"{folder}/package.json"))
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _file(process: Process, path: str) -> str | None:
    candidates = [path, f"{path}.js", f"{path}.json"]
    if process.is_dir(path):
        manifest = _manifest(process, path)
        for main in (manifest.get("exports"), manifest.get("main")):
            if isinstance(main, str):
                candidates += [f"{path}/{main}", f"{path}/{main}.js", f"{path}/{main}/index.js"]
        candidates.append(f"{path}/index.js")
    return next((process.realpath(c) for c in candidates if process.kind(c) == S_IFREG), None)


def resolve(process: Process, importer: str, name: str) -> str | None:
    folder = posixpath.dirname(importer) if importer.startswith("/") else process.cwd
    name = name.removeprefix("file://")
    if name.partition("/")[0] in ("", ".", ".."):
        return _file(process, posixpath.normpath(posixpath.join(folder, name)))
    while not (found := _file(process, f"{folder}/node_modules/{name}")) and folder != "/":
        folder = posixpath.dirname(folder)
    return found


def is_module(path: str, source: str) -> bool:
    if path.endswith((".mjs", ".cjs", ".json")):
        return path.endswith(".mjs")
    return _MODULE_SYNTAX.search(source) is not None


def exported_names(source: str) -> list[str]:
    """What a CommonJS module plainly exports."""
    names = []
    for single, members in _EXPORTED.findall(source):
        names += [single] if single else _KEY.findall(members)
    return names


def as_module(name: str, exports: list[str]) -> str:
    """The source of an ES module that stands for what `require(name)` gives."""
    lines = [f"const all = require({json.dumps(name)}); export default all;"]
    for number, export in enumerate(sorted(set(exports) - {"default"})):
        lines.append(f"const _{number} = all.{export}; export {{ _{number} as {export} }};")
    return "".join(lines)
