"""A place in one -e expression or script file, which moves on by regular expressions."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.streams import encode

_BRACKET = r"\[\^?\]?(?:\[(?P<mark>[:.=]).*?(?:(?P=mark)\]|\Z)|[^\]\n])*\]?"
"""Inside one, the delimiter of a pattern is an ordinary character."""


class Source(NamedTuple):
    text: str
    file: str | None = None


class Cursor:
    def __init__(self, source: Source, expression: int) -> None:
        self._text, self._file = source
        self._expression = expression
        self._at = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        """Moves past the pattern if it comes next."""
        if found := re.compile(pattern, re.DOTALL).match(self._text, self._at):
            self._at = found.end()
        return found

    def word(self, pattern: str) -> str:
        """As `take`, after any blanks. Gives the text, or nothing."""
        found = self.take(f"[ \t]*+({pattern})")
        return found[1] if found else ""

    def enclosed(self, delimiter: str, *, is_pattern: bool) -> str | None:
        """The text up to an unescaped delimiter, which must come on this line."""
        mark, bracket = re.escape(delimiter), f"{_BRACKET}|" if is_pattern else ""
        found = self.take(rf"(?:(?!{mark})(?:{bracket}\\.?|[^\n]))*")
        if not (found and delimiter.strip("\n") and self.take(mark)):
            return None
        bare = ("\n", delimiter) if is_pattern or delimiter != "&" else ("\n",)
        return re.sub(
            rf"(?s){bracket}\\(?P<escaped>.)",
            lambda each: each["escaped"] if each["escaped"] in bare else each[0],
            found[0],
        )

    def place(self, *, at_start: bool = False) -> str:
        if self._file is not None:
            return f"file {self._file} line {self._text.count(chr(10), 0, self._at) + 1}"
        # The real program counts bytes, up to the first of the last character that it read.
        read = 0 if at_start or not self._at else len(encode(self._text[: self._at - 1])) + 1
        return f"-e expression #{self._expression}, char {read}"

    def fail(self, message: str) -> NoReturn:
        raise Failure(f"{self.place()}: {message}")

    def fail_at_next(self, message: str) -> NoReturn:
        """Blames the next character that is not blank."""
        self.word(".?")
        self.fail(message)
