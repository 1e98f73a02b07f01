"""Parses POSIX regular expressions with GNU's extensions: BRE, ERE, awk's and Emacs's."""

from __future__ import annotations

from anyshell.virtual.lib.limits import check_budget

from .dialects import (
    AWK,
    BARE_CLASS,
    BRE,
    C_LOCALE,
    EMACS,
    FORGIVING,
    MAX_NESTING,
    MULTILINE,
    TOO_BIG,
    PatternError,
)
from .tree import (
    BACK_REFERENCE,
    CLASSES,
    NEWLINE,
    WORD_CLASS,
    Anchor,
    Chars,
    Group,
    Node,
    Reference,
    Repeat,
    Text,
    choice,
    sequence,
)

_BAD_INTERVAL = "Invalid content of \\{\\}"
_BAD_REPEAT = "Invalid preceding regular expression"
_OPEN_BRACKET = "Unmatched [, [^, [:, [., or [="
_MAX_COUNT = 32767
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ANCHORS = {"<": "<", ">": ">", "b": "\\b", "B": "\\B", "`": "\\A", "'": "\\z"}
_SHORTHANDS = {"w": WORD_CLASS, "s": CLASSES["space"]}
_C_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# Operators by dialect: those written bare, and those written after a backslash.
_OPERATORS = {BRE: ("*.[^$", "(){|+?"), EMACS: ("*.[^$+?", "()|")}
_EXTENDED_OPERATORS = ("*.[^$+?(){|", "")


class PosixParser:
    """Parses one or more patterns whose groups are numbered in one series."""

    def __init__(self, dialect: int, flags: int) -> None:
        self.groups = 0
        self.names: dict[str, int] = {}
        self.warnings: list[str] = []
        self._dialect = dialect
        self._bare, self._escaped = _OPERATORS.get(dialect, _EXTENDED_OPERATORS)
        self._extended = dialect not in _OPERATORS
        self._forgiving = bool(flags & FORGIVING) or dialect in (AWK, EMACS)
        self._multiline = bool(flags & MULTILINE)
        self._one_byte = "\xff" if flags & C_LOCALE else "\x7f"
        self._closed: set[int] = set()
        self._source = ""
        self._at = self._first_group = 0

    def parse(self, source: str) -> Node:
        check_budget()
        self._source = source
        self._at = 0
        self._first_group = self.groups
        return self._alternatives(0)

    def _alternatives(self, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise PatternError(TOO_BIG)
        source = self._source
        branches: list[Node] = []
        items: list[Node] = []
        while self._at < len(source):
            character = source[self._at]
            self._at += 1
            if character == "\\":
                if self._at == len(source):
                    raise PatternError("Trailing backslash")
                character = source[self._at]
                self._at += 1
                if character not in self._escaped:
                    items.append(self._escape(character))
                    continue
            elif character not in self._bare:
                items.append(Text(character))
                continue
            if character == "|":
                branches.append(sequence(items))
                items = []
            elif character == "(":
                self.groups += 1
                number = self.groups
                items.append(Group(self._alternatives(depth + 1)))
                self._closed.add(number)
            elif character == ")":
                if depth:
                    return choice([*branches, sequence(items)])
                if not (self._extended and self._forgiving):
                    raise PatternError("Unmatched ) or \\)")
                items.append(Text(")"))
            elif character == ".":
                items.append(
                    Chars(NEWLINE if self._multiline or self._dialect == EMACS else 0, "", True)
                )
            elif character == "[":
                items.append(self._bracket())
            elif character in "^$":
                items.append(self._anchor(character, not items))
            else:
                self._repeat(character, items)
        if depth:
            raise PatternError("Unmatched ( or \\(")
        return choice([*branches, sequence(items)])

    def _anchor(self, character: str, first: bool) -> Node:
        if character == "^":
            if first or self._extended:
                return Anchor("^" if self._multiline else "\\A")
        elif self._extended or self._source[self._at : self._at + 2] in ("", "\\)", "\\|"):
            return Anchor("$" if self._multiline else "\\z")
        return Text(character)

    def _repeat(self, operator: str, items: list[Node]) -> None:
        if not items or isinstance(items[-1], Anchor):
            self._misplaced_repeat(operator, items)
            return
        bounds = self._interval() if operator == "{" else _REPEATS[operator]
        if bounds is None:
            items.append(Text("{"))
            return
        item = items[-1]
        if isinstance(item, Repeat):
            if not (self._extended or self._forgiving) and operator in "*{":
                raise PatternError(_BAD_REPEAT)
            if operator != "{" and item.low <= 1 and item.high in (1, None):
                high = 1 if item.high and bounds[1] else None
                items[-1] = Repeat(item.item, item.low * bounds[0], high)
                return
        inner = item.item if isinstance(item, Group) else None
        if (
            isinstance(inner, Repeat)
            and not inner.low
            and inner.high != 0
            and bounds in ((0, None), (1, None))
            and "\\" not in self._source
        ):
            # In (a*)* a last, empty round would wipe the group, and GNU makes no such round.
            item, bounds = Group(Repeat(inner.item, 1, inner.high)), (0, None)
        items[-1] = Repeat(item, *bounds)

    def _misplaced_repeat(self, operator: str, items: list[Node]) -> None:
        if not self._forgiving and (self._extended or operator == "{"):
            raise PatternError(_BAD_REPEAT)
        if not self._extended or self._dialect == AWK:
            items.append(Text(operator))
            return
        bounds = self._interval() if operator == "{" else _REPEATS[operator]
        if bounds is None:
            items.append(Text("{"))
            return
        if all(isinstance(item, Anchor) for item in items):
            self.warnings.append(f"{operator.replace('{', '{...}')} at start of expression")
        if items and not bounds[0]:
            items.pop()

    def _interval(self) -> tuple[int, int | None] | None:
        """The bounds after a brace, or None where the brace is an ordinary character."""
        closer = "}" if self._extended else "\\}"
        end = self._source.find(closer, self._at)
        body = self._source[self._at : end]
        if end < 0 or body.strip("0123456789,"):
            if self._extended and self._forgiving:
                return None
            raise PatternError("Unmatched \\{" if end < 0 else _BAD_INTERVAL)
        if not body or body.count(",") > 1:
            raise PatternError(_BAD_INTERVAL)
        first, comma, last = body.partition(",")
        if len(body) > 40:
            raise PatternError(TOO_BIG)
        low = int(first or 0)
        high = int(last) if last else None if comma else low
        if high is not None and high < low:
            raise PatternError(_BAD_INTERVAL)
        if (high or low) > _MAX_COUNT:
            raise PatternError(TOO_BIG)
        self._at = end + len(closer)
        return low, high

    def _escape(self, character: str) -> Node:
        if self._dialect == AWK:
            if character == "y":
                return Anchor("\\b")
            if character in "abfnrtvx01234567":
                return Text(self._c_escape(character))
        elif character in "123456789":
            number = self._first_group + int(character)
            if number not in self._closed:
                raise PatternError("Invalid back reference")
            return Reference(BACK_REFERENCE, number)
        if character in _ANCHORS:
            return Anchor(_ANCHORS[character])
        if character in "wWsS":
            return Chars(*_SHORTHANDS[character.lower()], character.isupper())
        return Text(character)

    def _c_escape(self, character: str) -> str:
        """The character that one of awk's escapes stands for."""
        if character == "x":
            start, digits, most, base = self._at, "0123456789abcdefABCDEF", 2, 16
        elif character in "01234567":
            start, digits, most, base = self._at - 1, "01234567", 3, 8
        else:
            return _C_ESCAPES.get(character, character)
        window = self._source[start : start + most]
        number = window[: len(window) - len(window.lstrip(digits))]
        if not number:
            return character
        self._at = start + len(number)
        code = int(number, base) & 0xFF
        return chr(code if code <= ord(self._one_byte) else 0xDC00 + code)

    def _bracket(self) -> Chars:
        source = self._source
        members = Chars(negated=source.startswith("^", self._at))
        self._at += members.negated
        start = self._at
        if start == len(source):
            raise PatternError("Invalid regular expression")
        while self._at == start or not source.startswith("]", self._at):
            first = self._bracket_member(members)
            if not self._at_range():
                if first:
                    members.add_range(first, first, self._one_byte)
                continue
            self._at += 1
            last = self._bracket_member(members)
            if self._dialect == AWK and not first:
                members.add_range("-", "-")
                first = last
            if not first or last < first or self._at_range():
                if self._dialect == EMACS:
                    continue
                raise PatternError("Invalid range end")
            members.add_range(first, last, self._one_byte)
        body = source[start : self._at]
        self._at += 1
        if body[0] == body[-1] == ":" and body.strip(":").isalpha() and self._dialect != AWK:
            self.warnings.append(BARE_CLASS)
        if members.negated and self._multiline:
            members.mask |= NEWLINE
        return members

    def _at_range(self) -> bool:
        ahead = self._source[self._at : self._at + 2]
        return len(ahead) == 2 and ahead[0] == "-" and ahead[1] != "]"

    def _bracket_member(self, members: Chars) -> str:
        """The next character, or "" after adding a whole class to `members`."""
        source, at = self._source, self._at
        if at >= len(source):
            raise PatternError(_OPEN_BRACKET)
        character, kind = source[at], source[at + 1 : at + 2]
        self._at = at + 1
        if character == "\\" and self._dialect == AWK and kind:
            self._at += 1
            return self._c_escape(kind)
        if character != "[" or kind not in (":", ".", "="):
            return character
        if kind == ":" and self._dialect == EMACS:
            return character
        end = source.find(kind + "]", at + 2)
        if end < 0:
            raise PatternError(_OPEN_BRACKET)
        name = source[at + 2 : end]
        self._at = end + 2
        if kind != ":":
            if len(name) != 1:
                raise PatternError("Invalid collation character")
            return name
        if name not in CLASSES:
            raise PatternError("Invalid character class name")
        members.add_class(CLASSES[name])
        return ""
