"""OpenAI's `*** Begin Patch` format: its parser, and how its hunks find their place."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from anyshell.tools.schema import ToolError

from . import editing

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: *(.+)")
_MOVE = "*** Move to:"
_END_OF_FILE = "*** End of File"
_LIKENESSES: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip)


class Hunk:
    def __init__(self) -> None:
        self.anchors: list[str] = []
        """Lines somewhere above it, from its `@@` headers."""
        self.lines: list[tuple[str, str]] = []
        """Each with its mark: " ", "-" or "+"."""
        self.at_end = False


class Operation(NamedTuple):
    kind: str
    """Add, Update or Delete."""
    path: str
    body: list[str]
    move_to: str | None = None


def parse(patch: str) -> list[Operation]:
    lines = re.split("\r?\n", patch.strip())
    marks = [line.rstrip() for line in lines]
    if marks[0] != "*** Begin Patch" or marks[-1] != "*** End Patch":
        raise ToolError("a patch starts with '*** Begin Patch' and ends with '*** End Patch'")
    operations: list[Operation] = []
    for line in lines[1:-1]:
        if header := _HEADER.fullmatch(line.rstrip()):
            operations.append(Operation(header[1], header[2], []))
        elif not operations or operations[-1].kind == "Delete":
            if line.strip():
                raise ToolError(
                    f"expected '*** Add File:', 'Update' or 'Delete', not {line[:80]!r}"
                )
        elif line.startswith(_MOVE) and operations[-1].kind == "Update" and not operations[-1].body:
            operations[-1] = operations[-1]._replace(move_to=line.removeprefix(_MOVE).strip())
        else:
            operations[-1].body.append(line)
    if not operations:
        raise ToolError("the patch names no file")
    for operation in operations:
        while operation.body and not operation.body[-1]:
            operation.body.pop()
    return operations


def added_text(body: list[str]) -> str:
    for line in body:
        if line[:1] not in ("+", ""):
            raise ToolError(f"each line of a new file starts with '+', unlike {line[:80]!r}")
    return "".join(f"{line[1:]}\n" for line in body)


def _hunks(body: list[str]) -> list[Hunk]:
    hunks = [Hunk()]
    for line in body:
        if line.startswith("@@"):
            if hunks[-1].lines:
                hunks.append(Hunk())
            # Models also write a unified diff's line numbers, which are seldom right.
            if anchor := re.sub(r"^@@( -\d+(,\d+)? \+\d+(,\d+)? @@.*)?", "", line).strip():
                hunks[-1].anchors.append(anchor)
        elif line.rstrip() == _END_OF_FILE:
            hunks[-1].at_end = True
        elif line[:1] in ("", " ", "-", "+"):
            hunks[-1].lines.append((line[:1] or " ", line[1:]))
        else:
            raise ToolError(f"a hunk's lines start with ' ', '-' or '+', unlike {line[:80]!r}")
    return [hunk for hunk in hunks if hunk.lines or hunk.anchors]


def apply(text: str, body: list[str]) -> tuple[str, list[int]]:
    """The text with an update's hunks, each of which is looked for after the one before."""
    ending = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    is_open = text[-1:] not in ("", "\n")
    lines = editing.lines_of(text + ending * is_open)
    shown = [editing.as_shown(line[:-1].removesuffix("\r")) for line in lines]
    result: list[str] = []
    position = 0
    for hunk in _hunks(body):
        start = _place(shown, hunk, position)
        result += lines[position:start]
        position, removed = start, ""
        for mark, line in hunk.lines:
            if mark == "+":
                result.append(editing.with_original_bytes(line, removed) + ending)
                continue
            if mark == " ":
                result.append(lines[position])
            removed = removed + lines[position] if mark == "-" else ""
            position += 1
    new = "".join(result + lines[position:])
    return re.sub(r"\r?\n\Z", "", new) if is_open else new, [0]


def _place(shown: list[str], hunk: Hunk, start: int) -> int:
    old = [line for mark, line in hunk.lines if mark != "+"]
    for anchor in hunk.anchors:
        start = _anchored(shown, anchor, start)
    if not old:
        return start if hunk.anchors and not hunk.at_end else len(shown)
    if hunk.anchors and start and old[0].strip() == shown[start - 1].strip():
        start -= 1  # the hunk repeats its anchor
    for like in _LIKENESSES:
        wanted = [like(line) for line in old]
        last = len(shown) - len(old)
        found = (
            at
            for at in range(max(start, last) if hunk.at_end else start, last + 1)
            if like(shown[at]) == wanted[0] and [*map(like, shown[at : at + len(old)])] == wanted
        )
        if (at := next(found, None)) is not None:
            if like is str.strip and next(found, None) is not None:
                break  # with the wrong indentation, there is no telling which is meant
            return at
    quoted = "\n".join(old[:8])
    raise ToolError(
        f"these lines are not in the file{f' after line {start}' * bool(start)}; read it again "
        f"and copy them exactly:\n{quoted}"
    )


def _anchored(shown: list[str], anchor: str, start: int) -> int:
    """Where to look from. Hunks of one function repeat its header, which is then behind us."""
    for matches in (anchor.__eq__, lambda line: line.startswith(anchor)):
        for at in range(start, len(shown)):
            if matches(shown[at].strip()):
                return at + 1
        if any(matches(line.strip()) for line in shown[:start]):
            return start
    raise ToolError(f"the line after '@@' is not in the file: {anchor[:200]}")
