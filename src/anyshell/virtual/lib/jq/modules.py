"""`import`, `include` and `modulemeta`."""

import posixpath
from typing import Any

from .code import START, Scope, compile_values, constant
from .context import Context
from .errors import CompileError, InputError, JqError
from .functions import Function
from .parser import Parser
from .reader import parse_all
from .tree import (
    IDENTITY,
    NULL,
    Array,
    Comma,
    Define,
    Definition,
    Import,
    Literal,
    Negate,
    Node,
    Object,
    Program,
)


def _is_constant(node: Node) -> bool:
    match node:
        case Object(entries):
            return all(_is_constant(part) for entry in entries for part in entry)
        case Comma(items):
            return all(map(_is_constant, items))
        case Array(body) | Negate(body):
            return _is_constant(body)
    return type(node) is Literal


def _definitions(program: Program) -> list[Definition]:
    if program.body is IDENTITY:
        return []
    if type(program.body) is not Define or program.body.body is not IDENTITY:
        raise CompileError("library should only have function definitions, not a main expression")
    return program.body.definitions


class Loader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._process = context.process
        self._loaded: dict[str, dict[str, Function] | None] = {}

    def prepare(self, program: Program, startup: str | None) -> Scope:
        """The scope of a main program."""
        self._metadata(program.metadata)
        scope = Scope(self._context)
        for signature, function in (self._load(startup) if startup else {}).items():
            scope = scope.define(signature, function)
        return self._import_all(program, self._context.program_directory, scope)

    def describe(self, name: str) -> dict[str, Any]:
        try:
            program = self._parse(self._find(name, ".jq", [], ""))
            dependencies = [
                self._metadata(each.metadata)
                | ({"as": each.alias.removeprefix("$")} if each.alias else {})
                | {"is_data": (each.alias or "").startswith("$"), "relpath": each.path}
                for each in program.imports
            ]
            names = [f"{each.name}/{len(each.parameters)}" for each in _definitions(program)]
            return self._metadata(program.metadata) | {"deps": dependencies, "defs": names}
        except CompileError as error:
            raise JqError(error.message) from None

    def _metadata(self, node: Node) -> dict[str, Any]:
        if node is NULL:
            return {}
        if not _is_constant(node):
            raise CompileError("Module metadata must be constant", 0)
        metadata, *more = compile_values(node, Scope(self._context)).many(None, START)
        if more:
            raise CompileError("Module metadata must be constant", 0)
        if type(metadata) is not dict:
            raise CompileError("Module metadata must be an object", 0)
        return metadata

    def _import_all(self, program: Program, directory: str, scope: Scope) -> Scope:
        for each in program.imports:
            scope = self._import(each, directory, scope)
        return scope

    def _import(self, wanted: Import, directory: str, scope: Scope) -> Scope:
        metadata, alias = self._metadata(wanted.metadata), wanted.alias or ""
        search = metadata.get("search", self._process.cwd)
        search = [x for x in (search if type(search) is list else [search]) if type(x) is str]
        try:
            path = self._find(
                wanted.path, ".json" if alias[:1] == "$" else ".jq", search, directory
            )
        except CompileError:
            if metadata.get("optional") is True:
                return scope
            raise
        if alias[:1] == "$":
            data = self._read(path)
            try:
                value = data.decode(errors="replace") if metadata.get("raw") else parse_all(data)
            except InputError as error:
                raise CompileError(f"error loading data file {path}: {error}\n") from None
            code = constant(value)
            return scope.define(alias, code).define(f"{alias}::{alias[1:]}", code)
        for signature, function in self._load(path).items():
            scope = scope.define(f"{alias}::{signature}" if alias else signature, function)
        return scope

    def _find(self, name: str, suffix: str, search: list[str], directory: str) -> str:
        parts = name.split("/")
        if "\\" in name:
            raise CompileError(
                f"Modules must be named by relative paths using '/', not '\\' ({name})"
            )
        if ".." in parts:
            raise CompileError(
                f"Relative paths to modules may not traverse to parent directories ({name})"
            )
        roots = [(directory, root) for root in search]
        for origin, root in roots + [("", root) for root in self._context.library_paths]:
            root = root.replace("$ORIGIN", "/usr/bin", 1)
            if root.startswith("~/"):
                root = self._process.env.get("HOME", "") + root[1:]
            for stem in (name, f"{name}/jq/main", f"{name}/{parts[-1]}"):
                path = posixpath.join(origin, root, stem + suffix)
                if self._process.exists(path):
                    return path
        raise CompileError(f"module not found: {name}\n")

    def _read(self, path: str) -> bytes:
        try:
            return self._process.read_file(path)
        except OSError as error:
            raise CompileError(f"Could not open {path}: {error.strerror}\n") from None

    def _parse(self, path: str) -> Program:
        source = self._read(path).decode(errors="replace")
        try:
            return Parser(source).program()
        except CompileError as error:
            raise CompileError(error.render(source).replace("<top-level>", path, 1)) from None

    def _load(self, path: str) -> dict[str, Function]:
        path = posixpath.normpath(path)
        if path not in self._loaded:
            self._loaded[path] = None
            program, exports = self._parse(path), {}
            scope = self._import_all(program, posixpath.dirname(path), Scope(self._context))
            for definition in _definitions(program):
                function = Function(definition, scope)
                scope = function.scope
                exports[scope.name] = function
            self._loaded[path] = exports
        loaded = self._loaded[path]
        if loaded is None:
            raise CompileError(f"circular import of {path}\n")
        return loaded
