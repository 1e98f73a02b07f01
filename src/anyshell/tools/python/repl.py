"""Runs code in a new interpreter for each call, or in a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from anyshell.tools.base import Settings, Target
from anyshell.tools.commands import ShellResult, StatelessTool
from anyshell.tools.hooks import ToolCall
from anyshell.tools.schema import Schema, field, record

from . import displays
from .notebook import Notebook


class PythonRepl(StatelessTool):
    """A new interpreter for each call or, if `persistent`, one that lasts like a notebook's."""

    default_name = "python_repl"

    def __init__(
        self,
        sandbox: Target = None,
        *,
        language: str = "python3",
        persistent: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(sandbox, **settings)
        self._is_python = language.startswith(("python", "pypy"))
        if persistent and not self._is_python:
            raise ValueError(f"only Python can be persistent, not {language!r}")
        self._settings.update(language=language, persistent=persistent)
        self._language = language
        self._binding.has_python_tool |= self._is_python
        self._notebook: Notebook | None = None
        if persistent:
            key = f"notebook {self.name} {language}"
            self._notebook = self._binding.keep(key, lambda: Notebook(language))

    def _describe(self) -> str:
        state = (
            "Variables and imports carry over between calls, as in a notebook, and the value of "
            "a last expression is shown. await and !command work."
            if self._notebook
            else "Each call gets a new interpreter, so only files carry over. Print what you "
            "want to see."
        )
        showing = (
            " display(image), or plt.show() with matplotlib, shows you an image." * self._is_python
        )
        return f"Run code with {self._language}, in a sandbox. {state}{showing}"

    def _input_schema(self) -> Schema:
        optional = self._timeout_field()
        if self._notebook:
            optional["restart"] = field("boolean", "Start a new interpreter first. Files are kept.")
        return record({"code": field("string", "The code to run.")}, optional)

    def _check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if arguments.get("restart") in (True, "true") and arguments.get("code") is None:
            arguments = {**arguments, "code": ""}
        return super()._check(arguments)

    def _run(
        self, call: ToolCall, code: str, timeout: float | None = None, restart: bool = False
    ) -> ShellResult:
        sandbox, options = self.sandbox, self._limits(timeout, call)
        options["on_output"] = displays.without_announcements(call.on_output)
        options.update(cwd=self._start(), env=self._binding.shell.exported(sandbox))
        if self._notebook:
            result = self._notebook.run(sandbox, code, restart=restart, **options)
        else:
            code = displays.able_to_show(sandbox, code) if self._is_python else code
            result = sandbox.run_code(code, self._language, **options)
        return self._answer(displays.collect(sandbox, result, call.images), timeout)

    def close(self) -> None:
        if self._notebook:
            self._notebook.close()
