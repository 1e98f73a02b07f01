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
    Many,
    Path,
    Scope,
    Tail,
    Tracker,
    compile_path_list,
    compile_paths,
    compile_values,
    rule,
)
from anyshell.virtual.lib.jq.context import Context
from anyshell.virtual.lib.jq.errors import JqError
from anyshell.virtual.lib.jq.paths import index
from anyshell.virtual.lib.jq.tree import (
    IDENTITY,
    Assign,
    Bind,
    Call,
    Definition,
    Literal,
    Node,
    Pipe,
    Reduce,
    Variable,
    call,
    pipe,
)
from anyshell.virtual.lib.jq.values import CONTAINERS

from .aliases import follow_anchors
from .tree import Located, Mark, OrUnchanged, Revision, Traverse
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
    "_subtract",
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
        self.bare_keys: set[str] = set()  # those that are numbers or the like, and not strings

    def remember(self, document: Document) -> None:
        pending = [document.root.origin] if document.root else []
        for origin in pending:
            is_text = type(origin.value) is str and len(origin.value) > 1  # shorter ones are shared
            if origin.entries or (is_text and (origin.style or origin.tag)):
                self.origins[id(origin.value)] = origin
            for entry in origin.entries.values():
                pending.append(entry.origin)
                key = entry.key
                if key and key.text and not key.alias and type(key.value) is not str:
                    self.bare_keys.add(key.text)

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
    if isinstance(part, list | tuple):
        return any(map(_needs_place, part))
    if type(part) is Mark or (type(part) is Call and part.name in LOCATED):
        return True
    has_parts = isinstance(part, Node) and type(part) is not Literal
    return has_parts and any(map(_needs_place, vars(part).values()))


def locate(part: Any) -> Any:
    """Rewrites a node, or anything in one, so that the hidden variable follows the input."""
    if not _needs_place(part):
        return part
    match part:
        case Definition(name, parameters, body):
            return Definition(name, parameters, locate(body))
        case list() | tuple():
            return type(part)(map(locate, part))
        case Pipe([first, *later]):
            first, rest = locate(first), pipe(*later)
            return Located(first, locate(rest)) if _needs_place(rest) else pipe(first, rest)
        case Assign("|=", target, source) if _needs_place(source):
            found = call("getpath", Variable("$ path"))
            update = Assign("=", found, pipe(found, source))
            return locate(Reduce(call("path", target), ["$ path"], IDENTITY, update))
        case Call(name, arguments) if name not in _TRANSPARENT:
            lost = [Bind(Literal(NOWHERE), [HERE], locate(node)) for node in arguments]
            return Call(name, list(lost), part.position)
    return type(part)(*map(locate, vars(part).values()))


def values_by_paths(kind: type[Node]) -> None:
    """Compiles a kind of node for its values by dropping the places from its paths."""

    @rule(VALUE_RULES, kind)
    def compile_node(node: Node, scope: Scope, tail: Tail | None) -> Code:
        track, slot = compile_paths(node, scope), scope.find(HERE)
        return Code(lambda value, env: (item for item, _ in track(value, env[slot], env)))


@rule(PATH_RULES, Located)
def _located(node: Located, scope: Scope) -> Tracker:
    first, rest = compile_paths(node.first, scope), compile_paths(node.rest, scope.allocate(HERE))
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


@rule(PATH_RULES, Traverse)
def _traverse(node: Traverse, scope: Scope) -> Tracker:
    term, keys = compile_paths(node.term, scope), compile_values(node.key, scope).many
    if type(node.key) is Literal and type(node.key.value) is int:
        workspace_of(scope).bare_keys.add(str(node.key.value))
    return lambda value, path, env: (
        (index(container, key), (*(NOWHERE if place is None else place), key))
        for container, place in term(value, path, env)
        for wanted in keys(value, env)
        for key in _keys_in(container, wanted, node.optional)
    )


@rule(VALUE_RULES, Revision)
def _revised_values(node: Revision, scope: Scope, tail: Tail | None) -> Code:
    return compile_values(node.body, scope)


@rule(PATH_RULES, Revision)
def _revision(node: Revision, scope: Scope) -> Tracker:
    results, workspace = compile_values(node.body, scope).many, workspace_of(scope)
    targets = _targets(node.body, scope)

    def run(value: Any, path: Path, env: Env) -> Places:
        is_whole = path is not None and is_known(path) and len(path) == 1
        document = workspace.documents[path[0]] if path and is_whole else None
        for result in results(value, env):
            if document and document.root and document.has_aliases:
                replaced = targets and set(map(tuple, targets(value, env)))
                result = follow_anchors(result, document.root.origin, replaced)
            yield result, path

    return run


def _targets(change: Node, scope: Scope) -> Many | None:
    """Finds the paths of what a change replaces or deletes."""
    match change:
        case Bind(_, ["$ operand"], body):
            return _targets(body, scope)
        case Assign(_, target) | Call("del", [target]):
            paths = compile_path_list(target, scope)
            return lambda value, env: (
                path for path in paths(value, env) if dict not in map(type, path)
            )
    return None


@rule(VALUE_RULES, OrUnchanged)
def _or_unchanged(node: OrUnchanged, scope: Scope, tail: Tail | None) -> Code:
    results = compile_values(node.body, scope).many
    return Code(lambda value, env: [next(iter(results(value, env)), value)])


@rule(PATH_RULES, Mark)
def _mark(node: Mark, scope: Scope) -> Tracker:
    name, target, setting, relative = node.name, node.target, node.setting, node.relative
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


for _kind in (Located, Traverse, Mark):
    values_by_paths(_kind)
