"""Lets the application see, rewrite, refuse or hold a tool call, and rework its result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .schema import ToolError

if TYPE_CHECKING:
    from anyshell.sandbox.functions import Function
    from anyshell.sandbox.job import OnOutput
    from anyshell.syntax.inspection import Inspection

    from .images import Image


class ToolCall:
    """A call on its way through the hooks."""

    def __init__(self, tool: str, arguments: dict[str, Any], is_function: bool = False) -> None:
        self.tool = tool
        """The name of the tool or function."""
        self.is_function = is_function
        """Whether it is code in the sandbox that calls one of the application's `functions`."""
        self.arguments = arguments
        """The arguments, once they have been checked."""
        self.images: list[Image] = []
        """For an `after` hook: the images that the model will get. It may change the list."""
        self.files: list[str] = []
        """For an `after` hook: the files that the call made or changed."""
        self.on_output: OnOutput | None = None

    @property
    def command(self) -> str | None:
        """The shell command, if the call has one."""
        # The text editor's `command` is one of its own verbs.
        return (
            None if self.is_function or "path" in self.arguments else self.arguments.get("command")
        )

    @cached_property
    def script(self) -> Inspection | None:
        """The programs and redirections in `command`, and what cannot be known before it runs.

        `None` for a call with no command, such as Python code or a job's input, of which the
        parser can tell nothing.
        """
        from anyshell.syntax import inspect

        return None if self.command is None else inspect(self.command)

    def __repr__(self) -> str:
        return f"<ToolCall {self.tool}>"


class Refuse(NamedTuple):
    """Returned by a `before` hook: nothing runs, and the model is told why."""

    reason: str


class Ask(NamedTuple):
    """Returned by a `before` hook: the call runs only if `approve` says yes."""

    reason: str


Verdict = Refuse | Ask | Mapping[str, Any] | str | None
"""`None` lets a call go on. A mapping replaces some of its arguments, and a string its command."""
Before = Callable[[ToolCall], Verdict | Awaitable[Verdict]]
Approve = Callable[[ToolCall, str], bool | Awaitable[bool]]
After = Callable[[ToolCall, Any], Any]
"""Returns the result to give the model, or `None` to keep it."""
Check = Callable[[Mapping[str, Any]], dict[str, Any]]


def _settled(value: Any) -> Any:
    if isinstance(value, Awaitable):
        from anyshell.sandbox.aio import resolve

        return resolve(value)
    return value


def _listed(hooks: Any) -> Sequence[Any]:
    return () if hooks is None else (hooks,) if callable(hooks) else tuple(hooks)


class Hooks:
    def __init__(
        self,
        before: Before | Sequence[Before] | None,
        approve: Approve | None,
        after: After | Sequence[After] | None,
    ) -> None:
        self._before: Sequence[Before] = _listed(before)
        self._approve = approve
        self._after: Sequence[After] = _listed(after)
        self.sees_results = bool(self._after)

    def __eq__(self, other: object) -> bool:
        """The tools of a set have the same hooks, which are to see a function's call once."""
        return isinstance(other, Hooks) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return len(self._before)

    def __call__(
        self, function: Function, arguments: dict[str, Any], run: Callable[[dict[str, Any]], Any]
    ) -> Any:
        """Takes a call of one of the application's functions through the hooks."""
        try:
            call = self.admit(ToolCall(function.name, arguments, True), function.check)
        except ToolError as error:
            raise PermissionError(str(error)) from None
        return self.finish(call, run(call.arguments))

    def admit(self, call: ToolCall, check: Check) -> ToolCall:
        """The call as it is to run. Approval is asked last, for what will really run."""
        questions = []
        for hook in self._before:
            verdict = _settled(hook(call))
            if isinstance(verdict, Refuse):
                raise ToolError(f"the call was refused: {verdict.reason}")
            if isinstance(verdict, Ask):
                questions.append(verdict.reason)
            elif isinstance(verdict, str | Mapping):
                changed = {"command": verdict} if isinstance(verdict, str) else verdict
                call = ToolCall(call.tool, check({**call.arguments, **changed}), call.is_function)
            elif verdict is not None:
                raise TypeError(f"a before hook cannot return {type(verdict).__name__}")
        if questions:
            reason = "; ".join(questions)
            if self._approve is None or not _settled(self._approve(call, reason)):
                raise ToolError(f"the call needs approval and did not get it: {reason}")
        return call

    def finish(self, call: ToolCall, result: Any) -> Any:
        for hook in self._after:
            reworked = _settled(hook(call, result))
            result = result if reworked is None else reworked
        return result
