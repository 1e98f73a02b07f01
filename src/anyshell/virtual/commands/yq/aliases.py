"""Keeps aliases and merge keys equal to their anchors while a program changes a document.

To the program an alias is a copy. So after each change, what was done to an anchor is done to its
aliases, and what was done inside an alias is done to its anchor.
"""

from collections.abc import Container, Iterator
from typing import Any

from anyshell.virtual.lib.jq.values import CONTAINERS, equal
from anyshell.virtual.lib.limits import check_budget

from .yaml_reader import Origin, merged_keys
from .yaml_writer import match_items


def _parts(value: Any, origin: Origin) -> Iterator[tuple[Any, Origin]]:
    """The keys or positions in a value that were read, each with how it was written."""
    if type(value) is type(origin.value) is dict:
        yield from ((key, entry.origin) for key, entry in origin.entries.items() if key in value)
    elif type(value) is type(origin.value) is list:
        matched = match_items(value, list(origin.entries.values()))
        yield from ((at, entry.origin) for at, entry in enumerate(matched) if entry)


class _Pass:
    def __init__(self, targets: Container[tuple[Any, ...]] | None) -> None:
        self._targets = targets
        self._edits: dict[Origin, list[Any]] = {}  # by anchor, those made inside its aliases
        self._anchors: dict[Origin, Any] = {}

    def collect(self, value: Any, origin: Origin, path: tuple[Any, ...]) -> None:
        if value is origin.value or self._targets is None or path in self._targets:
            return
        if origin.alias is None:
            for key, part in _parts(value, origin):
                self.collect(value[key], part, (*path, key))
        elif origin.is_linked and type(value) is type(origin.value) in CONTAINERS:
            self._edits.setdefault(origin.alias, []).append((origin.value, value))

    def rebuilt(self, value: Any, origin: Origin) -> Any:
        check_budget()
        if origin.alias:
            return self._followed(value, origin, origin.alias)
        for before, after in self._edits.get(origin, ()):
            value = after if value is before else value
        if origin.merged:
            value = self._remerged(value, origin)
        changed = {
            key: new
            for key, part in _parts(value, origin)
            if (new := self.rebuilt(value[key], part)) is not value[key]
        }
        if changed:
            value = value.copy()
            for key, new in changed.items():
                value[key] = new
        if origin.anchor:
            self._anchors[origin] = value
        return value

    def _followed(self, value: Any, origin: Origin, anchor: Origin) -> Any:
        current = self._anchors.get(anchor, origin.value)
        if origin.is_linked and (equal(value, origin.value) or equal(value, current)):
            origin.value = current
            return current
        origin.is_linked = False
        return value

    def _remerged(self, value: Any, origin: Origin) -> Any:
        merge, old = origin.entries["<<"].origin, origin.merged
        sources = self.rebuilt(merge.value, merge)
        if type(value) is not dict or not old.keys() <= value.keys():
            return value
        new = merged_keys(sources)
        if new is None or (new.keys() == old.keys() and all(new[key] is old[key] for key in new)):
            return value
        merge.value, origin.merged = sources, new
        own = {key for key in value if key in origin.entries or value[key] is not old.get(key, old)}
        result: dict[str, Any] = {}
        for key, item in value.items():
            result |= {key: item} if key in own else {k: new[k] for k in new if k not in own}
        return result | {key: item for key, item in new.items() if key not in result}


def follow_anchors(value: Any, root: Origin, targets: Container[tuple[Any, ...]] | None) -> Any:
    """`targets` are the paths that the change replaced outright, if they are known."""
    walk = _Pass(targets)
    walk.collect(value, root, ())
    return walk.rebuilt(value, root)
