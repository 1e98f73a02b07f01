"""The options that say which tools a model gets."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anyshell.sandbox.base import Sandbox
from anyshell.tools import Toolset, toolset


def add_tool_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--tools", metavar="NAME,...", help="by default bash,python_repl,read,write,edit,job")
    add("--persistent", action="store_true", help="python_repl keeps its variables")
    add("--skills", metavar="PATH", help="a folder of skills to offer")


def tools_from(arguments: Namespace, box: Sandbox, **settings: Any) -> Toolset:
    include = arguments.tools.split(",") if arguments.tools else None
    return toolset(
        box, include=include, persistent=arguments.persistent, skills=arguments.skills, **settings
    )


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"{error}: install anyshell with its [{extra}] extra") from error
