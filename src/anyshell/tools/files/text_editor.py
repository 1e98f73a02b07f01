"""Anthropic's text editor tool."""

from __future__ import annotations

import re
from typing import Any

from anyshell.tools.hooks import ToolCall
from anyshell.tools.schema import Schema, ToolError, field, record

from . import editing
from .base import PATH, FileTool
from .changing import Edit, Write
from .reading import LINES, Read


class TextEditor(FileTool):
    """`read`, `write` and `edit` as one tool, in the shape that Claude is trained on."""

    default_name = "str_replace_based_edit_tool"

    def _describe(self) -> str:
        return "View, create and edit files in the sandbox. view also shows images."

    def _input_schema(self) -> Schema:
        commands = ["view", "create", "str_replace", "insert"]
        lines = {"type": "integer"}
        return record(
            {"command": field("string", "What to do.", enum=commands), **PATH},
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

    def _run(self, call: ToolCall, command: str, path: str, **given: Any) -> str:
        def needed(name: str) -> Any:
            if name not in given:
                raise ToolError(f"{command} needs {name!r}")
            return given[name]

        path = self.resolve(path)
        if command == "view":
            return self._view(call, path, given.get("view_range", [1, -1]))
        if command == "create":
            return Write(self._binding)._run(call, path, needed("file_text"))
        if command == "str_replace":
            return Edit(self._binding)._run(call, path, needed("old_str"), given.get("new_str", ""))
        line = needed("insert_line")
        text = given["new_str"] if "new_str" in given else needed("insert_text")
        Edit(self._binding).rework(call, path, lambda it: editing.insert(it, line, text))
        return f"Edited {path} at line {line + 1}."

    def _view(self, call: ToolCall, path: str, lines: list[Any]) -> str:
        if self.sandbox.stat(path).is_dir:
            names = [it.name + "/" * it.is_dir for it in self.sandbox.list_dir(path)]
            more = [f"[and {len(names) - LINES} more]"] if len(names) > LINES else []
            return "\n".join(names[:LINES] + more) or f"[{path} is empty]"
        match lines:
            case [int(first), int(last)] if first >= 1 and (last >= first or last == -1):
                read = Read(self._binding, max_output=self.max_output)
                # This tool has no way to ask for a notebook's JSON, which an edit has to quote.
                encoding = "utf-8" if path.endswith(".ipynb") else None
                count = LINES if last == -1 else last - first + 1
                shown = read._run(call, path, first, count, encoding)
                return re.sub(
                    r"(?m)^(\[Output .*)with offset=(\d+)\.\]$", r"\1from line \2.]", shown
                )
        raise ToolError("'view_range' must be the first and last line, such as [1, 50]")
