"""What a pattern's tree tells about matching it, before any subject is seen."""

from __future__ import annotations

from .tree import (
    ASCII,
    EVERY,
    HIGH,
    KEEP,
    LOWER,
    NEVER,
    NEWLINE,
    UPPER,
    Anchor,
    Chars,
    Choice,
    Group,
    Node,
    Reference,
    Repeat,
    Sequence,
    Text,
    Verbatim,
    sequence,
)

_STOP = 1 << 256  # in a set of next characters: the match may end here
_PLAIN = ("(", "(?:")
_LOOKS = ("(?=", "(?!", "(?<=", "(?<!")
_MOST_SPELLINGS = 6
_ENDS = ("$", "\\z")
_EDGES = ("^", "\\A", *_ENDS)
# The most steps that one match may take on an engine that cannot be interrupted.
_STEP_LIMIT = 4_000_000


class Ambiguity:
    """How many ways a backtracking matcher may have to try.

    A choice whose options start with different characters costs nothing, since all but one fail
    at once. From one start there are at most `factor * length ** degree` ways.
    """

    __slots__ = ("_fold", "degree", "factor", "first", "loops", "opaque", "stops_early")

    def __init__(self, tree: Node, fold: bool) -> None:
        self._fold = fold
        self.degree = 0
        self.factor = 1
        self.loops = False
        self.opaque = False  # no bound is known
        self.stops_early = False  # ending the match can be preferred to going on
        self.first = self._walk(tree, _STOP)

    @property
    def deterministic(self) -> bool:
        return not (self.opaque or self.degree or self.stops_early) and self.factor == 1

    @property
    def is_quadratic(self) -> bool:
        """Whether the worst that a search can do is to read on from every start."""
        return self.loops and not (self.opaque or self.degree) and self.factor == 1

    @property
    def safe_length(self) -> int:
        """The longest subject on which a search is sure to be brief."""
        if self.opaque or self.factor > _STEP_LIMIT:
            return -1
        return int((_STEP_LIMIT / self.factor) ** (1 / (1 + self.degree + self.loops)))

    def _walk(self, node: Node, follow: int) -> int:
        """Count the node's ambiguities, and return the characters that it can start with."""
        if isinstance(node, Text):
            if not node.text:
                return follow
            self.loops |= len(node.text) > 200
            code = ord(node.text[0])
            return self._folded(1 << code if code < 128 else HIGH)
        if isinstance(node, Chars):
            if node.negated:
                return EVERY & ~(node.mask & ASCII)
            return self._folded(node.mask | (HIGH if node.wide else 0))
        if isinstance(node, Sequence):
            for item in reversed(node.items):
                follow = self._walk(item, follow)
            return follow
        if isinstance(node, Repeat):
            return self._repeat(node, follow)
        if isinstance(node, Choice):
            return self._choice(node, follow)
        if isinstance(node, Anchor):
            return follow
        if isinstance(node, Group) and node.opener in _PLAIN:
            return self._walk(node.item, follow)
        if isinstance(node, Verbatim) and node.source == KEEP:
            self.stops_early = True
            return follow
        if isinstance(node, Group) and node.opener in _LOOKS:
            inside = Ambiguity(node.item, self._fold)
            self.degree += inside.degree + inside.loops
            self.factor *= inside.factor
            self.opaque |= inside.opaque
            return follow
        self.opaque = True
        return EVERY | _STOP

    def _folded(self, mask: int) -> int:
        return mask | (mask & UPPER) << 32 | (mask & LOWER) >> 32 if self._fold else mask

    def _choice(self, node: Choice, follow: int) -> int:
        seen = clashes = 0
        degree, factor = self.degree, self.factor
        worst_degree, worst_factor = degree, factor
        for item in node.items:
            self.stops_early |= bool(seen & _STOP)
            self.degree, self.factor = degree, factor
            first = self._walk(item, follow)
            worst_degree = max(worst_degree, self.degree)
            worst_factor = max(worst_factor, self.factor)
            clashes += bool(first & seen)
            seen |= first
        self.degree, self.factor = worst_degree, worst_factor * (1 + clashes)
        return seen

    def _repeat(self, node: Repeat, follow: int) -> int:
        self.stops_early |= node.mode == "?"
        self.opaque |= node.mode == "+"
        before = (self.degree, self.factor)
        if node.high == 1 or isinstance(node.item, Text | Chars):
            first = self._walk(node.item, follow)
        else:
            first = self._walk(node.item, follow | self._first(node.item))
            self.opaque |= before != (self.degree, self.factor)
        if node.high != 1 and nullable(node.item):
            self.opaque = True
        long = node.high is None or node.high > 16
        self.loops |= long
        if node.low != node.high and first & follow:
            if long:
                self.degree += 1
            else:
                self.factor *= (node.high or 0) - node.low + 1
        return first if node.low else first | follow

    def _first(self, node: Node) -> int:
        """A superset of the characters that the node can consume first."""
        if isinstance(node, Text | Chars):
            return self._walk(node, 0)
        if isinstance(node, Group | Repeat):
            return self._first(node.item)
        first = 0
        if isinstance(node, Sequence | Choice):
            for item in node.items:
                first |= self._first(item)
                if isinstance(node, Sequence) and not nullable(item):
                    break
        return first


def nullable(node: Node) -> bool:
    """Whether the node may match without consuming anything."""
    if isinstance(node, Text):
        return not node.text
    if isinstance(node, Chars):
        return False
    if isinstance(node, Sequence):
        return all(map(nullable, node.items))
    if isinstance(node, Choice):
        return any(map(nullable, node.items))
    if isinstance(node, Repeat):
        return not node.low or nullable(node.item)
    return not isinstance(node, Group) or node.opener in _LOOKS or nullable(node.item)


def walk(tree: Node) -> list[Node]:
    """Every node of the tree."""
    nodes = [tree]
    for node in nodes:
        if isinstance(node, Sequence | Choice):
            nodes += node.items
        elif isinstance(node, Repeat | Group | Reference) and node.item is not None:
            nodes.append(node.item)
    return nodes


def unrolled_size(node: Node) -> int:
    """The size of the program once each repeat is written out its least number of times."""
    if isinstance(node, Sequence | Choice):
        return sum(map(unrolled_size, node.items))
    if isinstance(node, Repeat):
        return (node.low + 1) * unrolled_size(node.item) if node.low else unrolled_size(node.item)
    return unrolled_size(node.item) if isinstance(node, Group) else 1


def reads_bytes(tree: Node, fold: bool) -> bool:
    """Whether matching UTF-8 byte by byte gives the same answer as matching characters."""
    ends = _flat(tree)
    if nullable(tree) and not any(isinstance(n, Anchor) and n.kind in _EDGES for n in ends):
        return False  # it could match between two bytes of one character
    for node in walk(tree):
        if isinstance(node, Text):
            if fold and not node.text.isascii():
                return False
        elif isinstance(node, Chars):
            if node.negated or node.wide:
                return False
        elif isinstance(node, Anchor):
            if node.kind in ("<", ">", "\\b", "\\B", "(?<!\\w)", "(?!\\w)"):
                return False
        elif isinstance(node, Verbatim) and node.source == "\\X":
            return False
        elif isinstance(node, Group) and node.opener == "(?i:":
            fold = True
    return True


def only_asks_for(tree: Node) -> bool:
    """Whether it only names what must be there, so that a match of ASCII members is a match."""
    return all(
        isinstance(node, Text | Sequence | Choice | Repeat)
        or (isinstance(node, Chars) and not node.negated)
        or (isinstance(node, Group) and node.opener in _PLAIN)
        or (isinstance(node, Anchor) and node.kind in _EDGES)
        for node in walk(tree)
    ) and not any(isinstance(node, Repeat) and node.mode == "+" for node in walk(tree))


def greedy_is_longest(node: Node, fold: bool, to_line_end: bool) -> bool:
    """Whether the first match that backtracking finds is sure to be POSIX's longest."""
    items = _flat(node)
    if _runs_to_end(items, to_line_end) or all(_keeps_order(item, fold) for item in items):
        return True
    if Ambiguity(node, fold).deterministic:
        return True
    if len(items) != 1 or not isinstance(items[0], Choice):
        return False
    seen = 0
    for branch in items[0].items:
        if _runs_to_end(_flat(branch), to_line_end) and not seen:
            continue
        first = Ambiguity(branch, fold).first
        if first & (seen | _STOP) or not greedy_is_longest(branch, fold, to_line_end):
            return False
        seen |= first
    return True


def for_testing(tree: Node) -> Node:
    """A simpler pattern that matches in the same subjects: repeats at its ends are cut short."""
    if isinstance(tree, Choice):
        return Choice([for_testing(item) for item in tree.items])
    items = [n for n in _flat(tree) if not (isinstance(n, Verbatim) and n.source == KEEP)]
    for edge in (0, -1):
        while items and isinstance(item := items[edge], Repeat) and item.mode != "+":
            if item.low:
                items[edge] = Repeat(item.item, item.low, item.low)
                break
            del items[edge]
    return sequence(items)


def tail_length(tree: Node) -> int:
    """How many bytes at the end of a subject decide a test, or 0 if no such number is known."""
    *items, last = _flat(for_testing(tree))
    if not (isinstance(last, Anchor) and last.kind in ("\\z", "\\Z")):
        return 0
    length = 1
    for item in items:
        times = item.high if isinstance(item, Repeat) else 1
        item = item.item if isinstance(item, Repeat) else item
        if times is None or not isinstance(item, Text | Chars):
            return 0
        text = item.text if isinstance(item, Text) else "."
        length += times * len(text) * (1 if text.isascii() else 4)
    return length


def leading_run(tree: Node) -> Chars | Text | None:
    """The one character or set that the pattern begins by repeating without limit, if it does."""
    first = _flat(tree)[0]
    if isinstance(first, Repeat) and first.high is None and not first.mode:
        item = first.item
        if isinstance(item, Chars) or (isinstance(item, Text) and len(item.text) == 1):
            return item
    return None


def first_spelled_out(node: Node) -> Node:
    """`x+` at the start as `xx*`: only then does `re` skip ahead to where a match can begin."""
    if isinstance(node, Sequence):
        items = node.items.copy()
        at = len(items) > 1 and isinstance(items[0], Anchor) and items[0].kind not in _EDGES
        items[at] = first_spelled_out(items[at])
        return sequence(items)
    if isinstance(node, Group) and node.opener in _PLAIN:
        return Group(first_spelled_out(node.item), node.opener)
    if isinstance(node, Repeat) and node.low and isinstance(node.item, Text | Chars):
        rest = Repeat(node.item, node.low - 1, node.high and node.high - 1, node.mode)
        return node.item if node.high == 1 else Sequence([node.item, rest])
    return node


def run_then_literal(tree: Node) -> tuple[int, str] | None:
    """If each match begins with members of a set and then an ASCII mark outside it: those two."""
    items = [item for item in _flat(tree) if not isinstance(item, Anchor)]
    if len(items) < 2 or not (isinstance(items[0], Repeat) and isinstance(items[1], Text)):
        return None
    members, mark = items[0].item, items[1].text[:1]
    if not isinstance(members, Chars) or members.negated or not "\0" < mark < "\x7f":
        return None
    return None if mark.isalpha() or members.mask >> ord(mark) & 1 else (members.mask, mark)


def never_giving_back(tree: Node) -> Node:
    """Repeats of a set made possessive where what follows could not use a character of theirs."""
    if not isinstance(tree, Sequence):
        return tree
    items = tree.items.copy()
    for at, item in enumerate(items):
        if isinstance(item, Repeat) and isinstance(item.item, Chars) and not item.mode:
            following = items[at + 1] if at + 1 < len(items) else None
            mark = following.text[:1] if isinstance(following, Text) else ""
            is_stop = "\0" < mark < "\x7f" and not mark.isalpha()
            if not following or (is_stop and item.item.mask >> ord(mark) & 1 == item.item.negated):
                items[at] = Repeat(item.item, item.low, item.high, "+")
    return Sequence(items)


def starts_with_choice(tree: Node) -> bool:
    return isinstance(_flat(tree)[0], Choice)


def empties_are_plain(tree: Node) -> bool:
    """Whether, if `leading_run` may not start mid-run, no empty match can adjoin another match."""
    first, *rest = _flat(tree)
    if isinstance(first, Anchor) and first.kind == "\\A":
        return True
    starts_well = isinstance(first, Anchor) or leading_run(tree) is not None
    return starts_well and all(isinstance(item, Anchor) for item in rest)


def ends_first(tree: Node, to_line_end: bool) -> Node:
    """Move alternatives that run to the end forward: when one matches, none is longer."""
    if not isinstance(tree, Choice) or any(isinstance(node, Group) for node in walk(tree)):
        return tree
    return Choice(sorted(tree.items, key=lambda item: not _runs_to_end(_flat(item), to_line_end)))


def _flat(node: Node) -> list[Node]:
    if isinstance(node, Sequence):
        return [leaf for item in node.items for leaf in _flat(item)]
    return _flat(node.item) if isinstance(node, Group) and node.opener in _PLAIN else [node]


def _runs_to_end(items: list[Node], to_line_end: bool) -> bool:
    last = items[-1]
    if isinstance(last, Anchor):
        return last.kind == "\\z" or (to_line_end and last.kind in _ENDS)
    return (
        isinstance(last, Repeat)
        and last.high is None
        and not last.mode
        and isinstance(last.item, Chars)
        and last.item.negated
        and not last.item.wide
        and not last.item.mask & ~(NEWLINE if to_line_end else 0)
    )


def _keeps_order(node: Node, fold: bool) -> bool:
    """Whether, of two ways to match the node, the later start can always have the later end.

    In a row of such nodes the greedy match ends every node as late as any match can.
    """
    if isinstance(node, Repeat):
        item = node.item
        single = isinstance(item, Chars) or (isinstance(item, Text) and len(item.text) == 1)
        return single and not node.mode
    if isinstance(node, Choice):
        words = [item.text for item in node.items if isinstance(item, Text)]
        if len(words) != len(node.items) or len(words) > 30:
            return False
        words = [word.lower() for word in words] if fold else words
        return sum(word in other for word in words for other in words) == len(words)
    return isinstance(node, Text | Chars | Anchor)


def required(node: Node, fold: bool) -> tuple[str, ...]:
    """Strings of which every match contains one; empty if none is known.

    With `fold` they are ASCII, so that lowering the subject's bytes is enough to find them.
    """
    if isinstance(node, Text):
        text = node.text
        if fold and not text.isascii():
            text = max("".join(c if c < "\x80" else "\n" for c in text).split("\n"), key=len)
        return (text.lower() if fold else text,) if text else ()
    if isinstance(node, Sequence):
        return max(_options(node, fold), key=_selectivity)
    if isinstance(node, Choice):
        words: list[str] = []
        for item in node.items:
            found = required(item, fold)
            words += found
            if not found or len(words) > 32:
                return ()
        return tuple(dict.fromkeys(words))
    if isinstance(node, Repeat):
        return required(node.item, fold) if node.low else ()
    if isinstance(node, Group) and node.opener in ("(", "(?:", "(?>", "(?=", "(?<="):
        return required(node.item, fold)
    return ()


def requirements(tree: Node, fold: bool) -> list[tuple[str, ...]]:
    """A few answers that `required` could give, the most promising first."""
    options = _options(tree, fold) if isinstance(tree, Sequence) else [required(tree, fold)]
    return sorted(filter(None, dict.fromkeys(options)), key=_selectivity, reverse=True)[:4]


def _options(node: Sequence, fold: bool) -> list[tuple[str, ...]]:
    options = [required(item, fold) for item in node.items]
    run = [""]
    for item in [*node.items, NEVER]:
        words = _spellings(item)
        if words and len(run) * len(words) <= _MOST_SPELLINGS:
            run = [start + word for start in run for word in words]
        else:
            if run != [""]:
                options.append(required(Choice([Text(word) for word in run]), fold))
            run = words or [""]
    return options


def _spellings(node: Node) -> list[str]:
    """Every string that the node matches, if it is a literal or a choice of them."""
    while isinstance(node, Group) and node.opener in _PLAIN:
        node = node.item
    branches = node.items if isinstance(node, Choice) else [node]
    words = [branch.text for branch in branches if isinstance(branch, Text)]
    return words if len(words) == len(branches) else []


def _selectivity(words: tuple[str, ...]) -> float:
    return min(8, *map(len, words)) - 0.3 * len(words) ** 0.5 if words else -9
