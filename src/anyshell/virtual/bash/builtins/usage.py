"""How builtins read their options and numbers, which is not how GNU programs do."""

from __future__ import annotations

from ..faults import BuiltinError
from ..shell import Shell


def parse_options(
    sh: Shell, argv: list[str], letters: str, *, signs: str = "-"
) -> tuple[dict[str, str], list[str]]:
    """The options, last given last, and the operands. A letter before a colon takes a value.

    Any other option's value is its sign.
    """
    options: dict[str, str] = {}
    place = 1
    while place < len(argv):
        word = argv[place]
        if len(word) < 2 or word[0] not in signs:
            break
        place += 1
        if word == "--":
            break
        at = 1
        for letter in word[1:]:
            at += 1
            if letter not in letters or letter == ":":
                offer_help(sh, [argv[0], word])
                raise BuiltinError(f"{word[0]}{letter}: invalid option", usage=True)
            options.pop(letter, None)
            if letter + ":" not in letters:
                options[letter] = word[0]
                continue
            if at == len(word) and place == len(argv):
                raise BuiltinError(f"-{letter}: option requires an argument", usage=True)
            options[letter] = word[at:] or argv[place]
            place += at == len(word)
            break
    return options, argv[place:]


def offer_help(sh: Shell, argv: list[str]) -> None:
    if argv[1:2] == ["--help"]:
        sh.builtins["help"](sh, ["help", argv[0]])
        raise BuiltinError("", 2)


def integer(text: str) -> int | None:
    """A decimal that fits 64 bits, with blanks around it allowed."""
    if not (text.isdigit() and len(text) < 19):
        text = text.lstrip(" \t\n\r\f\v").rstrip(" \t")
        digits = text[1:] if text[:1] in ("-", "+") else text
        if not digits.isdigit() or len(digits.lstrip("0")) > 19 or len(digits) > 4000:
            return None
        return number if text.isascii() and -(1 << 63) <= (number := int(text)) < 1 << 63 else None
    return int(text) if text.isascii() else None


def print_lines(sh: Shell, lines: list[str]) -> None:
    if lines:
        sh.process.print("\n".join(lines))
