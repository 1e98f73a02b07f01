"""Among the diffs of two texts, the one that Git is seen to choose."""

from collections.abc import Callable, Hashable
from functools import partial

from .anchors import anchored_gaps
from .compare import Change, changes_of, find_gaps, placed_gaps
from .indentation import best_start
from .rewrites import without_chance_matches
from .subsequence import Items, Poll, run_length


def compare_as_git(
    old: list[bytes],
    new: list[bytes],
    *,
    algorithm: str = "myers",
    by_indentation: bool = True,
    key: Callable[[bytes], Hashable] | None = None,
    poll: Poll = lambda: None,
) -> list[Change]:
    """Lines count as equal when their `key` is. `poll` is called often, and may raise."""
    before: Items = list(map(key, old)) if key else old
    after: Items = list(map(key, new)) if key else new
    if algorithm in ("patience", "histogram"):
        deleted, inserted = anchored_gaps(before, after, algorithm == "patience", poll)
    else:
        shorter = min(len(old), len(new))
        start = run_length(before, after, 0, 0, shorter)
        tail = run_length(before[::-1], after[::-1], 0, 0, shorter - start)
        left, right = before[start : len(old) - tail], after[start : len(new) - tail]
        if left and right:
            left = without_chance_matches(left, len(old), after, poll)
            right = without_chance_matches(right, len(new), before, poll)
        gaps = find_gaps(left, right, poll)
        deleted, inserted = ({start + kept: size for kept, size in side.items()} for side in gaps)
    choosers = [partial(best_start, side) if by_indentation else None for side in (old, new)]
    deleted = placed_gaps(before, deleted, inserted, poll, choosers[0])
    inserted = placed_gaps(after, inserted, deleted, poll, choosers[1])
    return changes_of(deleted, inserted)
