"""Compiles calls of built-in functions and of the program's own."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from anyshell.virtual.lib import characters

from . import arithmetic, arrays, notations, strings, values
from .builder import Code
from .expressions import Expressions, has_effects
from .kinds import INTEGER, TEXT, UNSET_OF
from .layout import column_number
from .scopes import Slot, Unit
from .splitters import Contents
from .tree import PLACES, Node

if TYPE_CHECKING:
    from .printf import Directive

_ON_NUMBERS: dict[str, Callable[..., float]] = {
    "atan2": math.atan2,
    "cos": arithmetic.cos,
    "sin": arithmetic.sin,
}
_THAT_WARN = {"exp": arithmetic.exp, "log": arithmetic.log, "sqrt": arithmetic.sqrt}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_ORDINALS = ("first", "second", "third", "fourth")
_MOST_RECALLED = 512
_LONGEST_RECALLED = 48
Arguments = tuple[Node, ...]


def _is_plain_replacement(node: Node) -> bool:
    return node.op == "string" and len(node.value) < 64 and not {"&", "\\"} & set(node.value)


class Calls:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self.forms, self.py = expressions, expressions.forms, expressions.py
        self.runtime, self.scopes = expressions.runtime, expressions.scopes
        self.kinds, self.kind = self.forms.kinds, expressions.kind
        self.unit = self.scopes.main
        """The one being compiled."""
        expressions.delegates.update(
            call=self._value_of_call,
            indirect=self._value_of_indirect,
            builtin=self._value_of_builtin,
        )

    @cached_property
    def recursive(self) -> set[Unit]:
        """These functions take their depth as a first argument."""
        return {
            unit for unit in self.scopes.functions.values() if unit in self.scopes.reachable(unit)
        }

    def initial(self, slot: Slot) -> Code:
        if slot.is_array:
            return self.py.call(values.new_array, UNSET_OF[slot.shape.kind])
        return self.py.code(UNSET_OF[slot.kind])

    def _value_of_call(self, node: Node) -> Code:
        callee = self.scopes.functions.get(node.value)
        if callee is None and node.value in self.runtime.program.extensions:
            from .extensions import call

            return self.py.call(call, self.runtime, node.value, *map(self.forms.any, node.args))
        if callee is None:
            return self.py.call(self.runtime.fail, f"function `{node.value}' not defined")
        parameters = list(callee.parameters.values())
        arguments = list(map(self._argument, parameters, node.args))
        arguments += map(self.initial, parameters[len(arguments) :])
        if callee in self.recursive:
            inside = self.unit in self.recursive
            arguments.insert(
                0, self.py.operate(self.py.name("depth"), "+", 1) if inside else self.py.code(1)
            )
        surplus = list(map(self.forms.any, node.args[len(parameters) :]))
        if surplus:
            message = f"function `{node.value}' called with more arguments than declared"
            surplus.append(self.py.call(self.runtime.warn, message))
        return self.py.after(surplus, self.py.call(self.py.name(f"${node.value}"), *arguments))

    def _argument(self, parameter: Slot, node: Node) -> Code:
        if parameter.is_array:
            return self.forms.array(
                node, f"attempt to use scalar parameter `{parameter.name}' as an array"
            )
        slot = self.scopes.slots.get(node)
        if slot and slot.is_dynamic and parameter.as_array:
            return self.py.bind(
                f"${slot.name}", self.py.call(arrays.lend, self.expressions.value(node))
            )
        return (
            self.forms.any(node)
            if parameter.is_dynamic
            else self.forms.stored(node, parameter.kind)
        )

    def _value_of_indirect(self, node: Node) -> Code:
        name, *arguments = node.args
        return self.py.call(
            self.runtime.call, self.forms.string(name), *map(self.forms.any, arguments)
        )

    def _value_of_builtin(self, node: Node) -> Code:
        name, args = node.value, node.args
        numbers = notations if self.forms.is_big else arithmetic
        if name in ("int", "compl"):
            action = numbers.truncate if name == "int" else numbers.complement
            return self.py.call(action, self.forms.real(args[0]))
        if name in _ON_NUMBERS:
            return self.py.call(_ON_NUMBERS[name], *map(self.forms.real, args))
        if name in _THAT_WARN:
            return self.py.call(_THAT_WARN[name], self.runtime.warn, self.forms.real(args[0]))
        if name in _BITWISE:
            return self.py.call(
                numbers.bitwise, name, _BITWISE[name], *map(self.forms.number, args)
            )
        if name in ("lshift", "rshift"):
            return self.py.call(numbers.shift, name, *map(self.forms.number, args))
        if name in ("tolower", "toupper"):
            first, text = self.py.hold(self.forms.string(args[0]))
            general = self.py.call(getattr(characters, name), text)
            return self.py.choose(
                self.py.method(first, "isascii"), self.py.method(text, name[2:]), general
            )
        if name in ("close", "fflush", "system"):
            action = getattr(self.runtime.redirections, name.replace("fflush", "flush"))
            return self.py.call(action, *map(self.forms.string, args))
        code: Code = getattr(self, f"_{name}")(node, args)
        return code

    def _array_argument(self, node: Node, position: int) -> tuple[Code, bool]:
        """The array, and whether its subscripts are kept as text."""
        argument = node.args[position]
        complaint = f"{node.value}: {_ORDINALS[position]} argument is not an array"
        return self.forms.array(argument, complaint), self.scopes.shape(argument).text_keys

    # Numbers and types

    def _rand(self, node: Node, args: Arguments) -> Code:
        return self.py.call(self.runtime.random.next)

    def _srand(self, node: Node, args: Arguments) -> Code:
        return self.py.call(self.runtime.random.seed, *map(self.forms.number, args))

    def _strtonum(self, node: Node, args: Arguments) -> Code:
        return self.py.call((self.forms.notation or arithmetic).strtonum, self.forms.any(args[0]))

    def _mkbool(self, node: Node, args: Arguments) -> Code:
        return self.py.choose(self.expressions.condition(args[0]), 1, 0)

    def _isarray(self, node: Node, args: Arguments) -> Code:
        return self.py.choose(self.py.call(values.is_array, self.forms.any(args[0])), 1, 0)

    def _typeof(self, node: Node, args: Arguments) -> Code:
        subject = args[0]
        slot = self.scopes.slots.get(subject)
        unused = subject.op == "element" or (slot and self._first_use_is(slot, subject))
        found = self.py.call(
            strings.typeof, self.forms.any(subject), "untyped" if unused else "unassigned"
        )
        if subject.op != "field" or column_number(subject) == 0:
            return found
        count = Node("variable", node.line, "NF")
        beyond = self.py.test(
            self.forms.integer(subject.args[0]), ">", self.expressions.value(count)
        )
        return self.py.choose(beyond, "unassigned", found)

    def _first_use_is(self, slot: Slot, use: Node) -> bool:
        """Whether nothing before this use of a variable did more than ask its type."""
        nodes = self.unit.nodes
        return all(
            before.op == "builtin" and before.value in ("typeof", "isarray")
            for before, node in pairwise(nodes[: nodes.index(use)])
            if self.scopes.slots.get(node) is slot
        )

    # Times

    def _systime(self, node: Node, args: Arguments) -> Code:
        from .times import systime

        return self.py.call(systime)

    def _strftime(self, node: Node, args: Arguments) -> Code:
        from .times import strftime

        forms = zip(
            (self.forms.string, self.forms.number, self.expressions.condition), args, strict=False
        )
        return self.py.call(strftime, self.runtime, *[form(argument) for form, argument in forms])

    def _mktime(self, node: Node, args: Arguments) -> Code:
        from .times import mktime

        return self.py.call(
            mktime,
            self.runtime,
            self.forms.string(args[0]),
            *map(self.expressions.condition, args[1:]),
        )

    # There are no translations in the C.UTF-8 locale.

    def _dcgettext(self, node: Node, args: Arguments) -> Code:
        return self.forms.string(args[0])

    def _dcngettext(self, node: Node, args: Arguments) -> Code:
        one = self.py.test(self.forms.number(args[2]), "==", 1)
        return self.py.choose(one, self.forms.string(args[0]), self.forms.string(args[1]))

    def _bindtextdomain(self, node: Node, args: Arguments) -> Code:
        return self.py.any_of(self.forms.string(args[0]), "/usr/share/locale")

    # Strings

    def _length(self, node: Node, args: Arguments) -> Code:
        slot = self.scopes.slots.get(args[0])
        if slot and slot.is_array:
            return self.py.call(len, self.forms.array(args[0]))
        if self.scopes.may_be_array(args[0]):
            return self.py.call(strings.length, self.runtime, self.expressions.value(args[0]))
        return self.py.call(len, self.forms.string(args[0]))

    def _index(self, node: Node, args: Arguments) -> Code:
        text, wanted = (self.expressions.folded(self.forms.string(argument)) for argument in args)
        return self.py.operate(self.py.method(text, "find", wanted), "+", 1)

    def _substr(self, node: Node, args: Arguments) -> Code:
        if not all(map(self.kinds.is_whole, args[1:])):
            return self.py.call(
                strings.substr, self.forms.string(args[0]), *map(self.forms.number, args[1:])
            )
        steps: list[Code] = []
        codes = [self.forms.string(args[0]), *map(self.forms.integer, args[1:])]
        text, start, *length = (
            self.py.prepare(code, steps, copy=any(map(has_effects, args[position + 1 :])))
            for position, code in enumerate(codes)
        )
        end = self.py.operate(start, "+", self.py.operate(length[0], "-", 1)) if length else None
        inside = self.py.all_of(*[self.py.test(count, ">", 0) for count in (start, *length)])
        piece = self.py.slice(text, self.py.operate(start, "-", 1), end)
        general = self.py.call(strings.substr, text, start, *length)
        return self.py.after(steps, self.py.choose(inside, piece, general))

    def _match(self, node: Node, args: Arguments) -> Code:
        groups = self._array_argument(node, 2)[:1] if len(args) > 2 else ()
        steps: list[Code] = []
        if regex := self.expressions.fixed_regex(args[1]):
            engine, suits, text = self.expressions.direct(
                regex, self.forms.string(args[0]), positions=True
            )
            found = self.py.choose(
                suits, self.py.call(engine.search, text), self.py.call(regex.search, text)
            )
        else:
            text = self.py.prepare(self.forms.string(args[0]), steps, copy=True)
            found = self.py.method(self.expressions.regex(args[1]), "search", text)
        return self.py.after(steps, self.py.call(strings.note_match, self.runtime, found, *groups))

    def _sub(self, node: Node, args: Arguments) -> Code:
        pattern, replacement, target = args
        steps: list[Code] = []
        regex = self.py.prepare(self.expressions.regex(pattern), steps)
        if replacement.op == "string":
            template = self.py.code(strings.sub_template(replacement.value))
        else:
            template = self.py.prepare(
                self.py.call(strings.sub_template, self.forms.string(replacement)), steps
            )
        place = self.expressions.place(target, steps) if target.op in PLACES else None
        subject = self.forms.as_string(
            place.load if place else self.expressions.value(target), self.kind(target)
        )
        limit = 1 if node.value == "sub" else 0
        fixed = self.expressions.fixed_regex(pattern)
        outcome = self.py.method(regex, "substitute", template, subject, limit)
        if fixed and not fixed.nullable and _is_plain_replacement(replacement):
            engine, suits, text = self.expressions.direct(fixed, subject, positions=True)
            if isinstance(engine, re.Pattern):
                quick = self.py.call(engine.subn, replacement.value, text, limit)
                if column_number(target) != 0:  # the values of a field tend to come again
                    recall = lru_cache(_MOST_RECALLED)(partial(engine.subn, replacement.value))
                    short = self.py.test(self.py.call(len, text), "<", _LONGEST_RECALLED)
                    quick = self.py.choose(short, self.py.call(recall, text, limit), quick)
                outcome = self.py.choose(
                    suits, quick, self.py.call(fixed.substitute, template, text, limit)
                )
        first, result = self.py.hold(outcome)
        if place is None:
            return self.py.after(steps, self.py.item(first, 1))
        saved = place.save(self.forms.convert(self.py.item(result, 0), TEXT, place.kind))
        missed = self.py.after([place.touch] if column_number(target) != 0 else [], 0)
        count = self.py.choose(
            self.py.item(first, 1), self.py.after([saved], self.py.item(result, 1)), missed
        )
        return self.py.after(steps, count)

    _gsub = _sub

    def _gensub(self, node: Node, args: Arguments) -> Code:
        regex, replacement = self.expressions.regex(args[0]), self.forms.string(args[1])
        which, subject = self.forms.any(args[2]), self.forms.string(args[3])
        return self.py.call(strings.gensub, self.runtime, regex, replacement, which, subject)

    def _split(self, node: Node, args: Arguments) -> Code:
        runtime, given = self.runtime, args[2] if len(args) > 2 else None
        if node.value == "patsplit":
            regex = (
                self.expressions.regex(given)
                if given
                else self.py.item(runtime.regexes, self.py.name("$FPAT"))
            )
            splitter = self.py.call(Contents, regex)
        elif given is None:
            splitter = self.py.item(runtime.splitters, self.py.name("$FS"))
        elif given.op == "regex" and self.expressions.fixed_regex(given):
            splitter = self.py.code(runtime.regex_splitter(given.value))
        elif given.op == "regex":
            splitter = self.py.call(runtime.regex_splitter, given.value)
        elif self.kind(given) == TEXT:
            splitter = self.py.item(runtime.splitters, self.expressions.value(given))
        else:
            splitter = self.py.call(runtime.splitter, self.expressions.value(given))
        text = self.py.call(runtime.splittable, self.forms.string(args[0]))
        if len(args) < 4:
            fields = self.py.method(splitter, "split", text)
            return self.py.call(arrays.fill, fields, *self._array_argument(node, 1))
        both = [self.py.tuple_of(self._array_argument(node, position)) for position in (1, 3)]
        return self.py.call(strings.split_keeping_separators, text, splitter, *both)

    _patsplit = _split

    def _asort(self, node: Node, args: Arguments) -> Code:
        source, target = self._array_argument(node, 0), self._array_argument(node, len(args) > 1)
        how = self.forms.string(args[2]) if len(args) > 2 else ""
        return self.py.call(getattr(self.runtime.sorter, node.value), source[0], *target, how)

    _asorti = _asort

    def _sprintf(self, node: Node, args: Arguments) -> Code:
        return self.formatted("sprintf", args)

    def formatted(self, name: str, args: Sequence[Node]) -> Code:
        from .printf import sprintf

        if not args:
            return self.py.call(self.runtime.fail, f"{name}: no arguments")
        template, *given = args
        if template.op == "string" and (code := self._inline_format(template.value, given)):
            return code
        text, arguments = (
            self.forms.string(template),
            self.py.tuple_of(list(map(self.forms.any, given))),
        )
        return self.py.call(sprintf, self.runtime, self.runtime.string, text, arguments)

    def _inline_format(self, template: str, given: list[Node]) -> Code | None:
        """A constant format whose directives take the arguments one each, in order."""
        from .printf import parse_format

        pieces = () if "$" in template else parse_format(template)
        directives = [piece for piece in pieces if not isinstance(piece, str)]
        if not pieces or len(directives) != len(given) or not all(d.fixed for d in directives):
            return None
        text = self.py.joined(
            [
                piece if isinstance(piece, str) else self._directive(piece, given[piece.argument])
                for piece in pieces
            ]
        )
        return (
            self.expressions.bounded(text) if sum(d.letter == "s" for d in directives) > 1 else text
        )

    def _directive(self, directive: "Directive", node: Node) -> Code:
        from .printf import format_character, format_number

        conversion, letter = directive.fixed, directive.letter
        assert conversion
        if letter == "s":
            text = self.forms.string(node)
            return (
                text if conversion.python == "%s" else self.py.operate(conversion.python, "%", text)
            )
        if letter == "c":
            return self.py.call(format_character, self.runtime, conversion, self.forms.any(node))
        is_plain = letter in "eEfFgG" or (letter in "di" and conversion.precision < 0)
        if self.forms.is_big or not is_plain:
            return self.py.call(format_number, conversion, self.forms.number(node))
        if self.kind(node) == INTEGER:
            return self.py.operate(conversion.python, "%", self.expressions.value(node))
        first, later = self.py.hold(self.forms.number(node))
        general = self.py.call(format_number, conversion, later)
        finite = self.py.call(math.isfinite, first)
        return self.py.choose(finite, self.py.operate(conversion.python, "%", later), general)
