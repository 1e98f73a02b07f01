"""A file's lines, within the budget."""

from __future__ import annotations

from anyshell.linediff import compare
from anyshell.virtual.lib.limits import reserve

_LINE_COST = 96
"""Bytes for each line's object, and its place in the tables that compare it."""


def lines_of(data: bytes) -> list[bytes]:
    if len(data) > 1 << 16:
        reserve(data.count(b"\n") * _LINE_COST)
    return compare.lines_of(data)
