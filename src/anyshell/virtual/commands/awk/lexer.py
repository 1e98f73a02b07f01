"""Tokens, read one at a time because only the parser knows whether `/` starts a regex."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

from .errors import Rejected
from .tree import BUILTINS, POSIX_BUILTINS, Program

KEYWORDS = {
    *("BEGIN", "END", "BEGINFILE", "ENDFILE", "function", "if", "else", "while", "for", "do"),
    *("break", "continue", "next", "nextfile", "exit", "return", "delete", "in", "getline"),
    *("print", "printf", "switch", "case", "default"),
}
_SYNONYMS = {"**": "^", "**=": "^=", "func": "function"}
_TOKEN = re.compile(
    r"""(?:[ \t\r]+|\\\r?\n|\#[^\n]*)*+(?:
      (?P<name>[A-Za-z_]\w*(?:::[A-Za-z_]\w*)?)
    | (?P<number>0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    | (?P<string>"(?:[^"\\\n]+|\\.)*+")
    | (?P<symbol>\*\*=?|[-+*/%^<>=!]=|\+\+|--|&&|\|[|&]|>>|!~|[-+*/%^<>=!~?:;,$@|(){}\[\]\n])
    | (?P<end>\Z)
    | (?P<invalid>.))""",
    re.VERBOSE | re.DOTALL | re.ASCII,
).match
_REGEX = re.compile(
    r"(?:\\.|\[\^?\]?(?:\[:[a-z]+:\]|\\.|[^\]\n\\])*+\]|[^/\n\\])*+(?=/)", re.DOTALL
).match
_ESCAPES = re.compile(r"(?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+|\\.", re.DOTALL)
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_PLAIN_ESCAPES = {**_CONTROLS, "\n": "", "\\": "\\", '"': '"'}


def _decode_codes(escapes: str, encoding: str) -> str:
    """The text of a run of octal and hexadecimal escapes, each of which is one byte."""
    codes = escapes.split("\\")[1:]
    data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) & 255 for code in codes)
    return data.decode(encoding, "surrogateescape")


def unescape(text: str, warn: Callable[[str], None], encoding: str) -> str:
    def replace(found: re.Match[str]) -> str:
        letter = found[0][1]
        if len(found[0]) > 2 or letter in "01234567":
            return _decode_codes(found[0], encoding)
        if letter not in _PLAIN_ESCAPES:
            warn(f"escape sequence `\\{letter}' treated as plain `{letter}'")
        return _PLAIN_ESCAPES.get(letter, letter)

    return _ESCAPES.sub(replace, text) if "\\" in text else text


def _number(text: str) -> float:
    if text[0] == "0" and len(text) < 300:
        if text[1:2] in ("x", "X"):
            return float(int(text, 16))
        if not text.strip("01234567"):
            return float(int(text, 8))
    return float(text) if "x" not in text.lower() else float("inf")


class Lexer:
    """`token` is a keyword, a symbol, or: name, call, builtin, number, string, end."""

    parameters: list[str] | None = None  # of the function that it is in
    namespace = ""  # with its "::", unless it is awk's own

    def __init__(
        self, program: Program, text: str, lines_before: int, warn: Callable[[str], None]
    ) -> None:
        self.program = program
        self.text = text
        self.warn = warn
        self._warned: set[str] = set()
        self.line = lines_before + 1
        self.start = self.position = 0
        self.token = ""
        self.value: Any = None

    def advance(self) -> None:
        found = _TOKEN(self.text, self.position)
        assert found and found.lastgroup
        token = found.lastgroup
        start, self.position = found.span(token)
        self.line += self.text.count("\n", self.start, start)
        self.start = start
        self.value = text = found[token]
        if token == "symbol":
            token = _SYNONYMS.get(text, text)
        elif token == "name":
            if text in KEYWORDS or text == "func":
                token = _SYNONYMS.get(text, text)
            elif builtin := self._builtin_named(text):
                token, self.value = "builtin", builtin
            elif self.text.startswith("(", self.position):
                token = "call"
        elif token == "number":
            notation = self.program.notation
            self.value = (
                notation._replace(other_bases=True).number(text)
                if notation and notation.big
                else _number(text)
            )
        elif token == "string":
            self.value = unescape(text[1:-1], self._warn_here, self.program.encoding)
        elif token == "invalid":
            if text == '"':
                self.fail("unterminated string")
            if text == "\\":
                self.fail("backslash not last character on line")
            self.fail("syntax error" if text in "&." else f"invalid char '{text}' in expression")
        self.token = token

    def _builtin_named(self, text: str) -> str | None:
        """In another namespace, only POSIX's functions keep their names."""
        space, _, name = text.rpartition("::")
        if space:
            self.check_namespace(space)
            if name in KEYWORDS or name in POSIX_BUILTINS:
                self.error(
                    f"using reserved identifier `{name}' as second component of a qualified name"
                    " is not allowed"
                )
        if name not in BUILTINS or text in (self.parameters or ()):
            return None
        is_own = space == "awk" if space else not self.namespace or name in POSIX_BUILTINS
        return name if is_own else None

    def check_namespace(self, name: str) -> None:
        if name in KEYWORDS or name in BUILTINS:
            self.error(f"using reserved identifier `{name}' as a namespace is not allowed")

    def regex(self) -> str:
        """Reads again, as a regex, from the `/` that is the current token."""
        found = _REGEX(self.text, self.start + 1)
        if not found:
            self.start += 1
            self.fail("unterminated regexp")
        self.position = found.end() + 1
        self.advance()
        return found[0].replace("\\\n", "")

    def mark(self) -> tuple[int, int]:
        return self.start, self.line

    def rewind(self, mark: tuple[int, int]) -> None:
        self.start, self.line = mark
        self.position = self.start
        self.advance()

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.unexpected()

    def skip_newlines(self) -> None:
        while self.token == "\n":
            self.advance()

    def unexpected(self) -> NoReturn:
        if self.token == "end" and self.text.endswith("\n"):
            where = self.program.locate(self.line - 1)
            raise Rejected(
                f"{where}(END OF FILE)",
                f"{where}^ source files / command-line arguments must contain complete"
                " functions or rules",
            )
        if self.token == "\n":
            self.line += 1
        ended = self.token in ("\n", "end")
        self.fail("unexpected newline or end of string" if ended else "syntax error")

    def fail(self, message: str) -> NoReturn:
        """Shows the line, with a caret under the current token."""
        before = self.text[: self.start].rpartition("\n")[2]
        after = self.text[self.start :].partition("\n")[0]
        where = self.program.locate(self.line)
        indent = re.sub(r"[^\t]", " ", before)
        raise Rejected(f"{where}{before}{after}", f"{where}{indent}^ {message}")

    def error(self, message: str) -> NoReturn:
        raise Rejected(f"{self.program.locate(self.line)}error: {message}")

    def _warn_here(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.warn(f"{self.program.locate(self.line)}warning: {message}")
