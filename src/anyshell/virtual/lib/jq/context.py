"""What a running jq program can reach outside its input."""

from collections.abc import Callable, Iterable
from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.streams import encode


def clean(text: str) -> str:
    """Arguments may hold bytes that are not UTF-8, and JSON strings may not."""
    return text if text.isascii() else encode(text).decode(errors="replace")


class Context:
    # The path of a computed value. With None, to look inside such a value for a path is an error.
    nowhere: tuple[Any, ...] | None = None

    def __init__(self, process: Process) -> None:
        self.process = process
        self.check = process.check
        self.variables: dict[str, Any] = {}  # by "$name"
        self.inputs: Iterable[Any] = ()
        self.filename: Callable[[], str | None] = lambda: None
        self.line_number: Callable[[], int] = lambda: 0
        self.library_paths = ["~/.jq", "$ORIGIN/../lib/jq", "$ORIGIN/../lib"]
        self.program_directory = process.cwd
        # Builtins that a dialect adds or replaces, by "name/arity".
        self.extensions: dict[str, Any] = {}
        self.labels = 0
        self.abandoned: list[Any] = []

    def environment(self) -> dict[str, str]:
        return {clean(name): clean(value) for name, value in self.process.env.items()}
