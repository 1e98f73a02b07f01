"""The `read` tool."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.tools import images
from anyshell.tools.hooks import ToolCall
from anyshell.tools.schema import Schema, ToolError, field, record

from . import documents, editing
from .base import ENCODING, LARGEST_FILE, PATH, FileTool, first_bytes
from .text import BYTE_ORDER_MARKS, TextFile

LINES = 2000
_LONGEST_LINE = 2000
_BYTES_OF_A_LINE = 4 * _LONGEST_LINE + 8


class _NotPlain(Exception):
    """The file is not UTF-8 with line feeds, so it has to be looked at as a whole."""


def _lines_from(chunks: Iterable[bytes], skip: int) -> Iterator[bytes | int]:
    """The lines after the first `skip`, over-long ones cut; last, the number skipped."""
    skipped, start = 0, b""
    for chunk in chunks:
        raise_if_cancelled()
        position = 0
        if skipped < skip and skipped + (count := chunk.count(b"\n")) < skip:
            skipped += count
            start = chunk[-1:].strip(b"\n")
            continue
        while (end := chunk.find(b"\n", position)) >= 0:
            if skipped < skip:
                skipped += 1
            else:
                yield start + chunk[position : min(end, position + _BYTES_OF_A_LINE)]
            position, start = end + 1, b""
        start = (start + chunk[position : position + _BYTES_OF_A_LINE])[:_BYTES_OF_A_LINE]
    if start and skipped < skip:
        skipped += 1
    elif start:
        yield start
    yield skipped


def _plain_lines(chunks: Iterable[bytes], skip: int) -> Iterator[str | int]:
    for line in _lines_from(chunks, skip):
        if isinstance(line, int):
            yield line
            continue
        if b"\0" in line:
            raise _NotPlain
        try:
            yield codecs.utf_8_decode(line, None, len(line) < _BYTES_OF_A_LINE)[0]
        except UnicodeDecodeError:
            raise _NotPlain from None


def _as_utf8(chunks: Iterable[bytes], file: TextFile) -> Iterator[bytes]:
    start = True
    for text in codecs.iterdecode(chunks, file.encoding, "replace"):
        text, start = text.removeprefix("\ufeff") if start else text, False
        yield (text.replace("\r", "\n") if file.newline == "\r" else text).encode()


class Read(FileTool):
    """Shows a text file with line numbers, an image, or the text of a PDF or a notebook."""

    default_name = "read"
    read_only = True

    def _describe(self) -> str:
        return (
            f"Read a file in the sandbox, with line numbers, {LINES} lines at a time. It also "
            "shows you images, the text of PDFs, and Jupyter notebooks with their outputs."
        )

    def _input_schema(self) -> Schema:
        return record(
            PATH,
            {
                "offset": field("integer", "The first line to show, counting from 1."),
                "limit": field("integer", f"How many lines to show: {LINES} by default."),
                **ENCODING,
            },
        )

    def _run(
        self,
        call: ToolCall,
        path: str,
        offset: int = 1,
        limit: int = LINES,
        encoding: str | None = None,
    ) -> str:
        path = self.resolve(path)
        chunks = self.sandbox.read_chunks(path)
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        if images.is_image(first):
            image, about = images.prepare(self._whole(path, chunks))
            call.images.append(image)
            return f"[{path}: {about}]"
        if first.startswith(b"%PDF-"):
            text = documents.pdf_lines(self._whole(path, chunks), offset + limit, self.timeout)
            return self._page(call, path, _after(text, offset - 1), offset, limit)
        if not encoding:
            if path.endswith(".ipynb"):
                chunks = iter([content := self._whole(path, chunks)])
                if cells := documents.notebook_lines(content):
                    page = self._page(call, path, _after(cells, offset - 1), offset, limit)
                    return f"{page}\n[To see the JSON that edit works on, set encoding to utf-8.]"
            ends_in_cr = b"\r" in first and b"\n" not in first
            if not (first.startswith(BYTE_ORDER_MARKS) or b"\0" in first[:8192] or ends_in_cr):
                try:
                    return self._page(call, path, _plain_lines(chunks, offset - 1), offset, limit)
                except _NotPlain:
                    chunks = self.sandbox.read_chunks(path)
        return self._decoded(call, path, chunks, offset, limit, encoding)

    def _decoded(
        self,
        call: ToolCall,
        path: str,
        chunks: Iterator[bytes],
        offset: int,
        limit: int,
        encoding: str | None,
    ) -> str:
        content, is_whole = first_bytes(chunks, LARGEST_FILE)
        file = TextFile(content, encoding)
        source = [content] if is_whole else self.sandbox.read_chunks(path)
        try:
            lines = _plain_lines(_as_utf8(source, file), offset - 1)
            page = self._page(call, path, lines, offset, limit)
        except _NotPlain:
            advice = "look at it with file, strings or xxd in the shell"
            raise ToolError(f"{path} is binary (it has NUL bytes); {advice}") from None
        if file.doubt:
            return f"{page}\n[{file.doubt} If it looks wrong, name the 'encoding'.]"
        if file.encoding != "utf-8" and not encoding:
            return f"{page}\n[The file's encoding is {file.encoding}.]"
        return page

    def _whole(self, path: str, chunks: Iterable[bytes]) -> bytes:
        content, is_whole = first_bytes(chunks, LARGEST_FILE)
        if not is_whole:
            raise ToolError(f"{path} is over {LARGEST_FILE >> 20} MiB, which is too large to show")
        return content

    def _page(
        self,
        call: ToolCall,
        path: str,
        lines: Iterable[documents.Line | int],
        offset: int,
        limit: int,
    ) -> str:
        shown: list[str] = []
        size = 0
        for line in lines:
            if isinstance(line, int):
                if not shown and line:
                    raise ToolError(f"{path} has only {line} lines, so there is no line {offset}")
                break
            number = offset + len(shown)
            text = line.removesuffix("\r") if isinstance(line, str) else ""
            if len(text) > _LONGEST_LINE:
                text = f"{text[:_LONGEST_LINE]} [line truncated at {_LONGEST_LINE} characters]"
            size += len(text) + 8
            is_full = isinstance(line, bytes) and len(call.images) == images.MOST_IMAGES
            if len(shown) == limit or (shown and size > self.max_output) or is_full:
                shown.append(
                    f"[Output truncated: there are more lines. Go on with offset={number}.]"
                )
                break
            shown.append(f"{number:6}\t{_attach(call, line) if isinstance(line, bytes) else text}")
        return "\n".join(shown) or f"[{path} is empty]"


def _after(lines: Iterable[documents.Line], skip: int) -> Iterator[documents.Line | int]:
    lines = iter(lines)
    skipped = sum(1 for _ in islice(lines, skip))
    for line in lines:
        yield editing.as_shown(line) if isinstance(line, str) else line
    yield skipped


def _attach(call: ToolCall, data: bytes) -> str:
    try:
        image, about = images.prepare(data)
    except ToolError as error:
        return f"[{error}]"
    call.images.append(image)
    return f"[image {len(call.images)}: {about}]"
