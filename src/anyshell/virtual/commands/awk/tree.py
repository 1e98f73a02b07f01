"""The syntax tree. Every node has the same shape, so that one walk serves all passes.

op             value                  args
number string  the constant
regex          its text               (matches $0 when used as a value)
typed_regex    its text
variable       its name
element                               array, subscripts...
in                                    array, subscripts...
field                                 index
assign                                target, value
update         + - * / % ^            target, value   (also a prefix ++ or --)
postfix        1 or -1                target
arithmetic     + - * / % ^            left, right
compare        < <= == != > >=        left, right
match          whether negated        subject, regex
choice                                condition, then, otherwise
and or concat sum list                  operands...
not negate plus                       operand
call builtin   the function's name    arguments...
indirect                              variable, arguments...
held           a Python local's name  the expression that it holds (made by the compiler)
getline        "" < | |&              target or nothing, source or nothing

block                                 statements...
print printf   "" > >> | |&           destination or nothing, arguments...
if                                    condition, body, condition, body..., [else body]
for                                   start, condition, step, body
do                                    body, condition
for_in                                variable, array, body
switch                                subject, label or nothing, body, label, body...
delete                                array, subscripts...
exit return                           value or nothing
break continue next nextfile nothing
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .errors import Unsupported
from .notations import Notation


class Node:
    __slots__ = ("args", "line", "op", "value")

    def __init__(self, op: str, line: int, value: Any = None, *args: "Node") -> None:
        self.op = op
        self.line = line
        self.value = value
        self.args = args

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += node.args


NOTHING = Node("nothing", 1)
PLACES = ("variable", "element", "field")


class Rule(NamedTuple):
    pattern: Node
    until: Node  # the second pattern of a range
    action: Node


class Function(NamedTuple):
    name: str
    parameters: list[str]
    body: Node


class Program:
    __slots__ = (
        "asks_types",
        "encoding",
        "extensions",
        "functions",
        "in_place",
        "notation",
        "rules",
        "sections",
        "sources",
    )

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding  # "ascii" makes each byte a character
        self.sections: dict[str, list[Node]] = {}  # BEGIN, END, BEGINFILE, ENDFILE
        self.rules: list[Rule] = []
        self.functions: dict[str, Function] = {}
        self.in_place = False
        self.notation: Notation | None = None  # unless numbers are as usual
        self.extensions: set[str] = set()  # the functions that @load has added
        self.asks_types = False  # by calling typeof()
        # Lines are numbered through all sources: (lines before it, name) for each.
        self.sources: list[tuple[int, str]] = []

    def load(self, extension: str) -> None:
        if extension not in EXTENSIONS:
            raise Unsupported(f"the extension `{extension}'")
        self.extensions.update(EXTENSIONS[extension])

    def locate(self, line: int) -> str:
        """The start of a message about a line, such as `cmd. line:3: `."""
        before, name = max(source for source in self.sources if source[0] < line)
        return f"{name}:{line - before}: "


SPECIAL_ARRAYS = ("ARGV", "ENVIRON", "PROCINFO")
SPECIAL_SCALARS = {
    *("ARGC", "ARGIND", "CONVFMT", "ERRNO", "FIELDWIDTHS", "FILENAME", "FNR", "FPAT", "FS", "NF"),
    *("IGNORECASE", "NR", "OFMT", "OFS", "ORS", "RLENGTH", "RS", "RSTART", "RT", "SUBSEP"),
}
POSIX_BUILTINS = {
    *("atan2", "close", "cos", "exp", "fflush", "gsub", "index", "int", "length", "log", "match"),
    *("rand", "sin", "split", "sprintf", "sqrt", "srand", "sub", "substr", "system"),
    *("tolower", "toupper"),
}
EXTENSIONS = {
    "ordchr": ("ord", "chr"),
    "readfile": ("readfile",),
    "time": ("gettimeofday", "sleep"),
}
# The least and most arguments of each built-in function.
BUILTINS = {
    "and": (2, 255),
    "asort": (1, 3),
    "asorti": (1, 3),
    "atan2": (2, 2),
    "bindtextdomain": (1, 2),
    "close": (1, 2),
    "compl": (1, 1),
    "cos": (1, 1),
    "dcgettext": (1, 3),
    "dcngettext": (3, 5),
    "exp": (1, 1),
    "fflush": (0, 1),
    "gensub": (3, 4),
    "gsub": (2, 3),
    "index": (2, 2),
    "int": (1, 1),
    "isarray": (1, 1),
    "length": (0, 1),
    "log": (1, 1),
    "lshift": (2, 2),
    "match": (2, 3),
    "mkbool": (1, 1),
    "mktime": (1, 2),
    "or": (2, 255),
    "patsplit": (2, 4),
    "rand": (0, 0),
    "rshift": (2, 2),
    "sin": (1, 1),
    "split": (2, 4),
    "sprintf": (0, 10_000),
    "sqrt": (1, 1),
    "srand": (0, 1),
    "strftime": (0, 3),
    "strtonum": (1, 1),
    "sub": (2, 3),
    "substr": (2, 3),
    "system": (1, 1),
    "systime": (0, 0),
    "tolower": (1, 1),
    "toupper": (1, 1),
    "typeof": (1, 2),
    "xor": (2, 255),
}
