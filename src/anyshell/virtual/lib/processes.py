"""What ps and pgrep say of a process."""

from __future__ import annotations

from anyshell.virtual.kernel import Process


def everyone(process: Process) -> list[Process]:
    process.sleep(0.002)  # a job that was just started may not have become its program yet
    return [each for _, each in sorted(process.kernel.processes.items())]


def parent_id(process: Process) -> int:
    parent = process.parent
    return parent.pid if parent is not None and parent.status is None else 1


def command_line(process: Process) -> str:
    return " ".join(process.argv).replace("\n", " ")


def short_name(process: Process) -> str:
    """As Linux keeps it: a script goes by its own name, cut to 15 characters."""
    argv = process.argv
    is_script = (
        argv[0].startswith("/") and process.name in ("bash", "sh") and "/" in "".join(argv[1:2])
    )
    return (argv[1].rpartition("/")[2] if is_script else process.name)[:15]
