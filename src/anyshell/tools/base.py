"""What every tool has in common: its settings, its sandbox, and the path of a call."""

from __future__ import annotations

from _thread import RLock
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypedDict, TypeVar, Unpack

from anyshell.errors import UnknownLanguage
from anyshell.runtimes import open_sandbox
from anyshell.sandbox.job import DEFAULT_TIMEOUT, OnOutput
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Description

from .hooks import After, Approve, Before, Hooks, ToolCall
from .images import Image
from .schema import Schema, ToolError, check
from .shared_shell import SharedShell
from .written import Recorder, work_among

R = TypeVar("R")
T = TypeVar("T")

DEFAULT_MAX_TIMEOUT = 600.0
DEFAULT_MAX_CHARACTERS = 30_000


class SharedSettings(TypedDict, total=False):
    instructions: str
    """Added to the end of the description."""
    cwd: str
    """Where commands start and relative paths lead. It is made if it is missing."""
    timeout: float
    """Seconds that a call gets when the model names none."""
    max_timeout: float
    """The most that the model may ask for."""
    max_output: int
    """Characters of each stream that the model sees."""
    before: Before | Sequence[Before]
    approve: Approve
    after: After | Sequence[After]


class Settings(SharedSettings, total=False):
    name: str
    description: str
    """Replaces the description that is built from the sandbox."""


class Binding:
    """The sandbox of a tool or a set of tools. Given none, it makes an in-memory one when used."""

    def __init__(self, sandbox: RestrictedSandbox | None) -> None:
        self.given = sandbox is not None
        self.lock = RLock()
        self.shell = SharedShell()
        """That of the set's first `bash` tool."""
        self.has_python_tool = False
        self._kept: dict[str, Any] = {}
        self._sandbox = sandbox and sandbox.restricted()
        self._home = ""

    @property
    def sandbox(self) -> RestrictedSandbox:
        with self.lock:
            if self._sandbox is None:
                self._sandbox = open_sandbox("memory").restricted()
            return self._sandbox

    @cached_property
    def about(self) -> Description:
        return self.sandbox.describe()

    @cached_property
    def recorder(self) -> Recorder:
        recorder: Recorder = self.sandbox._sessions.kept.setdefault(
            __name__, Recorder(self.sandbox)
        )
        return recorder

    def keep(self, name: str, make: Callable[[], T]) -> T:
        """A tool's state. Another tool of that name, put on this binding, goes on with it."""
        with self.lock:
            if name not in self._kept:
                self._kept[name] = make()
            kept: T = self._kept[name]
            return kept

    def home(self) -> str:
        self._home = self._home or self.sandbox.run("printf %s ~").stdout
        if not self._home.startswith("/"):
            raise ToolError("this sandbox has no home directory; give the path without '~'")
        return self._home


Target = RestrictedSandbox | Binding | None


class Reply(NamedTuple):
    """All that came of a call."""

    value: Any
    """What calling the tool returns: a dict or text."""
    is_error: bool
    """The call was not carried out. A command that ran and failed is not an error."""
    images: list[Image]
    """What the model should see besides: charts that its code showed, or an image that it read."""
    files: list[str]
    """The absolute paths of the files that the call made or changed in the working directory."""

    @classmethod
    def error(cls, value: Any) -> Reply:
        """The reply to a call that was not carried out."""
        return cls(value, True, [], [])

    @property
    def text(self) -> str:
        """`value` as the model gets it: a dict becomes JSON."""
        if isinstance(self.value, str):
            return self.value
        import orjson

        return orjson.dumps(self.value).decode()


def _parsed(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        import json

        try:
            arguments = json.loads(arguments or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            raise ToolError(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, Mapping):
        raise ToolError("the arguments must be a JSON object")
    return arguments


class Tool(ABC, Generic[R]):
    """Call it with keywords, or `await tool.aio(...)`. It never closes its sandbox."""

    default_name: ClassVar[str]
    output_schema: ClassVar[Schema | None] = None
    """`None` for a tool that returns text."""
    read_only: ClassVar[bool] = False
    runs_code: ClassVar[bool] = False

    def __init__(self, sandbox: Target = None, **settings: Unpack[Settings]) -> None:
        if unknown := settings.keys() - Settings.__optional_keys__:
            raise TypeError(f"{self.default_name}() has no setting {min(unknown)!r}")
        self._binding = sandbox if isinstance(sandbox, Binding) else Binding(sandbox)
        self._settings: dict[str, Any] = dict(settings)
        self.name = settings.get("name", self.default_name)
        ceiling = settings.get("max_timeout")
        self.timeout = settings.get("timeout", min(DEFAULT_TIMEOUT, ceiling or DEFAULT_TIMEOUT))
        self.max_timeout = max(DEFAULT_MAX_TIMEOUT, self.timeout) if ceiling is None else ceiling
        self.max_output = settings.get("max_output", DEFAULT_MAX_CHARACTERS)
        if not 0 < self.timeout <= self.max_timeout:
            raise ValueError("timeout must be positive and no more than max_timeout")
        if self.max_output < 1:
            raise ValueError("max_output must be a positive number of characters")
        self._hooks = Hooks(settings.get("before"), settings.get("approve"), settings.get("after"))

    @property
    def sandbox(self) -> RestrictedSandbox:
        return self._binding.sandbox

    @property
    def has_sandbox(self) -> bool:
        """Whether it was given one. If not, a framework may put it `on` its agent's."""
        return self._binding.given

    def on(self, sandbox: Target) -> Self:
        """A tool with the same settings, and no state, over another sandbox."""
        return type(self)(sandbox, **self._settings)

    @cached_property
    def cwd(self) -> str:
        if "cwd" not in self._settings:
            return self.sandbox.workdir
        self.sandbox.make_dir(self._settings["cwd"])
        return self.sandbox.absolute(self._settings["cwd"])

    @property
    def description(self) -> str:
        """What the model is told of the tool. It names the files that are there now."""
        return self._description(self._details)

    @property
    def summary(self) -> str:
        """The description without what it says of the sandbox, for one that is not yet known."""
        return self._description(str)

    def _description(self, details: Callable[[], str]) -> str:
        text = self._settings.get("description") or f"{self._describe()}\n{details()}".rstrip()
        return "\n\n".join(filter(None, [text, self._settings.get("instructions")]))

    def _details(self) -> str:
        return ""

    @cached_property
    def input_schema(self) -> Schema:
        return self._input_schema()

    def __call__(self, /, **arguments: Any) -> R:
        value: R = self.reply(arguments, files=False).value
        return value

    async def aio(self, /, **arguments: Any) -> R:
        """Cancelling the task kills the command."""
        value: R = (await self.reply_aio(arguments, files=False)).value
        return value

    def reply(
        self,
        arguments: Mapping[str, Any] | str,
        on_output: OnOutput | None = None,
        *,
        files: bool = True,
    ) -> Reply:
        """Answers a model's call, which may be JSON text.

        `on_output(stream, data)` sees output as it comes. `files=False` leaves `Reply.files` empty.
        Only a dead sandbox, or a hook's own exception, is raised.
        """
        try:
            call = ToolCall(self.name, self._check(_parsed(arguments)))
            call = self._hooks.admit(call, partial(check, self.input_schema))
            call.on_output = on_output
            try:
                value = self._perform(call, files or self._hooks.sees_results)
            except OSError as error:
                place = f"{error.filename}: " if error.filename else ""
                raise ToolError(f"{place}{error.strerror or error}") from error
        except (ToolError, UnknownLanguage) as error:
            return Reply.error(self._failure(f"Error: {error}"))
        return Reply(self._hooks.finish(call, value), False, call.images, call.files)

    async def reply_aio(
        self,
        arguments: Mapping[str, Any] | str,
        on_output: OnOutput | None = None,
        *,
        files: bool = True,
    ) -> Reply:
        """As `reply`. `on_output` is called on a worker thread."""
        from anyshell.sandbox.aio import in_thread

        return await in_thread(self.reply, arguments, on_output, files=files)

    def close(self) -> None:
        """Ends any shell, interpreter or job that the tool keeps. Closing the sandbox does too."""

    def _perform(self, call: ToolCall, lists_files: bool) -> R:
        if not self.runs_code:
            value = self._run(call, **call.arguments)
        elif not lists_files:
            return self._run_code(call)
        else:
            recorder = self._binding.recorder
            recorder.start(call.files)
            try:
                value = self._run_code(call)
            except BaseException:
                recorder.abandon(call.files)
                raise
            recorder.finish(call.files)
        if call.files:
            call.files = work_among(call.files, self.sandbox.workdir) if lists_files else []
        return value

    def _run_code(self, call: ToolCall) -> R:
        if (functions := self.sandbox._runtime.functions) is None:
            return self._run(call, **call.arguments)
        with functions.serving(self._hooks):
            return self._run(call, **call.arguments)

    def _check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return check(self.input_schema, arguments)

    @abstractmethod
    def _describe(self) -> str: ...

    @abstractmethod
    def _input_schema(self) -> Schema: ...

    @abstractmethod
    def _run(self, *arguments: Any, **keywords: Any) -> R:
        """Takes the `ToolCall`, then the checked arguments as keywords."""

    @abstractmethod
    def _failure(self, message: str) -> R: ...

    def __repr__(self) -> str:
        return f"<tool {self.name}>"


class TextTool(Tool[str]):
    def _failure(self, message: str) -> str:
        return message
