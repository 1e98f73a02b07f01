"""Parses the Perl family of regular expressions: PCRE's, Rust's and Oniguruma's."""

from __future__ import annotations

import re

from .dialects import (
    C_LOCALE,
    CRLF,
    DOT_ALL,
    IGNORE_CASE,
    MAX_NESTING,
    MULTILINE,
    ONIGURUMA,
    PCRE,
    RUST,
    TOO_BIG,
    VERBOSE,
    PatternError,
)
from .tree import (
    ASCII,
    BACK_REFERENCE,
    CLASSES,
    CRLF_END,
    DIGIT,
    EVERY,
    NEWLINE,
    WORD_CLASS,
    Anchor,
    Chars,
    Group,
    Node,
    Reference,
    Repeat,
    Text,
    Verbatim,
    choice,
    sequence,
    text_mask,
)

# Each fault as PCRE, Rust and Oniguruma word it.
_FAULTS = {
    "open group": (
        "missing closing parenthesis",
        "unclosed group",
        "end pattern with unmatched parenthesis",
    ),
    "closed group": (
        "unmatched closing parenthesis",
        "unopened group",
        "unmatched close parenthesis",
    ),
    "open set": (
        "missing terminating ] for character class",
        "unclosed character class",
        "premature end of char-class",
    ),
    "range": (
        "range out of order in character class",
        "invalid character class range, the start must be <= the end",
        "empty range in char class",
    ),
    "repeat": (
        "quantifier does not follow a repeatable item",
        "repetition operator missing expression",
        "target of repeat operator is not specified",
    ),
    "bounds": (
        "numbers out of order in {} quantifier",
        "invalid repetition count range, the start must be <= the end",
        "wrong number for repeat range",
    ),
    "backslash": (
        "\\ at end of pattern",
        "incomplete escape sequence, reached end of pattern prematurely",
        "end pattern at escape",
    ),
    "escape": (
        "unrecognized character follows \\",
        "unrecognized escape sequence",
        "invalid code point value",
    ),
    "option": (
        "unrecognized character after (? or (?-",
        "unrecognized flag",
        "undefined group option",
    ),
    "reference": (
        "reference to non-existent subpattern",
        "backreferences are not supported",
        "invalid backref number/name",
    ),
    "property": (
        "unknown property after \\P or \\p",
        "Unicode property not found",
        "invalid character property name",
    ),
    "class": ("unknown POSIX class name", "", "invalid POSIX bracket type"),
}
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_OPTIONS = {"i": IGNORE_CASE, "m": MULTILINE, "s": DOT_ALL, "x": VERBOSE}
_UNGREEDY, _NO_CAPTURE, _ASCII_CLASSES = 1 << 20, 1 << 21, 1 << 22
_OPTIONS |= {"U": _UNGREEDY, "n": _NO_CAPTURE, "u": _ASCII_CLASSES, "J": 0}
_CONTROLS = dict(zip("aefnrt", "\a\x1b\f\n\r\t", strict=True))
_SHORTHANDS = {
    "d": (DIGIT, r"\d"),
    "w": WORD_CLASS,
    "s": (CLASSES["space"][0], r"\p{White_Space}"),
    "h": (CLASSES["blank"][0], r"\p{Zs}"),
    "v": (text_mask("\n\v\f\r"), "\x85\u2028\u2029"),
}
_CLASSES = CLASSES | {"word": WORD_CLASS, "ascii": (ASCII, "")}
_RUST_ESCAPABLE = "\\.+*?()|[]{}^$#&-~"
_INTERVAL = r"(\d{1,9})(,(\d{0,9}))?\}"
_NAME = r"(?:P?<|')([^\W\d]\w*)[>']"
_CODE = r"[xuU]\{([0-9a-fA-F]{1,8})\}|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})"


class PerlParser:
    """Parses one or more patterns whose groups are numbered in one series."""

    def __init__(self, dialect: int, flags: int) -> None:
        self.groups = 0
        self.names: dict[str, int] = {}
        self.warnings: list[str] = []
        self._dialect = dialect
        self._given = self._flags = flags | (_ASCII_CLASSES if dialect == PCRE else 0)
        self._one_byte = "\xff" if flags & C_LOCALE else "\x7f"
        self._pending: list[tuple[Reference, str]] = []
        self._source = ""
        self._at = 0

    def parse(self, source: str) -> Node:
        self._source = source
        self._at = 0
        self._flags = self._given
        if self._dialect == PCRE and self._take(r"(?:\(\*UTF8?\))?\(\*UCP\)"):
            self._flags &= ~_ASCII_CLASSES
        tree = self._alternatives(0, 0)
        for reference, name in self._pending:
            reference.number = int(name) if name.isdecimal() else self.names.get(name, -1)
            if not 0 <= reference.number <= self.groups:
                raise self._fault("reference")
        return tree

    def _fault(self, kind: str, start: int = 0, end: int = 0) -> PatternError:
        return PatternError(_FAULTS[kind][self._dialect - PCRE], start, end)

    def _take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern).match(self._source, self._at)
        if found:
            self._at = found.end()
        return found

    def _alternatives(self, depth: int, opened_at: int, reset_groups: bool = False) -> Node:
        if depth > MAX_NESTING:
            raise PatternError(TOO_BIG)
        source, outer_flags = self._source, self._flags
        first_group = most_groups = self.groups
        branches: list[Node] = []
        items: list[Node] = []
        while self._at < len(source):
            character = source[self._at]
            self._at += 1
            if character == ")":
                if not depth:
                    raise self._fault("closed group", self._at - 1)
                break
            if character == "|":
                branches.append(sequence(items))
                items = []
                if reset_groups:
                    most_groups, self.groups = max(most_groups, self.groups), first_group
            elif character in "*+?{":
                self._repeat(character, items)
            elif character == "(":
                if (group := self._group(depth + 1)) is not None:
                    items.append(group)
            elif self._flags & VERBOSE and character in " \t\n\r\f\v#":
                self._take(r".*" if character == "#" else "")
            elif character == "\\" and self._dialect != RUST and self._take("E"):
                continue
            elif character == "\\" and self._dialect != RUST and self._take("Q"):
                quoted = source[self._at :].partition("\\E")[0]
                self._at += len(quoted)
                items += [self._cased(Text(each)) for each in quoted]
            else:
                items.append(self._cased(self._atom(character)))
        else:
            if depth:
                raise self._fault("open group", opened_at)
        self._flags = outer_flags
        self.groups = max(most_groups, self.groups)
        return choice([*branches, sequence(items)])

    def _cased(self, node: Node) -> Node:
        if (self._flags ^ self._given) & IGNORE_CASE and not isinstance(node, Anchor):
            return Group(node, "(?i:" if self._flags & IGNORE_CASE else "(?-i:")
        return node

    def _atom(self, character: str) -> Node:
        if character == ".":
            breaks = text_mask("\r\n") if self._flags & CRLF else NEWLINE
            return Chars(0 if self._flags & DOT_ALL else breaks, "", True)
        if character == "^":
            return Anchor("^" if self._flags & MULTILINE else "\\A")
        if character == "$":
            if self._flags & CRLF:
                return Anchor(CRLF_END)
            end = "\\z" if self._dialect == RUST else "\\Z"
            return Anchor("$" if self._flags & MULTILINE else end)
        if character == "[":
            return self._set(0)
        return self._escape() if character == "\\" else Text(character)

    def _repeat(self, operator: str, items: list[Node]) -> None:
        start = self._at - 1
        low: int
        high: int | None
        if operator != "{":
            low, high = _REPEATS[operator]
        elif found := self._take(_INTERVAL):
            low = int(found[1])
            high = int(found[3]) if found[3] else None if found[2] else low
            if high is not None and high < low:
                raise self._fault("bounds", start, self._at)
        elif self._dialect != RUST:
            items.append(Text("{"))
            return
        elif items:
            if self._take(r"$|\d+,?\d*"):
                raise PatternError("unclosed counted repetition", start, self._at)
            raise PatternError("repetition quantifier expects a valid decimal", self._at)
        if not items or (self._dialect == PCRE and isinstance(items[-1], Anchor)):
            raise self._fault("repeat", start)
        mode = self._source[self._at : self._at + 1]
        if mode == "?" or (mode == "+" and self._dialect != RUST):
            self._at += 1
        else:
            mode = ""
        if self._flags & _UNGREEDY and mode != "+":
            mode = "" if mode else "?"
        items[-1] = Repeat(items[-1], low, high, mode)

    def _group(self, depth: int) -> Node | None:
        start = self._at - 1
        if self._dialect == PCRE and (found := self._take(r"\*(SKIP|FAIL|F|PRUNE)\)")):
            return Verbatim(f"(*{found[1]})")
        if not self._source.startswith("?", self._at):
            if self._flags & _NO_CAPTURE:
                return Group(self._alternatives(depth, start), "(?:")
            self.groups += 1
            return Group(self._alternatives(depth, start))
        self._at += 1
        if found := self._take("<?[=!]"):
            if self._dialect == RUST:
                message = "look-around, including look-ahead and look-behind, is not supported"
                raise PatternError(message, start, self._at)
            return Group(self._alternatives(depth, start), f"(?{found[0]}")
        if (self._dialect != RUST or self._source.startswith("P", self._at)) and (
            found := self._take(_NAME)
        ):
            self.groups += 1
            self.names.setdefault(found[1], self.groups)
            return Group(self._alternatives(depth, start))
        if found := self._take(r"(\^?)([imsxUnuJ]*)(?:-([imsxUnuJ]*))?([:)])"):
            outer = self._flags
            if found[1]:
                self._flags &= ~(IGNORE_CASE | MULTILINE | DOT_ALL | VERBOSE)
            for letters, on in ((found[2], True), (found[3] or "", False)):
                for letter in letters:
                    flag = _OPTIONS[letter]
                    self._flags = (
                        self._flags | flag if on ^ (letter == "u") else self._flags & ~flag
                    )
            if found[4] == ")":
                return None
            inner = self._alternatives(depth, start)
            self._flags = outer
            return Group(inner, "(?:")
        if self._dialect == RUST:
            raise self._fault("option", self._at)
        return self._special_group(depth, start)

    def _special_group(self, depth: int, start: int) -> Node | None:
        if self._take(r"#[^)]*\)"):
            return None
        if found := self._take("[>|]"):
            return Group(self._alternatives(depth, start, found[0] == "|"), f"(?{found[0]}")
        if found := self._take(r"P=(\w+)\)"):
            return self._cased(self._reference(BACK_REFERENCE, found[1]))
        if found := self._take(r"(R|[-+]?\d{1,5})\)|(?:&|P>)(\w+)\)"):
            return self._reference("(?{})", found[2] or found[1].replace("R", "0"))
        if self._take(r"\(DEFINE\)"):
            return Group(self._alternatives(depth, start), "(?(DEFINE)")
        if found := self._take(r"\([<']?([-+]?\w+)[>']?\)"):
            condition = self._reference("(?({})", found[1])
            condition.item = self._alternatives(depth, start)
            return condition
        raise self._fault("option", self._at)

    def _reference(self, form: str, name: str) -> Reference:
        if name[0] in "-+" and name[1:].isdecimal():
            name = str(self.groups + int(name[:9]) + (name[0] == "-"))
        reference = Reference(form, 0)
        self._pending.append((reference, name[:200]))
        return reference

    def _escape(self) -> Node:
        letter = self._source[self._at : self._at + 1]
        if letter and letter in ("bBAz" if self._dialect == RUST else "bBAzZ"):
            self._at += 1
            ascii_only = letter in "bB" and self._flags & _ASCII_CLASSES
            return Anchor(f"(?a:\\{letter})" if ascii_only else "\\" + letter)
        if self._dialect == RUST:
            if letter.isdigit():
                raise self._fault("reference", self._at - 1, self._at + 1)
        elif letter and letter in "KGXRN":
            self._at += 1
            if letter == "R":
                breaks = choice([Text("\r\n"), Chars(*_SHORTHANDS["v"])])
                return Group(breaks, "(?>")
            return Chars(NEWLINE, "", True) if letter == "N" else Verbatim("\\" + letter)
        elif letter and letter in "gk123456789":
            if found := self._take(r"g[<']([-+]?\w+)[>']"):
                return self._reference("(?{})", found[1])
            if found := self._take(r"[gk][{<'](-?\w+)[}>']|g(-?\d+)|([1-9]\d?)(?!\d)"):
                return self._reference(BACK_REFERENCE, found[1] or found[2] or found[3])
        member = self._escaped_member()
        return Text(member) if isinstance(member, str) else member

    def _escaped_member(self) -> str | Chars:
        """What follows a backslash, of the kinds that may also stand inside brackets."""
        start = self._at - 1
        if self._at == len(self._source):
            raise self._fault("backslash", start)
        letter = self._source[self._at]
        rust = self._dialect == RUST
        if letter in ("x" if self._dialect == PCRE else "xuU") and (found := self._take(_CODE)):
            code = int(found[found.lastindex or 0], 16)
            if code > 0x10FFFF:
                raise self._fault("escape", start, self._at)
            raw_byte = rust and self._flags & _ASCII_CLASSES and 0x80 <= code <= 0xFF
            return chr(0xDC00 + code if raw_byte else code)
        if letter in "o01234567" and (found := self._take(r"([0-7]{1,3})|o\{([0-7]{1,6})\}")):
            return chr(int(found[1] or found[2], 8))
        if letter in "pP" and (found := self._take(r".(?:\{(\^?)([\w =:.-]+)\}|([A-Za-z]))")):
            return self._property(found[2] or found[3], (letter == "P") ^ bool(found[1]), start)
        if letter == "c" and not rust and (found := self._take("c([ -~])")):
            return chr(ord(found[1].upper()) ^ 64)
        self._at += 1
        if letter == "v" and self._dialect != PCRE:
            return "\v"
        if letter in ("dDwWsS" if rust else "dDwWsShHvV"):
            mask, wide = _SHORTHANDS[letter.lower()]
            ascii_only = self._flags & _ASCII_CLASSES and letter in "dDwWsS"
            return Chars(mask, "" if ascii_only else wide, letter.isupper())
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if rust:
            known = letter in _RUST_ESCAPABLE or (letter == " " and self._flags & VERBOSE)
        else:
            known = self._dialect == ONIGURUMA or not (letter.isascii() and letter.isalpha())
        if not known:
            raise self._fault("escape", start, self._at)
        return letter

    def _property(self, name: str, negated: bool, start: int) -> Chars:
        import regex

        wide = f"\\p{{{name}}}"
        try:
            members = regex.findall(wide, "".join(map(chr, range(128))))
        except (regex.error, ValueError):
            raise self._fault("property", start, self._at) from None
        return Chars(text_mask("".join(members)), wide, negated)

    def _set(self, depth: int) -> Node:
        source, opened_at = self._source, self._at - 1
        if depth > MAX_NESTING:
            raise PatternError(TOO_BIG)
        if self._dialect == PCRE and re.compile(r":\w+:\]").match(source, self._at):
            raise PatternError("POSIX named classes are supported only within a class")
        negated = bool(self._take(r"\^"))
        start = self._at
        members = Chars()
        nested: list[Node] = []
        tests: list[Node] = []
        while self._at == start or not source.startswith("]", self._at):
            if self._at >= len(source):
                raise self._fault("open set", opened_at)
            if self._dialect == RUST and self._at > start and (found := self._take("&&|--")):
                right = self._set_member(depth)
                tests.append(Group(_as_node(right), "(?=" if found[0] == "&&" else "(?!"))
                continue
            if self._dialect != RUST and (found := self._take(r"(?s)\\Q(.*?)(?:\\E|\Z)")):
                for character in found[1]:
                    members.add_range(character, character, self._one_byte)
                continue
            member_at = self._at
            first = self._set_member(depth)
            if isinstance(first, Chars):
                self._merge(members, first)
            elif not isinstance(first, str):
                nested.append(first)
            elif self._take(r"-(?=[^\]])" if self._dialect != RUST else r"-(?=[^\]-])"):
                last = self._set_member(depth)
                if not isinstance(last, str) or last < first:
                    raise self._fault("range", member_at, self._at)
                members.add_range(first, last, self._one_byte)
            else:
                members.add_range(first, first, self._one_byte)
        self._at += 1
        if not nested and not tests:
            members.negated = negated
            return members
        whole = sequence([*tests, choice([members, *nested])])
        if negated:
            whole = sequence([Group(whole, "(?!"), Chars(0, "", True)])
        return Group(whole, "(?:")

    def _merge(self, members: Chars, other: Chars) -> None:
        if not other.negated:
            members.add_class((other.mask, other.wide))
            return
        members.mask |= (EVERY if self._one_byte == "\xff" else ASCII) & ~other.mask
        if other.wide in (r"\w", r"\d"):
            members.wide += other.wide.upper()
        elif other.wide.count("\\p") == 1 and other.wide.endswith("}"):
            members.wide += other.wide.replace("\\p", "\\P")
        else:
            members.wide += "\x80-\U0010ffff"

    def _set_member(self, depth: int) -> str | Node:
        if self._at >= len(self._source):
            raise self._fault("open set", self._at - 1)
        character = self._source[self._at]
        self._at += 1
        if character == "\\":
            return "\b" if self._take("b") else self._escaped_member()
        if character != "[":
            return character
        if found := self._take(r":(\^?)([a-z]+):\]"):
            if found[2] in _CLASSES:
                mask, wide = _CLASSES[found[2]]
                return Chars(mask, wide if self._dialect == ONIGURUMA else "", bool(found[1]))
            if self._dialect != RUST:
                raise self._fault("class")
            self._at = found.start()
        if self._dialect != RUST:
            return character
        inner = self._set(depth + 1)
        return Group(inner, "(?:") if isinstance(inner, Chars) and inner.negated else inner


def _as_node(member: str | Node) -> Node:
    return Text(member) if isinstance(member, str) else member
