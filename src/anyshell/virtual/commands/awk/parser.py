"""Recursive descent for statements, precedence climbing for expressions."""

from collections.abc import Callable

from anyshell.virtual.lib.limits import reserve

from .errors import Fatal, Rejected
from .lexer import Lexer
from .tree import (
    BUILTINS,
    NOTHING,
    PLACES,
    POSIX_BUILTINS,
    SPECIAL_ARRAYS,
    SPECIAL_SCALARS,
    Function,
    Node,
    Program,
    Rule,
)

CHOICE, OR, AND, IN, MATCH, COMPARE, PIPE, CONCAT, ADD, MULTIPLY, POWER = range(11)
_STARTS_OPERAND = (
    *("name", "call", "builtin", "number", "string", "getline"),
    *("$", "!", "(", "++", "--", "@"),
)
_LEVELS = {
    "?": CHOICE,
    "||": OR,
    "&&": AND,
    "in": IN,
    **dict.fromkeys(("~", "!~"), MATCH),
    **dict.fromkeys(("<", "<=", "==", "!=", ">", ">="), COMPARE),
    **dict.fromkeys(("|", "|&"), PIPE),
    **dict.fromkeys(_STARTS_OPERAND, CONCAT),
    **dict.fromkeys("+-", ADD),
    **dict.fromkeys("*/%", MULTIPLY),
    "^": POWER,
}
_LONGEST_SUM = 32
_PREFIXES = {"!": "not", "-": "negate", "+": "plus"}
_UPDATES = ("+=", "-=", "*=", "/=", "%=", "^=")
_REDIRECTIONS = (">", ">>", "|", "|&")
_ENDS_STATEMENT = (";", "\n", "}", "end")
_SECTIONS = ("BEGIN", "END", "BEGINFILE", "ENDFILE")


def whole_record(line: int) -> Node:
    return Node("field", line, None, Node("number", line, 0.0))


class Parser(Lexer):
    """Adds the rules and functions of one source to a program."""

    section = ""
    loops = 0
    switches = 0
    lists = 0  # of the form (a, b), which only `print` can take, and only as all it prints
    in_print = False  # where > and | redirect

    def parse(self, include: Callable[[str], None]) -> None:
        self.advance()
        while True:
            while self.token in ("\n", ";"):
                self.advance()
            if self.token == "end":
                return
            if self.token in _SECTIONS:
                self._section()
            elif self.token == "function":
                self._function()
            elif not (self.token == "@" and self._directive(include)):
                self._rule()

    def _directive(self, include: Callable[[str], None]) -> bool:
        mark = self.mark()
        self.advance()
        word = self.value
        if self.token != "name" or word not in ("include", "load", "namespace"):
            self.rewind(mark)
            return False
        self.advance()
        argument = self.value
        self.expect("string")
        if word == "namespace":
            if not (argument.isascii() and argument.isidentifier()):
                self.error(f"namespace name `{argument}' must meet identifier naming rules")
            self.check_namespace(argument)
            self.namespace = "" if argument == "awk" else f"{argument}::"
        elif word == "load":
            self.program.load(argument)
        else:
            try:
                include(argument)
            except Fatal as error:
                self.error(str(error))
        return True

    def _section(self) -> None:
        self.section = self.token
        self.advance()
        if self.token in ("\n", ";", "end"):
            where = self.program.locate(self.line)
            raise Rejected(f"{where}{self.section} blocks must have an action part")
        self.program.sections.setdefault(self.section, []).append(self._block())
        self.section = ""

    def _rule(self) -> None:
        pattern = until = NOTHING
        if self.token != "{":
            pattern = self.expression()
            if self.accept(","):
                self.skip_newlines()
                until = self.expression()
        if self.token == "{":
            action = self._block()
        elif self.token in ("\n", ";", "end"):
            action = Node("print", self.line, "", NOTHING, whole_record(self.line))
        else:
            self.unexpected()
        self.program.rules.append(Rule(pattern, until, action))

    def _function(self) -> None:
        self.advance()
        if self.token == "builtin":
            self.fail(f"`{self.value}' is a built-in function, it cannot be redefined")
        if self.token not in ("name", "call"):
            self.unexpected()
        name = self._name()
        if name in self.program.functions or name in SPECIAL_SCALARS or name in SPECIAL_ARRAYS:
            self.error(f"function name `{name}' previously defined")
        self.expect("(")
        parameters: list[str] = []
        while not self.accept(")"):
            if parameters:
                self.expect(",")
                self.skip_newlines()
            parameters.append(self._parameter(name, parameters))
        self.skip_newlines()
        self.parameters = parameters
        self.expect("{")
        self.program.functions[name] = Function(name, parameters, self._statements())
        self.parameters = None
        self.expect("}")

    def _parameter(self, function: str, earlier: list[str]) -> str:
        name: str = self.value
        if name in POSIX_BUILTINS or not self.accept("builtin"):
            self.expect("name")
        if name == function:
            self.error(f"function `{function}': cannot use function name as parameter name")
        if name in SPECIAL_SCALARS or name in SPECIAL_ARRAYS:
            self.error(
                f"function `{function}': cannot use special variable `{name}'"
                " as a function parameter"
            )
        if name in earlier:
            self.error(
                f"function `{function}': parameter #{len(earlier) + 1}, `{name}',"
                f" duplicates parameter #{earlier.index(name) + 1}"
            )
        return name

    def _name(self) -> str:
        name: str = self.value
        self.advance()
        if "::" in name:
            return name.removeprefix("awk::")
        if not self.namespace or name in (self.parameters or ()):
            return name
        return name if name.isalpha() and name.isupper() else self.namespace + name

    # Statements

    def _block(self) -> Node:
        self.expect("{")
        block = self._statements()
        self.expect("}")
        return block

    def _statements(self) -> Node:
        line = self.line
        statements = []
        while self.token not in ("}", "case", "default"):
            if self.token in ("\n", ";"):
                self.advance()
            else:
                statements.append(self._statement())
        return Node("block", line, None, *statements)

    def _statement(self) -> Node:
        self.skip_newlines()
        token, line = self.token, self.line
        if token == "{":
            statement = self._block()
        elif token == "if":
            return self._if()
        elif token == "for":
            return self._for()
        elif token == "switch":
            return self._switch()
        elif self.accept("while"):
            return Node("for", line, None, NOTHING, self._condition(), NOTHING, self._loop_body())
        elif self.accept("do"):
            body = self._loop_body()
            self.expect("while")
            statement = Node("do", line, None, body, self._condition())
            self.accept(";")
        elif self.accept(";"):
            statement = NOTHING
        else:
            statement = self._jump() or self._simple_statement()
            if self.token != "}" and not self.accept(";"):
                self.expect("\n")
        self.skip_newlines()
        return statement

    def _condition(self) -> Node:
        self.expect("(")
        condition = self.expression()
        self.expect(")")
        return condition

    def _loop_body(self) -> Node:
        self.loops += 1
        body = self._statement()
        self.loops -= 1
        return body

    def _if(self) -> Node:
        line = self.line
        parts = []
        while self.accept("if"):
            parts += [self._condition(), self._statement()]
            if not self.accept("else"):
                break
            self.skip_newlines()
        else:
            parts.append(self._statement())
        return Node("if", line, None, *parts)

    def _for(self) -> Node:
        line = self.line
        self.advance()
        self.expect("(")
        start = NOTHING if self.token == ";" else self._simple_statement()
        if start.op == "in" and [node.op for node in start.args[1:]] == ["variable"]:
            self.expect(")")
            return Node("for_in", line, None, start.args[1], start.args[0], self._loop_body())
        self.expect(";")
        self.skip_newlines()
        condition = NOTHING if self.token == ";" else self.expression()
        self.expect(";")
        self.skip_newlines()
        step = NOTHING if self.token == ")" else self._simple_statement()
        self.expect(")")
        return Node("for", line, None, start, condition, step, self._loop_body())

    def _switch(self) -> Node:
        line = self.line
        self.advance()
        parts = [self._condition()]
        self.skip_newlines()
        self.expect("{")
        self.skip_newlines()
        self.switches += 1
        while not self.accept("}"):
            if self.accept("default"):
                label = NOTHING
            else:
                self.expect("case")
                label = self._operand(POWER)
                if label.op not in ("number", "string", "regex", "typed_regex"):
                    self.fail("syntax error")
            if any((label.op, label.value) == (seen.op, seen.value) for seen in parts[1::2]):
                if label is NOTHING:
                    self.error("duplicate `default' detected in switch body")
                shown = f"{label.value:g}" if label.op == "number" else label.value
                self.error(f"duplicate case values in switch body: {shown}")
            self.expect(":")
            parts += [label, self._statements()]
        self.switches -= 1
        self.skip_newlines()
        return Node("switch", line, None, *parts)

    def _jump(self) -> Node | None:
        token, line = self.token, self.line
        if token == "return" and self.parameters is None:
            self.fail("`return' used outside function context")
        if token in ("exit", "return"):
            self.advance()
            value = NOTHING if self.token in _ENDS_STATEMENT else self.expression()
            return Node(token, line, None, value)
        if token not in ("break", "continue", "next", "nextfile"):
            return None
        if token == "break" and not (self.loops or self.switches):
            self.error("`break' is not allowed outside a loop or switch")
        if token == "continue" and not self.loops:
            self.error("`continue' is not allowed outside a loop")
        leaves_input = token == "next" or (token == "nextfile" and self.section != "BEGINFILE")
        if leaves_input and self.section:
            self.error(f"`{token}' used in {self.section} action")
        self.advance()
        return Node(token, line)

    def _simple_statement(self) -> Node:
        line = self.line
        if self.token in ("print", "printf"):
            return self._print()
        if not self.accept("delete"):
            return self.expression()
        target = self._primary()
        if target.op == "variable":
            return Node("delete", line, None, target)
        if target.op != "element":
            self.fail("syntax error")
        return Node("delete", line, None, *target.args)

    def _print(self) -> Node:
        op, line = self.token, self.line
        self.advance()
        arguments = []
        self.in_print = True
        if self.token not in (*_ENDS_STATEMENT, *_REDIRECTIONS, ")"):
            arguments = self._list()
        if len(arguments) == 1 and arguments[0].op == "list":
            arguments = list(arguments[0].args)
            self.lists -= 1
        if not arguments and op == "print":
            arguments = [whole_record(line)]
        redirection, destination = "", NOTHING
        if self.token in _REDIRECTIONS:
            redirection = self.token
            self.advance()
            destination = self.expression(CONCAT)
        if self.lists:
            self.fail("syntax error")
        self.in_print = False
        return Node(op, line, redirection, destination, *arguments)

    # Expressions

    def _list(self) -> list[Node]:
        items = [self.expression()]
        while self.accept(","):
            self.skip_newlines()
            items.append(self.expression())
        return items

    def _enclosed(self, closer: str, *, optional: bool = False) -> list[Node]:
        """The expressions between the current token and `closer`."""
        self.advance()
        in_print, self.in_print = self.in_print, False
        items = [] if optional and self.token == closer else self._list()
        self.in_print = in_print
        self.expect(closer)
        return items

    def expression(self, lowest: int = CHOICE) -> Node:
        left, terms = self._operand(lowest), 0
        while (level := _LEVELS.get(self.token, -1)) >= lowest:
            token, line = self.token, self.line
            if self.in_print and token in _REDIRECTIONS:
                break
            if left.op == "list":
                self.unexpected()
            if level == CONCAT:
                left = self._extend("concat", left, self.expression(ADD))
                continue
            self.advance()
            if level >= ADD:
                right = self.expression(min(level + 1, POWER))
                if token in "/%" and right.op == "number" and not right.value:
                    self.error("division by zero attempted" + " in `%'" * (token == "%"))
                left = Node("arithmetic", line, token, left, right)
                if level == ADD and (terms := terms + 1) > _LONGEST_SUM:
                    left = self._long_sum(left)
            elif level == COMPARE:
                left = Node("compare", line, token, left, self.expression(PIPE))
                if _LEVELS.get(self.token) == COMPARE and not (self.in_print and self.token == ">"):
                    self.unexpected()
            elif level == MATCH:
                left = Node("match", line, token == "!~", left, self.expression(COMPARE))
            elif level == IN:
                left = Node("in", line, None, self._array(), left)
            elif level == PIPE:
                self.expect("getline")
                left = Node("getline", line, token, self._getline_target(), left)
            elif level == CHOICE:
                self.skip_newlines()
                then = self.expression()
                self.expect(":")
                self.skip_newlines()
                left = Node("choice", line, None, left, then, self.expression())
            else:
                self.skip_newlines()
                op = "and" if level == AND else "or"
                left = self._extend(op, left, self.expression(level + 1))
        return left

    def _long_sum(self, first: Node) -> Node:
        """The remaining terms side by side, since nesting them would go too deep."""
        terms = [first]
        while (sign := self.token) in ("+", "-"):
            self.advance()
            term = self.expression(MULTIPLY)
            terms.append(term if sign == "+" else Node("negate", term.line, None, term))
        return Node("sum", first.line, None, *terms)

    @staticmethod
    def _extend(op: str, left: Node, right: Node) -> Node:
        return Node(op, left.line, None, *(left.args if left.op == op else (left,)), right)

    def _operand(self, lowest: int) -> Node:
        token, line = self.token, self.line
        if token in _PREFIXES:
            self.advance()
            operand = self.expression(POWER)
            if operand.op == "number" and token != "!":
                return Node("number", line, -operand.value if token == "-" else operand.value)
            return Node(_PREFIXES[token], line, None, operand)
        node = self._primary()
        if node.op not in PLACES or token == "(":
            return node
        token = self.token
        if token in ("++", "--"):
            self.advance()
            return Node("postfix", line, 1 if token == "++" else -1, node)
        if lowest > PIPE:
            return node
        if self.accept("="):
            return Node("assign", line, None, node, self.expression())
        if token in _UPDATES:
            self.advance()
            return Node("update", line, token[0], node, self.expression())
        return node

    def _primary(self) -> Node:
        token, line, value = self.token, self.line, self.value
        if token == "name":
            return self._array()
        if token in ("number", "string"):
            self.advance()
            return Node(token, line, value)
        if self.accept("$"):
            index = self._operand(POWER) if self.token in _PREFIXES else self._primary()
            return Node("field", line, None, index)
        if token == "(":
            return self._parenthesized()
        if token in ("/", "/="):
            return Node("regex", line, self.regex())
        if token == "call":
            return Node("call", line, self._name(), *self._enclosed(")", optional=True))
        if token == "builtin":
            return self._builtin()
        if token in ("++", "--"):
            self.advance()
            target = self._primary()
            if target.op not in PLACES:
                self.fail("syntax error")
            return Node("update", line, token[0], target, Node("number", line, 1.0))
        if self.accept("getline"):
            target = self._getline_target()
            if self.accept("<"):
                return Node("getline", line, "<", target, self.expression(ADD))
            if self.section.endswith("FILE"):
                self.error(f"non-redirected `getline' invalid inside `{self.section}' rule")
            return Node("getline", line, "", target, NOTHING)
        self.expect("@")
        if self.token in ("/", "/="):
            return Node("typed_regex", line, self.regex())
        if self.token != "call":
            self.unexpected()
        variable = Node("variable", line, self._name())
        return Node("indirect", line, None, variable, *self._enclosed(")", optional=True))

    def _array(self) -> Node:
        """A variable and any subscripts after it."""
        if self.token != "name":
            self.unexpected()
        line = self.line
        node = Node("variable", line, self._name())
        if node.value == "_" and self.token == "string" and self.text[self.start - 1] == "_":
            return self._primary()  # _"text" marks a string for translation
        while self.token == "[":
            node = Node("element", line, None, node, *self._enclosed("]"))
        return node

    def _parenthesized(self) -> Node:
        line, in_print = self.line, self.in_print
        items = self._enclosed(")")
        if len(items) == 1:
            return items[0]
        if self.accept("in"):
            return Node("in", line, None, self._array(), *items)
        if not (in_print and self.token in (*_ENDS_STATEMENT, *_REDIRECTIONS, ")")):
            self.unexpected()
        self.lists += 1
        return Node("list", line, None, *items)

    def _getline_target(self) -> Node:
        return self._primary() if self.token in ("name", "$") else whole_record(self.line)

    def _builtin(self) -> Node:
        name, line = self.value, self.line
        self.advance()
        if self.token == "(":
            arguments = self._enclosed(")", optional=True)
        elif name == "length":
            arguments = []
        else:
            self.unexpected()
        self.program.asks_types |= name == "typeof"
        least, most = BUILTINS[name]
        if not least <= len(arguments) <= most:
            self.start = self.text.rindex(")", 0, self.start)
            self.fail(f"{len(arguments)} is invalid as number of arguments for {name}")
        if name in ("length", "sub", "gsub", "gensub") and len(arguments) < most:
            arguments.append(whole_record(line))
        if name in ("sub", "gsub") and arguments[2].op not in (*PLACES, "string", "number"):
            self.start = self.text.rindex(")", 0, self.start)
            self.fail(f"{name} third parameter is not a changeable object")
        return Node("builtin", line, name, *arguments)


class Loader:
    """Parses each of a program's sources, and those that they include."""

    def __init__(
        self, program: Program, read_source: Callable[[str], str], warn: Callable[[str], None]
    ) -> None:
        self.program = program
        self._read_source = read_source
        self._warn = warn
        self._lines = 0
        self._included: set[str] = set()

    def add(self, name: str, text: str) -> None:
        reserve(len(text) * 2048)  # Python compiles it in one step, without a poll
        before = self._lines
        self._lines += text.count("\n") + 2
        self.program.sources.append((before, name))
        Parser(self.program, text, before, self._warn).parse(self.include)

    def add_file(self, name: str) -> None:
        self._included.add(name.removesuffix(".awk"))
        self.add(name, self._read_source(name).removesuffix("\n") + "\n")

    def include(self, name: str) -> None:
        if name in ("inplace", "inplace.awk"):
            self.program.in_place = True
        elif name.removesuffix(".awk") not in self._included:
            self.add_file(name)
