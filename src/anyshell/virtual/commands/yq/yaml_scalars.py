"""How a scalar is spelled in YAML."""

import math
import re
from typing import Any

from anyshell.virtual.lib.jq.numbers import NUMBERS, Spelled, number_text
from anyshell.virtual.lib.jq.printer import to_json

from .yaml_reader import resolve

TIMESTAMP = re.compile(
    r"\d{4}-\d\d?-\d\d?(?:[Tt ]\d\d?:\d\d?:\d\d?(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?)?"
)
OLD_BOOLEAN = re.compile("(?i)y|yes|n|no|on|off")
"""Strings that YAML 1.1 takes for booleans, which keep their quotes under -P."""
_BINARY = re.compile("[-+]?0b[01_]+")
_INDICATOR = re.compile(r"""^(?:[][{},#&*!|>'"%@` ]|[-?](?: |$)|---|\.\.\.)|:(?: |$)| #| $""")
_FLOW_INDICATOR = re.compile(r"[][{},?:]")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def plain_text(value: Any) -> str:
    """A scalar with no quotes."""
    if type(value) in NUMBERS:
        if type(value) is Spelled:
            return value.text
        if math.isfinite(value):
            return number_text(value)
        return ".nan" if value != value else ".inf" if value > 0 else "-.inf"
    return value if type(value) is str else to_json(value)


def integer_of(value: Any) -> int | None:
    """The exact value of a number that is written as an integer."""
    if type(value) is not Spelled:
        return value if type(value) is int else None
    if re.fullmatch(r"-?[1-9][0-9]{0,999}", value.text):
        return int(value.text)
    return int(value) if re.fullmatch(r"[-+]?(0[xo]\w+|[0-9_]{1,99})", value.text) else None


def _double_quoted(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04X}", to_json(text))


def _block(text: str, margin: str, step: int, comment: str) -> str:
    body = text.removesuffix("\n")
    chomping = "-" if body == text else "+" if body.endswith("\n") else ""
    indentation = str(step) if text.lstrip("\n").startswith(" ") else ""
    lines = [margin + " " * step + line if line else "" for line in body.split("\n")]
    return "\n".join([f"|{indentation}{chomping}{comment}", *lines])


def spell(value: Any, style: str, margin: str | None, step: int = 2, comment: str = "") -> str:
    """In the style asked for, if that can hold the value. `margin` is None within a line."""
    if type(value) is not str:
        return plain_text(value) + comment
    if _UNPRINTABLE.search(value):
        style = '"'
    elif "\n" in value or style in ("|", ">"):
        fits = value.strip() and not re.search(r"[ \t]$|^\t", value, re.MULTILINE)
        if style != '"' and fits and margin is not None:
            return _block(value, margin, step, comment)
        style = '"'
    elif style != "'" and (
        "\t" in value or resolve(value) is not value or value == "<<" or _BINARY.fullmatch(value)
    ):
        style = '"'
    elif not style and (
        _INDICATOR.search(value) or (margin is None and _FLOW_INDICATOR.search(value))
    ):
        style = "'"
    if style == "'":
        return "'" + value.replace("'", "''") + "'" + comment
    return (_double_quoted(value) if style == '"' else value) + comment


def spell_key(key: str) -> str:
    return _double_quoted(key) if "\n" in key else spell(key, "", "")
