"""Reads what lies between words: blanks, comments, keywords, here-documents and aliases."""

from __future__ import annotations

import re
from collections.abc import Mapping

from . import tree
from .tree import ParseError, Part, Redirect, Word
from .words import END, WordReader

_blanks = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n\0]*)?").match
_bare = re.compile(r"(?:[^ \t\n;&|<>()\\\0]+|\\[^\n])*+").match
_BROKEN_TOKEN = r"""[^ \t\n'"\\`#\0]{1,64}+\\\n(?=\S)"""
_TOKEN = r";;&|;;|;&|&&|\|\||\|&|<<[-<]?|[<>]&|>>|<>|>\||&>>?|[;&|<>()]"


def delimiter_of(redirect: Redirect) -> str:
    """The line that ends a here-document: its word without quotes, and not expanded."""

    def unquoted(parts: list[Part]) -> str:
        return "".join(
            unquoted(part.parts)
            if isinstance(part, tree.DoubleQuoted)
            else f"`{part.text}`"
            if isinstance(part, tree.Backquoted)
            else part.text
            for part in parts
        )

    return redirect.target.value or unquoted(redirect.target.parts)


class TokenReader(WordReader):
    __slots__ = (
        "_after_blank_alias",
        "_broken_tokens",
        "_documents",
        "_expanding",
        "_substitutions",
        "aliases",
        "warnings",
    )

    def __init__(self, text: str, line: int = 1, *, extglob: bool = False) -> None:
        super().__init__(text, line, extglob=extglob)
        self.aliases: Mapping[str, str] | None = None
        self.warnings: list[tuple[int, str]] = []
        self._documents: list[Redirect] = []
        self._expanding: list[tuple[str, int]] = []
        self._after_blank_alias = 0
        self._substitutions = 0
        self._broken_tokens = "\\\n" in text and bool(re.search(r"\S\\\n\S", text))

    def skip_rest_of_line(self) -> None:
        """To go on after an error."""
        self.position = self.text.find("\n", self.position) + 1 or len(self.text) - 1
        self._documents = []

    def _skip(self) -> str:
        """Passes blanks and a comment, and returns the next character."""
        if self.text[self.position] in " \t\\#":
            match = _blanks(self.text, self.position)
            assert match is not None
            self.position = match.end()
        if self._broken_tokens:
            self._mend_token()
        return self.text[self.position]

    def _mend_token(self) -> None:
        """Takes out a backslash and newline that cut a keyword, name or operator in two."""
        while match := re.compile(_BROKEN_TOKEN).match(self.text, self.position):
            self._line = self.line() + 1
            self.text = self.text[: match.end() - 2] + self.text[match.end() :]

    def skip_lines(self) -> str:
        while (char := self._skip()) == "\n":
            self._newline()
        return char

    def _newline(self) -> None:
        if self.text[self.position] == "\n":
            self.position += 1
        if self._documents:
            documents, self._documents = self._documents, []
            for redirect in documents:
                redirect.document = self._document(redirect)

    def _document(self, redirect: Redirect) -> str:
        text, start = self.text, self.position
        delimiter = delimiter_of(redirect)
        strips, joins = redirect.operator == "<<-", redirect.expands
        lines = []
        position, last = start, len(text) - 1
        while position < last:
            line, begin = "", position
            while True:
                end = text.find("\n", position)
                end = last if end < 0 else end
                piece, position = text[position:end], min(end + 1, last)
                if not (joins and piece[-1:] == "\\" and end < last):
                    break
                if (len(piece) - len(piece.rstrip("\\"))) % 2 == 0:
                    break
                line += piece[:-1]
            line += piece
            if strips and line != delimiter:
                line = line.lstrip("\t")
            if line == delimiter:
                break
            if self._substitutions and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
                position = text.index(delimiter, begin) + len(delimiter)
                break
            lines.append(line + "\n")
        else:
            opened = self.line() - (text[start - 1] == "\n")
            self.position = max(last - 1, 0)
            warning = f"here-document at line {opened} delimited by end-of-file"
            self.warnings.append((self.line(), f"{warning} (wanted `{delimiter}')"))
        self.position = position
        return "".join(lines)

    def _peek(self) -> str:
        """The next word as it is written, which is how keywords are recognised."""
        match = _bare(self.text, self.position)
        assert match is not None
        return match[0]

    def _take(self, keyword: str) -> bool:
        if self._peek() != keyword:
            return False
        self.position += len(keyword)
        return True

    def _expect(self, keyword: str) -> None:
        if not self._take(keyword):
            raise self.unexpected()

    def _token(self) -> str:
        if self._skip() in "\n\0":
            return "newline"
        start = self.position
        match = re.compile(_TOKEN).match(self.text, start)
        token = match[0] if match else self.word().text
        self.position = start
        return token

    def unexpected(self, *, needs_word: bool = False) -> ParseError:
        if self._skip() == END and not needs_word:
            error = self.unclosed(")")
            error.line += self.text[self.position - 1] != "\n"
            if not self._substitutions:
                error.message = "syntax error: unexpected end of file"
            return error
        message = f"syntax error near unexpected token `{self._token()}'"
        start = self.text.rfind("\n", 0, self.position) + 1
        source = self.text[start:-1].partition("\n")[0]
        return ParseError(message, self.line(), source=source)

    def _required_word(self) -> Word:
        self._skip()
        word = self.word()
        if not word.text:
            raise self.unexpected(needs_word=True)
        return word

    def _expand_aliases(self, *, starts_command: bool = True) -> None:
        """Any other word is looked up only after an alias that ends in a blank."""
        if not self.aliases:
            return
        self._skip()
        follows_blank = 0 < self._after_blank_alias <= self.position
        if follows_blank:
            self._after_blank_alias = 0
        while (starts_command or follows_blank) and self._expand_alias():
            self._skip()

    def _expand_alias(self) -> bool:
        """Replaces the next word in the text, if it is an alias that is not being expanded."""
        assert self.aliases is not None
        name, start = self._peek(), self.position
        value = self.aliases.get(name)
        active = [(alias, end) for alias, end in self._expanding if end > start]
        if value is None or any(alias == name for alias, _ in active):
            return False
        # At the end of another alias, that one's own ending decides about the next word.
        is_last = any(not self.text[start + len(name) : end].strip() for _, end in active)
        blank = value.endswith((" ", "\t")) and not is_last
        self.poll()
        growth = len(value) - len(name)
        self._line = self.line() - value.count("\n")
        self.text = self.text[:start] + value + self.text[start + len(name) :]
        self._expanding = [(alias, end + growth) for alias, end in active]
        self._expanding.append((name, start + len(value)))
        if blank:
            self._after_blank_alias = start + len(value)
        elif self._after_blank_alias > start:
            self._after_blank_alias += growth
        return True
