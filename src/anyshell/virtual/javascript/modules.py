"""Finds the file that an `import` or `require` means, as Node does."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from stat import S_IFDIR, S_IFREG
from typing import Any
from urllib.parse import unquote

from anyshell.virtual.kernel import Process

_MODULE_SYNTAX = re.compile(r"""^[ \t]*(?:import\s*[\w{*"']|export\s*[{*]|export\s+\w)""", re.M)
_EXPORTED = re.compile(r"\bexports\.([\w$]+)\s*=|\bmodule\.exports\s*=\s*\{([^{}]*)")
_TEST_NAME = r"(?:test|test-.+|.+[-._]test)\.[cm]?js"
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
        if isinstance(main := _manifest(process, path).get("main"), str):
            candidates += [f"{path}/{main}", f"{path}/{main}.js", f"{path}/{main}/index.js"]
        candidates.append(f"{path}/index.js")
    return next((process.realpath(c) for c in candidates if process.kind(c) == S_IFREG), None)


def _exported(exports: Any, subpath: str, condition: str) -> str | None:
    """What a package's `exports` give for `.` or `./part`."""
    if not isinstance(exports, dict) or not next(iter(exports), "").startswith("."):
        exports = {".": exports}
    for pattern in sorted(exports, key=lambda key: (key != subpath, -len(key))):
        if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)", 1), subpath):
            pending = [exports[pattern]]
            while pending:
                if isinstance(target := pending.pop(), str):
                    return target.replace("*", "".join(found.groups()))
                if isinstance(target, dict):
                    target = [v for k, v in target.items() if k in (condition, "node", "default")]
                pending += reversed(target) if isinstance(target, list) else ()
            return None
    return None


def _in_package(process: Process, folder: str, name: str, condition: str) -> str | None:
    package = "/".join(name.split("/")[: 1 + name.startswith("@")])
    exports = _manifest(process, f"{folder}/{package}").get("exports")
    if exports is None:
        return _file(process, f"{folder}/{name}")
    target = _exported(exports, "." + name.removeprefix(package), condition)
    return target and _file(process, f"{folder}/{package}/{target}")


def resolve(process: Process, importer: str, name: str, condition: str) -> str | None:
    """`condition` is "import" or "require"."""
    folder = posixpath.dirname(importer) if importer.startswith("/") else process.cwd
    name = unquote(name[7:]) if name.startswith("file://") else name
    if name.partition("/")[0] in ("", ".", ".."):
        return _file(process, posixpath.normpath(posixpath.join(folder, name)))
    while not (found := _in_package(process, f"{folder}/node_modules", name, condition)):
        if folder == "/":
            break
        folder = posixpath.dirname(folder)
    return found


def test_files(process: Process, path: str, takes_all: bool = False) -> Iterator[str]:
    """Those named as tests are, and all that are in a folder called `test`."""
    takes_all = takes_all or posixpath.basename(path) == "test"
    for name in sorted(process.listdir(path)):
        process.check()
        if process.kind(inner := f"{path}/{name}", follow=False) == S_IFDIR:
            yield from test_files(process, inner, takes_all) if name != "node_modules" else ()
        elif re.fullmatch(r".*\.[cm]?js" if takes_all else _TEST_NAME, name):
            yield inner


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
