"""What packages need of this interpreter, which loads no native code."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator

from .layout import VERSION

MARKERS = {
    "implementation_name": "cpython",
    "implementation_version": VERSION,
    "os_name": "posix",
    "platform_machine": "wasm32",
    "platform_python_implementation": "CPython",
    "platform_release": "6.1.0",
    "platform_system": "Linux",
    "platform_version": "anyshell",
    "python_full_version": VERSION,
    "python_version": VERSION.rpartition(".")[0],
    "sys_platform": "linux",
}
"""The interpreter, in the terms of requirements' markers."""

ELSEWHERE = 'a runtime with real processes, such as "jail" or "docker"'
NEEDS_NATIVE_CODE = (
    "{} needs native code, which this in-memory sandbox cannot load; "
    f"use the standard library here, or {ELSEWHERE}"
)

# These choose their pure-Python code in ways that reading their imports does not show.
_WITH_FALLBACK = """
    aiohttp coverage dulwich fastavro fonttools frozenlist msgpack multidict propcache protobuf
    pymongo pyrsistent pyyaml simplejson sqlalchemy tornado websockets wrapt yarl zope-interface
"""
_WITHOUT_FALLBACK = ("cffi",)
_MOST_OPTIONAL = 4
"""A package with more compiled modules than this, and no sources for them, is built on them."""
_EXTENSION = re.compile(r"([\w/]+)(\.(cpython|abi3|cp3|pypy)[\w-]*)?\.(so|pyd)")


def extension_name(path: str) -> str | None:
    """The module that a file below site-packages is, if it is a compiled one."""
    found = _EXTENSION.fullmatch(path)
    return None if found is None else found[1].replace("/", ".")


def is_native_file(path: str) -> bool:
    return path.endswith((".so", ".pyd", ".dylib", ".dll")) or ".so." in path


def is_built_on(name: str, compiled: Iterable[str], sources: Callable[[], list[bytes]]) -> bool:
    """Whether a package needs these compiled modules, which have no source beside them.

    `name` is canonical, and `sources` reads the package's Python files, its tests aside.
    """
    needed = [module for module in compiled if not module.endswith("__mypyc")]
    if not needed or name in _WITH_FALLBACK.split():
        return False
    if len(needed) > _MOST_OPTIONAL or name in _WITHOUT_FALLBACK:
        return True
    texts = sources()
    return not all(_is_optional(module.rpartition(".")[2], texts) for module in needed)


def _is_optional(module: str, sources: list[bytes]) -> bool:
    """Whether the package goes on when importing it fails, and nowhere takes it for granted."""
    name = module.encode()
    mention = re.compile(rb"(?:(?:from|import) [\w., (]*|[(,]\s+)\b%b\b" % re.escape(name))
    importers = [source for source in sources if name in source and mention.search(source)]
    is_tried = False
    for source in sorted(importers, key=len):
        try:
            tree = ast.parse(source)
        except (SyntaxError, ValueError):  # it is for a newer Python than the host's
            return False
        if any(_imports(node, module) for node in tree.body):
            return False
        attempts = filter(_recovers, _statements(tree))
        is_tried = is_tried or any(
            _imports(it, module) for at in attempts for it in _statements(at)
        )
    return is_tried


def _statements(outer: ast.AST) -> Iterator[ast.AST]:
    found = [outer]
    for node in found:
        for part in ("body", "orelse", "handlers"):
            found += getattr(node, part, ())
        yield node


def _recovers(node: ast.AST) -> bool:
    handlers = node.handlers if isinstance(node, ast.Try) else []
    return any(not isinstance(handler.body[-1], ast.Raise) for handler in handlers)


def _imports(node: ast.AST, module: str) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
    return any(module in name.split(".") for name in names)


def command_script(target: str, python: str) -> str:
    """The executable file for an entry point, `module:function`."""
    module, _, function = target.partition(":")
    return (
        f"#!{python}\nimport sys\nfrom {module} import {function.partition('.')[0]}\n"
        f'if __name__ == "__main__":\n    sys.exit({function}())\n'
    )
