"""Starting the commands that find and xargs build."""

from __future__ import annotations

from anyshell.virtual.kernel import Main, OpenFile, Process

from .missing import advice_for
from .streams import encode

COMMAND_LINE_LIMIT = 131072
"""GNU's default for the bytes of one command line, each word's terminator included."""


def word_size(word: str) -> int:
    return 1 + (len(word) if word.isascii() else len(encode(word)))


def prepare(
    process: Process, argv: list[str], stdin: OpenFile | None = None, cwd: str | None = None
) -> tuple[Process, Main]:
    """A child that is ready to `call` or `start` the command. Raises as `execvp` fails."""
    child = process.fork()
    try:
        if cwd is not None:
            child.chdir(cwd)
        if stdin is not None:
            child.set_fd(0, stdin.share())
        main, child.argv = child.load(argv)
    except BaseException:
        child.exit(127)
        raise
    return child, main


def explain_failure(process: Process, program: str, shown: str, error: OSError) -> None:
    process.error(f"{shown}: {error.strerror}")
    if isinstance(error, FileNotFoundError) and (advice := advice_for(program)):
        process.report(advice, prefix=False)
