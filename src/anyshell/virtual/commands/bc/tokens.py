"""bc's tokens. Lines are read only when needed, since each statement runs as soon as it ends."""

import re
from collections.abc import Callable, Iterator
from typing import NoReturn

from anyshell.virtual.lib.limits import check_budget

_KEYWORDS = {
    *("auto", "break", "continue", "define", "else", "for", "halt", "if", "length", "limits"),
    *("print", "quit", "read", "return", "sqrt", "void", "warranty", "while"),
}
_SHORT_LINE = 200
_TOKEN = re.compile(
    r"""[ \t]*+(?:(?P<skip>\Z(?<=[ \t])|\\\n|\#[^\n]*|/\*.*?\*/)
    | (?P<name>[a-z][a-z0-9_]*)
    | (?P<number>(?=\.?[0-9A-Z])(?:[0-9A-Z]|\\\n)*+\.?(?:[0-9A-Z]|\\\n)*+)
    | (?P<string>"[^"]*")
    | (?P<open>"|/\*)
    | (?P<symbol>[-+*/%^<>=!]=|\+\+|--|&&|\|\||[-+*/%^<>=!(){}\[\],;.&\n])
    | (?P<illegal>.))""",
    re.VERBOSE | re.DOTALL,
)


class BadSyntax(Exception):
    """The statement is dropped; bc then reads on."""


class Tokens:
    """`token` is a keyword, a symbol, or: name, number, string, end."""

    def __init__(self, lines: Iterator[str], complain: Callable[[int, str], None]) -> None:
        self._lines = lines
        self._complain = complain
        self._text = ""
        self._position = self._depth = 0
        self._token: str | None = None
        self.value = ""
        self.line = 1
        self.is_damaged = False  # it has skipped a character that it does not know

    @property
    def token(self) -> str:
        while self._token is None:
            self._token = self._scan()
        return self._token

    def take(self) -> str:
        if (token := self._token or self.token) in "\n{}":
            self.line += token == "\n"
            self._depth += (token == "{") - (token == "}")
        self._token = None
        return self.value

    def skip_statement(self) -> None:
        """Goes past the end of the line, and of any block that the line is in."""
        while self.token != "end" and (self.take() != "\n" or self._depth > 0):
            pass
        self._depth = 0

    def accept(self, token: str) -> bool:
        if (self._token or self.token) != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> str:
        if self.token != token:
            self.fail()
        return self.take()

    def fail(self, message: str = "syntax error") -> NoReturn:
        self._complain(self.line + (self.token == "\n"), message)
        raise BadSyntax

    def _read_until(self, is_enough: Callable[[str], bool]) -> bool:
        pieces = [self._text[self._position :]]
        for line in self._lines:
            pieces.append(line)
            if is_enough(line):
                self._text, self._position = "".join(pieces), 0
                return True
        self._text, self._position = "", 0
        return False

    def _scan(self) -> str | None:
        if self._position > _SHORT_LINE:
            check_budget()
        found = _TOKEN.match(self._text, self._position)
        if not found:
            check_budget()
            return None if self._read_until(lambda line: not line.endswith("\\\n")) else "end"
        kind = found.lastgroup
        text = found[kind or 0]
        if kind == "open":
            if not self._read_until(lambda line: text[::-1] in line):
                message = 'illegal character: "' if text == '"' else "EOF encountered in a comment."
                self._complain(self.line, message)
            return None
        self._position, self.value = found.end(), text
        if kind == "symbol" or text in _KEYWORDS:
            return text
        if kind == "name" or (kind == "number" and text.isdigit()):
            return kind
        self.line += text.count("\n")
        if kind == "illegal":
            code = text.encode("utf-8", "surrogateescape")[0]
            shown = f"^{chr(code + 64)}" if code < 32 else text if code < 127 else f"\\{code:03o}"
            self._complain(self.line, f"illegal character: {shown}")
            self.is_damaged = True
        return None if kind in ("skip", "illegal") else kind
