"""Lets an expression know where in its document a value is, as `key` and `style=` need to.

A place is a jq path that starts with the document's number. The place of the current input is a
hidden variable, which `locate` rebinds at each pipe that leads to a use of it.
"""

from collections.abc import Callable, Iterator
from typing import Any

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.jq.code import (
    PATH_RULES,
    VALUE_RULES,
    Code,
    Env,
    Path,
    Scope,
    Tail,
    Tracker,
    compile_paths,
    compile_values,
    rule,
)
from anyshell.virtual.lib.jq.context import Context
from anyshell.virtual.lib.jq.errors import JqError
from anyshell.virtual.lib.jq.parser import IDENTITY, Node, call, pipe
from anyshell.virtual.lib.jq.paths import index
from anyshell.virtual.lib.jq.values import CONTAINERS

from .yaml_reader import Document, Entry, Origin
from .yaml_scalars import plain_text
from .yaml_writer import Marks, Place

HERE = "$ here"
NOWHERE: Place = (object(),)
STYLES = {"": "", "double": '"', "single": "'", "literal": "|", "folded": ">", "flow": "flow"}
LOCATED: set[str] = set()  # the builtins that use the place; `builtins` fills it
# The arguments of these see the same input as the call does.
_TRANSPARENT = {
    "select",
    "del",
    "_add",
    "_merge",
    "_matches",
    "_differs",
    "_ordered",
    "has",
    "first",
    "limit",
}
Places = Iterator[tuple[Any, Path]]


class Workspace(Context):
    nowhere = NOWHERE

    def __init__(self, process: Process) -> None:
        super().__init__(process)
        self.documents: list[Document] = []
        self.current = Document(None)
        self.marks: Marks = {}
        self.origins: dict[int, Origin] = {}  # of the collections that were read, by id
        self.split_results = False

    def remember(self, document: Document) -> None:
        pending = [document.root.origin] if document.root else []
        for origin in pending:
            if origin.entries:
                self.origins[id(origin.value)] = origin
                pending += [entry.origin for entry in origin.entries.values()]

    def document_at(self, place: Place) -> Document:
        return self.documents[place[0]] if is_known(place) else self.current

    def entry_at(self, place: Place) -> Entry | None:
        entry = self.documents[place[0]].root if is_known(place) else None
        for key in place[1:]:
            entry = entry and entry.origin.entry(key)
        return entry


def workspace_of(scope: Scope) -> Workspace:
    assert isinstance(scope.context, Workspace)
    return scope.context


def is_known(place: Path) -> bool:
    return bool(place) and place is not None and type(place[0]) is int


def _needs_place(part: Any) -> bool:
    if type(part) not in (tuple, list) or (type(part) is tuple and part[:1] == ("literal",)):
        return False
    if type(part) is tuple and (part[0] == "mark" or (part[0] == "call" and part[1] in LOCATED)):
        return True
    return any(map(_needs_place, part))


def locate(part: Any) -> Any:
    """Rewrites a node, or anything in one, so that the hidden variable follows the input."""
    if not _needs_place(part):
        return part
    if type(part) is list:
        return list(map(locate, part))
    if part[0] == "pipe":
        first, rest = locate(part[1][0]), pipe(*part[1][1:])
        return ("located", first, locate(rest)) if _needs_place(rest) else pipe(first, rest)
    if part[:2] == ("assign", "|=") and _needs_place(part[3]):
        target = call("getpath", ("variable", "$ path", None))
        update = ("assign", "=", target, pipe(target, part[3]))
        return locate(("reduce", call("path", part[2]), ["$ path"], IDENTITY, update))
    if part[0] == "call" and part[1] not in _TRANSPARENT:
        lost = [("bind", ("literal", NOWHERE), [HERE], locate(node)) for node in part[2]]
        return ("call", part[1], lost, part[3])
    return tuple(map(locate, part))


def values_by_paths(kind: str) -> None:
    """Compiles a kind of node for its values by dropping the places from its paths."""

    @rule(VALUE_RULES, kind)
    def compile_node(node: Node, scope: Scope, tail: Tail | None) -> Code:
        track, slot = compile_paths(node, scope), scope.find(HERE)
        return Code(lambda value, env: (item for item, _ in track(value, env[slot], env)))


@rule(PATH_RULES, "located")
def _located(node: Node, scope: Scope) -> Tracker:
    first, rest = compile_paths(node[1], scope), compile_paths(node[2], scope.allocate(HERE))
    slot = scope.find(HERE)

    def run(value: Any, path: Path, env: Env) -> Places:
        # `path` may count from some inner value, as in an assignment; the place never does.
        scope.context.check()
        for item, inner in first(value, path, env):
            lost = inner is None or path is None or inner[: len(path)] != path
            place = (inner or NOWHERE) if lost else env[slot] + inner[len(path) :]  # type: ignore[index, arg-type]
            yield from rest(item, inner, (*env, place))

    return run


def wildcard(pattern: str) -> Callable[[str], bool]:
    """Only * and ? are special."""
    escaped = "".join(c if c in "*?" else patterns.escape_glob(c) for c in pattern)
    return patterns.compile_glob(escaped).match


def _keys_in(container: Any, key: Any, optional: bool) -> list[Any]:
    if type(container) is dict:
        name = plain_text(key)
        if name not in container and "*" in name:
            return list(filter(wildcard(name), container))
        return [name]
    if type(key) is str and key.removeprefix("-").isdecimal() and len(key) < 19:
        return [int(key)] if container is None or type(container) is list else []
    if type(container) is list and type(key) is str:
        if key == "*":
            return list(range(len(container)))
        if optional:
            return []
        raise JqError(
            f"cannot index array with '{key}' (strconv.ParseInt: parsing \"{key}\": invalid syntax)"
        )
    return [key] if container is None or type(container) in CONTAINERS else []


@rule(PATH_RULES, "traverse")
def _traverse(node: Node, scope: Scope) -> Tracker:
    term, keys = compile_paths(node[1], scope), compile_values(node[2], scope).many
    return lambda value, path, env: (
        (index(container, key), (*(NOWHERE if place is None else place), key))
        for container, place in term(value, path, env)
        for wanted in keys(value, env)
        for key in _keys_in(container, wanted, node[3])
    )


@rule(VALUE_RULES, "revision")
def _revised_values(node: Node, scope: Scope, tail: Tail | None) -> Code:
    return compile_values(node[1], scope)


@rule(PATH_RULES, "revision")
def _revision(node: Node, scope: Scope) -> Tracker:
    results = compile_values(node[1], scope).many
    return lambda value, path, env: ((result, path) for result in results(value, env))


@rule(VALUE_RULES, "alternative-if-empty")
def _or_unchanged(node: Node, scope: Scope, tail: Tail | None) -> Code:
    """An update that yields nothing changes nothing, where jq would delete."""
    results = compile_values(node[1], scope).many
    return Code(lambda value, env: [next(iter(results(value, env)), value)])


@rule(PATH_RULES, "mark")
def _mark(node: Node, scope: Scope) -> Tracker:
    _, name, target, setting, relative = node
    targets, slot = compile_paths(target, scope), scope.find(HERE)
    settings = compile_values(setting, scope.allocate(HERE)).many
    marks = workspace_of(scope).marks
    names = ["line_comment", "head_comment", "foot_comment"] if name == "comments" else [name]

    def run(value: Any, path: Path, env: Env) -> Places:
        here = env[slot]
        for item, place in targets(value, here, env):
            for chosen in settings(
                item if relative else value, (*env, place if relative else here)
            ):
                text = plain_text(chosen)
                if name == "style" and text not in STYLES:
                    raise JqError(f"unknown style {text}")
                if name == "tag" and text.startswith("!!"):
                    text = ""  # the value itself is converted
                text = STYLES[text] if name == "style" else text
                marks.setdefault(place or NOWHERE, {}).update(dict.fromkeys(names, text))
        yield value, path

    return run


for _kind in ("located", "traverse", "mark"):
    values_by_paths(_kind)
