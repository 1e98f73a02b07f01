"""The tools `read`, `write` and `edit`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.job import OnOutput

from . import editing
from .base import TextTool
from .schema import Schema, ToolError, field, record

_LINES = 2000
_LONGEST_LINE = 2000
_LARGEST_EDIT = 64 << 20


class _FileTool(TextTool):
    def _path_field(self) -> dict[str, Schema]:
        return {"path": field("string", "The file's path, absolute or from the working directory.")}

    def _details(self) -> str:
        return f"Relative paths start from {self.cwd}."

    def resolve(self, path: str) -> str:
        if not path:
            raise ToolError("'path' is empty")
        return path if path.startswith("/") else f"{self.cwd.rstrip('/')}/{path}"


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
                yield start + chunk[position : min(end, position + 4 * _LONGEST_LINE + 8)]
            position, start = end + 1, b""
        start = (start + chunk[position:])[: 4 * _LONGEST_LINE + 8]
    if start and skipped < skip:
        skipped += 1
    elif start:
        yield start
    yield skipped


class Read(_FileTool):
    default_name = "read"
    read_only = True

    def _describe(self) -> str:
        return f"Read a text file in the sandbox, with line numbers, {_LINES} lines at a time."

    def _input_schema(self) -> Schema:
        return record(
            self._path_field(),
            {
                "offset": field("integer", "The first line to show, counting from 1."),
                "limit": field("integer", f"How many lines to show: {_LINES} by default."),
            },
        )

    def _run(
        self, on_output: OnOutput | None, path: str, offset: int = 1, limit: int = _LINES
    ) -> str:
        shown: list[str] = []
        size = 0
        for line in _lines_from(self.sandbox.read_chunks(self.resolve(path)), offset - 1):
            if isinstance(line, int):
                if not shown and line:
                    raise ToolError(f"{path} has only {line} lines, so there is no line {offset}")
                break
            if b"\0" in line:
                raise ToolError(
                    f"{path} is binary or UTF-16; look at it with file, xxd or iconv in the shell"
                )
            number = offset + len(shown)
            text = editing.as_shown(line.removesuffix(b"\r"))
            if len(text) > _LONGEST_LINE:
                text = f"{text[:_LONGEST_LINE]} [line truncated at {_LONGEST_LINE} characters]"
            size += len(text) + 8
            if len(shown) == limit or (shown and size > self.max_output):
                shown.append(
                    f"[Output truncated: there are more lines. Go on with offset={number}.]"
                )
                break
            shown.append(f"{number:6}\t{text}")
        return "\n".join(shown) or f"[{path} is empty]"


class Write(_FileTool):
    default_name = "write"

    def _describe(self) -> str:
        return "Create or overwrite a file in the sandbox, making its folders."

    def _input_schema(self) -> Schema:
        return record({**self._path_field(), "content": field("string", "The whole content.")})

    def _run(self, on_output: OnOutput | None, path: str, content: str) -> str:
        with self.sandbox.editing():
            self.sandbox.write_text(self.resolve(path), content)
        count = content.count("\n") + (content[-1:] not in ("", "\n"))
        return f"Wrote {count} line{'s' * (count != 1)} to {path}."


class Edit(_FileTool):
    default_name = "edit"

    def _describe(self) -> str:
        return (
            "Replace one piece of text in a file in the sandbox. old_str must occur exactly once, "
            "so include enough of the lines around it. Line endings and all other bytes are kept."
        )

    def _input_schema(self) -> Schema:
        return record(
            {
                **self._path_field(),
                "old_str": field("string", "The text to replace, without line numbers."),
                "new_str": field("string", "The text to put in its place. It may be empty."),
            }
        )

    def _run(self, on_output: OnOutput | None, path: str, old_str: str, new_str: str) -> str:
        return self.rework(path, lambda content: editing.replace_once(content, old_str, new_str))

    def rework(self, path: str, change: Callable[[bytes], tuple[bytes, int]]) -> str:
        absolute, sandbox = self.resolve(path), self.sandbox
        with sandbox.editing():
            if sandbox.stat(absolute).size > _LARGEST_EDIT:
                raise ToolError(f"{path} is over {_LARGEST_EDIT >> 20} MiB; edit it with sed -i")
            content, line = change(sandbox.read_bytes(absolute))
            sandbox.write_bytes(absolute, content)
        return f"Edited {path} at line {line}."


class TextEditor(_FileTool):
    """The three tools above as one, in the shape that Anthropic's models are trained on."""

    default_name = "str_replace_based_edit_tool"

    def _describe(self) -> str:
        return "View, create and edit text files in the sandbox."

    def _input_schema(self) -> Schema:
        commands = ["view", "create", "str_replace", "insert"]
        lines = {"type": "integer"}
        return record(
            {"command": field("string", "What to do.", enum=commands), **self._path_field()},
            {
                "view_range": field(
                    "array", "The first and last line; -1 is the end.", items=lines
                ),
                "file_text": field("string", "For create: the whole content."),
                "old_str": field("string", "For str_replace: text that occurs exactly once."),
                "new_str": field("string", "For str_replace: the text to put in its place."),
                "insert_line": field("integer", "For insert: the line to follow.", minimum=0),
                "insert_text": field("string", "For insert: the lines to add."),
            },
        )

    def _run(self, on_output: OnOutput | None, command: str, path: str, **given: Any) -> str:
        def needed(name: str) -> Any:
            if name not in given:
                raise ToolError(f"{command} needs {name!r}")
            return given[name]

        path = self.resolve(path)
        if command == "view":
            return self._view(path, given.get("view_range", [1, -1]))
        if command == "create":
            return Write(self._binding)._run(None, path, needed("file_text"))
        if command == "str_replace":
            return Edit(self._binding)._run(None, path, needed("old_str"), given.get("new_str", ""))
        line = needed("insert_line")
        text = given["new_str"] if "new_str" in given else needed("insert_text")
        return Edit(self._binding).rework(path, lambda it: editing.insert(it, line, text))

    def _view(self, path: str, lines: list[Any]) -> str:
        if self.sandbox.stat(path).is_dir:
            names = [it.name + "/" * it.is_dir for it in self.sandbox.list_dir(path)]
            more = [f"[and {len(names) - _LINES} more]"] if len(names) > _LINES else []
            return "\n".join(names[:_LINES] + more) or f"[{path} is empty]"
        match lines:
            case [int(first), int(last)] if first >= 1 and (last >= first or last == -1):
                read = Read(self._binding, max_output=self.max_output)
                shown = read._run(None, path, first, _LINES if last == -1 else last - first + 1)
                return re.sub(r"with offset=(\d+)\.\]\Z", r"from line \1.]", shown)
        raise ToolError("'view_range' must be the first and last line, such as [1, 50]")
