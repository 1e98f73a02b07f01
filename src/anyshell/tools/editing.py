"""Replaces text that a model quotes, leaving every other byte of the file as it was.

A model sees a file with "\\n" for each CRLF and U+FFFD for each undecodable byte, so it quotes
it that way. The match is made on that view and carried back to the real bytes.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from io import BytesIO
from itertools import chain, repeat

from .schema import ToolError

_UNKNOWN = "\ufffd"
_LINES_NAMED = 10


def _decode(content: bytes) -> str:
    return content.decode("utf-8", "surrogateescape")


def _masked(text: str) -> str:
    return text if text.isascii() else re.sub("[\udc80-\udcff]", _UNKNOWN, text)


def as_shown(content: bytes) -> str:
    return _masked(_decode(content))


def replace_once(content: bytes, old: str, new: str) -> tuple[bytes, int]:
    """The new content, and the line on which the replacement starts."""
    if not old:
        raise ToolError("old_str is empty; to create or overwrite a file, write it")
    if old == new:
        raise ToolError("old_str and new_str are the same, so there is nothing to change")
    text = _decode(content)
    hides_crlf = "\r" not in old and "\r\n" in text
    view = _masked(text.replace("\r\n", "\n") if hides_crlf else text)
    start = _only_match(view, old)
    end = start + len(old)
    line = view.count("\n", 0, start) + 1
    if hides_crlf:
        start, end = _offset_in(text, view, start), _offset_in(text, view, end)
        # New lines end as the replaced ones did, or else as the line that they go into.
        endings = re.findall("\r?\n", text[start:end])
        nearby = re.search("\r?\n", text[end:]) or re.search("\r?\n(?=[^\n]*$)", text)
        last = endings[-1] if endings else nearby[0] if nearby else "\n"
        supply = chain(endings, repeat(last))
        new = re.sub("\r?\n", lambda _: next(supply), new)
    new = _with_original_bytes(new, text[start:end])
    return (text[:start] + new + text[end:]).encode("utf-8", "surrogateescape"), line


def insert(content: bytes, after_line: int, text: str) -> tuple[bytes, int]:
    """The content with whole lines added, and the first of their numbers."""
    bom = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
    lines = BytesIO(content[len(bom) :]).readlines()
    if after_line > len(lines):
        raise ToolError(f"the file has only {len(lines)} lines")
    ending = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    added = ending.join(re.split(b"\r?\n", text.encode().removesuffix(b"\n").removesuffix(b"\r")))
    follows_open_line = after_line and not lines[after_line - 1].endswith(b"\n")
    lines.insert(after_line, ending + added if follows_open_line else added + ending)
    return bom + b"".join(lines), after_line + 1


def _only_match(view: str, old: str) -> int:
    starts = [view.find(old)]
    if starts[0] < 0:
        raise ToolError(f"old_str is not in the file, which is unchanged. {_hint(view, old)}")
    while len(starts) <= _LINES_NAMED and (found := view.find(old, starts[-1] + 1)) >= 0:
        starts.append(found)
    if len(starts) > 1:
        lines = [str(view.count("\n", 0, start) + 1) for start in starts[:_LINES_NAMED]]
        final = "more" if len(starts) > _LINES_NAMED else lines.pop()
        raise ToolError(
            f"old_str occurs more than once, at lines {', '.join(lines)} and {final}, so the file "
            "is unchanged. Include more of the text around the one that you mean."
        )
    return starts[0]


def _hint(view: str, old: str) -> str:
    if old.split() and " ".join(old.split()) in " ".join(view.split()):
        return "It is there with other spaces, tabs or line breaks; copy those exactly."
    return "Read the file again and copy the text exactly."


def _offset_in(text: str, view: str, offset: int) -> int:
    """Where an offset of the view falls in the text that still has its carriage returns."""
    column = offset - view.rfind("\n", 0, offset) - 1
    rest = text.split("\n", view.count("\n", 0, offset))[-1]
    return len(text) - len(rest) + column


def _with_original_bytes(new: str, replaced: str) -> str:
    """Puts back the undecodable bytes that the model could only copy as U+FFFD."""
    originals = re.findall("[\ufffd\udc80-\udcff]", replaced)
    if _UNKNOWN not in new or not originals:
        return new
    if len(set(originals)) > 1 and len(originals) != new.count(_UNKNOWN):
        raise ToolError(
            "old_str covers bytes that are not UTF-8, and it is not clear which of them new_str "
            "keeps. Replace a smaller piece that leaves them out."
        )
    supply = chain(originals, repeat(originals[0]))
    return re.sub(_UNKNOWN, lambda _: next(supply), new)
