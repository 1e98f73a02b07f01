"""Reads the import statements with which a program begins, before any interpreter has started."""

from __future__ import annotations

import os
import re
from itertools import accumulate
from stat import S_IFIFO, S_IFREG

from anyshell.virtual.kernel import OpenFile, Process

Step = tuple[str, tuple[str, ...] | None]
"""A module and the names taken from it. With `None`, it is imported only if it is a package."""

_HEAD = 8192
_ALREADY_TAKEN: list[Step] = [("os", ()), ("sys", ()), ("time", ())]
_NAME = r"[A-Za-z_]\w*"
_DOTTED = rf"{_NAME}(?:\.{_NAME})*"
_ALIAS = rf"(?: +as +{_NAME})?"
_BLANK = r"(?:[ \t]*(?:#.*)?\r?\n)*+"
_DOCSTRING = r'''[rR]?(?:"""(?:[^\\]|\\[\s\S])*?"""|\'\'\'(?:[^\\]|\\[\s\S])*?\'\'\')'''
_START = re.compile(rf"\ufeff?{_BLANK}(?:(?>{_DOCSTRING})(?=[ \t]*\r?\n))?")
# What is skipped of a `try` statement runs only if an import fails, which ends a rehearsal anyway.
_HANDLERS = r"(?:except\b.*\n(?:[ \t].*\n|\r?\n)*+)++(?:else:\r?\n)?"
_STATEMENT = re.compile(
    rf"{_BLANK}(?:{_HANDLERS}{_BLANK})?(?:try:\r?\n{_BLANK})?[ \t]*"
    rf"(?:import +(?P<modules>{_DOTTED}{_ALIAS}(?: *, *{_DOTTED}{_ALIAS})*)"
    rf"|from +(?P<source>{_DOTTED}) +import *(?P<names>\*|\([\w\s,]*\)| [\w ,]+))"
    r" *(?:; *|(?:#.*)?\r?\n)",
    re.ASCII,
)


def _first_words(listed: str) -> list[str]:
    return [part.split()[0] for part in listed.strip("()").split(",") if part.strip()]


def _with_parents(module: str) -> list[str]:
    return list(accumulate(module.split("."), "{}.{}".format))


def _leading_imports(source: str) -> list[Step]:
    start = _START.match(source)
    steps: list[Step] = []
    position = start.end() if start else 0
    while statement := _STATEMENT.match(source, position):
        if statement["source"]:
            steps += ((name, ()) for name in _with_parents(statement["source"]))
            steps.append((statement["source"], tuple(_first_words(statement["names"]))))
        else:
            for module in _first_words(statement["modules"]):
                steps += ((name, ()) for name in _with_parents(module))
        position = statement.end()
    # The smaller the steps, and the fewer that do nothing, the more programs share an image.
    return [step for step in dict.fromkeys(steps) if step not in _ALREADY_TAKEN]


def _peek(file: OpenFile) -> str:
    if file.kind not in (S_IFREG, S_IFIFO) or not file.wait_readable(0):
        return ""
    head = file.read(_HEAD)
    file.unread(head)
    return head.decode("utf-8", "replace")


def first_steps(process: Process, kind: str, target: str) -> list[Step]:
    if kind == "module":
        return [(name, None) for name in _with_parents(target)]
    if kind == "command":
        return _leading_imports((target + "\n")[:_HEAD])
    try:
        if kind == "stdin":
            return _leading_imports(_peek(process.stdin))
        if kind == "file" and (target.startswith("/dev/fd/") or process.kind(target) == S_IFREG):
            with process.open(target, os.O_RDONLY | os.O_NONBLOCK) as file:
                return _leading_imports(_peek(file))
    except OSError:
        pass
    return []
