"""The options that say which sandbox to open, and what becomes of its changes."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from anyshell.errors import Conflict
from anyshell.runtimes import open_sandbox
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.settings import Mount

if TYPE_CHECKING:
    from anyshell.sandbox.versions import Checkpoint
    from anyshell.sandbox.workspace.changes import Changes

_CAN_MOUNT = ("memory", "jail", "docker", "auto")


def add_sandbox_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--runtime", default="memory", metavar="NAME", help="memory (default), auto, jail, ...")
    add("--dir", metavar="PATH", help="a host folder as the workspace; the host's copy is safe")
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="set or pass a variable")
    add("--allow", action="append", default=[], metavar="URL", help="allow GETs under this prefix")
    add(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the runtime, such as image=python:3.13; the value may be JSON",
    )


def add_outcome_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--diff", action="store_true", help="show the changes afterwards")
    add("--apply", action="store_true", help="write the changes to --dir afterwards")
    add("--state", metavar="FILE", help="keep the files and shell state here between invocations")


def _option(text: str) -> tuple[str, Any]:
    import json

    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--option takes NAME=VALUE, not {text!r}")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), value


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals and name not in os.environ:
        raise ValueError(f"--env {name}: that variable is not set")
    return name, value if equals else os.environ[name]


def open_from(arguments: Namespace) -> Sandbox:
    """The sandbox of `add_sandbox_arguments`. `--dir` is copied where it cannot be mounted."""
    options = dict(map(_option, arguments.option))
    if isinstance(options.get("limits"), dict):
        from anyshell.sandbox.settings import Limits

        options["limits"] = Limits(**options["limits"])
    if arguments.env:
        options["env"] = dict(map(_variable, arguments.env))
    if arguments.allow:
        from anyshell.sandbox.network import NetworkPolicy

        options["network"] = NetworkPolicy(arguments.allow)
    if arguments.dir is not None and not os.path.isdir(arguments.dir):
        raise ValueError(f"--dir {arguments.dir}: there is no such folder")
    if _mounts(arguments):
        options["mounts"] = [Mount(arguments.dir, options.get("workdir", "/workspace"))]
    try:
        box = open_sandbox(arguments.runtime, **options)
    except TypeError as error:
        raise ValueError(f"check --option for the {arguments.runtime} runtime: {error}") from error
    try:
        if arguments.dir is not None and not _mounts(arguments):
            box.upload(arguments.dir, box.workdir)
    except BaseException:
        box.close()
        raise
    return box


def _mounts(arguments: Namespace) -> bool:
    return arguments.dir is not None and arguments.runtime in _CAN_MOUNT


@contextmanager
def workspace(arguments: Namespace, *, one_shot: bool = False) -> Iterator[Sandbox]:
    """Opens the sandbox, and afterwards shows, applies, keeps or discards its changes."""
    if arguments.apply and arguments.dir is None:
        raise ValueError("--apply needs --dir, the folder to write to")
    if arguments.state and arguments.dir is not None and not _mounts(arguments):
        raise ValueError(f"--state with --dir needs a runtime that mounts: {', '.join(_CAN_MOUNT)}")
    if one_shot and arguments.runtime == "memory":
        arguments.option = ["in_process=true", *arguments.option]  # it has no neighbours
    with open_from(arguments) as box:
        copied = arguments.dir is not None and not _mounts(arguments)
        start = box.checkpoint() if copied else None
        if arguments.state and os.path.exists(arguments.state):
            _restore(box, arguments)
        try:
            yield box
        except (KeyboardInterrupt, BrokenPipeError):
            arguments.apply = arguments.diff = False  # half-done work is kept, never applied
            _conclude(box, arguments, start)
            raise
        _conclude(box, arguments, start)


def _restore(box: Sandbox, arguments: Namespace) -> None:
    from anyshell.sandbox.workspace.snapshots import holds_changes_only

    if holds_changes_only(arguments.state) != (arguments.dir is not None):
        advice = "it was saved without --dir" if arguments.dir else "it needs its --dir"
        raise ValueError(f"--state {arguments.state}: {advice}")
    box.restore(arguments.state)


def _conclude(box: Sandbox, arguments: Namespace, start: Checkpoint | None) -> None:
    if arguments.state:
        box.snapshot(arguments.state, changes_only=arguments.dir is not None)
    if arguments.dir is None and not arguments.diff:
        return
    changes = box.changes(start)
    if not changes:
        return
    if arguments.diff:
        _show(changes)
    count = len(changes) or len(changes.with_directories)
    what = f"{count} change{'s' * (count != 1)}"
    if arguments.apply:
        _apply(changes, arguments)
        if arguments.state:
            box.snapshot(arguments.state, changes_only=True)
        _say(f"{what} applied to {arguments.dir}")
    elif arguments.state:
        _say(f"{what} kept in {arguments.state}" + "; --apply writes them" * bool(arguments.dir))
    elif arguments.dir is not None:
        _say(f"{what} discarded; --diff shows them, --apply writes them to {arguments.dir}")


def _apply(changes: Changes, arguments: Namespace) -> None:
    """The sandbox is about to close, so work that cannot be applied is kept as a patch."""
    try:
        changes.apply(arguments.dir)
    except (Conflict, OSError):
        if not arguments.state:
            from tempfile import NamedTemporaryFile

            with NamedTemporaryFile(prefix="anyshell-", suffix=".patch", delete=False) as file:
                file.writelines(changes.patch_lines())
            _say(f"the changes are kept for `git apply` in {file.name}")
        raise


def _say(message: str) -> None:
    print(f"anyshell: {message}", file=sys.stderr)


def printable(text: str) -> str:
    """What a sandbox wrote must not be able to hide anything behind terminal escapes."""
    return "".join(it if it.isprintable() or it in "\t\n" else repr(it)[1:-1] for it in text)


def _show(changes: Changes) -> None:
    """A patch for `git apply` into a pipe, and a coloured diff on a terminal."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(changes.patch_lines())
    else:
        in_header = False
        for line in str(changes).split("\n")[:-1]:
            in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
            style = "1" if in_header else {"+": "32", "-": "31", "@": "36"}.get(line[:1])
            shown = printable(line)
            print(f"\033[{style}m{shown}\033[m" if style and not os.getenv("NO_COLOR") else shown)
    sys.stdout.flush()
