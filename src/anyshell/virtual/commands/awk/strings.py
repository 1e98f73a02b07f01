"""The built-in functions on strings and regexes."""

import re
from collections import defaultdict

from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.patterns import Match, Regex

from .arrays import fill, refill
from .splitters import Splitter
from .state import State
from .values import Array, Text, TypedRegex, Value, is_array, is_unset, number, numeric

# Text, and the numbers of groups.
Template = tuple[str | int, ...]
_LONGEST = 1 << 53


def substr(text: str, start: float, length: float = _LONGEST) -> str:
    if not length >= 1 or start > _LONGEST:
        return ""
    offset = int(start) - 1 if start >= 1 else 0
    return text[offset : offset + int(length)] if length < _LONGEST else text[offset:]


@remembered(256)
def sub_template(replacement: str) -> Template:
    meanings: dict[str, Template] = {
        r"\\\&": (r"\&",),
        "\\" * 4: ("\\" * 2,),
        r"\\&": ("\\", 0),
        r"\&": ("&",),
        "&": (0,),
    }
    pieces = re.split(r"(\\\\\\[&\\]|\\{0,2}&)", replacement)
    template = tuple(part for piece in pieces if piece for part in meanings.get(piece, (piece,)))
    return template or ("",)


@remembered(256)
def _gensub_template(replacement: str, groups: int) -> Template:
    template: list[str | int] = []
    for piece in re.findall(r"(?s)\\.?|&|[^\\&]+", replacement):
        if piece == "&":
            template.append(0)
        elif piece[0] != "\\":
            template.append(piece)
        elif len(piece) == 1 or piece[1] not in "0123456789":
            template.append(piece[-1])
        elif int(piece[1]) <= groups:
            template.append(int(piece[1]))
    return tuple(template) or ("",)


def gensub(state: State, regex: Regex, replacement: str, which: Value, subject: str) -> str:
    template = _gensub_template(replacement, regex.groups)
    if isinstance(which, str) and which[:1] in ("g", "G"):
        return regex.substitute(template, subject)[0]
    position = number(which)
    if not position > 0:
        state.warn(f"gensub: third argument `{state.string(which)}' treated as 1")
    skip = int(min(position, _LONGEST)) - 1 if position >= 1 else 0
    return regex.substitute(template, subject, 1, skip)[0]


def note_match(state: State, found: Match[str] | None, groups: Array | None = None) -> int:
    """What match() does once it has searched."""
    start, end = found.span() if found else (-1, -2)
    variables = state.variables
    variables["$RSTART"] = start + 1
    variables["$RLENGTH"] = end - start
    if groups is not None:
        groups.clear()
        if found:
            _fill_groups(groups, found, variables["$SUBSEP"])
    return start + 1


def _fill_groups(groups: Array, found: Match[str], separator: str) -> None:
    for group in range(len(found.groups()) + 1):
        start, end = found.span(group)
        if start >= 0:
            groups[str(group)] = found[group]
            groups[f"{group}{separator}start"] = start + 1.0
            groups[f"{group}{separator}length"] = float(end - start)


def split_keeping_separators(
    text: str, splitter: Splitter, fields: tuple[Array, bool], separators: tuple[Array, bool]
) -> int:
    """Each array comes with whether its subscripts are kept as text."""
    found, between = splitter.parts(text)
    refill(*separators, between)
    return fill(found, *fields)


def length(state: State, value: Value) -> int:
    return len(value if type(value) is defaultdict else state.string(value))


def typeof(value: Value, unset: str) -> str:
    if is_unset(value) or (type(value) is defaultdict and not is_array(value)):
        return unset
    if type(value) is str:
        return "string" if numeric(value) is None else "strnum"
    names: dict[type, str] = {defaultdict: "array", Text: "string", TypedRegex: "regexp"}
    return names.get(type(value), "number")
