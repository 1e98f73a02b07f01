"""Writes a pattern's tree in the syntax that `re` and `regex` share."""

from __future__ import annotations

from .tree import NEWLINE, Anchor, Chars, Choice, Group, Node, Reference, Repeat, Sequence, Text

_ESCAPES = {ord(character): "\\" + character for character in "\\.^$*+?{}[]()|-&~#"}
_UNDECODABLE = "\udc80-\udcff"
_NEVER = "(?!)"
_ANCHORS = {
    "\\z": "\\Z",
    "\\Z": "(?=\\n?\\Z)",
    "<": "\\b(?=\\w)",
    ">": "\\b(?<=\\w)",
    "\\B": "(?!\\b)",  # before 3.14, re's own \B fails on an empty subject
    "(?a:\\B)": "(?!(?a:\\b))",
}
_WORD_STARTS = ("\\b", "<", "(?<!\\w)")
_LINE_ANCHORS = _ANCHORS | {"\\A": "^", "\\z": "$", "\\Z": "$"}


class Emitter:
    """`narrow` source reads one byte as one character; `lines` keeps matches off newlines."""

    def __init__(
        self,
        *,
        narrow: bool,
        lines: bool,
        raw: bool,
        any_byte: bool,
        shift: int = 0,
        captures: bool = True,
    ) -> None:
        self.needs_regex = False  # stdlib `re` lacks something in the source, or reads it otherwise
        self._narrow = narrow
        self._lines = lines
        self._captures = captures
        self._raw = raw  # the tree's characters are bytes already
        self._excluded = "" if narrow or any_byte else _UNDECODABLE
        self._shift = shift  # groups that the caller puts before the pattern's own

    def emit(self, node: Node) -> str:
        if isinstance(node, Text):
            return self._text(node.text)
        if isinstance(node, Chars):
            return self._chars(node)
        if isinstance(node, Sequence):
            parts = [self.emit(item) for item in node.items]
            first, second = node.items[:2]
            if (
                isinstance(first, Anchor)
                and first.kind in _WORD_STARTS
                and (isinstance(second, Text) or (isinstance(second, Chars) and not second.wide))
            ):
                # `re` skips ahead to a literal or a set only if the pattern begins with it.
                parts[:2] = [f"{parts[1]}(?<={parts[0]}{parts[1]})"]
            return "".join(parts)
        if isinstance(node, Choice):
            return f"(?:{self._body(node)})"
        if isinstance(node, Repeat):
            return self._repeat(node)
        if isinstance(node, Group):
            self.needs_regex |= node.opener[:3] == "(?<" and not isinstance(node.item, Text | Chars)
            opener = "(?:" if node.opener == "(" and not self._captures else node.opener
            return f"{opener}{self._body(node.item)})"
        if isinstance(node, Anchor):
            source = (_LINE_ANCHORS if self._lines else _ANCHORS).get(node.kind, node.kind)
            self.needs_regex |= not self._narrow and ("\\b" in source or "\\w" in source)
            return source
        self.needs_regex = True
        if isinstance(node, Reference):
            source = node.form.format(node.number + self._shift)
            return source if node.item is None else f"{source}{self._body(node.item)})"
        return "(?:(?!\\n)\\X)" if self._lines and node.source == "\\X" else node.source

    def _body(self, node: Node) -> str:
        if isinstance(node, Choice):
            return "|".join([self.emit(item) for item in node.items])
        return self.emit(node)

    def _text(self, text: str) -> str:
        if self._lines and "\n" in text:
            return _NEVER
        if self._narrow and not text.isascii():
            if not self._raw:
                try:
                    text = text.encode("utf-8", "surrogateescape").decode("latin-1")
                except UnicodeEncodeError:
                    return _NEVER
            elif max(text) > "\xff":
                return _NEVER
        return text.translate(_ESCAPES)

    def _chars(self, node: Chars) -> str:
        mask, wide = node.mask, "" if self._narrow else node.wide
        self.needs_regex |= "\\" in wide
        if node.negated:
            body = _ranges(mask | NEWLINE if self._lines else mask) + wide + self._excluded
            return "." if body == "\n" else f"[^{body}]" if body else "(?s:.)"
        if not self._lines or not mask & NEWLINE:
            return f"[{_ranges(mask)}{wide}]" if mask or wide else _NEVER
        if "\\" in wide:
            return f"(?:(?!\\n)[{_ranges(mask)}{wide}])"
        return self._chars(Chars(mask ^ NEWLINE, wide))

    def _repeat(self, node: Repeat) -> str:
        source = self.emit(node.item)
        if len(source) != 1 and not isinstance(node.item, Chars | Choice | Group):
            source = f"(?:{source})"
        low, high = node.low, node.high
        if high is None:
            count = "*" if low == 0 else "+" if low == 1 else f"{{{low},}}"
        else:
            count = "?" if (low, high) == (0, 1) else f"{{{low},{high}}}"
        return source + count + node.mode


def _ranges(mask: int) -> str:
    source = ""
    while mask:
        lowest = mask & -mask
        carried = mask + lowest
        first, last = lowest.bit_length() - 1, (carried & -carried).bit_length() - 2
        source += _ESCAPES.get(first) or chr(first)
        if last > first:
            source += "-" + (_ESCAPES.get(last) or chr(last))
        mask &= carried
    return source
