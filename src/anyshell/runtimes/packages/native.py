"""Whether a package can do without its compiled parts."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from .choosing import Environment
from .distributions import Package, canonical

# These choose their pure-Python code in ways that reading their imports does not show.
_WITH_FALLBACK = """
    aiohttp coverage dulwich fastavro fonttools frozenlist msgpack multidict propcache protobuf
    pymongo pyrsistent pyyaml simplejson sqlalchemy tornado websockets wrapt yarl zope-interface
"""
_MOST_OPTIONAL = 4
"""A package with more compiled modules than this, and no sources for them, is built on them."""


@lru_cache(maxsize=1024)
def needs_native_code(package: Package) -> bool:
    """False for a pure-Python package, and for one whose compiled modules only speed it up."""
    if canonical(package.name) in _WITH_FALLBACK.split():
        return False
    if any(map(_is_binary, package.scripts.values())) and not package.commands:
        return True
    compiled = [
        name
        for name in package.extensions
        if not name.endswith("__mypyc")
        and not os.path.isfile(f"{package.location}/{name.replace('.', '/')}.py")
    ]
    if not compiled or len(compiled) > _MOST_OPTIONAL:
        return bool(compiled)
    sources = [path.read_bytes() for path in _sources(package)]
    return not all(_is_optional(name.rpartition(".")[2], sources) for name in compiled)


def native_cause(environment: Environment, package: Package) -> Package | None:
    """The package itself or a dependency of it, if one of them cannot do without native code."""
    found = [package]
    for current in found:
        if needs_native_code(current):
            return current
        found += (needed for needed in environment.needs[current] if needed not in found)
    return None


def _is_binary(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" in file.read(256)


def _sources(package: Package) -> Iterator[Path]:
    for path in map(Path, package.contents.values()):
        for file in path.rglob("*.py") if path.is_dir() else [path]:
            if file.suffix == ".py" and not {"test", "tests"} & {*file.relative_to(path).parts}:
                yield file


def _is_optional(module: str, sources: list[bytes]) -> bool:
    """Whether the package goes on when importing it fails, and nowhere takes it for granted."""
    try:
        trees = [ast.parse(source) for source in sources if module.encode() in source]
    except SyntaxError:  # it is for a newer Python than the host's
        return False
    attempts = (node for tree in trees for node in ast.walk(tree) if _recovers(node))
    tried = any(_imports(inner, module) for node in attempts for inner in ast.walk(node))
    return tried and not any(_imports(node, module) for tree in trees for node in tree.body)


def _recovers(node: ast.AST) -> bool:
    handlers = node.handlers if isinstance(node, ast.Try) else []
    return any(not isinstance(handler.body[-1], ast.Raise) for handler in handlers)


def _imports(node: ast.AST, module: str) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
    return any(module in name.split(".") for name in names)
