"""Reading, replacing and deleting the part of a value that a key or path names."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from .errors import JqError
from .limits import LARGE, POINTER, reserve
from .numbers import NUMBERS, truncated
from .values import CONTAINERS, equal, type_name

ABSENT: Any = object()
_LAST_INDEX = 2**29 - 1


def index_error(value: Any, key: Any) -> JqError:
    if type(key) is str and len(key) < 30:
        return JqError(f'Cannot index {type_name(value)} with string "{key}"')
    return JqError(f"Cannot index {type_name(value)} with {type_name(key)}")


def slice_bounds(size: int, key: dict[str, Any]) -> slice:
    start, end = key.get("start", ABSENT), key.get("end", ABSENT)
    start, end = 0 if start is None else start, size if end is None else end
    if type(start) not in NUMBERS or type(end) not in NUMBERS:
        raise JqError("Array/string slice indices must be integers")
    start, end = start if start == start else 0, end if end == end else size
    first = int(min(max(start + size if start < 0 else start, 0), size))
    return slice(first, math.ceil(min(max(end + size if end < 0 else end, first), size)))


def positions(items: list[Any], run: list[Any]) -> list[int]:
    """Where `run` occurs in `items`."""
    if not run:
        return []
    first, size = run[0], len(run)
    if type(first) in CONTAINERS:
        starts = list(range(len(items)))
    else:
        starts = [at for at, item in enumerate(items) if item == first]
    return [at for at in starts if equal(items[at : at + size], run)]


def index(value: Any, key: Any) -> Any:
    kind, key_kind = type(value), type(key)
    if kind is dict:
        if key_kind is str:
            return value.get(key)
    elif kind is list:
        if key_kind is int:
            return value[key] if -len(value) <= key < len(value) else None
        if key_kind in NUMBERS:
            return index(value, truncated(key)) if key == key else None
        if key_kind is list:
            return positions(value, key)
    elif value is None and (key_kind is str or key_kind is dict or key_kind in NUMBERS):
        return None
    if key_kind is dict and (kind is list or kind is str):
        if len(value) > LARGE:
            reserve(len(value))
        return value[slice_bounds(len(value), key)]
    raise index_error(value, key)


def get_path(value: Any, path: Iterable[Any]) -> Any:
    for key in path:
        value = index(value, key)
    return value


def checked_path(path: Any) -> list[Any]:
    if type(path) is not list:
        raise JqError("Path must be specified as an array")
    return path


class Editor:
    """Makes a run of changes to a value, copying each container at most once.

    It owns the copies that it made, and changes those in place. That is sound as long as an
    owned container is referred to only by its owned parent: whoever lets a part of the value
    out, or stores it a second time, calls `disown` first.
    """

    __slots__ = ("owned",)

    def __init__(self) -> None:
        self.owned: dict[int, Any] = {}

    def own(self, container: Any) -> Any:
        if id(container) not in self.owned:
            if len(container) > LARGE:
                reserve(len(container) * POINTER)
            container = container.copy()
            self.owned[id(container)] = container
        return container

    def disown(self, value: Any) -> None:
        """Gives up whatever is owned inside `value`; everything, if that is quicker."""
        owned = self.owned
        if not owned or type(value) not in CONTAINERS:
            return
        pending, effort = [value], 200
        while pending:
            value = pending.pop()
            owned.pop(id(value), None)
            effort -= len(value) + 1
            if effort < 0:
                owned.clear()
                return
            items = value.values() if type(value) is dict else value
            pending += [item for item in items if type(item) in CONTAINERS]

    def update(self, value: Any, path: Sequence[Any], change: Callable[[Any], Any]) -> Any:
        """Replaces what is at `path` by `change` of it, unless that is ABSENT."""
        parents, part = [], value
        for key in path:
            parents.append(part)
            if type(key) is str and type(part) is dict:
                part = part.get(key)
                continue
            if type(key) is dict:
                self.owned.clear()  # a slice shares its items with the whole
            part = index(part, key)
        part = change(part)
        if part is ABSENT:
            return value
        for key in reversed(path):
            parent = parents.pop()
            is_owned = id(parent) in self.owned
            part = self.put(parent, key, part)
            if is_owned:  # and so already in its place, as are all the containers above it
                return value
        return part

    def put(self, container: Any, key: Any, item: Any) -> Any:
        kind, key_kind = type(container), type(key)
        if kind is dict:
            container = container if id(container) in self.owned else self.own(container)
            container[key] = item
            return container
        if container is None:
            container = {} if key_kind is str else []
        elif key_kind is dict and kind is str:
            raise JqError("Cannot update string slices")
        if key_kind is list:
            raise JqError(f"Cannot update field at array index of {type_name(container)}")
        if id(container) not in self.owned:
            container = self.own(container)
        if key_kind is str:
            container[key] = item
        elif key_kind is dict:
            if type(item) is not list:
                raise JqError("A slice of an array can only be assigned another array")
            reserve((len(container) + len(item)) * POINTER)
            container[slice_bounds(len(container), key)] = item
        else:
            if key_kind is not int:
                if key != key:
                    raise JqError("Cannot set array element at NaN index")
                key = truncated(key)
            size = len(container)
            if key < -size:
                raise JqError("Out of bounds negative array index")
            if key >= size:
                if key > _LAST_INDEX:
                    raise JqError("Array index too large")
                if key - size > LARGE:
                    reserve(2 * key * POINTER)
                container += [None] * (key + 1 - size)
            container[key] = item
        return container


def set_path(value: Any, path: Any, item: Any) -> Any:
    return Editor().update(value, checked_path(path), lambda _: item)


def delete_paths(value: Any, paths: Any) -> Any:
    if type(paths) is not list:
        raise JqError("Paths must be specified as an array")
    for path in paths:
        if type(path) is not list:
            raise JqError(f"Path must be specified as array, not {type_name(path)}")
    return _delete(value, paths, 0) if paths else value


def _delete(value: Any, paths: Sequence[Sequence[Any]], depth: int) -> Any:
    """All the paths agree on their first `depth` keys, which lead to `value`."""
    check_budget()
    doomed: list[Any] = []
    deeper: dict[Any, list[Sequence[Any]]] = {}
    for path in paths:
        if len(path) == depth:
            return None
        key = path[depth]
        if len(path) == depth + 1:
            doomed.append(key)
        else:
            deeper.setdefault(key if type(key) in (str, int) else (repr(key),), []).append(path)
    editor = Editor()
    for group in deeper.values():
        key = group[0][depth]
        if key not in doomed[:64] and (part := index(value, key)) is not None:
            value = editor.put(value, key, _delete(part, group, depth + 1))
    return _without(value, doomed) if doomed and value is not None else value


def _without(value: Any, keys: list[Any]) -> Any:
    if type(value) is dict:
        value = value.copy()
        for key in keys:
            if type(key) is not str:
                raise JqError(f"Cannot delete {type_name(key)} field of object")
            value.pop(key, None)
        return value
    if type(value) is not list:
        raise JqError(f"Cannot delete fields from {type_name(value)}")
    gone: set[int] = set()
    for key in keys:
        if type(key) is dict:
            gone.update(range(len(value))[slice_bounds(len(value), key)])
        elif type(key) not in NUMBERS:
            raise JqError(f"Cannot delete {type_name(key)} element of array")
        elif key == key:
            gone.add(truncated(key) + (len(value) if key < 0 else 0))
    return [item for at, item in enumerate(value) if at not in gone]
