"""The options that say which sandbox to open, and what becomes of its changes."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anyshell.runtimes import open_sandbox
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.settings import SECRET_FILES, Mount, check_mounts

from .outcome import Outcome, exclusively

_CAN_MOUNT = ("memory", "jail", "docker", "auto")


def add_sandbox_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--runtime", default="memory", metavar="NAME", help="memory (default), auto, jail, ...")
    add("--dir", metavar="PATH", help="a host folder as the workspace; the host's copy is safe")
    add("--hide", action="append", default=[], metavar="GLOB", help="hide more of --dir")
    add("--show-secrets", action="store_true", help="do not hide .env files and keys in --dir")
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="set or pass a variable")
    add("--allow", action="append", default=[], metavar="URL", help="allow GETs under this prefix")
    add(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the runtime, such as image=python:3.13; the value may be JSON",
    )


def add_outcome_arguments(parser: ArgumentParser, *, diff: bool = True) -> None:
    add = parser.add_argument
    parser.set_defaults(diff=False)
    if diff:
        add("--diff", action="store_true", help="show the changes afterwards")
    add("--apply", action="store_true", help="write the changes to --dir afterwards")
    add("--ignored", action="store_true", help="include new files that Git ignores")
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
        options["mounts"] = [_mount(arguments, options.get("workdir", "/workspace"))]
    try:
        box = open_sandbox(arguments.runtime, **options)
    except TypeError as error:
        raise ValueError(f"check --option for the {arguments.runtime} runtime: {error}") from error
    try:
        if arguments.dir is not None and not _mounts(arguments):
            from anyshell.sandbox.hiding import Hiding

            tree = Hiding.of(check_mounts([_mount(arguments, "/workspace")])[0]).visible_tree()
            box._runtime.write_tree(box.workdir, tree)
    except BaseException:
        box.close()
        raise
    return box


def _mount(arguments: Namespace, target: str) -> Mount:
    usual = () if arguments.show_secrets else SECRET_FILES
    return Mount(arguments.dir, target, hide=(*usual, *arguments.hide))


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
    with exclusively(arguments.state), open_from(arguments) as box:
        outcome = Outcome(
            box, arguments, copied=arguments.dir is not None and not _mounts(arguments)
        )
        outcome.resume()
        try:
            yield box
        except (KeyboardInterrupt, BrokenPipeError):
            arguments.apply = arguments.diff = False  # half-done work is kept, never applied
            outcome.conclude()
            raise
        outcome.conclude()
