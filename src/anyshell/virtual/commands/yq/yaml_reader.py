"""Reads YAML into JSON values, and into a tree of how each part was written."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import Any

import yaml

from anyshell.virtual.lib.jq.errors import InputError
from anyshell.virtual.lib.jq.numbers import EXACT, literal, normal, spelled
from anyshell.virtual.lib.limits import check_budget

DEEPEST = 120
REPEAT = "\ufdd0\ufdef"
"""Two noncharacters that tell a repeated key from the earlier one. They are never printed."""
_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<based>[-+]?0(?:x[0-9a-fA-F]{1,99}|o[0-7]{1,99}))"
    r"|(?P<decimal>[-+]?(?:\d[\d_]*(?:\.[\d_]*)?|\.\d+)(?:[eE][-+]?\d+)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))",
    re.ASCII,
)
_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_TO_DASH = re.compile(r"(?:[^-#&!]|[&!]\S*|#.*)*+-")
_TO_QUESTION_MARK = re.compile(r"(?:[^?#&!]|[&!]\S*|#.*)*+\?")
_COMMENT = re.compile(r"[ \t]*#.*")
_STANDARD_TAG = "tag:yaml.org,2002:"


def resolve(text: str) -> Any:
    """What an unquoted scalar means in YAML 1.2."""
    if text in _WORDS:
        return _WORDS[text]
    match = _NUMBER.fullmatch(text)
    if match is None:
        return text
    if match["special"]:
        return normal(float(text.replace(".", "")))
    number = int(text, 0) if match["based"] else literal(text.replace("_", "").removeprefix("+"))
    if type(number) is int and str(number) != text and abs(number) < EXACT:
        return spelled(number, text)  # 0644 and 0x1F are written back as they were
    return number


def distinct(key: str, taken: Container[str]) -> str:
    """A key for a mapping that has its text already, as `1` and `'1'` or two columns may."""
    while key in taken:
        key += REPEAT
    return key


def merged_keys(sources: Any) -> dict[str, Any] | None:
    """What `<<` brings in, or None if its value is not made of mappings."""
    merged: dict[str, Any] = {}
    for source in sources if type(sources) is list else [sources]:
        if type(source) is not dict:
            return None
        check_budget()
        merged |= {key: item for key, item in source.items() if key not in merged}
    return merged


class Origin:
    """How a value was written. `start` and `end` are offsets in `source`."""

    __slots__ = (
        *("alias", "anchor", "end", "entries", "is_linked", "merged", "source"),
        *("start", "style", "tag", "text", "value"),
    )

    def __init__(self, source: str, start: int, end: int) -> None:
        self.source, self.start, self.end = source, start, end
        self.value: Any = None
        self.text = ""  # of a scalar, before it is taken for a number or the like
        self.style = ""  # one of ' " | > for scalars, "flow" for collections
        self.anchor = self.tag = ""
        self.alias: Origin | None = None
        self.is_linked = True  # until an alias is given a value of its own
        self.entries: dict[Any, Entry] = {}  # by key or position
        self.merged: dict[str, Any] = {}  # what `<<` brought in

    @property
    def raw(self) -> str:
        return self.source[self.start : self.end]

    def column(self, offset: int) -> int:
        return offset - self.source.rfind("\n", 0, offset) - 1

    def entry(self, key: Any) -> Entry | None:
        origin = self.alias or self
        if type(key) is int and key < 0:
            key += len(origin.entries)
        found = origin.entries.get(key) if type(key) in (str, int) else None
        if found is None and origin.merged and (merge := origin.entries["<<"].origin):
            sources = (
                [merge] if type(merge.value) is dict else [e.origin for e in merge.entries.values()]
            )
            return next(filter(None, (source.entry(key) for source in sources)), None)
        return found


class Entry:
    """A member of a collection, with its comments."""

    __slots__ = ("above", "comment", "key", "origin", "start")
    origin: Origin

    def __init__(self, start: int) -> None:
        self.start = start  # of the key or the dash
        self.key: Origin | None = None
        self.above: list[str] = []  # comment lines and blank ones
        self.comment = ""  # at the end of its line, with the space before it


class Document:
    __slots__ = (
        "below",
        "file_index",
        "filename",
        "has_aliases",
        "header",
        "index",
        "raw",
        "root",
        "value",
    )

    def __init__(self, value: Any, root: Entry | None = None) -> None:
        self.value = value
        self.root = root
        self.header: list[str] = []
        self.below: list[str] = []
        self.raw = ""  # with its markers
        self.filename = ""
        self.index = self.file_index = 0
        self.has_aliases = False


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._lines = [0, *(match.end() for match in _BREAK.finditer(source)), len(source)]
        self._next = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(source).get_event
        self._anchors: dict[str, Origin] = {}
        self._cursor = 0  # comments before this have found their entry
        self._latest: Entry | None = None

    def _offset(self, mark: Any) -> int:
        return min(self._lines[mark.line] + int(mark.column), len(self._source))

    def _lines_before(self, offset: int) -> list[str]:
        """The whole lines up to there. A comment on the line left behind goes to its entry."""
        gap, self._cursor = self._source[self._cursor : offset], max(offset, self._cursor)
        if "\n" not in gap and offset < len(self._source):
            return []
        *lines, last = gap.split("\n")
        if "#" in last:
            lines.append(last)
        if self._latest is None:
            return lines
        if lines and (comment := _COMMENT.search(lines.pop(0))):
            self._latest.comment = comment[0]
        return [line for line in lines if line.lstrip()[:1] in ("", "#")]

    def documents(self) -> Iterator[Document]:
        self._next()
        while type(self._next()) is yaml.DocumentStartEvent:
            event, self._latest, start = self._next(), None, self._cursor
            root = Entry(self._offset(event.start_mark))
            header = self._lines_before(root.start)
            if header and header[-1].startswith("%"):
                header.append("---")  # it shared its line with the content
            self._latest = root
            root.origin = self._node(event, 0, False)
            document = Document(root.origin.value, root)
            closing = self._next()
            document.header, document.has_aliases = header, bool(self._anchors)
            document.below = self._lines_before(self._offset(closing.start_mark))
            if closing.explicit:
                self._cursor = self._lines[closing.end_mark.line + 1]
            document.raw = self._source[start : self._cursor]
            yield document

    def _node(self, event: Any, depth: int, in_flow: bool) -> Origin:
        check_budget()
        kind = type(event)
        origin = Origin(self._source, self._offset(event.start_mark), self._offset(event.end_mark))
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise InputError(f"yaml: unknown anchor '{event.anchor}' referenced")
            origin.alias = self._anchors[event.anchor]
            origin.value, origin.text = origin.alias.value, origin.alias.text
        else:
            origin.anchor = event.anchor or ""
            origin.tag = (event.tag or "").replace(_STANDARD_TAG, "!!")
            if kind is yaml.ScalarEvent:
                self._scalar(origin, event)
            else:
                self._collection(origin, event, depth, in_flow)
            if origin.tag and origin.tag[0] != "!":
                origin.tag = f"!<{origin.tag}>"
            if origin.anchor:
                self._anchors[origin.anchor] = origin
        if not in_flow and (origin.style == "flow" or not origin.entries):
            if self._latest is not None:
                self._latest.above += filter(str.strip, self._lines_before(origin.start))
            self._cursor = max(self._cursor, origin.end)
        return origin

    def _scalar(self, origin: Origin, event: Any) -> None:
        origin.text, origin.style = event.value, event.style or ""
        typed = origin.tag in ("!!int", "!!float", "!!bool", "!!null")
        implicit = not origin.style and origin.tag not in ("!!str", "!")
        origin.value = resolve(event.value) if typed or implicit else event.value
        if origin.style in ("|", ">"):
            blank_lines = len(event.value) - len(event.value.rstrip("\n")) - 1
            last_line = self._source.find("\n", origin.start + len(origin.raw.rstrip()), origin.end)
            origin.end = origin.end if last_line < 0 else last_line + max(blank_lines, 0)

    def _collection(self, origin: Origin, event: Any, depth: int, in_flow: bool) -> None:
        if depth > DEEPEST:
            raise InputError(f"yaml: exceeded max depth of {DEEPEST}")
        is_map = type(event) is yaml.MappingStartEvent
        origin.style = "flow" if event.flow_style else ""
        in_flow = in_flow or event.flow_style
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            entry = Entry(self._offset(event.start_mark))
            if not in_flow:
                pattern = _TO_QUESTION_MARK if is_map else _TO_DASH
                if indicator := pattern.match(self._source, self._cursor, entry.start):
                    entry.start = indicator.end() - 1
                entry.above = self._lines_before(entry.start)
                self._cursor, self._latest = entry.start + (not is_map), entry
            key: Any = len(origin.entries)
            if is_map:
                entry.key, event = self._node(event, depth + 1, in_flow), self._next()
                key = entry.key.raw if entry.key.entries else entry.key.text
                if key in origin.entries:  # the last is the one that a program finds
                    earlier = distinct(key, origin.entries)
                    origin.entries = {
                        earlier if k == key else k: e for k, e in origin.entries.items()
                    }
                    check_budget()
            entry.origin = self._node(event, depth + 1, in_flow)
            origin.entries[key] = entry
        origin.end = self._offset(event.end_mark) if in_flow else self._cursor
        if is_map:
            origin.value = self._mapping(origin)
        else:
            origin.value = [entry.origin.value for entry in origin.entries.values()]

    def _mapping(self, origin: Origin) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, entry in origin.entries.items():
            value = entry.origin.value
            if key == "<<" and (merged := merged_keys(value)) is not None:
                origin.merged = merged
                mapping |= {k: v for k, v in origin.merged.items() if k not in mapping}
            else:
                mapping[key] = value
        return mapping


def read_yaml(source: str) -> list[Document]:
    try:
        return list(_Reader(source).documents())
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        place = f"line {mark.line + 1}: " if mark else ""
        context = f"{error.context} at " if error.context else ""
        raise InputError(f"yaml: {context}{place}{error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"yaml: {str(error).splitlines()[0]}") from None


def read_value(text: str) -> Any:
    """The first document's value, as for an environment variable."""
    documents = read_yaml(text)
    return documents[0].value if documents else None
