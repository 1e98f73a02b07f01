"""Reads words: quotes, expansions, subscripts and assignments."""

from __future__ import annotations

import re
from collections.abc import Callable

from .escapes import decode_ansi_c
from .tree import (
    Arithmetic,
    Assignment,
    Backquoted,
    BadSubstitution,
    Command,
    DoubleQuoted,
    Literal,
    Parameter,
    ParseError,
    Part,
    Quoted,
    Substitution,
    Word,
)

END = "\0"
"""Put after the text, so that looking one character ahead needs no test of the length."""

WORD_ENDS = " \t\n;&|<>()\0"

# A run stops at every character that has a meaning in some context; the reader sorts them out.
_unquoted_run = re.compile(r"""[^ \t\n;&|<>()'"\\$`\0]*""").match
_enclosed_run = re.compile(r"""[^\[\]()}/:?;<>'"\\$`\0]*""").match
_quoted_run = re.compile(r"""[^"\\$`\0]*""").match
_short_name = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]").match
_long_name = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$!-]").match
_operator = re.compile(r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|~~?|@[A-Za-z](?=\})|:(?!\})").match
_is_active = re.compile(r"[*?\[{~(]").search
assignment_start = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?=\[|\+?=)").match

_ANY_CHARACTER = "".join(map(chr, range(1, 128)))
_CLOSERS = {"[": "]", "(": ")", "?": ":"}


def _add(parts: list[Part], kind: type[Part], text: str) -> None:
    if parts and type(last := parts[-1]) is kind and len(last.text) < 4096:
        parts[-1] = kind(last.text + text)
    else:
        parts.append(kind(text))


def _plain_value(parts: list[Part]) -> str | None:
    value = ""
    for part in parts:
        kind = type(part)
        if kind is not Quoted and (kind is not Literal or _is_active(part.text)):
            return "[" if len(parts) == 1 and kind is Literal and part.text == "[" else None
        value += part.text
    return value


class WordReader:
    """The lowest layer of the parser. A substitution in a word calls back up for commands."""

    __slots__ = (
        "_counted",
        "_line",
        "_not_arithmetic",
        "extglob",
        "poll",
        "position",
        "posix",
        "text",
    )

    def __init__(self, text: str, line: int = 1, *, extglob: bool = False) -> None:
        self.text = text.replace(END, "") + END
        self.position = 0
        self.extglob = extglob
        self.posix = False
        self.poll: Callable[[], object] = bool
        """Called often, so that a caller can end the parsing of an enormous text by raising."""
        self._line = line
        self._counted = 0
        self._not_arithmetic: frozenset[int] = frozenset()

    def substitution_body(self) -> Command | None:
        """Reads commands up to and including a closing parenthesis."""
        raise NotImplementedError

    def skip_lines(self) -> str:
        """Passes blanks, comments and newlines, and returns the next character."""
        raise NotImplementedError

    def unexpected(self) -> ParseError:
        raise NotImplementedError

    def line(self) -> int:
        """The number of the line that is being read."""
        position = self.position
        if position >= self._counted:
            self._line += self.text.count("\n", self._counted, position)
        else:
            self._line -= self.text.count("\n", position, self._counted)
        self._counted = position
        return self._line

    def unclosed(self, closer: str) -> ParseError:
        message = f"unexpected EOF while looking for matching `{closer}'"
        return ParseError(message, self.line(), incomplete=True)

    def word(self, parts: list[Part] | None = None, *, regex: bool = False) -> Word:
        """Reads up to a blank or an operator. In a regex, bars and groups belong to the word."""
        start = self.position
        if parts is None:
            parts = []
        while True:
            text = self.text
            match = _unquoted_run(text, self.position)
            assert match is not None
            run = match[0]
            if run:
                _add(parts, Literal, run)
            position = self.position = match.end()
            char = text[position]
            if char not in WORD_ENDS:
                self.special(parts, char)
            elif char == "(" and (regex or (self.extglob and self._after_pattern_mark(start))):
                self.position += 1
                _add(parts, Literal, "(")
                self._enclosed(parts, ")", "(")
                self.position += 1
                _add(parts, Literal, ")")
            elif char in "<>" and text[position + 1] == "(":
                parts.append(self._substitution())
            elif regex and char == "|":
                self.position += 1
                _add(parts, Literal, char)
            else:
                return Word(text[start:position], parts, _plain_value(parts))

    def _after_pattern_mark(self, start: int) -> bool:
        before = self.text[max(start, self.position - 2) : self.position]
        return before != "" and before[-1] in "?*+@!" and before[:-1] != "\\"

    def special(self, parts: list[Part], char: str) -> None:
        """Reads what begins with a quote, a backslash or a dollar, outside double quotes."""
        text, position = self.text, self.position
        if char == "'":
            end = text.find("'", position + 1)
            if end < 0:
                raise self.unclosed("'")
            self.position = end + 1
            parts.append(Quoted(text[position + 1 : end]))
        elif char == '"':
            parts.append(self._double_quoted())
        elif char == "\\":
            following = text[position + 1]
            self.position += 1 if following == END else 2
            if following != "\n":
                _add(parts, Quoted, "\\" if following == END else following)
        elif char == "`":
            parts.append(self._backquoted("$`\\"))
        elif text[position + 1] == "'":
            parts.append(self._ansi_c())
        elif text[position + 1] == '"':
            self.position += 1
            parts.append(self._double_quoted())
        else:
            self._dollar(parts, quoted=False)

    def _ansi_c(self) -> Part:
        match = re.compile(r"(?s)\$'((?:[^'\\]|\\.)*+)'").match(self.text, self.position)
        if match is None:
            raise self.unclosed("'")
        self.position = match.end()
        return Quoted(decode_ansi_c(match[1]))

    def _double_quoted(self, escapable: str = '$`"\\') -> Part:
        start = self.position
        self.position += 1
        parts = self.quoted_parts('"', escapable)
        if self.text[self.position] == END:
            self.position = start
            raise self.unclosed('"')
        self.position += 1
        if not parts:
            return Quoted("")
        if len(parts) == 1 and type(parts[0]) is Quoted:
            return parts[0]
        return DoubleQuoted(parts)

    def quoted_parts(self, closer: str, escapable: str) -> list[Part]:
        """Reads the inside of double quotes or of a here-document."""
        parts: list[Part] = []
        while True:
            match = _quoted_run(self.text, self.position)
            assert match is not None
            if match[0]:
                _add(parts, Quoted, match[0])
            self.position = match.end()
            char = self.text[self.position]
            if char in (closer, END):
                return parts
            self._quoted_special(parts, char, escapable)

    def _quoted_special(self, parts: list[Part], char: str, escapable: str) -> None:
        if char == "$":
            self._dollar(parts, quoted=True)
        elif char == "`":
            parts.append(self._backquoted(escapable))
        elif char == "\\" and (following := self.text[self.position + 1]) != END:
            self.position += 2
            if following != "\n":
                _add(parts, Quoted, following if following in escapable else char + following)
        else:
            self.position += 1
            _add(parts, Quoted, char)

    def _backquoted(self, escapable: str) -> Part:
        match = re.compile(r"(?s)`((?:[^`\\]|\\.)*+)`").match(self.text, self.position)
        if match is None:
            raise self.unclosed("`")
        self.position = match.end()
        script = match[1]
        if "\\" in script:
            script = re.sub(r"(?s)\\(.)", lambda m: m[1] if m[1] in escapable else m[0], script)
        return Backquoted(script)

    def _dollar(self, parts: list[Part], *, quoted: bool) -> None:
        self.poll()
        text, start = self.text, self.position
        position = start + 1
        while text.startswith("\\\n", position):
            position += 2
        char = text[position]
        if match := _short_name(text, position):
            name, self.position = match[0], match.end()
            while text.startswith("\\\n", self.position) and name.isidentifier():
                rest = re.compile(r"\\\n([A-Za-z0-9_]*)").match(text, self.position)
                assert rest is not None
                name, self.position = name + rest[1], rest.end()
            parts.append(Parameter("$" + name, name))
        elif char == "{":
            self.position = position + 1
            parts.append(self._braced(start, quoted))
        elif char == "(":
            self.position = position
            if expression := self.double_parentheses():
                parts.append(Arithmetic(self.text[start : self.position], expression))
            else:
                self.position = position - 1
                parts.append(self._substitution("$"))
        elif char == "[":
            self.position = position + 1
            expression = self.arithmetic("]", "[")
            self.position += 1
            parts.append(Arithmetic(self.text[start : self.position], expression))
        else:
            self.position = position
            _add(parts, Quoted if quoted else Literal, "$")

    def _substitution(self, kind: str = "") -> Part:
        start = self.position
        self.position += 2
        body = self.substitution_body()
        return Substitution((kind or self.text[start]) + self.text[start + 1 : self.position], body)

    def double_parentheses(self) -> Word | None:
        """Reads `((expression))`, unless the parentheses turn out to be those of subshells."""
        start = self.position
        if self.text[start + 1] != "(" or start in self._not_arithmetic:
            return None
        self.position += 2
        try:
            expression = self.arithmetic(")", "(")
            if self.text[self.position + 1] == ")":
                self.position += 2
                return expression
        except ParseError as error:
            if error.message.endswith("`)'") and error.incomplete:
                raise
        self._not_arithmetic |= {start}
        self.position = start
        return None

    def arithmetic(self, closers: str, openers: str) -> Word:
        """Reads an expression up to one of `closers`: like quoted text, but for its own quotes."""
        start = self.position
        parts: list[Part] = []
        self._enclosed(parts, closers, openers, escapable='$`"\\')
        return Word(self.text[start : self.position], parts)

    def _enclosed(
        self, parts: list[Part], closers: str, openers: str = "", *, escapable: str = ""
    ) -> None:
        """Reads up to one of `closers` that no opener pairs with. Blanks are ordinary here.

        With `escapable`, the rules are those of double quotes.
        """
        start = self.position
        kind = Quoted if escapable else Literal
        expected: list[str] = []
        while True:
            match = _enclosed_run(self.text, self.position)
            assert match is not None
            if match[0]:
                _add(parts, kind, match[0])
            position = self.position = match.end()
            char = self.text[position]
            if char in closers and (not expected or char == "}"):
                return
            if char == END:
                self.position = start
                raise self.unclosed(closers[0])
            if char in "'\"\\$`":
                if escapable:
                    self._enclosed_quoted(parts, char, escapable)
                else:
                    self.special(parts, char)
            elif char in "<>" and self.text[position + 1] == "(" and not escapable and not openers:
                parts.append(self._substitution())
            else:
                if char in openers:
                    expected.append(_CLOSERS[char])
                elif expected and char == expected[-1]:
                    expected.pop()
                self.position += 1
                _add(parts, kind, char)

    def _enclosed_quoted(self, parts: list[Part], char: str, escapable: str) -> None:
        text, position = self.text, self.position
        if char == '"' or text.startswith('$"', position):
            self.position += char == "$"
            inner = self._double_quoted(_ANY_CHARACTER if "}" in escapable else escapable)
            parts.extend(inner.parts if isinstance(inner, DoubleQuoted) else [inner])
        elif text.startswith("$'", position):
            value = self._ansi_c().text
            parts.append(Quoted(value if "}" in escapable else f"'{value}'"))
        elif char == "'" and not self.posix:
            # These quotes hide a closer, yet stay in the text and do not stop expansions.
            end = text.find("'", position + 1)
            if end < 0:
                raise self.unclosed("'")
            while self.position <= end:
                char = self.text[self.position]
                if char == '"':
                    self.position += 1
                else:
                    self._quoted_special(parts, char, escapable)
        else:
            self._quoted_special(parts, char, escapable)

    def operand(self, closers: str, openers: str = "", *, quoted: bool = False) -> Word:
        start = self.position
        parts: list[Part] = []
        self._enclosed(parts, closers, openers, escapable='$`"\\}' if quoted else "")
        return Word(self.text[start : self.position], parts, _plain_value(parts))

    def subscript(self) -> Word:
        """Reads `[...]`, and returns what is inside."""
        self.position += 1
        index = self.operand("]", "[")
        self.position += 1
        return index

    def _braced(self, start: int, quoted: bool) -> Part:
        """Reads from after `${`."""
        inside = self.position
        node = self._parameter(quoted)
        if node is None or self.text[self.position] != "}":
            if node is None:
                self.position = inside
            self.operand("}", quoted=quoted)
            self.position += 1
            return BadSubstitution(self.text[start : self.position])
        self.position += 1
        node.text = self.text[start : self.position]
        return node

    def _parameter(self, quoted: bool) -> Parameter | None:
        text, position = self.text, self.position
        prefix = ""
        if text[position] in "#!" and (match := _long_name(text, position + 1)):
            # In ${#-x} and ${!-x} the mark is itself the parameter.
            following = text[match.end()]
            if match[0] not in "#?-" or following == "}" or text[position : match.end()] == "!#":
                prefix = text[position]
                position += 1
        match = _long_name(text, position)
        if match is None:
            return None
        node = Parameter("", match[0])
        node.prefix = prefix
        position = self.position = match.end()
        if node.name.isidentifier():
            if text[position] == "[":
                self.position += 1
                node.index = self.operand("]}", "[")
                if self.text[self.position] != "]" or not node.index.text:
                    return None
                self.position += 1
            elif prefix == "!" and text[position : position + 2] in ("*}", "@}"):
                node.operator = text[position]
                self.position += 1
                return node
        match = _operator(self.text, self.position)
        if match is not None and prefix != "#":
            node.operator, self.position = match[0], match.end()
            self._operands(node, quoted)
        return node

    def _operands(self, node: Parameter, quoted: bool) -> None:
        operator = node.operator
        if operator == ":":
            node.operand = self.arithmetic("}:", "?(")
            if self.text[self.position] == ":":
                self.position += 1
                node.second = self.arithmetic("}", "")
        elif operator[0] == "/":
            if operator == "//" and self.text[self.position] == "/":
                self.position += 1
                rest = self.operand("}/")
                node.operand = Word("/" + rest.text, [Literal("/"), *rest.parts])
            else:
                node.operand = self.operand("}/")
            if self.text[self.position] == "/":
                self.position += 1
                node.second = self.operand("}")
        elif operator[0] != "@":
            node.operand = self.operand("}", quoted=quoted and operator[-1] in "-=+?")

    def assignment(self, name: str, *, spaced: bool) -> Word:
        """Reads a word that starts with `name`, as an assignment if it is one.

        `spaced` lets the subscript hold blanks, as it may before a command's name.
        """
        start = self.position
        if not spaced and self.text[start + len(name)] == "[":
            whole = self.word()
            if not re.compile(r"(?s)\w*\[.*\]\+?=").match(whole.text):
                return whole
            self.position = start
        self.position += len(name)
        head: list[Part] = [Literal(name)]
        index = None
        if self.text[self.position] == "[":
            index = self.subscript()
            head = [Literal(name + "["), *index.parts]
            _add(head, Literal, "]")
        append = self.text.startswith("+=", self.position)
        if not append and self.text[self.position] != "=":
            parts = self.word(head).parts
            return Word(self.text[start : self.position], parts)
        self.position += 1 + append
        _add(head, Literal, "+=" if append else "=")
        elements = None
        if name and self.text[self.position] == "(":
            elements, right = self.array_literal()
            if self.text[self.position] not in WORD_ENDS:
                elements, right = None, self.word(right.parts)
        else:
            right = self.word()
        if right.parts and type(right.parts[0]) is Literal:
            _add(head, Literal, right.parts[0].text)
            head += right.parts[1:]
        else:
            head += right.parts
        source = self.text[start : self.position]
        if elements is not None:
            source = source[: source.index("=(") + 1] + right.text
        return Assignment(Word(source, head), name, index, append, right, elements)

    def array_literal(self) -> tuple[list[Word], Word]:
        """Reads `(...)`: the elements, and the same as one word."""
        try:
            return self._elements()
        except ParseError as error:
            error.status = 1
            raise

    def _elements(self) -> tuple[list[Word], Word]:
        start = self.position
        self.position += 1
        elements: list[Word] = []
        parts: list[Part] = [Quoted("(")]
        while (char := self.skip_lines()) != ")":
            if char == END:
                self.position = start
                raise self.unclosed(")")
            self.poll()
            element = self.assignment("", spaced=True) if char == "[" else self.word()
            if not element.text or self.text[self.position] == "(":
                raise self.unexpected()
            if elements:
                parts.append(Quoted(" "))
            parts += element.parts
            elements.append(element)
        self.position += 1
        parts.append(Quoted(")"))
        return elements, Word("(" + " ".join([word.text for word in elements]) + ")", parts)
