"""Where a block of added or removed lines reads best, when repeated lines let it slide.

The weights are a logistic fit to where `git diff` put 14,000 such blocks. Lower is better.
"""

from collections.abc import Iterable
from itertools import islice

_BLANK_ABOVE, _BLANK_BELOW, _FILE_START, _FILE_END, _LATER = -71, -50, -4, -9, -9
_INDENTED, _PER_COLUMN = 133, 1.7
# By how the line after the cut is indented, without and with a blank line at the cut.
_DEEPER, _SHALLOWER, _OPENS_BLOCK = (-20, 10), (49, 38), (46, 30)
_OPENS_AFTER_BLANKS = 51
_FARTHEST = 20
_MOST_CHOICES = 100


def _indents(lines: Iterable[bytes], count: int) -> tuple[int, list[int]]:
    """How many blank lines come first, and the indents of the first few others."""
    blanks, found = 0, list[int]()
    for line in islice(lines, _FARTHEST):
        if text := line.lstrip():
            found.append(len(line[: -len(text)].expandtabs()))
            if len(found) == count:
                break
        elif not found:
            blanks += 1
    return blanks, found


def _cut(lines: list[bytes], at: int) -> tuple[int, int]:
    """The cost of a cut before a line, and the indent that follows it."""
    above, before = _indents(reversed(lines[max(0, at - _FARTHEST) : at]), 1)
    below, after = _indents(lines[at : at + _FARTHEST], 2)
    cost = above * _BLANK_ABOVE + below * _BLANK_BELOW
    cost += _FILE_START * (at == 0) + _FILE_END * (at == len(lines))
    if before and after and before[0] != after[0]:
        if after[0] > before[0]:
            cost += _DEEPER[above + below > 0]
        elif after[-1] > after[0]:
            cost += _OPENS_AFTER_BLANKS if below else _OPENS_BLOCK[above > 0]
        else:
            cost += _SHALLOWER[above + below > 0]
    return cost, after[0] if after else -1


def best_start(lines: list[bytes], starts: range, size: int) -> int:
    """Of the possible first lines for a block of this size."""
    starts = starts[-min(size + 2, _MOST_CHOICES) :]
    cuts = {at: (_cut(lines, at), _cut(lines, at + size)) for at in starts}
    least = min(first[1] + last[1] for first, last in cuts.values())

    def cost(at: int) -> float:
        first, last = cuts[at]
        extra = first[1] + last[1] - least
        return first[0] + last[0] + _INDENTED * (extra > 0) + _PER_COLUMN * extra + _LATER * at

    return min(reversed(starts), key=cost)
