"""The syntax tree of a bash script. Nodes are not changed once their line has been parsed."""

from __future__ import annotations


class ParseError(Exception):
    """A script is not valid bash.

    `incomplete` says that more text could make it valid. `source` is the line to show with the
    message. `status` is bash's: None where it gives up without changing its exit status, and 1
    where it goes on with the next line.
    """

    def __init__(
        self,
        message: str,
        line: int,
        *,
        source: str | None = None,
        incomplete: bool = False,
        status: int | None = 2,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.source = source
        self.incomplete = incomplete
        self.status = status


class Part:
    """A piece of a word. `text` is a literal's value, and any other part's source."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


class Literal(Part):
    """Unquoted text, in which pattern characters and tildes are active."""

    __slots__ = ()


class Quoted(Part):
    """Text that stands for itself."""

    __slots__ = ()


class Backquoted(Part):
    """A script between backquotes, which bash parses only when it runs."""

    __slots__ = ()


class BadSubstitution(Part):
    """A `${...}` that is an error only if it is expanded."""

    __slots__ = ()


class DoubleQuoted(Part):
    __slots__ = ("parts",)

    def __init__(self, parts: list[Part]) -> None:
        self.text = ""
        self.parts = parts


class Parameter(Part):
    """`$name`, or `${` prefix name `[index]` operator operand, second operand `}`."""

    __slots__ = ("index", "name", "operand", "operator", "prefix", "second")

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.prefix = ""
        self.index: Word | None = None
        self.operator = ""
        self.operand: Word | None = None
        self.second: Word | None = None


class Substitution(Part):
    """`$(...)`, `<(...)` or `>(...)`; `kind` is the first character."""

    __slots__ = ("body", "kind")

    def __init__(self, text: str, body: Command | None) -> None:
        self.text = text
        self.kind = text[0]
        self.body = body


class Arithmetic(Part):
    __slots__ = ("expression",)

    def __init__(self, text: str, expression: Word) -> None:
        self.text = text
        self.expression = expression


class Word:
    """`text` is the source. `value` is what the word expands to, where that is plain to see."""

    __slots__ = ("parts", "text", "value")

    def __init__(self, text: str, parts: list[Part], value: str | None = None) -> None:
        self.text = text
        self.parts = parts
        self.value = value


class Assignment(Word):
    """`name[index]+=right`, or `name=(elements)`. The name is empty for `[index]=` in a list."""

    __slots__ = ("append", "elements", "index", "name", "right")

    def __init__(
        self,
        whole: Word,
        name: str,
        index: Word | None,
        append: bool,
        right: Word,
        elements: list[Word] | None,
    ) -> None:
        self.text = whole.text
        self.parts = whole.parts
        self.value = None
        self.name = name
        self.index = index
        self.append = append
        self.right = right
        self.elements = elements


class Redirect:
    """`descriptor` is a number, the name in `{name}>`, or None for the operator's default.

    For a here-document, `target` is the delimiter and `document` the lines, not yet expanded.
    """

    __slots__ = ("descriptor", "document", "operator", "target")

    def __init__(self, descriptor: int | str | None, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target
        self.document = ""

    @property
    def expands(self) -> bool:
        """Whether a here-document's delimiter is free of quotes."""
        text = self.target.text
        return "'" not in text and '"' not in text and "\\" not in text


class Test:
    """An expression of `[[ ]]`: an operator on words, or `!`, `(`, `&&` or `||` on tests."""

    __slots__ = ("operator", "tests", "words")

    def __init__(self, operator: str, words: list[Word], tests: list[Test]) -> None:
        self.operator = operator
        self.words = words
        self.tests = tests


class Command:
    __slots__ = ("line",)

    def __init__(self, line: int) -> None:
        self.line = line


class Simple(Command):
    __slots__ = ("assignments", "redirects", "words")

    def __init__(
        self, line: int, assignments: list[Assignment], words: list[Word], redirects: list[Redirect]
    ) -> None:
        self.line = line
        self.assignments = assignments
        self.words = words
        self.redirects = redirects


class Pipeline(Command):
    """`timed` is empty, `time` or `time -p`."""

    __slots__ = ("commands", "negated", "timed")

    def __init__(self, line: int, commands: list[Command], negated: bool, timed: str) -> None:
        self.line = line
        self.commands = commands
        self.negated = negated
        self.timed = timed


class AndOr(Command):
    """Commands with one of `operators`, `&&` or `||`, between each two."""

    __slots__ = ("commands", "operators")

    def __init__(self, commands: list[Command], operators: list[str]) -> None:
        self.line = commands[0].line
        self.commands = commands
        self.operators = operators


class Sequence(Command):
    __slots__ = ("commands",)

    def __init__(self, commands: list[Command]) -> None:
        self.line = commands[0].line
        self.commands = commands


class Wrapper(Command):
    """A command that holds one other."""

    __slots__ = ("body",)

    def __init__(self, line: int, body: Command) -> None:
        self.line = line
        self.body = body


class Background(Wrapper):
    __slots__ = ()


class Group(Wrapper):
    __slots__ = ()


class Subshell(Wrapper):
    __slots__ = ()


class Redirected(Wrapper):
    __slots__ = ("redirects",)

    def __init__(self, line: int, body: Command, redirects: list[Redirect]) -> None:
        super().__init__(line, body)
        self.redirects = redirects


class Named(Wrapper):
    __slots__ = ("name",)

    def __init__(self, line: int, name: str, body: Command) -> None:
        super().__init__(line, body)
        self.name = name


class Function(Named):
    __slots__ = ()


class Coprocess(Named):
    __slots__ = ()


class For(Named):
    """`for` or `select`, as `keyword` says."""

    __slots__ = ("keyword", "words")

    def __init__(
        self, line: int, keyword: str, name: str, words: list[Word], body: Command
    ) -> None:
        super().__init__(line, name, body)
        self.keyword = keyword
        self.words = words


class ArithmeticFor(Wrapper):
    __slots__ = ("condition", "start", "step")

    def __init__(self, line: int, start: Word, condition: Word, step: Word, body: Command) -> None:
        super().__init__(line, body)
        self.start = start
        self.condition = condition
        self.step = step


class While(Wrapper):
    """`while` or `until`, as `keyword` says."""

    __slots__ = ("condition", "keyword")

    def __init__(self, line: int, keyword: str, condition: Command, body: Command) -> None:
        super().__init__(line, body)
        self.keyword = keyword
        self.condition = condition


class If(Command):
    __slots__ = ("branches", "otherwise")

    def __init__(
        self, line: int, branches: list[tuple[Command, Command]], otherwise: Command | None
    ) -> None:
        self.line = line
        self.branches = branches
        self.otherwise = otherwise


class Case(Command):
    """Each arm is its patterns, its body and its ending: `;;`, `;&` or `;;&`."""

    __slots__ = ("arms", "subject")

    def __init__(
        self, line: int, subject: Word, arms: list[tuple[list[Word], Command | None, str]]
    ) -> None:
        self.line = line
        self.subject = subject
        self.arms = arms


class ArithmeticCommand(Command):
    __slots__ = ("expression",)

    def __init__(self, line: int, expression: Word) -> None:
        self.line = line
        self.expression = expression


class Conditional(Command):
    __slots__ = ("test",)

    def __init__(self, line: int, test: Test) -> None:
        self.line = line
        self.test = test
