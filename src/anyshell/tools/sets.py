"""Several tools over one sandbox."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Unpack, overload

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.settings import HostPath

from .base import Binding, SharedSettings, Target, Tool
from .commands import Bash, Shell
from .files import ApplyPatch, Edit, Read, Write
from .jobs import Jobs
from .python import PythonRepl

_KINDS: dict[str, type[Tool[Any]]] = {
    kind.default_name: kind
    for kind in (Bash, Shell, PythonRepl, Read, Write, Edit, ApplyPatch, Jobs)
}
_USUAL = ("bash", "python_repl", "read", "write", "edit", "job")


class Toolset(Sequence[Tool[Any]]):
    """A sequence of tools, which can also be looked up by name."""

    def __init__(self, tools: Iterable[Tool[Any]]) -> None:
        self._tools = list(tools)
        self._by_name = {tool.name: tool for tool in self._tools}
        if len(self._by_name) < len(self._tools):
            raise ValueError("two tools have the same name; set name= on one")

    @overload
    def __getitem__(self, key: int | str) -> Tool[Any]: ...
    @overload
    def __getitem__(self, key: slice) -> list[Tool[Any]]: ...
    def __getitem__(self, key: int | str | slice) -> Tool[Any] | list[Tool[Any]]:
        return self._by_name[key] if isinstance(key, str) else self._tools[key]

    def __len__(self) -> int:
        return len(self._tools)

    def __iter__(self) -> Iterator[Tool[Any]]:
        return iter(self._tools)

    def get(self, name: str) -> Tool[Any] | None:
        """The tool of that name, if there is one."""
        return self._by_name.get(name)

    def on(self, sandbox: Target) -> Toolset:
        """The same tools, with no state, over another sandbox."""
        binding = sandbox if isinstance(sandbox, Binding) else Binding(sandbox)
        return Toolset(tool.on(binding) for tool in self._tools)

    def close(self) -> None:
        """Ends the tools' shell, notebook and jobs. The sandbox stays open."""
        for tool in self._tools:
            tool.close()


def toolset(
    sandbox: RestrictedSandbox | None = None,
    *,
    include: Iterable[str] | None = None,
    persistent: bool = False,
    skills: HostPath | None = None,
    **settings: Unpack[SharedSettings],
) -> Toolset:
    """`bash`, `python_repl` (if there is a Python), `read`, `write`, `edit` and `job`.

    `include` picks others by name, `persistent` is for `python_repl`, and `skills` is a host
    folder that adds the `skill` tool.
    """
    if include is None:
        has_python = sandbox is None or "python3" in sandbox.describe().programs
        include = [name for name in _USUAL if has_python or name != "python_repl"]
    binding = Binding(sandbox)
    tools: list[Tool[Any]] = []
    for name in include:
        if name not in _KINDS:
            raise ValueError(f"there is no tool named {name!r}; choose from {', '.join(_KINDS)}")
        if name == "python_repl":
            tools.append(PythonRepl(binding, persistent=persistent, **settings))
        else:
            tools.append(_KINDS[name](binding, **settings))
    if skills is not None:
        from .skills import Skills

        tools.append(Skills(binding, skills, **settings))
    return Toolset(tools)
