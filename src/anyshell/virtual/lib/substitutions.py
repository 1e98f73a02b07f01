"""The parts of `s/old/new/` that rename and tar --transform share."""

from __future__ import annotations

import re
from collections.abc import Callable

from anyshell.virtual import patterns

Rule = Callable[[str], str]

CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
CASES: dict[str, Callable[[str], str]] = {
    "lc": str.lower,
    "uc": str.upper,
    "ucfirst": lambda text: text[:1].upper() + text[1:],
    "lcfirst": lambda text: text[:1].lower() + text[1:],
}
_CASE_ESCAPES = {"L": "lc", "U": "uc", "u": "ucfirst", "l": "lcfirst"}


def delimited(text: str) -> tuple[str, str]:
    """What stands between the first character and its partner, and what follows."""
    opener, depth = text[:1], 1
    for token in re.finditer(r"\\.|.", text[1:], re.DOTALL):
        depth += -1 if token[0] == CLOSERS.get(opener, opener) else token[0] == opener
        if not depth:
            return text[1 : token.end()], text[token.end() + 1 :]
    raise ValueError("the expression is not terminated")


def expand(tokens: list[str], match: patterns.Match[str], name: str) -> str:
    """Each of `tokens` is a character, an escape or a reference such as `$1`, `$&` or `$_`."""
    text, groups = "", (match[0], *match.groups())
    lasting: Rule = str
    once: Rule = str
    for token in tokens:
        piece, key = token[-1], token[1:].strip("{}")
        if token in ("\\U", "\\L", "\\E"):
            lasting = CASES.get(_CASE_ESCAPES.get(key, ""), str)
            continue
        if token in ("\\u", "\\l"):
            once = CASES[_CASE_ESCAPES[key]]
            continue
        if key.isdigit() or token == "$&":
            number = int(key[:9]) if key.isdigit() else 0
            piece = groups[number] or "" if number < len(groups) else ""
        piece = {"$_": name, "\\t": "\t", "\\n": "\n"}.get(token, piece)
        text += once(lasting(piece))
        once = str if piece else once
    return text
