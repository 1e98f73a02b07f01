"""The `sqlite3` command. Its code is `guest.sqlite`, which runs inside the interpreter."""

from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, command

from .programs import run


@command(
    "sqlite3 [OPTION]... [DATABASE [SQL]...]",
    "Run SQL and dot-commands, from the arguments or standard input, on a database file.\n"
    "Options: -header -noheader -separator TEXT -newline TEXT -nullvalue TEXT -cmd COMMAND\n"
    "-init FILE -bail -echo -readonly -batch, and an output mode: -ascii -box -column -csv\n"
    "-html -json -line -list -markdown -quote -table -tabs. `.help` lists the dot-commands.",
    raw=True,
    banner="3.51.2",
    differences="no full-text search, R-trees, generate_series, write-ahead log or extensions.",
)
def sqlite3(process: Process, options: Options) -> int:
    source = "from _sandbox.sqlite.shell import main\nraise SystemExit(main())"
    return run(process, "tool", source, process.argv)
