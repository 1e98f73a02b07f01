"""jq's grammar."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, NoReturn, TypeVar

from .errors import CompileError, InputError
from .numbers import literal
from .scanner import unescape
from .tree import (
    EMPTY,
    IDENTITY,
    NULL,
    Alternative,
    Array,
    Assign,
    Binary,
    Bind,
    BreakTo,
    Call,
    Comma,
    Define,
    Definition,
    Foreach,
    Format,
    If,
    Import,
    Index,
    Iterate,
    Label,
    Literal,
    Logical,
    Negate,
    Node,
    Object,
    Pattern,
    Program,
    Reduce,
    Slice,
    String,
    Try,
    Variable,
    call,
    pipe,
)
from .values import describe

T = TypeVar("T")


def token_pattern(field: str = r"[A-Za-z_]\w*", more_symbols: str = "") -> re.Pattern[str]:
    name = r"(?:[A-Za-z_]\w*::)*[A-Za-z_]\w*"
    return re.compile(
        rf"(?:\s++|#[^\n]*+)*+(?:(?P<FIELD>\.{field})|(?P<IDENT>{name})"
        rf"|(?P<BINDING>\${name})|(?P<LITERAL>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
        rf"|(?P<symbol>{more_symbols}\?//|//=?|[-+*/%|<>=!]=|\.\.|[-+*/%|<>=.,:;?$\"()\[\]{{}}])"
        r"|(?P<FORMAT>@\w+)|(?P<end>\Z)|(?P<INVALID_CHARACTER>.))",
        re.ASCII | re.DOTALL,
    )


_STRING_TEXT = re.compile(r'(?:[^"\\]++|\\[^(])*+', re.DOTALL)
_CONSTANTS = {"true": True, "false": False, "null": None}
_KEYWORDS = {
    *("as", "def", "module", "import", "include", "if", "then", "else", "elif", "end"),
    *("and", "or", "reduce", "foreach", "try", "catch", "label", "break"),
}
ALTERNATIVE, ASSIGNMENT, OR, AND, COMPARISON, SUM, PRODUCT = range(1, 8)
_STRENGTHS = {
    "//": ALTERNATIVE,
    **dict.fromkeys(["=", "|=", "+=", "-=", "*=", "/=", "%=", "//="], ASSIGNMENT),
    "or": OR,
    "and": AND,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], COMPARISON),
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys("*/%", PRODUCT),
}


class Parser:
    tokens: ClassVar[re.Pattern[str]] = token_pattern()
    strengths: ClassVar[dict[str, int]] = _STRENGTHS

    def __init__(self, source: str) -> None:
        self.source = source
        self.end = 0
        self.kind = self.text = ""
        self.position = 0
        self._called: list[str] = []
        self.advance()

    def advance(self) -> str:
        """Moves to the next token and returns the text of the one left behind."""
        previous = self.text
        match = self.tokens.match(self.source, self.end)
        assert match is not None
        assert match.lastgroup is not None
        kind = match.lastgroup
        self.position, self.end = match.span(kind)
        self.text = text = match[kind]
        if kind == "symbol" or (kind == "IDENT" and text in _KEYWORDS):
            kind = text
        elif kind == "end":
            kind = "end of file"
        self.kind = kind
        return previous

    def accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: str) -> str:
        if self.kind != kind:
            self.fail(kind)
        return self.advance()

    def fail(self, expected: str = "") -> NoReturn:
        def shown(kind: str) -> str:
            return "QQSTRING_START" if kind == '"' else f"'{kind}'" if len(kind) == 1 else kind

        wish = f", expecting {shown(expected)}" if expected else ""
        raise CompileError(
            f"syntax error, unexpected {shown(self.kind)}{wish} (Unix shell quoting issues?)",
            min(self.position, max(len(self.source) - 1, 0)),
        )

    def separated(self, item: Callable[[], T], separator: str, closer: str) -> list[T]:
        items = [item()]
        while self.accept(separator):
            items.append(item())
        self.expect(closer)
        return items

    def program(self) -> Program:
        metadata = NULL
        if self.accept("module"):
            metadata = self.expression()
            self.expect(";")
        imports = []
        while self.kind in ("import", "include"):
            imports.append(self._import())
        body = IDENTITY if self.kind == "end of file" else self.expression()
        self.expect("end of file")
        return Program(metadata, imports, body)

    def _import(self) -> Import:
        keyword, position = self.advance(), self.position
        path, alias = self.string(), None
        if type(path) is not Literal:
            raise CompileError("Import path must be constant", position)
        if keyword == "import":
            self.expect("as")
            alias = self.advance() if self.kind == "BINDING" else self.expect("IDENT")
        metadata = NULL if self.kind == ";" else self.expression()
        self.expect(";")
        return Import(path.value, alias, metadata)

    def expression(self, commas: bool = True) -> Node:
        stages = []
        while True:
            items = [self.operation(0, commas)]
            while commas and self.accept(","):
                items.append(self.operation(0, commas))
            stages.append(items[0] if len(items) == 1 else Comma(items))
            if not self.accept("|"):
                return pipe(*stages)

    def operation(self, weakest: int, commas: bool = True) -> Node:
        left = self.operand(commas)
        while (strength := self.strengths.get(self.kind, 0)) > weakest:
            symbol = self.advance()
            right = self.operation(strength - (strength == ALTERNATIVE), commas)
            left = self.combine(symbol, strength, left, right)
            if strength in (ASSIGNMENT, COMPARISON) and self.strengths.get(self.kind) == strength:
                self.fail()
        return left

    def combine(self, symbol: str, strength: int, left: Node, right: Node) -> Node:
        if strength == ASSIGNMENT:
            return Assign(symbol, left, right)
        if strength == ALTERNATIVE:
            return Alternative(symbol, left, right)
        return (Logical if strength in (AND, OR) else Binary)(symbol, left, right)

    def operand(self, commas: bool = True) -> Node:
        if self.accept("-"):
            return Negate(self.operation(SUM, commas))
        if self.kind == "def":
            definitions = []
            while self.accept("def"):
                definitions.append(self.definition())
            at_end = self.kind == "end of file"
            return Define(definitions, IDENTITY if at_end else self.expression(commas))
        if self.accept("label"):
            name = self.variable_name()
            self.expect("|")
            return Label(name, self.expression(commas))
        if self.accept("try"):
            body = self.operand(commas)
            return Try(body, self.operand(commas) if self.accept("catch") else EMPTY)
        term = self.term()
        return self.binding(term, self.patterns(), commas) if self.accept("as") else term

    def binding(self, source: Node, patterns: list[Pattern], commas: bool) -> Node:
        self.expect("|")
        return Bind(source, patterns, self.expression(commas))

    def definition(self) -> Definition:
        def parameter() -> str:
            return self.expect("IDENT") if self.kind == "IDENT" else self.variable_name()

        name = self.expect("IDENT")
        parameters = self.separated(parameter, ";", ")") if self.accept("(") else []
        self.expect(":")
        first_call = len(self._called)
        body = self.expression()
        self.expect(";")
        called = self._called[first_call:]
        if any(each[0] == "$" and each[1:] in called for each in parameters):
            # `$x` also defines the filter `x`, which is seldom used.
            for each in reversed(parameters):
                if each[0] == "$":
                    body = Bind(call(each[1:]), [each], body)
            parameters = [each.removeprefix("$") for each in parameters]
        return Definition(name, parameters, body)

    def variable_name(self) -> str:
        return "$" + self.expect("IDENT") if self.accept("$") else self.expect("BINDING")

    def patterns(self) -> list[Pattern]:
        patterns = [self.pattern()]
        while self.accept("?//"):
            patterns.append(self.pattern())
        return patterns

    def pattern(self) -> Pattern:
        if self.accept("["):
            items = self.separated(self.pattern, ",", "]")
            return [(Literal(at), item) for at, item in enumerate(items)]
        if self.accept("{"):
            return [pair for pairs in self.separated(self._field, ",", "}") for pair in pairs]
        if self.kind not in ("BINDING", "$"):
            self.fail("BINDING or '[' or '{'")
        return self.variable_name()

    def _field(self) -> list[tuple[Node, Pattern]]:
        if self.kind in ("BINDING", "$"):
            name = self.variable_name()
            key = Literal(name[1:])
            return [(key, name), (key, self.pattern())] if self.accept(":") else [(key, name)]
        computed = self.key()
        self.expect(":")
        return [(computed, self.pattern())]

    def key(self) -> Node:
        position = self.position
        if self.kind == "IDENT" or self.kind in _KEYWORDS:
            return Literal(self.advance())
        if self.kind in ('"', "FORMAT"):
            return self.string()
        if self.kind != "(":
            self.fail()
        key = self.primary()
        if type(key) is Literal and type(key.value) is not str:
            raise CompileError(f"Cannot use {describe(key.value)} as object key", position)
        return key

    def term(self) -> Node:
        bare, node = self.kind != "(", self.primary()
        indexed = bare and type(node) is Index  # then a `?` guards only that step
        while True:
            kind = self.kind
            if kind == "FIELD":
                node = Index(node, Literal(self.advance()[1:]))
            elif kind == "[":
                node = self.brackets(node)
            elif kind == "." and self.source[self.end :].lstrip().startswith(('"', "[", "@")):
                self.advance()
                node = self.brackets(node) if self.kind == "[" else Index(node, self.string())
            elif kind in ("?", "?//"):
                self.end = self.position + 1
                self.advance()
                if indexed and isinstance(node, Index | Slice | Iterate):
                    node = replace(node, optional=True)
                else:
                    node = Try(node, EMPTY)
                indexed = False
                continue
            else:
                return node
            indexed = True

    def brackets(self, term: Node) -> Node:
        self.advance()
        if self.accept("]"):
            return Iterate(term)
        start = None if self.kind == ":" else self.expression()
        if start and self.accept("]"):
            return Index(term, start)
        if not self.accept(":"):
            self.fail()
        end = NULL if start and self.kind == "]" else self.expression()
        self.expect("]")
        return Slice(term, start or NULL, end)

    def primary(self) -> Node:
        kind, position = self.kind, self.position
        if kind == "FIELD":
            return Index(IDENTITY, Literal(self.advance()[1:]))
        if kind == "IDENT":
            return self.call(self.advance(), position)
        if kind == "LITERAL":
            return Literal(literal(self.advance()))
        if kind in ('"', "FORMAT"):
            return self.string()
        if kind in ("BINDING", "$"):
            name = self.variable_name()
            if name == "$__loc__":
                line = self.source.count("\n", 0, position) + 1
                return Literal({"file": "<top-level>", "line": line})
            return Variable(name, position)
        if kind not in (".", "..", "(", "[", "{", "if", "reduce", "foreach", "break"):
            self.fail("" if position else "end of file")
        self.advance()
        if kind == ".":
            return Index(IDENTITY, self.string()) if self.kind == '"' else IDENTITY
        if kind == "..":
            return call("recurse")
        if kind == "(":
            body = self.expression()
            self.expect(")")
            return body
        if kind == "[":
            body = EMPTY if self.kind == "]" else self.expression()
            self.expect("]")
            return Array(body)
        if kind == "{":
            return self._object()
        if kind == "if":
            return self._conditional()
        if kind == "break":
            return BreakTo(self.variable_name(), position)
        return self._loop(kind)

    def call(self, name: str, position: int) -> Node:
        if self.accept("("):
            return Call(name, self.separated(self.expression, ";", ")"), position)
        if name in _CONSTANTS:
            return Literal(_CONSTANTS[name])
        self._called.append(name)
        return Call(name, [], position)

    def _loop(self, kind: str) -> Node:
        source = Negate(self.term()) if self.accept("-") else self.term()
        self.expect("as")
        patterns = self.patterns()
        self.expect("(")
        start = self.expression()
        self.expect(";")
        update = self.expression()
        extract = self.expression() if kind == "foreach" and self.accept(";") else IDENTITY
        self.expect(")")
        if kind == "reduce":
            return Reduce(source, patterns, start, update)
        return Foreach(source, patterns, start, update, extract)

    def _conditional(self) -> Node:
        condition = self.expression()
        self.expect("then")
        then = self.expression()
        if self.accept("elif"):
            return If(condition, then, self._conditional())
        otherwise = self.expression() if self.accept("else") else IDENTITY
        if not self.accept("end"):
            self.fail()
        return If(condition, then, otherwise)

    def _object(self) -> Node:
        entries = []
        while not self.accept("}"):
            computed = self.kind == "("
            if self.kind in ("BINDING", "$"):
                name = self.text[1:]
                value = key = self.primary()
                if self.kind != ":":
                    key = Literal(key.name[1:] if type(key) is Variable else name)
            else:
                key = self.key()
                value = Index(IDENTITY, key)
            if computed or self.kind == ":":
                self.expect(":")
                value = self.expression(commas=False)
            entries.append((key, value))
            if self.kind != "}" and not self.accept(","):
                self.fail("}")
        return Object(entries)

    def string(self) -> Node:
        format_name = "text"
        if self.kind == "FORMAT":
            format_name = self.advance()[1:]
            if self.kind != '"':
                return Format(format_name)
        if self.kind != '"':
            self.fail('"')
        texts: list[str] = []
        fillings: list[Node] = []
        while True:
            match = _STRING_TEXT.match(self.source, self.end)
            assert match is not None
            texts.append(self.unescape(match[0]))
            closer = self.source[match.end() : match.end() + 2]
            self.end = match.end() + (2 if closer == "\\(" else 1)
            if closer != "\\(" and closer[:1] != '"':
                self.kind, self.position = "end of file", len(self.source)
                self.fail("QQSTRING_TEXT or QQSTRING_INTERP_START or QQSTRING_END")
            self.advance()
            if closer != "\\(":
                return String(texts, fillings, format_name) if fillings else Literal(texts[0])
            fillings.append(self.expression())
            if self.kind != ")":
                self.fail("QQSTRING_INTERP_END")

    def unescape(self, text: str) -> str:
        try:
            return unescape(text)
        except InputError as error:
            escape = re.search(r'\\[^"\\/bfnrt]', text.replace("\\\\", ""))
            shown = escape[0] if escape else text
            message = f"{error} at line 1, column {len(shown) + 2} (while parsing '\"{shown}\"')"
            raise CompileError(message, self.end) from None
