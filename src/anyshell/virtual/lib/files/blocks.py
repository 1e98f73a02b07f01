"""The unit in which ls, du and df show sizes."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.sizes import InvalidSize, size_formatter

_SHORTHANDS = {"human-readable": "human-readable", "si": "si", "k": "1024", "m": "1048576"}
_SHORTHANDS |= {"bytes": "1"}


def chosen_block_size(options: Options) -> str | None:
    key = options.last("block-size", *_SHORTHANDS)
    return key and (_SHORTHANDS.get(key) or options[key])


def inherited_block_size(environment: Mapping[str, str], program: str) -> str:
    """Empty if the environment names none, or none that makes sense."""
    for name in (f"{program.upper()}_BLOCK_SIZE", "BLOCK_SIZE", "BLOCKSIZE"):
        if name in environment:
            try:
                size_formatter(environment[name])
            except InvalidSize:
                break
            return environment[name]
    return ""


def is_scaled(block_size: str) -> bool:
    """Whether each size gets the unit that suits it."""
    return any(name.startswith(block_size.removeprefix("'")) for name in ("human-readable", "si"))


def formatter(block_size: str, status: int = 1) -> Callable[[int], str]:
    if block_size == "1":
        return str
    try:
        return size_formatter(block_size)
    except InvalidSize as error:
        raise Failure(error.about("--block-size", block_size), status) from None
