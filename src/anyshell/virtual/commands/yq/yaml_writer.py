"""Writes values as YAML, with the comments and styles of the text that they came from."""

import re
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any, NamedTuple

from anyshell.virtual.lib.jq.limits import reserve_text
from anyshell.virtual.lib.jq.values import CONTAINERS, equal
from anyshell.virtual.lib.limits import check_budget

from .yaml_reader import REPEAT, Document, Entry, Origin
from .yaml_scalars import OLD_BOOLEAN, TIMESTAMP, plain_text, spell, spell_key

Place = tuple[Any, ...]
# What a program has set, such as {"style": '"'}, by the value's place.
Marks = dict[Place, dict[str, str]]
_AFTER_ITEM = re.compile(r"[ \t]*(,)?([ \t]*#.*)?(?=\n)")
_NO_MARKS: dict[str, str] = {}


class Layout(NamedTuple):
    indent: int = 2
    compact_sequences: bool = False
    idiomatic: bool = False  # drop flow style and needless quotes
    as_written: bool = False  # keep indentation, spacing and blank lines


class _Member(NamedTuple):
    key: str | None  # as it is to be written
    value: Any
    entry: Entry | None
    place: Place


def _unchanged(value: Any, origin: Origin) -> bool:
    old = origin.value
    return value is old or (type(value) is type(old) not in CONTAINERS and value == old)


def _comment_lines(text: str) -> list[str]:
    return ["# " + line for line in text.removesuffix("\n").split("\n")] if text else []


def match_items(items: list[Any], entries: list[Entry]) -> list[Entry | None]:
    """Which entry each item was: the same value wherever it now is, else the most alike."""

    def mark(value: Any) -> Any:
        return id(value) if type(value) in CONTAINERS else (type(value), value)

    waiting: dict[Any, list[int]] = {}
    olds = [entry.origin.value for entry in entries]
    stayed = {at for at, old in enumerate(olds[: len(items)]) if mark(old) == mark(items[at])}
    if len(items) != len(entries):
        stayed.clear()
    for at in reversed(range(len(entries))):
        if at not in stayed:
            waiting.setdefault(mark(olds[at]), []).append(at)
    found = [
        at if at in stayed else same.pop() if (same := waiting.get(mark(item))) else None
        for at, item in enumerate(items)
    ]
    free = dict.fromkeys(sorted(set(range(len(entries))).difference(found)))

    def alike(item: Any, at: int) -> bool:
        return (type(item) in CONTAINERS) == (type(entries[at].origin.value) in CONTAINERS)

    def likeness(item: Any, at: int) -> int:
        old = entries[at].origin.value
        if type(item) is not dict or type(old) is not dict:
            return 0
        return sum(key in old and equal(old[key], part) for key, part in item.items())

    for at, item in enumerate(items):
        nearby = () if found[at] is not None else [o for o in islice(free, 8) if alike(item, o)]
        if nearby:
            found[at] = best = max(nearby, key=lambda other: likeness(item, other))
            del free[best]
    return [None if at is None else entries[at] for at in found]


class YamlWriter:
    def __init__(
        self,
        layout: Layout,
        marks: Marks,
        origins: dict[int, Origin],
        bare_keys: Container[str] = (),
    ) -> None:
        self._bare_keys = bare_keys
        self._layout = layout
        self._marks = marks
        self._origins = (
            origins  # of collections and quoted strings, by id, so that a moved one keeps its looks
        )
        self._marked = {place[:n] for place in marks for n in range(len(place) + 1)}
        self._lines: list[str] = []
        self._steps: dict[type, int] = {
            dict: layout.indent,
            list: layout.indent - 2 * layout.compact_sequences,
        }

    def document(
        self, value: Any, entry: Entry | None, place: Place, whole: Document | None
    ) -> str:
        """`whole` is given if the value stands for that entire document."""
        untouched = whole and whole.value is value and place not in self._marked
        if whole and whole.raw and untouched and self._layout.as_written:
            return whole.raw.removesuffix("\n") + "\n"
        reserve_text([value])
        marks = self._marks.get(place, _NO_MARKS)
        if self._layout.as_written and entry is not None:
            self._learn_steps(entry.origin)
        header = whole.header if whole else []
        if whole and whole.index and not self._layout.as_written:
            header = [line for line in header if not line.startswith(("---", "%"))]
        self._lines = (
            _comment_lines(marks["head_comment"]) if "head_comment" in marks else [*header]
        )
        self._value("", _Member(None, value, entry, place), 0, is_root=True)
        if "foot_comment" in marks:
            self._lines += _comment_lines(marks["foot_comment"])
        elif whole:
            self._comments(whole.below, 0, 0)
        return "\n".join(self._lines) + "\n"

    def _learn_steps(self, origin: Origin) -> None:
        """New parts are indented as the document's first nested mapping and sequence are."""
        pending, seen = [origin], set()
        for parent in pending:
            for entry in parent.entries.values():
                child = entry.origin
                if child.entries and not child.style:
                    pending.append(child)
                    if entry.key is not None and type(child.value) not in seen:
                        seen.add(type(child.value))
                        self._steps[type(child.value)] = self._step_of(entry)
            if len(seen) == 2:
                return

    @staticmethod
    def _step_of(entry: Entry) -> int:
        origin = entry.origin
        first = next(iter(origin.entries.values()))
        return origin.column(first.start) - origin.column(entry.start)

    def _comments(self, lines: list[str], column: int, old_column: int) -> None:
        if self._layout.as_written and column == old_column:
            self._lines += lines
        else:
            self._lines += [
                " " * (column + max(line.find("#") - old_column, 0)) + line.strip()
                for line in lines
                if line.strip()
            ]

    def _origin(self, member: _Member) -> Origin | None:
        origin = member.entry.origin if member.entry else None
        if origin is None or origin.value is not member.value:
            origin = self._origins.get(id(member.value), origin)
        if (
            origin
            and origin.alias
            and (self._exploded(member) or not _unchanged(member.value, origin))
        ):
            return origin.alias
        return origin

    def _exploded(self, member: _Member) -> bool:
        places = (member.place[:n] for n in range(len(member.place) + 1))
        return bool(self._marks) and any("explode" in self._marks.get(p, ()) for p in places)

    def _members(self, member: _Member, origin: Origin | None) -> Iterator[_Member]:
        value, place = member.value, member.place
        entries = origin.entries if origin and type(origin.value) is type(value) else {}
        if type(value) is list:
            matched = match_items(value, list(entries.values()))
            for at, (item, entry) in enumerate(zip(value, matched, strict=True)):
                yield _Member(None, item, entry, (*place, at))
            return
        merged = origin.merged if origin and entries and not self._exploded(member) else {}
        if not merged.keys() <= value.keys():
            merged = {}
        pending_merge = entries["<<"] if merged else None
        # A value under a new key, whose old key is gone, was renamed and keeps its comments.
        orphans = {id(e.origin.value): e for key, e in entries.items() if key not in value}
        for key, item in value.items():
            entry = entries.get(key)
            if entry is None and key not in merged and id(item) in orphans:
                yield _Member(self._key(key), item, orphans.pop(id(item)), (*place, key))
                continue
            if pending_merge and (entry is None or entry.start > pending_merge.start):
                yield _Member("<<", pending_merge.origin.value, pending_merge, (*place, "<<"))
                pending_merge = None
            if entry and entry.key and self._keeps_spelling(entry.key):
                yield _Member(
                    entry.key.raw + " " * bool(entry.key.alias), item, entry, (*place, key)
                )
            elif key not in merged or merged[key] is not item or entry:
                yield _Member(self._key(key), item, entry, (*place, key))
        if pending_merge:
            yield _Member("<<", pending_merge.origin.value, pending_merge, (*place, "<<"))

    def _key(self, key: str) -> str:
        key = key.replace(REPEAT, "")
        if self._layout.idiomatic and OLD_BOOLEAN.fullmatch(key):
            return f'"{key}"'
        return key if key in self._bare_keys else spell_key(key)

    def _keeps_spelling(self, key: Origin) -> bool:
        return (
            "\n" not in key.raw
            and key.style not in ("|", ">")
            and not (self._layout.idiomatic and key.style and not OLD_BOOLEAN.fullmatch(key.text))
        )

    def _properties(self, member: _Member, origin: Origin | None) -> str:
        """The anchor and the tag, each followed by a space."""
        marks = self._marks.get(member.place, _NO_MARKS)
        anchor = tag = ""
        if origin is not None:
            own = member.entry is not None and member.entry.origin is origin
            anchor = origin.anchor if own and not self._exploded(member) else ""
            kept = not origin.tag.startswith("!!") or _unchanged(member.value, origin)
            tag = origin.tag if kept else ""
        anchor, tag = marks.get("anchor", anchor), marks.get("tag", tag)
        return (f"&{anchor} " if anchor else "") + (f"{tag} " if tag else "")

    def _style(self, member: _Member, origin: Origin | None) -> str:
        style = "" if origin is None or self._layout.idiomatic else origin.style
        if (
            self._layout.idiomatic
            and type(member.value) is str
            and OLD_BOOLEAN.fullmatch(member.value)
        ):
            style = origin.style if origin else '"'
        if origin is not None and style == "flow" and not origin.entries:
            style = ""  # what is added to {} or [] comes in block style
        style = self._marks.get(member.place, _NO_MARKS).get("style", style)
        return style if (style == "flow") == (type(member.value) in CONTAINERS) else ""

    def _alias(self, member: _Member, origin: Origin | None) -> str:
        inherited = origin.alias.anchor if origin and origin.alias else ""
        name = self._marks.get(member.place, _NO_MARKS).get("alias", inherited)
        return name and "*" + name

    def _inline(self, member: _Member, margin: str | None = None, comment: str = "") -> str:
        check_budget()
        value, origin = member.value, self._origin(member)
        if alias := self._alias(member, origin):
            return alias + comment
        properties = self._properties(member, origin)
        if origin and (spliced := self._spliced(member, origin)):
            return spliced + comment
        if type(value) in CONTAINERS:
            body = ", ".join(map(self._flow_item, self._members(member, origin)))
            return properties + ("{" + body + "}" if type(value) is dict else f"[{body}]") + comment
        style = self._style(member, origin)
        marks = self._marks.get(member.place, _NO_MARKS)
        if origin and _unchanged(value, origin):
            if not style and not origin.style and "\n" not in origin.text and margin is not None:
                return (properties + origin.text).rstrip() + comment
            if style == origin.style == ">" and margin is not None and not properties:
                return self._folded(origin, margin) or spell(value, "|", margin, 2, comment)
            if not style and not origin.style and type(value) is not str:
                return properties + (origin.text or "null") + comment
        if marks.get("style") in ("'", '"'):
            value = plain_text(value)
        elif not style and type(value) is str and TIMESTAMP.fullmatch(value):
            style = "" if origin and _unchanged(value, origin) and not origin.style else '"'
        return properties + spell(value, style, margin, self._layout.indent, comment)

    def _spliced(self, member: _Member, origin: Origin) -> str | None:
        """A flow collection's own text with the changes made in it, if nothing left or moved."""
        is_own = member.entry is not None and member.entry.origin is origin
        if not (self._layout.as_written and is_own and origin.style == "flow" and origin.entries):
            return None
        if member.place in self._marked or type(member.value) is not type(origin.value):
            return None
        members, entries = list(self._members(member, origin)), list(origin.entries.values())
        if [each.entry for each in members[: len(entries)]] != entries:
            return None
        source, done, pieces = origin.source, origin.start, []
        for each, entry in zip(members, entries, strict=False):
            renamed = entry.key is not None and entry.key.text != each.place[-1].replace(REPEAT, "")
            if renamed or not _unchanged(each.value, entry.origin):
                pieces += [source[done : entry.start], self._flow_item(each)]
                done = entry.origin.end
        last = entries[-1]
        pieces.append(source[done : last.origin.end])
        rest = source[last.origin.end : origin.end]
        if added := list(map(self._flow_item, members[len(entries) :])):
            margin = source[last.start - origin.column(last.start) : last.start]
            gap = "\n" + margin if margin.isspace() else " "
            trailing = _AFTER_ITEM.match(rest) if margin.isspace() else None
            comma, remark = trailing.groups("") if trailing else ("", "")
            pieces += [",", remark, gap, f",{gap}".join(added), comma]
            rest = rest[trailing.end() :] if trailing else rest
        return "".join(pieces) + rest

    def _flow_item(self, member: _Member) -> str:
        return ("" if member.key is None else _flow_key(member.key) + ": ") + self._inline(member)

    def _folded(self, origin: Origin, margin: str) -> str | None:
        header, *lines = origin.raw.split("\n")
        if any(map(str.isdigit, header)) or not lines:
            return None
        old = min((len(line) - len(line.lstrip(" ")) for line in lines if line.strip()), default=0)
        margin += " " * self._layout.indent
        return "\n".join([header, *(line[old:] and margin + line[old:] for line in lines)])

    def _line_comment(self, member: _Member) -> str:
        marks = self._marks.get(member.place, _NO_MARKS)
        if "line_comment" in marks:
            return "".join(" " + line for line in _comment_lines(marks["line_comment"]))
        comment = member.entry.comment if member.entry else ""
        return comment if self._layout.as_written or not comment else " " + comment.strip()

    def _value(self, lead: str, member: _Member, column: int, is_root: bool = False) -> None:
        """Writes the member after `lead`, the start of its line. Its key or dash is at `column`."""
        value, origin, comment = member.value, self._origin(member), self._line_comment(member)
        is_block = value and type(value) in CONTAINERS and not self._style(member, origin)
        if not is_block or self._alias(member, origin):
            text = self._inline(member, " " * column, comment)
            gap = " " if lead and text[:1].strip() else ""
            self._lines.append(lead + gap + text)
            return
        properties = self._properties(member, origin).rstrip()
        step = 0 if is_root else 2 if member.key is None else self._steps[type(value)]
        entry = member.entry
        was_block = (
            origin and type(origin.value) is type(value) and origin.entries and not origin.style
        )
        if (
            self._layout.as_written
            and entry
            and entry.origin is origin
            and was_block
            and not is_root
        ):
            step = self._step_of(entry)
        if is_root:
            self._lines += filter(None, [properties])
            lead = ""
        elif member.key is not None or properties or comment:
            self._lines.append(" ".join(filter(None, [lead, properties])) + comment)
            lead = ""
        for each in self._members(member, origin):
            self._entry(lead.ljust(column + step), each, column + step)
            lead = ""

    def _entry(self, lead: str, member: _Member, column: int) -> None:
        check_budget()
        entry, marks = member.entry, self._marks.get(member.place, _NO_MARKS)
        old_column = entry.origin.column(entry.start) if entry else column
        if "head_comment" in marks:
            self._comments(_comment_lines(marks["head_comment"]), column, 1)
        elif entry is not None:
            self._comments(entry.above, column, old_column)
        untouched = member.place not in self._marked and not self._exploded(member)
        in_place = self._layout.as_written and untouched and column == old_column
        in_place = in_place and not (
            entry and entry.key and entry.key.text != member.place[-1].replace(REPEAT, "")
        )
        if entry and in_place and _unchanged(member.value, entry.origin) and _is_movable(entry):
            self._lines.append(lead + _as_written(entry))
            return
        self._value(lead + ("-" if member.key is None else member.key + ":"), member, column)
        self._comments(_comment_lines(marks.get("foot_comment", "")), column, 1)


def _flow_key(key: str) -> str:
    is_safe = key[:1] in "'\"" or not re.search(r"[][{},?]|^:", key)
    return key if is_safe else spell(key, "'", None)


def _is_movable(entry: Entry) -> bool:
    """The value of some block scalars depends on the line breaks that follow them."""
    origin = entry.origin
    while origin.entries and not origin.style:
        origin = next(reversed(origin.entries.values())).origin
    if origin.style not in ("|", ">"):
        return True
    return bool(origin.text.strip()) and (origin.end < len(origin.source))


def _as_written(entry: Entry) -> str:
    """The entry's own text, to the end of its last line."""
    source = entry.origin.source
    end = source.find("\n", entry.origin.end)
    return source[entry.start : len(source) if end < 0 else end]
