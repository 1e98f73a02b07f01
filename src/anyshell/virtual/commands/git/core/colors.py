"""Colours, for when they are asked for. There is no terminal, so "auto" means none."""

from __future__ import annotations

from .arguments import Arguments
from .errors import Fatal, Unsupported
from .session import Git

RESET = "\033[m"
_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white", "", "default")
_STYLES = {"bold": 1, "dim": 2, "italic": 3, "ul": 4, "blink": 5, "reverse": 7, "strike": 9}


def wants_color(git: Git, arguments: Arguments, area: str) -> bool:
    usual = git.config.get(f"color.{area}") or git.config.get("color.ui", "auto")
    return "no-color" not in arguments and arguments.get("color", usual) in ("", "always")


def refuse_color(arguments: Arguments) -> None:
    if arguments.get("color") in ("", "always"):
        raise Unsupported("--color=always for this command")


def escape_for(description: str) -> str:
    """For "bold red" and the like."""
    styles, colors, base = set(), [], 30
    for word in description.lower().split():
        name = word.removeprefix("bright")
        if word == "reset":
            return RESET
        if word in _STYLES:
            styles.add(_STYLES[word])
            continue
        if name and name in _NAMES:
            colors.append(str(base + _NAMES.index(name) + 60 * (name != word)))
        elif word.isascii() and word.isdigit() and len(word) < 4:
            number = int(word)
            basic = base + number + 52 * (number > 7)
            colors.append(str(basic) if number < 16 else f"{base + 8};5;{number}")
        elif len(word) == 7 and word[0] == "#" and not word[1:].strip("0123456789abcdef"):
            colors.append(";".join(map(str, [base + 8, 2, *bytes.fromhex(word[1:])])))
        elif word != "normal":
            raise Fatal(f"invalid color value: {description}")
        base = 40
    codes = [*map(str, sorted(styles)), *colors]
    return f"\033[{';'.join(codes)}m" if codes else ""


def painted(text: str, description: str, wanted: bool = True) -> str:
    return escape_for(description) + text + RESET if wanted else text
