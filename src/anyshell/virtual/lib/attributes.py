"""A file's mode and owners in words: for `ls -l`, `stat`, `chmod`, `find -perm` and archives."""

from __future__ import annotations

import re
from stat import S_IFREG, S_ISDIR, S_ISGID, S_ISUID, filemode
from typing import NamedTuple

from anyshell.virtual.kernel import USER_ID, USER_NAME, Stat

_NAMES = {0: "root", USER_ID: USER_NAME}
_KINDS = {
    "-": "regular file",
    "d": "directory",
    "l": "symbolic link",
    "p": "fifo",
    "s": "socket",
    "c": "character special file",
    "b": "block special file",
}
_WHO = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_WHAT = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0, "s": 0o6000, "t": 0o1000}
_SET_ID = S_ISUID | S_ISGID


def kind_name(status: Stat) -> str:
    if status.kind == S_IFREG and not status.st_size:
        return "regular empty file"
    return _KINDS.get(filemode(status.st_mode)[0], "weird file")


def owner_name(number: int) -> str:
    """A user's name or else the number. Each group has the name and number of its one user."""
    return _NAMES.get(number) or str(number)


def owner_number(name: str) -> int | None:
    """The number of the user or group with this name or number."""
    if name.isascii() and name.isdigit() and len(name) <= 10:
        return int(name)
    return next((number for number, known in _NAMES.items() if known == name), None)


def owner_exists(number: int) -> bool:
    return number in _NAMES


class _Step(NamedTuple):
    operator: str
    who: int
    """Zero if nobody was named, and then the umask applies."""
    bits: int
    letters: str
    mentioned: int
    """A directory keeps those of its set-ID bits that a step does not mention."""


class ModeChange:
    """A mode as `chmod` takes it, octal or symbolic."""

    __slots__ = ("_steps",)

    def __init__(self, steps: list[_Step]) -> None:
        self._steps = steps

    def apply(self, st_mode: int, umask: int = 0) -> int:
        """The new permission bits of a file that has `st_mode`, whose type matters too."""
        mode, is_directory = st_mode & 0o7777, S_ISDIR(st_mode)
        for operator, who, bits, letters, mentioned in self._steps:
            kept = _SET_ID & ~mentioned if is_directory else 0
            if letters in ("u", "g", "o"):
                bits = (mode >> 3 * "ogu".index(letters) & 7) * 0o111
            elif "X" in letters and (is_directory or mode & 0o111):
                bits |= 0o111
            bits &= (who or ~umask) & ~kept
            if operator == "=":
                mode &= (~who if who else 0) | kept
            mode = mode & ~bits if operator == "-" else mode | bits
        return mode


def parse_mode(text: str) -> ModeChange | None:
    """`None` if `text` is no mode."""
    if text and not text.strip("01234567"):
        bits = int(text, 8)
        mentioned = 0o7777 if len(text) > 4 else bits | 0o1777
        return ModeChange([_Step("=", 0o7777, bits, "", mentioned)]) if bits <= 0o7777 else None
    steps = []
    for clause in text.split(","):
        people, *actions = re.split(r"([-+=])", clause)
        if not actions or people.strip("ugoa"):
            return None
        who = _union(_WHO, people)
        for operator, letters in zip(actions[::2], actions[1::2], strict=True):
            if letters and not letters.strip("01234567"):
                if who or int(letters, 8) > 0o7777:
                    return None
                steps.append(_Step(operator, 0o7777, int(letters, 8), "", 0o7777))
            elif letters in ("u", "g", "o") or not letters.strip("rwxXst"):
                bits = _union(_WHAT, letters)
                steps.append(_Step(operator, who, bits, letters, bits & (who or 0o7777)))
            else:
                return None
    return ModeChange(steps)


def _union(table: dict[str, int], letters: str) -> int:
    bits = 0
    for letter in letters:
        bits |= table.get(letter, 0)
    return bits
