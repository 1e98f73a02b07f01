"""The tree that every dialect is parsed into."""

from __future__ import annotations

from anyshell.virtual.lib.limits import check_budget

from .dialects import TOO_BIG, PatternError


def span_mask(first: str, last: str) -> int:
    return (2 << ord(last)) - (1 << ord(first))


def text_mask(characters: str) -> int:
    mask = 0
    for character in characters:
        mask |= 1 << ord(character)
    return mask


ASCII = (1 << 128) - 1
EVERY = (1 << 256) - 1
HIGH = EVERY ^ ASCII
NEWLINE = 1 << 10
UPPER = span_mask("A", "Z")
LOWER = span_mask("a", "z")
DIGIT = span_mask("0", "9")
GRAPH = span_mask("!", "~")
ALNUM = UPPER | LOWER | DIGIT

_WIDE_BLANK = "\u1680\u2000-\u2006\u2008-\u200a\u205f\u3000"
_WIDE_ALPHA = r"\p{Alphabetic}"
_WIDE_DIGIT = "\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\uff10-\uff19"
_WIDE_PUNCT = r"\p{P}\p{S}\p{No}\p{Cf}\p{Co}" + "\xa0\u2007\u202f\u0300-\u0344"
_WIDE_GRAPH = r"\p{L}\p{M}\p{N}" + _WIDE_PUNCT

# A class is its ASCII members, and the rest written for the inside of a bracket.
CLASSES: dict[str, tuple[int, str]] = {
    "alpha": (UPPER | LOWER, _WIDE_ALPHA + _WIDE_DIGIT),
    "alnum": (ALNUM, _WIDE_ALPHA + r"\p{Nd}"),
    "blank": (text_mask(" \t"), _WIDE_BLANK),
    "cntrl": (span_mask("\0", "\x1f") | 1 << 127, "\x80-\x9f\u2028\u2029"),
    "digit": (DIGIT, ""),
    "graph": (GRAPH, _WIDE_GRAPH),
    "lower": (LOWER, r"\p{Lowercase}"),
    "print": (GRAPH | 1 << 32, _WIDE_GRAPH + _WIDE_BLANK),
    "punct": (GRAPH & ~ALNUM, _WIDE_PUNCT),
    "space": (text_mask(" \t\n\r\f\v"), _WIDE_BLANK + "\u2028\u2029"),
    "upper": (UPPER, r"\p{Uppercase}"),
    "xdigit": (DIGIT | span_mask("a", "f") | span_mask("A", "F"), ""),
}
WORD_CLASS = (ALNUM | text_mask("_"), r"\w")


class Text:
    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


class Chars:
    """One character of a set: `mask` has a bit for each one-byte member, `wide` the others."""

    __slots__ = ("mask", "negated", "wide")

    def __init__(self, mask: int = 0, wide: str = "", negated: bool = False) -> None:
        self.mask = mask
        self.wide = wide
        self.negated = negated

    def add_range(self, first: str, last: str, one_byte: str = "\x7f") -> None:
        """Add a range; characters up to `one_byte` take a single byte in the subject."""
        if first <= one_byte:
            self.mask |= span_mask(first, min(last, one_byte))
            first = "\x80"
        if last > one_byte:
            self.wide += first if first == last else f"{first}-{last}"

    def add_class(self, members: tuple[int, str]) -> None:
        self.mask |= members[0]
        self.wide += members[1]


class Sequence:
    __slots__ = ("items",)

    def __init__(self, items: list[Node]) -> None:
        self.items = items


class Choice:
    __slots__ = ("items",)

    def __init__(self, items: list[Node]) -> None:
        self.items = items


class Repeat:
    """`high` is None for no limit; `mode` is "" (greedy), "?" (lazy) or "+" (possessive)."""

    __slots__ = ("high", "item", "low", "mode")

    def __init__(self, item: Node, low: int, high: int | None, mode: str = "") -> None:
        self.item = item
        self.low = low
        self.high = high
        self.mode = mode


class Group:
    """A capture, or any other parenthesis by its opener: "(?=", "(?>", "(?i:" and so on."""

    __slots__ = ("item", "opener")

    def __init__(self, item: Node, opener: str = "(") -> None:
        self.item = item
        self.opener = opener


class Anchor:
    """A test of the position, named by its Perl spelling; "<" and ">" are a word's two ends."""

    __slots__ = ("kind",)

    def __init__(self, kind: str) -> None:
        self.kind = kind


class Reference:
    """A construct that names a group: `form` has a `{}` for its number, and may enclose `item`."""

    __slots__ = ("form", "item", "number")

    def __init__(self, form: str, number: int, item: Node | None = None) -> None:
        self.form = form
        self.number = number
        self.item = item


class Verbatim:
    """Something that `regex` spells as Perl does, and that no analysis looks into."""

    __slots__ = ("source",)

    def __init__(self, source: str) -> None:
        self.source = source


Node = Text | Chars | Sequence | Choice | Repeat | Group | Anchor | Reference | Verbatim

BACK_REFERENCE = "(?:\\{})"
CRLF_END = "(?=\\r?$)"
KEEP = "\\K"
NEVER = Chars()


def sequence(items: list[Node]) -> Node:
    """The items one after another, with neighbouring literals joined."""
    joined: list[Node] = []
    run: list[str] = []
    for item in items:
        if isinstance(item, Text):
            run.append(item.text)
            continue
        if run:
            joined.append(Text("".join(run)))
            run = []
        if isinstance(item, Sequence):
            joined += item.items
        else:
            joined.append(item)
    if run or not joined:
        joined.append(Text("".join(run)))
    return joined[0] if len(joined) == 1 else Sequence(joined)


def choice(items: list[Node]) -> Node:
    if len(items) == 1:
        return items[0]
    flat: list[Node] = []
    for item in items:
        flat += item.items if isinstance(item, Choice) else [item]
    return Choice(flat) if flat else NEVER


def trie(words: list[str], depth: int = 0) -> Node:
    """Any one of the words, the longest first, reading each character of the subject once."""
    if len(words) == 1:
        return Text(words[0])
    if depth > 150:
        raise PatternError(TOO_BIG)
    check_budget()
    first, last = min(words), max(words)
    shared = 0
    while shared < len(first) and first[shared] == last[shared]:
        shared += 1
    by_initial: dict[str, list[str]] = {}
    for word in words:
        by_initial.setdefault(word[shared : shared + 1], []).append(word[shared:])
    optional = by_initial.pop("", None) is not None
    if not by_initial:
        return Text(first)
    rest = choice([trie(group, depth + 1) for group in by_initial.values()])
    return sequence([Text(first[:shared]), Repeat(rest, 0, 1) if optional else rest])
