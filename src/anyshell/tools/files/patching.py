"""The `apply_patch` tool."""

from __future__ import annotations

from contextlib import suppress

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.session import quote
from anyshell.tools.hooks import ToolCall
from anyshell.tools.schema import Schema, ToolError, field, record

from . import patch_format
from .base import FileTool
from .changing import edited, for_editing, saved_like
from .text import TextFile

_FORMAT = """\
Add, change, move and delete files in the sandbox with one patch. Either all of it applies or \
none does.
*** Begin Patch
*** Add File: notes.txt
+every line of the new file
*** Update File: src/app.py
*** Move to: src/main.py (optional)
@@ def total(a, b): (optional: a line somewhere above the change)
 an unchanged line, about three of them on each side
-a line to remove
+a line to add
*** Delete File: old.txt
*** End Patch"""


class _Plan:
    """The files as they will be, worked out before anything is written."""

    def __init__(self, sandbox: RestrictedSandbox) -> None:
        self._sandbox = sandbox
        self._old: dict[str, bytes | None] = {}
        self.new: dict[str, bytes | None] = {}
        self.modes: dict[str, int] = {}

    def content(self, path: str) -> bytes | None:
        if path not in self._old:
            try:
                self._old[path] = for_editing(self._sandbox, path)
            except FileNotFoundError:
                self._old[path] = None
        return self.new.get(path, self._old[path])

    def carry_out(self) -> None:
        """Writes first and removes last, and takes the writes back if one fails."""
        sandbox, done = self._sandbox, []
        try:
            for path, content in sorted(self.new.items(), key=lambda item: item[1] is None):
                if content is not None:
                    sandbox.write_bytes(path, content)
                elif self._old[path] is not None:
                    sandbox.remove(path)
                done.append(path)
        except OSError:
            for path in reversed(done):
                with suppress(OSError):
                    old = self._old[path]
                    sandbox.remove(path) if old is None else sandbox.write_bytes(path, old)
            raise
        for path, mode in self.modes.items():
            if self.new[path] is not None and sandbox.stat(path).mode != mode:
                sandbox.run(f"chmod {mode:o} {quote(path)}")


class ApplyPatch(FileTool):
    """Changes several files with one patch, in the format that OpenAI's models are trained on."""

    default_name = "apply_patch"

    def _describe(self) -> str:
        return _FORMAT

    def _input_schema(self) -> Schema:
        return record({"input": field("string", "The patch, from its first line to its last.")})

    def _run(self, call: ToolCall, input: str) -> str:
        operations, plan = patch_format.parse(input), _Plan(self.sandbox)
        with self.sandbox.editing():
            report = []
            for operation in operations:
                path = self.resolve(operation.path)
                try:
                    report.append(self._plan(plan, path, operation))
                except ToolError as error:
                    raise ToolError(f"no file was changed. In {path}: {error}") from None
            plan.carry_out()
        call.files += [path for path, content in plan.new.items() if content is not None]
        return "\n".join(report)

    def _plan(self, plan: _Plan, path: str, operation: patch_format.Operation) -> str:
        content = plan.content(path)
        if operation.kind == "Add":
            text = patch_format.added_text(operation.body)
            plan.new[path] = saved_like(self.sandbox, path, text)[0]
            return f"{'Added' if content is None else 'Replaced'} {path}"
        if content is None:
            raise ToolError("there is no such file")
        if operation.kind == "Delete":
            plan.new[path] = None
            return f"Deleted {path}"
        if not operation.body and not operation.move_to:
            raise ToolError("the update has no hunk")
        if operation.body:
            file = TextFile(content)
            content = edited(file, lambda text: patch_format.apply(text, operation.body))[0]
        target = self.resolve(operation.move_to) if operation.move_to else path
        if target == path:
            plan.new[path] = content
            return f"Updated {path}"
        if plan.content(target) is not None:
            raise ToolError(f"{target} exists; delete it first to move this over it")
        with suppress(FileNotFoundError):  # it may be one that this patch adds
            plan.modes[target] = self.sandbox.stat(path).mode
        plan.new[path], plan.new[target] = None, content
        return f"Moved {path} to {target}"
