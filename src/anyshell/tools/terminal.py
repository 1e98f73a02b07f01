"""Output as a terminal would show it: no escape codes, and what was overwritten is gone."""

from __future__ import annotations

import re

_CONTROL = re.compile(
    r"""\x1b\[([0-?]*)[ -/]*([@-~])            # a command to the cursor, or a colour
    | \x1b[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)  # a title, a link or the like
    | \x1b[ -/]*[0-~]
    | \r?\n | [\r\x08]""",
    re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_RETURN = re.compile(r"\r(?!\n)")
_ROWS = 200
"""How far up the cursor can go, as on a tall screen."""
_COLUMNS = 500
"""How far a command can move the cursor to the right."""


def as_shown(text: str) -> str:
    """A line that ends in CRLF keeps it, so that the model can tell how a file is saved."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "\x1b" in text or "\b" in text or ("\r" in text and _RETURN.search(text)):
        return _Screen().show(text)
    return text


class _Screen:
    def __init__(self) -> None:
        self._lines = [""]
        self._endings = [""]
        self._row = self._column = 0
        # Long lines would be copied at each control character, so text that is only added waits.
        self._added: list[str] = []

    def show(self, text: str) -> str:
        position = 0
        for control in _CONTROL.finditer(text):
            if control.start() > position:
                self._added.append(text[position : control.start()])
            position = control.end()
            self._obey(control)
        self._added.append(text[position:])
        self._settle()
        while len(self._lines) > self._row + 1 and not self._lines[-1]:
            self._lines.pop()
        return "".join(map(str.__add__, self._lines, self._endings))

    def _settle(self) -> None:
        if text := "".join(self._added):
            line, start = self._lines[self._row], self._column
            self._column += len(text)
            self._lines[self._row] = line[:start].ljust(start) + text + line[self._column :]
        self._added.clear()

    def _obey(self, control: re.Match[str]) -> None:
        code, letter = control[0], control[2]
        if code[0] == "\x1b" and not (letter and letter in "ABCDEFGJK"):
            return
        self._settle()
        if letter:
            number = control[1]
            self._command(letter, int(number) if number.isdecimal() and len(number) < 9 else 0)
        elif code == "\b":
            self._column = max(self._column - 1, 0)
        elif code == "\r":
            self._column = 0
        else:
            self._down(code[-2:])
            self._column = 0
        if len(self._lines[self._row]) > 20 * _COLUMNS and code[-1] != "\n":
            self._down("")  # a terminal would have wrapped it, out of the cursor's reach
            self._column = 0

    def _down(self, ending: str) -> None:
        if self._row == len(self._lines) - 1:
            self._endings[-1] = ending
            self._lines.append("")
            self._endings.append("")
        self._row += 1

    def _command(self, letter: str, number: int) -> None:
        steps, last = number or 1, len(self._lines) - 1
        if letter in "AF":
            self._row = max(self._row - steps, last - _ROWS, 0)
        elif letter in "BE":
            self._row = min(self._row + steps, last)
        elif letter == "C":
            self._column = max(self._column, min(self._column + steps, _COLUMNS))
        elif letter == "D":
            self._column = max(self._column - steps, 0)
        elif letter == "G":
            self._column = min(steps - 1, _COLUMNS)
        elif letter == "K":
            line, column = self._lines[self._row], self._column
            kept = line[:column], " " * (column + 1) + line[column + 1 :], ""
            self._lines[self._row] = kept[min(number, 2)]
        elif (
            not number
        ):  # clearing the whole screen is ignored, since it is still in the scrollback
            del self._lines[self._row + 1 :], self._endings[self._row + 1 :]
            self._lines[-1], self._endings[-1] = self._lines[-1][: self._column], ""
        if letter in "EF":
            self._column = 0
