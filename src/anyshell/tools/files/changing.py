"""The tools `write` and `edit`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.tools.hooks import ToolCall
from anyshell.tools.schema import Schema, ToolError, field, record

from . import editing
from .base import ENCODING, LARGEST_FILE, PATH, FileTool, first_bytes
from .text import TextFile, codec_named

Change = Callable[[str], tuple[str, list[int]]]
"""Gives a text's new form, and the offsets at which it changed."""

_SAMPLE = 1 << 20


def for_editing(sandbox: RestrictedSandbox, path: str) -> bytes:
    content, is_whole = first_bytes(sandbox.read_chunks(path), LARGEST_FILE)
    if not is_whole:
        raise ToolError(f"{path} is over {LARGEST_FILE >> 20} MiB; edit it with sed -i")
    return content


def edited(file: TextFile, change: Change) -> tuple[bytes, int, int]:
    """The new content, the line of the first change, and how many there were."""
    ends_in_cr = file.newline == "\r"
    old = file.text.replace("\r", "\n") if ends_in_cr else file.text
    try:
        new, offsets = change(old)
    except ToolError as error:
        raise ToolError(f"{error} {file.doubt}".rstrip()) from None
    content = file.changed(new.replace("\n", "\r") if ends_in_cr else new)
    return content, editing.line_at(old, offsets[0]), len(offsets)


def _with_ends_of(file: TextFile, text: str) -> str:
    """Where a file mixes them, the lines that stay end as they did, so that a diff is small."""
    if file.text.count("\r\n") in (0, file.text.count("\n")):
        return text.replace("\n", file.newline)
    old: defaultdict[str, list[str]] = defaultdict(list)
    for line in reversed(editing.lines_of(file.text)):
        old[line.replace("\r\n", "\n")].append(line)
    lines = editing.lines_of(text)
    return "".join(old[it].pop() if old[it] else it.replace("\n", file.newline) for it in lines)


def saved_like(sandbox: RestrictedSandbox, path: str, text: str) -> tuple[bytes, str]:
    """The text in the conventions of the file that it replaces, and a phrase that names them."""
    try:
        start, is_whole = first_bytes(sandbox.read_chunks(path), _SAMPLE)
    except OSError:  # if it matters, writing will say so
        return text.encode(), ""
    file = TextFile(start if is_whole or b"\0" in start else start[: start.rfind(b"\n") + 1])
    if "\0" in file.text:
        return text.encode(), ""
    if file.mark:
        text = text.removeprefix("\ufeff")
    if "\r" not in text:
        text = _with_ends_of(file, text)
    return file.replaced(text), file.conventions()


class Write(FileTool):
    """Creates or overwrites a file. One that exists keeps its encoding and line ends."""

    default_name = "write"

    def _describe(self) -> str:
        return (
            "Create or overwrite a file in the sandbox, making its folders. A file that exists "
            "keeps its encoding and line endings."
        )

    def _input_schema(self) -> Schema:
        exactly = field("string", "To save the content exactly as it is, in this encoding.")
        content = field("string", "The whole content.")
        return record({**PATH, "content": content}, {"encoding": exactly})

    def _run(self, call: ToolCall, path: str, content: str, encoding: str | None = None) -> str:
        path = self.resolve(path)
        with self.sandbox.editing():
            if encoding:
                data, kept = _encoded(content, encoding), ""
            else:
                data, kept = saved_like(self.sandbox, path, content)
            self.sandbox.write_bytes(path, data)
        call.files.append(path)
        count = content.count("\n") + (content[-1:] not in ("", "\n"))
        return f"Wrote {count} line{'s' * (count != 1)} to {path}{kept and f' (kept: {kept})'}."


def _encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(codec_named(encoding))
    except UnicodeEncodeError as error:
        raise ToolError(f"{encoding} has no {text[error.start]!r}; nothing was written") from None


class Edit(FileTool):
    """Replaces a piece of text in a file, and leaves its other bytes alone."""

    default_name = "edit"

    def _describe(self) -> str:
        return (
            "Replace text in a file in the sandbox. Unless replace_all is set, old_str must occur "
            "exactly once, so include enough of the lines around it. The file's encoding, line "
            "endings and all other bytes are kept."
        )

    def _input_schema(self) -> Schema:
        return record(
            {
                **PATH,
                "old_str": field("string", "The text to replace, without line numbers."),
                "new_str": field("string", "The text to put in its place. It may be empty."),
            },
            {"replace_all": field("boolean", "Replace every occurrence."), **ENCODING},
        )

    def _run(
        self,
        call: ToolCall,
        path: str,
        old_str: str,
        new_str: str,
        replace_all: bool = False,
        encoding: str | None = None,
    ) -> str:
        if "\ufffd" in old_str and not encoding:
            encoding = self._as_quoted(path, old_str)
        return self.rework(
            call,
            path,
            lambda text: editing.replace(text, old_str, new_str, every=replace_all),
            encoding,
        )

    def _as_quoted(self, path: str, old: str) -> str | None:
        """The shell's output is decoded as UTF-8, so a quotation from there may need the same."""
        shown = editing.as_shown(TextFile(for_editing(self.sandbox, self.resolve(path))).text)
        return None if "\ufffd" in shown else "utf-8"

    def rework(self, call: ToolCall, path: str, change: Change, encoding: str | None = None) -> str:
        path, sandbox = self.resolve(path), self.sandbox
        with sandbox.editing():
            content, line, count = edited(TextFile(for_editing(sandbox, path), encoding), change)
            sandbox.write_bytes(path, content)
        call.files.append(path)
        if count > 1:
            return f"Edited {path} in {count} places, the first at line {line}."
        return f"Edited {path} at line {line}."
