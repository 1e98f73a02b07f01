"""Groups changes into hunks, and writes them in the unified format."""

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from .compare import Change, compare_lines

NO_NEWLINE = b"\n\\ No newline at end of file\n"


class Hunk(NamedTuple):
    """Changes that are close together. The ranges take in the lines of context."""

    changes: list[Change]
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def group(
    changes: list[Change], old_length: int, context: int, trivial: Container[Change] = ()
) -> Iterator[Hunk]:
    """A trivial change is shown only where it is within the context of another."""
    first = 0
    for end, last in enumerate(changes, 1):
        if end < len(changes):
            reach = context if changes[end] in trivial else 2 * context + 1
            if changes[end].old_start - last.old_end < reach:
                continue
        members, first = changes[first:end], end
        if not all(change in trivial for change in members):
            head = members[0]
            before, after = min(context, head.old_start), min(context, old_length - last.old_end)
            old = head.old_start - before, last.old_end + after
            yield Hunk(members, *old, head.new_start - before, last.new_end + after)


def marked(mark: bytes, lines: list[bytes]) -> bytes:
    """Each line after a mark, and a note if the last one has no newline."""
    if not lines:
        return b""
    text = mark + mark.join(lines)
    return text if text.endswith(b"\n") else text + NO_NEWLINE


def unified_range(start: int, end: int) -> bytes:
    count = end - start
    return b"%d" % end if count == 1 else b"%d,%d" % (start + (count > 0), count)


def unified_heading(hunk: Hunk) -> bytes:
    old, new = unified_range(*hunk[1:3]), unified_range(*hunk[3:5])
    return b"@@ -%s +%s @@" % (old, new)


def unified_body(
    hunk: Hunk,
    old: list[bytes],
    new: list[bytes],
    mark: Callable[[bytes, list[bytes]], bytes] = marked,
) -> bytes:
    parts: list[bytes] = []
    position = hunk.old_start
    for old_start, old_end, new_start, new_end in hunk.changes:
        parts += mark(b" ", old[position:old_start]), mark(b"-", old[old_start:old_end])
        parts.append(mark(b"+", new[new_start:new_end]))
        position = old_end
    return b"".join([*parts, mark(b" ", old[position : hunk.old_end])])


def unified_hunks(
    old: list[bytes], new: list[bytes], context: int = 3, poll: Callable[[], object] = lambda: None
) -> Iterator[bytes]:
    """What `diff -u` prints after its two lines of file names, a hunk at a time."""
    for hunk in group(compare_lines(old, new, horizon=context, poll=poll), len(old), context):
        yield b"%s\n%s" % (unified_heading(hunk), unified_body(hunk, old, new))
