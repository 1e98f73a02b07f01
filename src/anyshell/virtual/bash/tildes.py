"""Tilde expansion."""

from __future__ import annotations

import re

from anyshell.syntax.tree import Literal, Parameter, Part, Word
from anyshell.virtual.kernel import HOME, USER_NAME

from .shell import Shell

_HOMES = {USER_NAME: HOME, "root": "/root"}


class Tilde(Part):
    """`text` is what follows the tilde."""

    __slots__ = ()


def mark_tildes(parts: list[Part], *, assigned: bool) -> list[Part]:
    """Finds a leading tilde and, in an assigned value or `name=value`, those after colons."""
    marked: list[Part] = []
    first = parts[0]
    head = re.match(r"[A-Za-z_]\w*(\[.*?\])?\+?=", first.text) if type(first) is Literal else None
    head = None if assigned else head
    for part in parts:
        text, done = part.text, 0
        if (assigned or head) and isinstance(part, Parameter) and ":~" in text:
            part = _in_operand(part)
        if type(part) is not Literal or "~" not in text:
            marked.append(part)
            continue
        for match in re.finditer(r"~([^/:]*)", text):
            start = match.start()
            leads = part is first and start == (head.end() if head else 0)
            follows_colon = (assigned or head) and text[start - 1 : start] == ":"
            if (leads or follows_colon) and (match.end() < len(text) or part is parts[-1]):
                marked += [Literal(text[done:start])] if start > done else []
                marked.append(Tilde(match[1]))
                done = match.end()
        marked += [Literal(text[done:])] if done < len(text) else []
    return marked


def _in_operand(node: Parameter) -> Parameter:
    if node.operand is None or not node.operand.parts or node.operator[-1] not in "-+":
        return node
    marked = Parameter(node.text, node.name)
    marked.prefix, marked.index, marked.operator = node.prefix, node.index, node.operator
    marked.operand = Word("", mark_tildes(node.operand.parts, assigned=True))
    return marked


def expand_tilde(sh: Shell, name: str) -> str:
    if name in ("", "+", "-"):
        value = sh.get({"": "HOME", "+": "PWD", "-": "OLDPWD"}[name])
        return value if value is not None else "~" + name if name else HOME
    if re.fullmatch(r"[-+]?[0-9]{1,9}", name):
        stack, place = [sh.directory, *sh.directories], abs(int(name))
        if place < len(stack):
            return stack[~place if name[0] == "-" else place]
    return _HOMES.get(name, "~" + name)
