"""Parses commands, one line at a time, because a line may change how the next one is read."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from . import tree
from .tokens import TokenReader
from .tree import Command, ParseError, Redirect, Test, Word
from .words import END, WORD_ENDS, assignment_start

T = TypeVar("T")

DECLARATIONS = frozenset(["declare", "typeset", "local", "export", "readonly", "alias"])
"""Commands whose arguments are expanded as assignments are."""

_CLOSING = frozenset(["then", "else", "elif", "fi", "do", "done", "esac", "}"])
_OPENING = frozenset(["{", "if", "while", "until", "for", "select", "case", "[["])
KEYWORDS = _CLOSING | _OPENING | {"!", "time", "function", "coproc", "in", "]]"}

UNARY_TESTS = frozenset("-" + letter for letter in "abcdefghknoprstuvwxzGLNORS")
BINARY_TESTS = frozenset(
    ["=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"]
)

_plain = re.compile(r"""[ \t]*([^ \t\n;&|<>()'"\\$`*?\[{~#=\0]++)(?=[ \t\n;&|)\0])""").match
_redirection = re.compile(
    r"([0-9]{1,9}|\{[A-Za-z_]\w*(?:\[[^\]\s]+\])?\})?(<<[-<]?|<[&>]|>[>&|]|[<>](?!\())|&>>?"
).match


class Parser(TokenReader):
    """Set `aliases`, `extglob` and `posix` between calls of `next_line` as the script runs."""

    __slots__ = ()

    def next_line(self) -> Command | None:
        """The commands up to the next newline that ends one, or None at the end of the text."""
        if self.text[self.position] == END:
            return None
        try:
            return self._line_of_commands()
        except RecursionError:
            raise self._too_deep() from None

    def whole(self, read: Callable[[], T]) -> T:
        """Calls one of the readers on its own, for text that is not a script."""
        try:
            return read()
        except RecursionError:
            raise self._too_deep() from None

    def _too_deep(self) -> ParseError:
        return ParseError("syntax error: nesting limit exceeded", self.line())

    def _line_of_commands(self) -> Command | None:
        char = self.skip_lines()
        while self.aliases and self._expand_alias():
            char = self.skip_lines()
        if char == END:
            return None
        commands = []
        while True:
            command = self._and_or()
            char = self.text[self.position]
            if char == "&":
                command = tree.Background(command.line, command)
            commands.append(command)
            if char == "&" or (char == ";" and self.text[self.position + 1] not in ";&"):
                self.position += 1
                char = self._skip()
            elif char not in "\n\0":
                raise self.unexpected()
            if char in "\n\0":
                self._newline()
                return command if len(commands) == 1 else tree.Sequence(commands)

    # Lists and pipelines

    def _list(self) -> Command | None:
        """Commands up to a closing keyword, parenthesis or `;;`."""
        commands = []
        while True:
            char = self.skip_lines()
            while self.aliases and self._expand_alias():
                char = self.skip_lines()
            if char in ");\0" or self._peek() in _CLOSING:
                break
            command = self._and_or()
            char = self.text[self.position]
            commands.append(tree.Background(command.line, command) if char == "&" else command)
            if char == "&" or (char == ";" and self.text[self.position + 1] not in ";&"):
                self.position += 1
            elif char != "\n":
                break
        if len(commands) > 1:
            return tree.Sequence(commands)
        return commands[0] if commands else None

    def _body(self, closer: str = "") -> Command:
        body = self._list()
        if body is None:
            raise self.unexpected()
        if closer:
            self._expect(closer)
        return body

    def _close_parenthesis(self) -> None:
        if self._skip() != ")":
            raise self.unexpected()
        self.position += 1

    def substitution_body(self) -> Command | None:
        outer, self._documents = self._documents, []
        self._substitutions += 1
        try:
            body = self._list()
            self._close_parenthesis()
        except ParseError as error:
            if not error.incomplete:
                error.status = 127
            raise
        finally:
            self._substitutions -= 1
            self._documents = outer + self._documents
        return body

    def _and_or(self) -> Command:
        command = self._pipeline()
        if self.text[self.position] not in "&|":
            return command
        commands, operators = [command], []
        while (operator := self.text[self.position : self.position + 2]) in ("&&", "||"):
            self.position += 2
            self.skip_lines()
            operators.append(operator)
            commands.append(self._pipeline())
        return tree.AndOr(commands, operators) if operators else command

    def _pipeline(self) -> Command:
        negated, marked, timed = False, False, ""
        while True:
            self._expand_aliases()
            char = self.text[self.position]
            if char == "!" and not self._at_pattern_group() and self._take("!"):
                negated = not negated
            elif char == "t" and self._take("time"):
                self._skip()
                timed = "time -p" if self._take("-p") else "time"
                self._skip()
                self._take("--")
            else:
                break
            marked = True
            if self._skip() in "\n;\0":
                line = self.line()
                return tree.Pipeline(line, [tree.Simple(line, [], [], [])], negated, timed)
        command = self._command()
        commands = [command]
        while self._skip() == "|" and (following := self.text[self.position + 1]) != "|":
            self.position += 1
            if following == "&":
                self.position += 1
                commands[-1] = _with_errors_piped(commands[-1])
            self.skip_lines()
            self._expand_aliases()
            commands.append(self._command())
        if marked or len(commands) > 1:
            return tree.Pipeline(command.line, commands, negated, timed)
        return command

    def _at_pattern_group(self) -> bool:
        return self.extglob and self.text[self.position + 1] == "("

    # Commands

    def _command(self) -> Command:
        word = self._peek()
        if word in KEYWORDS and word != "time" and not (word == "!" and self._at_pattern_group()):
            if word == "function":
                return self._function_with_keyword()
            if word == "coproc":
                return self._coprocess()
            return self._compound()
        if not word and self.text[self.position] == "(":
            return self._compound()
        return self._simple()

    def _simple(self) -> Command:
        assignments: list[tree.Assignment] = []
        words: list[Word] = []
        redirects: list[Redirect] = []
        line = 0
        lists_allowed = True
        while True:
            self.poll()
            if self.aliases:
                self._expand_aliases(starts_command=not words)
            if match := _plain(self.text, self.position):
                self.position = match.end()
                text = match[1]
                word = Word(text, [tree.Literal(text)], text)
            else:
                char = self._skip()
                if char in "<>&0123456789{" and (redirect := self._redirect()):
                    redirects.append(redirect)
                    continue
                if char in WORD_ENDS and char not in "<>":
                    break
                if lists_allowed and (match := assignment_start(self.text, self.position)):
                    word = self.assignment(match[1], spaced=not words)
                    if not words and isinstance(word, tree.Assignment):
                        assignments.append(word)
                        line = line or self.line()
                        continue
                else:
                    word = self.word()
            if not words:
                lists_allowed = word.text in DECLARATIONS or word.text in ("eval", "let")
            elif not line:
                line = self.line()  # bash has looked one word ahead by now
            words.append(word)
        if char == "(" and len(words) == 1 and not assignments and not redirects:
            self.position += 1
            if self._skip() != ")":
                raise self.unexpected(needs_word=True)
            self.position += 1
            return self._function(words[0].text, self.line())
        if char == "(" or not (words or assignments or redirects):
            raise self.unexpected()
        return tree.Simple(line or self.line(), assignments, words, redirects)

    def _redirect(self) -> Redirect | None:
        match = _redirection(self.text, self.position)
        if match is None:
            return None
        self.position = match.end()
        prefix, operator = match[1], match[2] or match[0]
        descriptor = None if not prefix else prefix[1:-1] if prefix[0] == "{" else int(prefix)
        if operator in ("<&", ">&") and self._skip() == "-":
            self.position += 1
            return Redirect(descriptor, operator, Word("-", [tree.Literal("-")], "-"))
        redirect = Redirect(descriptor, operator, self._required_word())
        if operator in ("<<", "<<-"):
            self._documents.append(redirect)
        return redirect

    def _function_with_keyword(self) -> Command:
        line = self.line()
        self._expect("function")
        name = self._required_word().text
        if match := re.compile(r"[ \t]*\([ \t]*\)").match(self.text, self.position):
            self.position = match.end()
        return self._function(name, line)

    def _function(self, name: str, line: int) -> Command:
        self.skip_lines()
        self._expand_aliases()
        return tree.Function(line, name, self._compound())

    def _coprocess(self) -> Command:
        line = self.line()
        self._expect("coproc")
        name = "COPROC"
        if self._skip() != "(" and (first := self._peek()) not in _OPENING:
            start = self.position
            self.position += len(first)
            if self._skip() == "(" or self._peek() in _OPENING:
                name = first
            else:
                self.position = start
        return tree.Coprocess(line, name, self._command())

    def _compound(self) -> Command:
        self.poll()
        line = self.line()
        command: Command
        if self.text[self.position] == "(":
            if expression := self.double_parentheses():
                command = tree.ArithmeticCommand(self.line(), expression)
            else:
                self.position += 1
                body = self._body()
                self._close_parenthesis()
                command = tree.Subshell(self.line(), body)
        else:
            keyword = self._peek()
            if keyword not in _OPENING:
                raise self.unexpected()
            self.position += len(keyword)
            if keyword == "{":
                command = tree.Group(line, self._body("}"))
            elif keyword == "if":
                command = self._if(line)
            elif keyword == "case":
                command = self._case(line)
            elif keyword == "[[":
                command = self._conditional()
            elif keyword in ("while", "until"):
                command = tree.While(line, keyword, self._body("do"), self._body("done"))
            else:
                command = self._for(line, keyword)
        redirects = []
        while self._skip() in "<>&0123456789{" and (redirect := self._redirect()):
            redirects.append(redirect)
        return tree.Redirected(self.line(), command, redirects) if redirects else command

    def _if(self, line: int) -> Command:
        branches = [(self._body("then"), self._body())]
        while self._take("elif"):
            branches.append((self._body("then"), self._body()))
        otherwise = self._body() if self._take("else") else None
        self._expect("fi")
        return tree.If(line, branches, otherwise)

    def _for(self, line: int, keyword: str) -> Command:
        if self._skip() == "(" and keyword == "for" and self.text[self.position + 1] == "(":
            return self._arithmetic_for(line)
        self._expand_aliases(starts_command=False)
        name = self._required_word().text
        self._expand_aliases(starts_command=False)
        words = [Word('"$@"', [tree.DoubleQuoted([tree.Parameter("$@", "@")])])]
        self.skip_lines()
        if self._take("in"):
            words = []
            self._expand_aliases(starts_command=False)
            while self._skip() not in "\n;\0":
                words.append(self._required_word())
        return tree.For(line, keyword, name, words, self._loop_body())

    def _arithmetic_for(self, line: int) -> Command:
        self.position += 2
        clauses = []
        for closer in ";;)":
            self._skip()
            clauses.append(self.arithmetic(");", "("))
            if self.text[self.position] != closer:
                problem = "`;' unexpected" if closer == ")" else "arithmetic expression required"
                raise ParseError(f"syntax error: {problem}", self.line())
            self.position += 1
        self._close_parenthesis()
        return tree.ArithmeticFor(line, clauses[0], clauses[1], clauses[2], self._loop_body())

    def _loop_body(self) -> Command:
        if self._skip() == ";" and self.text[self.position + 1] != ";":
            self.position += 1
        self.skip_lines()
        self._expand_aliases()
        if self._take("{"):
            return self._body("}")
        self._expect("do")
        return self._body("done")

    def _case(self, line: int) -> Command:
        subject = self._required_word()
        self.skip_lines()
        self._expect("in")
        arms: list[tuple[list[Word], Command | None, str]] = []
        while True:
            char = self.skip_lines()
            if self._take("esac"):
                return tree.Case(line, subject, arms)
            if char == END:
                raise self.unexpected()
            self.position += char == "("
            patterns = [self._required_word()]
            while self._skip() == "|":
                self.position += 1
                patterns.append(self._required_word())
            self._close_parenthesis()
            body = self._list()
            ending = next((e for e in (";;&", ";;", ";&") if self._at(e)), "")
            arms.append((patterns, body, ending or ";;"))
            self.position += len(ending)
            if not ending and self._peek() != "esac":
                raise self.unexpected()

    def _at(self, operator: str) -> bool:
        return self.text.startswith(operator, self.position)

    # [[ ]]

    def _conditional(self) -> Command:
        test = self._tests("||")
        if not self._take("]]"):
            raise self._bad_test("syntax error in conditional expression")
        return tree.Conditional(self.line(), test)

    def _bad_test(self, message: str) -> ParseError:
        if self._skip() == END:
            return self.unclosed("]]")
        return ParseError(message.replace("%s", self._token()), self.line(), status=None)

    def _tests(self, operator: str) -> Test:
        tests = []
        while True:
            tests.append(self._tests("&&") if operator == "||" else self._test())
            self.skip_lines()
            if not self._at(operator):
                return tests[0] if len(tests) == 1 else Test(operator, [], tests)
            self.position += 2

    def _test_word(self, problem: str, *, regex: bool = False) -> Word:
        self._skip()
        if self._peek() != "]]" and (word := self.word(regex=regex)).text:
            return word
        raise self._bad_test(problem)

    def _test(self) -> Test:
        if self.skip_lines() == "(":
            self.position += 1
            inner = self._tests("||")
            if not self._at(")"):
                raise self._bad_test("unexpected token `%s', expected `)'")
            self.position += 1
            return Test("(", [], [inner])
        left = self._test_word("unexpected token `%s' in conditional command")
        if left.text == "!":
            return Test("!", [], [self._test()])
        if left.text in UNARY_TESTS:
            problem = "unexpected argument `%s' to conditional unary operator"
            return Test(left.text, [self._test_word(problem)], [])
        char = self._skip()
        operator = char if char in "<>" else self._peek()
        if operator == "]]" or char == ")" or self._at("&&") or self._at("||"):
            return Test("-n", [left], [])
        if operator not in BINARY_TESTS and operator != "=~":
            raise self._bad_test("conditional binary operator expected")
        self.position += len(operator)
        extglob = self.extglob
        self.extglob = extglob or operator in ("=", "==", "!=")
        try:
            problem = "unexpected argument `%s' to conditional binary operator"
            return Test(operator, [left, self._test_word(problem, regex=operator == "=~")], [])
        finally:
            self.extglob = extglob


def _with_errors_piped(command: Command) -> Command:
    redirect = Redirect(2, ">&", Word("1", [tree.Literal("1")], "1"))
    if isinstance(command, tree.Simple | tree.Redirected):
        command.redirects.append(redirect)
        return command
    return tree.Redirected(command.line, command, [redirect])


def parse(script: str, *, extglob: bool = True) -> list[Command]:
    """Every line of a script, without aliases."""
    return list(iter(Parser(script, extglob=extglob).next_line, None))


def parse_document(
    text: str, line: int = 1, escapable: str = "$`\\", poll: Callable[[], object] = bool
) -> Word:
    """A here-document or a prompt, whose expansions are as between double quotes."""
    parser = Parser(text, line)
    parser.poll = poll
    return Word(text, parser.whole(lambda: parser.quoted_parts(END, escapable)))


def parse_word(text: str) -> Word:
    """All of `text` as one word, with its blanks and operators as ordinary characters."""
    parser = Parser(text, extglob=True)
    return parser.whole(lambda: parser.operand(END))


def parse_arithmetic_word(text: str) -> Word:
    """All of `text` as the inside of `$((...))`."""
    parser = Parser(text)
    return parser.whole(lambda: parser.arithmetic(END, ""))


def parse_array(text: str) -> list[Word]:
    """The elements of `(...)`."""
    parser = Parser(text, extglob=True)
    elements = parser.whole(parser.array_literal)[0]
    if parser.skip_lines() != END:
        raise parser.unexpected()
    return elements
