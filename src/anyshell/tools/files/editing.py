"""Replaces text that a model quotes, leaving the rest of the file as it was.

A model sees a file with "\\n" for each line end and U+FFFD for each undecodable byte, so it
quotes it that way. The quotation is matched against the file's real text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice, repeat

from anyshell.tools.schema import ToolError

_UNKNOWN = "\ufffd"
_UNDECODED = "[\ufffd\ud800-\udfff]"
_LINE_END = "\r?\n"
_LINES_NAMED = 10


def as_shown(text: str) -> str:
    return text if text.isascii() else re.sub(_UNDECODED, _UNKNOWN, text)


def lines_of(text: str) -> list[str]:
    """With their ends. `splitlines` would also split at form feeds and the like."""
    return re.findall("[^\n]*\n|[^\n]+", text)


def replace(text: str, old: str, new: str, *, every: bool = False) -> tuple[str, list[int]]:
    """The new text, and the offsets in the old one at which it was changed."""
    if not old:
        raise ToolError("old_str is empty; to create or overwrite a file, write it")
    if old == new:
        raise ToolError("old_str and new_str are the same, so there is nothing to change")
    hides_crlf = "\r" not in old and "\r" in text
    matches = _matches(text, old, hides_crlf, overlapping=not every)
    spans = list(matches if every else islice(matches, _LINES_NAMED + 1))
    if not spans:
        raise ToolError(f"old_str is not in the file, which is unchanged. {_hint(text, old)}")
    if len(spans) > 1 and not every:
        lines = [str(line_at(text, start)) for start, _ in spans[:_LINES_NAMED]]
        final = "more" if len(spans) > _LINES_NAMED else lines.pop()
        raise ToolError(
            f"old_str occurs more than once, at lines {', '.join(lines)} and {final}, so the file "
            "is unchanged. Include more of the text around the one that you mean, or set "
            "replace_all."
        )
    pieces: list[str] = []
    position, line_end = 0, -1
    for start, end in spans:
        fitted = new
        if hides_crlf and "\n" in new:
            if line_end < end:
                line_end = text.find("\n", end) % (len(text) + 1)
                beside = line_end if line_end < len(text) else text.rfind("\n")
                usual = "\r\n" if text[beside - 1 : beside + 1] == "\r\n" else "\n"
            fitted = _with_line_ends(new, text[start:end], usual)
        pieces += text[position:start], with_original_bytes(fitted, text[start:end])
        position = end
    return "".join([*pieces, text[position:]]), [start for start, _ in spans]


def insert(text: str, after_line: int, added: str) -> tuple[str, list[int]]:
    """As `replace`, for whole lines that are added."""
    lines = lines_of(text)
    if after_line > len(lines):
        raise ToolError(f"the file has only {len(lines)} lines")
    ending = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    added = ending.join(re.split(_LINE_END, added.removesuffix("\n").removesuffix("\r")))
    head = "".join(lines[:after_line])
    added = ending + added if head and not head.endswith("\n") else added + ending
    return head + added + text[len(head) :], [len(head)]


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _matches(
    text: str, old: str, hides_crlf: bool, *, overlapping: bool
) -> Iterator[tuple[int, int]]:
    if _UNKNOWN not in old and not (hides_crlf and "\n" in old):
        start = text.find(old)
        while start >= 0:
            yield start, start + len(old)
            start = text.find(old, start + (1 if overlapping else len(old)))
        return
    source = re.escape(old).replace(_UNKNOWN, _UNDECODED)
    pattern = re.compile(source.replace("\\\n", "(?:\r\n|(?<!\r)\n)") if hides_crlf else source)
    position = 0
    while found := pattern.search(text, position):
        yield found.span()
        position = found.start() + 1 if overlapping else found.end()


def _hint(text: str, old: str) -> str:
    if old.split() and " ".join(old.split()) in " ".join(text.split()):
        return "It is there with other spaces, tabs or line breaks; copy those exactly."
    from unicodedata import normalize

    if not old.isascii() and normalize("NFC", old) in normalize("NFC", text):
        return "It is there with its accents stored another way; quote a piece without them."
    return "Read the file again and copy the text exactly."


def _with_line_ends(new: str, replaced: str, usual: str) -> str:
    """New lines end as the replaced ones did, or else as the line that they go into."""
    endings = re.findall(_LINE_END, replaced)
    supply = chain(endings, repeat(endings[-1] if endings else usual))
    return re.sub(_LINE_END, lambda _: next(supply), new)


def with_original_bytes(new: str, replaced: str) -> str:
    """Puts back the undecodable bytes that the model could only copy as U+FFFD."""
    if _UNKNOWN not in new or not (originals := re.findall(_UNDECODED, replaced)):
        return new
    if len(set(originals)) > 1 and len(originals) != new.count(_UNKNOWN):
        raise ToolError(
            "the old text covers bytes that cannot be decoded, and it is not clear which of them "
            "the new text keeps. Replace a smaller piece that leaves them out."
        )
    supply = chain(originals, repeat(originals[0]))
    return re.sub(_UNKNOWN, lambda _: next(supply), new)
