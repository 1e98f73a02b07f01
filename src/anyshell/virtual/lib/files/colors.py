"""`ls --color=always`, after `LS_COLORS`."""

from __future__ import annotations

from collections.abc import Mapping
from stat import S_IFDIR, S_IFREG, S_ISGID, S_ISUID, S_ISVTX, S_IWOTH, filemode

from anyshell.virtual.kernel import Stat

_USUAL = (
    "di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:cd=01;33:ex=01;32:"
    "su=37;41:sg=30;43:st=37;44:ow=34;42:tw=30;42:"
)
_KINDS = {"-": "fi", "d": "di", "l": "ln", "p": "pi", "s": "so", "c": "cd", "b": "bd"}
_SPECIAL = {
    S_IFREG: [(S_ISUID, "su"), (S_ISGID, "sg"), (0o100, "ex"), (0o010, "ex"), (0o001, "ex")],
    S_IFDIR: [(S_ISVTX | S_IWOTH, "tw"), (S_IWOTH, "ow"), (S_ISVTX, "st")],
}
_TERMINALS = ("xterm", "screen", "tmux", "linux", "vt100", "rxvt", "ansi", "konsole", "putty")
_RESET = "\x1b[0m"


def has_colors(environment: Mapping[str, str]) -> bool:
    terminal = environment.get("TERM", "")
    known = terminal.startswith(_TERMINALS) or "color" in terminal
    return bool(known or environment.get("LS_COLORS") or environment.get("COLORTERM"))


class Palette:
    def __init__(self, environment: Mapping[str, str], resets_first: bool = True) -> None:
        rules = (_USUAL + environment.get("LS_COLORS", "")).split(":")
        self._colors = dict(rule.partition("=")[::2] for rule in rules)
        self._endings = [(key[1:].lower(), key) for key in reversed(self._colors) if key[:1] == "*"]
        self._opening = _RESET * resets_first

    def paint(self, label: str, name: str, status: Stat | None, orphan: bool = False) -> str:
        color = self._colors.get(self._key(name, status, orphan))
        if not color:
            return label
        opening, self._opening = self._opening, ""
        return f"{opening}\x1b[{color}m{label}{_RESET}"

    def _key(self, name: str, status: Stat | None, orphan: bool) -> str:
        if status is None:
            return "mi" if self._colors.get("mi", "").strip("0") else "or"
        if orphan and "or" in self._colors:
            return "or"
        for bits, key in _SPECIAL.get(status.kind, ()):
            if status.st_mode & bits == bits and self._colors[key].strip("0"):
                return key
        key = _KINDS.get(filemode(status.st_mode)[0], "or")
        if key == "fi":
            return next((rule for end, rule in self._endings if name.lower().endswith(end)), key)
        return key
