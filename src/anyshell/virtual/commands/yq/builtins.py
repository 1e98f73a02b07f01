"""The builtins that yq has and jq lacks, or has with another meaning."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from anyshell.virtual.lib.jq.builtins import registry
from anyshell.virtual.lib.jq.builtins.collections import from_entries, length, to_entries
from anyshell.virtual.lib.jq.builtins.control import descend
from anyshell.virtual.lib.jq.builtins.regexes import regex_for
from anyshell.virtual.lib.jq.builtins.registry import NATIVES, Macro, Native, pure
from anyshell.virtual.lib.jq.code import (
    Code,
    Scope,
    Tracker,
    compile_path_list,
    compile_paths,
    compile_values,
    single,
)
from anyshell.virtual.lib.jq.context import clean
from anyshell.virtual.lib.jq.errors import InputError, JqError
from anyshell.virtual.lib.jq.limits import gather
from anyshell.virtual.lib.jq.numbers import NUMBERS, literal
from anyshell.virtual.lib.jq.operators import OPERATORS, add, multiply
from anyshell.virtual.lib.jq.paths import Editor, delete_paths, get_path
from anyshell.virtual.lib.jq.tree import IDENTITY, Literal, Node, call, pipe
from anyshell.virtual.lib.jq.values import CONTAINERS, equal, members, order_key
from anyshell.virtual.lib.limits import check_budget
from anyshell.virtual.lib.replacements import dollar_template

from . import formats
from .dialect import YqParser
from .formats import Settings, tag_of
from .places import (
    HERE,
    LOCATED,
    NOWHERE,
    STYLES,
    Workspace,
    is_known,
    locate,
    wildcard,
    workspace_of,
)
from .table import BUILTINS, F, effect, function
from .times import shifted_time
from .yaml_reader import Entry, read_value, read_yaml, resolve
from .yaml_scalars import TIMESTAMP, integer_of, plain_text
from .yaml_writer import Layout, Place, YamlWriter

_ONE = Literal(1)
_KINDS: dict[type, str] = {dict: "map", list: "seq"}


def _located(*names: str) -> Callable[[F], F]:
    """Declares `body(workspace, input, place)`."""

    def register(body: F) -> F:
        def build(scope: Scope) -> Code:
            workspace, slot = workspace_of(scope), scope.find(HERE)
            return single(lambda value, env: body(workspace, value, env[slot]))

        LOCATED.update(names)
        BUILTINS.update({f"{name}/0": Native(build, None) for name in names})
        return body

    return register


def _alias(signature: str, name: str, *leading: Any) -> None:
    literals = [Literal(value) for value in leading]
    BUILTINS[signature] = Macro(lambda *nodes: call(name, *literals, *nodes))


def _steps(place: Place) -> list[Any]:
    if place == NOWHERE or not place:
        raise JqError("the position of a computed value is not known in this sandbox")
    return list(place[1:])


_located("path")(lambda workspace, value, place: _steps(place))
_located("key")(lambda workspace, value, place: (_steps(place) or [None])[-1])
_located("di", "document_index", "documentIndex")(lambda w, value, at: w.document_at(at).index)
_located("fi", "file_index", "fileIndex")(lambda w, value, at: w.document_at(at).file_index)
_located("filename", "file_name")(lambda w, value, at: w.document_at(at).filename)


def _parents(scope: Scope, levels: Node = _ONE) -> Tracker:
    workspace, slot, counts = workspace_of(scope), scope.find(HERE), compile_values(levels, scope)

    def run(value: Any, path: Any, env: Any) -> Any:
        place = env[slot]
        for count in counts.many(value, env):
            if not is_known(place) or type(count) is not int:
                raise JqError("the parent of a computed value is not known in this sandbox")
            if count < len(place):
                above = place[: len(place) - count]
                kept = path[: len(path) - count] if path and count <= len(path) else NOWHERE
                yield get_path(workspace.documents[place[0]].value, above[1:]), kept

    return run


def _parent_values(scope: Scope, *nodes: Node) -> Code:
    track = _parents(scope, *nodes)
    return Code(lambda value, env: (item for item, _ in track(value, None, env)))


LOCATED.add("parent")
BUILTINS["parent/0"] = BUILTINS["parent/1"] = Native(_parent_values, _parents)


def _property(read: Callable[[Entry], Any], blank: Any, name: str, *aliases: str) -> None:
    @_located(name, *aliases)
    def get(workspace: Workspace, value: Any, place: Place) -> Any:
        entry = workspace.entry_at(place)
        found = workspace.marks.get(place, {}).get(name, read(entry) if entry else blank)
        return next(k for k, v in STYLES.items() if v == found) if name == "style" else found


def _uncomment(lines: list[str]) -> str:
    return "\n".join(re.sub(r"^\s*# ?", "", line) for line in lines if "#" in line)


_property(lambda entry: entry.origin.style, "", "style")
_property(lambda entry: entry.origin.anchor, "", "anchor")
_property(lambda entry: entry.origin.alias.anchor if entry.origin.alias else "", "", "alias")
_property(lambda entry: _uncomment([entry.comment]), "", "line_comment", "lineComment")
_property(lambda entry: entry.origin.source.count("\n", 0, entry.origin.start) + 1, 0, "line")
_property(lambda entry: entry.origin.column(entry.origin.start) + 1, 0, "column")


@_located("head_comment", "headComment")
def _head_comment(workspace: Workspace, value: Any, place: Place) -> str:
    entry = workspace.entry_at(place)
    lines = workspace.document_at(place).header if len(place) == 1 else entry.above if entry else []
    return _uncomment(lines)


@_located("foot_comment", "footComment")
def _foot_comment(workspace: Workspace, value: Any, place: Place) -> str:
    return _uncomment(workspace.document_at(place).below if len(place) == 1 else [])


@_located("tag", "type")
def _tag(workspace: Workspace, value: Any, place: Place) -> str:
    entry = workspace.entry_at(place)
    if entry is not None and entry.origin.value is value:
        if entry.origin.tag:
            return entry.origin.tag
        if type(value) is str and not entry.origin.style and TIMESTAMP.fullmatch(value):
            return "!!timestamp"
    return tag_of(value)


@function("_retag/1")
def _retag(value: Any, tag: Any) -> Any:
    if type(value) in CONTAINERS or not plain_text(tag).startswith("!!"):
        return value
    return plain_text(value) if tag == "!!str" else resolve(plain_text(value))


function("kind/0")(lambda value: _KINDS.get(type(value), "scalar"))
function("upcase/0", "ascii_upcase/0")(lambda value: _string(value, "change case with").upper())
function("downcase/0", "ascii_downcase/0")(lambda value: _string(value, "change case with").lower())
function("_sort_keys/0")(
    lambda value: dict(sorted(value.items())) if type(value) is dict else value
)
_alias("to_number/0", "tonumber")
_alias("any_c/1", "any")
_alias("all_c/1", "all")
BUILTINS["filter/1"] = Macro(lambda test: call("map", call("select", test)))
BUILTINS["del_paths/1"] = NATIVES["delpaths/1"]
BUILTINS["set_path/2"] = NATIVES["setpath/2"]
BUILTINS["array_to_map/0"] = pure(lambda value: {str(k): v for k, v in enumerate(members(value))})


def _typed_key(workspace: Workspace, key: Any) -> Any:
    is_bare = key in workspace.bare_keys and plain_text(resolve(key)) == key
    return resolve(key) if is_bare else key


@effect("keys/0")
def _keys(workspace: Workspace, value: Any) -> list[Any]:
    return [_typed_key(workspace, entry["key"]) for entry in to_entries(value)]


@effect("to_entries/0")
def _to_entries(workspace: Workspace, value: Any) -> list[Any]:
    entries = [] if value is None else to_entries(value)
    return [entry | {"key": _typed_key(workspace, entry["key"])} for entry in entries]


@effect("from_entries/0")
def _from_entries(workspace: Workspace, entries: Any) -> dict[str, Any]:
    def with_text_key(entry: Any) -> Any:
        if type(entry) is not dict or "key" not in entry or type(entry["key"]) in (str, dict, list):
            return entry
        workspace.bare_keys.add(text := plain_text(entry["key"]))
        return entry | {"key": text}

    return from_entries(list(map(with_text_key, members(entries))))


BUILTINS["with_entries/1"] = Macro(
    lambda change: pipe(call("to_entries"), call("map", change), call("from_entries"))
)


@registry.native("del/1", table=BUILTINS)
def _delete(scope: Scope, node: Node) -> Code:
    """To delete the input itself leaves nothing, so that a whole document can go."""
    places = compile_path_list(node, scope)

    def run(value: Any, env: Any) -> list[Any]:
        paths = gather(places(value, env))
        return [] if [] in paths else [delete_paths(value, paths)]

    return Code(run)


def _string(value: Any, action: str) -> str:
    if type(value) is not str:
        raise JqError(f"cannot {action} {tag_of(value)}, can only operate on strings")
    return value


@function("length/0")
def _length(value: Any) -> Any:
    return (
        len(plain_text(value)) if type(value) in NUMBERS or type(value) is bool else length(value)
    )


@function("has/1")
def _has(value: Any, key: Any) -> bool:
    if type(value) is list:
        return type(key) is int and 0 <= key < len(value)
    return type(value) is dict and plain_text(key) in value


@function("_matches/2")
def _matches(value: Any, left: Any, right: Any) -> bool:
    """Scalars compare as text, and the right one may hold wildcards."""
    if equal(left, right):
        return True
    if left is None or right is None or type(left) in CONTAINERS or type(right) in CONTAINERS:
        return False
    text, pattern = plain_text(left), plain_text(right)
    return wildcard(pattern)(text) if "*" in pattern or "?" in pattern else text == pattern


function("_differs/2")(lambda value, left, right: not _matches(value, left, right))


@function("_ordered/3")
def _ordered(value: Any, left: Any, right: Any, symbol: str) -> Any:
    """Null is neither less nor greater than anything."""
    return (left is None) == (right is None) and OPERATORS[symbol](left, right)


@function("_rename/2")
def _rename(value: Any, path: list[Any], name: Any) -> Any:
    def renamed(mapping: Any) -> Any:
        if type(mapping) is not dict or not path:
            return mapping
        return {plain_text(name) if key == path[-1] else key: x for key, x in mapping.items()}

    return Editor().update(value, path[:-1], renamed)


def _with_keys(value: Any, path: Any, env: Any) -> Iterator[tuple[Any, Any]]:
    """`...`. A key has no place of its own, so it can be read but not assigned to."""
    for item, place in descend(value, path):
        if len(place) > len(path) and type(place[-1]) is str:
            yield place[-1], (*NOWHERE, None)
        yield item, place


BUILTINS["_recurse_with_keys/0"] = Native(
    lambda scope: Code(lambda value, env: (item for item, _ in _with_keys(value, (), env))),
    lambda scope: _with_keys,
)


def _shifted(left: Any, right: Any, sign: int) -> Any:
    """The exact sum of two integers, or of a time and a duration. Else None."""
    if (first := integer_of(left)) is not None and (second := integer_of(right)) is not None:
        return literal(str(first + sign * second))
    if type(left) is type(right) is str and TIMESTAMP.fullmatch(left):
        return shifted_time(left, right, sign)
    return None


@function("_subtract/2")
def _subtract(value: Any, left: Any, right: Any) -> Any:
    return OPERATORS["-"](left, right) if (exact := _shifted(left, right, -1)) is None else exact


def _sum_places(scope: Scope, left: Node, right: Node) -> Tracker:
    """A sum stands where its left side did, and so belongs to that document."""
    lefts, rights = compile_paths(left, scope), compile_values(right, scope).many
    return lambda value, path, env: (
        (_add(value, first, second), place)
        for second in rights(value, env)
        for first, place in lefts(value, path, env)
    )


@function("_add/2")
def _add(value: Any, left: Any, right: Any) -> Any:
    if (exact := _shifted(left, right, 1)) is not None:
        return exact
    if type(left) is list and type(right) is not list and right is not None:
        return add(left, [right])
    scalars = {type(left), type(right)}.isdisjoint({dict, list, type(None)})
    if scalars and str in (type(left), type(right)):
        return add(plain_text(left), plain_text(right))
    return add(left, right)


BUILTINS["_add/2"].track = _sum_places


def _merged(left: Any, right: Any, flags: str) -> Any:
    check_budget()
    if type(left) is dict and type(right) is dict:
        added = {} if "?" in flags else right
        return left | {
            key: _merged(left[key], item, flags) if key in left else item
            for key, item in right.items()
            if key in left or key in added
        }
    if type(left) is list and type(right) is list:
        if "+" in flags:
            return add(left, right)
        if "d" in flags:
            shared = [_merged(a, b, flags) for a, b in zip(left, right, strict=False)]
            return shared + left[len(shared) :] + right[len(shared) :]
    return left if "n" in flags and left is not None else right


@function("_merge/3")
def _merge(value: Any, left: Any, right: Any, flags: str) -> Any:
    if left is None or right is None:
        return right if left is None else left
    return (
        _merged(left, right, flags)
        if type(left) is type(right) in CONTAINERS
        else multiply(left, right)
    )


def _in_first_seen_order(pick: Callable[[list[Any]], Any], *signatures: str) -> None:
    def build(scope: Scope, key: Node = IDENTITY) -> Code:
        keys = compile_values(key, scope).many

        def run(value: Any, env: Any) -> list[Any]:
            if type(value) is not list:
                raise JqError(f"only arrays are supported for {signatures[0].partition('/')[0]}")
            groups: dict[Any, list[Any]] = {}
            for item in value:
                groups.setdefault(order_key(list(keys(item, env))), []).append(item)
            return list(map(pick, groups.values()))

        return single(run)

    BUILTINS.update(dict.fromkeys(signatures, Native(build, None)))


_in_first_seen_order(lambda group: group, "group_by/1")
_in_first_seen_order(lambda group: group[0], "unique/0", "unique_by/1")


@function("pick/1")
def _pick(value: Any, keys: Any) -> Any:
    present = [key for key in members(keys) if _has(value, key)]
    if type(value) is dict:
        return {name: value[name] for name in map(plain_text, present)}
    return [value[key] for key in present]


@function("omit/1")
def _omit(value: Any, keys: Any) -> Any:
    unwanted = set(map(plain_text, members(keys)))
    if type(value) is dict:
        return {key: item for key, item in value.items() if key not in unwanted}
    return [item for at, item in enumerate(members(value)) if str(at) not in unwanted]


@function("shuffle/0")
def _shuffle(value: Any) -> list[Any]:
    import random

    items = list(members(value))
    return random.sample(items, len(items))


@function("sub/2")
def _substitute(value: Any, pattern: Any, replacement: Any) -> str:
    """Every match is replaced, and $1 or ${name} stands for a group."""
    regex = regex_for(_string(value, "substitute with"), pattern, None)
    return regex.substitute(dollar_template(plain_text(replacement), regex), str(value))[0]


@effect("_strenv/1")
def _variable_text(workspace: Workspace, value: Any, name: str) -> str:
    return clean(workspace.process.env.get(name, ""))


@effect("_env/1")
def _variable(workspace: Workspace, value: Any, name: str) -> Any:
    if not (text := _variable_text(workspace, value, name)):
        raise JqError(f"value for env variable '{name}' not provided in env()")
    return _decode(text, "yaml")


@effect("envsubst/0", "_envsubst/1")
def _expand_variables(workspace: Workspace, value: Any, flags: str = "") -> str:
    def expand(match: re.Match[str]) -> str:
        name, operator, default = match[1] or match[2], match[3], match[4]
        text = workspace.process.env.get(name)
        if operator and (text is None or (not text and operator[0] == ":")):
            return default
        if text is None and "nu" in flags:
            raise JqError(f"variable ${{{name}}} not set")
        if text == "" and "ne" in flags:
            raise JqError(f"variable ${{{name}}} set but empty")
        return clean(text or "")

    pattern = r"\$(?:(\w+)|\{(\w+)(?:(:?[-=])([^}]*))?\})"
    return re.sub(pattern, expand, _string(value, "substitute with"))


@effect("split_doc/0", "splitDoc/0")
def _split_documents(workspace: Workspace, value: Any) -> Any:
    workspace.split_results = True
    return value


@function("_encode/1", "_encode/2")
def _encode(value: Any, name: str, indent: Any = 2) -> str:
    if type(indent) is not int or not 0 <= indent <= 9:
        raise JqError("the indent must be a number from 0 to 9")
    if name == "yaml":
        return YamlWriter(Layout(max(indent, 2)), {}, {}).document(value, None, NOWHERE, None)
    text = formats.write(name, value, Settings(indent))
    return (
        text.removesuffix("\n")
        if name in ("csv", "tsv") or (name == "json" and not indent)
        else text
    )


function("to_string/0", "tostring/0")(
    lambda value: (
        _encode(value, "yaml").rstrip() if type(value) in CONTAINERS else plain_text(value)
    )
)
function("_encode_line/1")(lambda value, name: _encode(value, name, 0))


@function("_decode/1")
def _decode(text: Any, name: str) -> Any:
    try:
        if name in ("yaml", "json"):
            return read_value(_string(text, "decode"))
        return next(iter(formats.READERS[name](_string(text, "decode"), Settings())), None)
    except InputError as error:
        raise JqError(str(error)) from None


@effect("load_str/1", "strload/1")
def _load(workspace: Workspace, value: Any, path: Any) -> str:
    try:
        return workspace.process.read_file(plain_text(path)).decode("utf-8-sig", "replace")
    except OSError as error:
        raise JqError(
            f"failed to load {path}: open {path}: {str(error.strerror).lower()}"
        ) from None


@effect("load/1")
def _load_yaml(workspace: Workspace, value: Any, path: Any) -> Any:
    try:
        documents = read_yaml(_load(workspace, value, path))
    except InputError as error:
        raise JqError(f"failed to load {path}: {error}") from None
    for document in documents:
        workspace.remember(document)
    return documents[0].value if len(documents) == 1 else [each.value for each in documents] or None


def _evaluated(scope: Scope, source: Node) -> Tracker:
    texts = compile_values(source, scope).many

    def run(value: Any, path: Any, env: Any) -> Iterator[Any]:
        for text in texts(value, env):
            node = locate(YqParser(plain_text(text)).program().body)
            yield from compile_paths(node, scope)(value, path, env)

    return run


def _evaluated_values(scope: Scope, source: Node) -> Code:
    track = _evaluated(scope, source)
    return Code(lambda value, env: (item for item, _ in track(value, NOWHERE, env)))


BUILTINS["eval/1"] = Native(_evaluated_values, _evaluated)


def _declare_format(name: str) -> None:
    for signature in (f"to_{name}/0", f"to_{name}/1", f"to{name}/0"):
        _alias(signature, "_encode", name)
    for signature in (f"from_{name}/0", f"from{name}/0"):
        _alias(signature, "_decode", name)
    loader = Macro(lambda path: pipe(call("load_str", path), call(f"from_{name}")))
    BUILTINS[f"load_{name}/1"] = loader


for _name in ("yaml", *formats.READERS):
    _declare_format(_name)
