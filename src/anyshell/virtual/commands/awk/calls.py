"""Compiles calls of built-in functions and of the program's own."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from anyshell.virtual.lib import characters

from . import arithmetic, arrays, strings, values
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
    "compl": arithmetic.complement,
    "cos": arithmetic.cos,
    "int": arithmetic.truncate,
    "sin": arithmetic.sin,
}
_THAT_WARN = {"exp": arithmetic.exp, "log": arithmetic.log, "sqrt": arithmetic.sqrt}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_ORDINALS = ("first", "second", "third", "fourth")
Arguments = tuple[Node, ...]


def _is_plain_replacement(node: Node) -> bool:
    return node.op == "string" and len(node.value) < 64 and not {"&", "\\"} & set(node.value)


class Calls(Expressions):
    unit: Unit
    """The one being compiled."""

    @cached_property
    def recursive(self) -> set[Unit]:
        """These functions take their depth as a first argument."""
        return {
            unit for unit in self.scopes.functions.values() if unit in self.scopes.reachable(unit)
        }

    def initial(self, slot: Slot) -> Code:
        if slot.is_array:
            return self.call(values.new_array, UNSET_OF[slot.shape.kind])
        return self.code(UNSET_OF[slot.kind])

    def _value_of_call(self, node: Node) -> Code:
        callee = self.scopes.functions.get(node.value)
        if callee is None and node.value in self.runtime.program.extensions:
            from .extensions import call

            return self.call(call, self.runtime, node.value, *map(self.any, node.args))
        if callee is None:
            return self.call(self.runtime.fail, f"function `{node.value}' not defined")
        parameters = list(callee.parameters.values())
        arguments = list(map(self._argument, parameters, node.args))
        arguments += map(self.initial, parameters[len(arguments) :])
        if callee in self.recursive:
            inside = self.unit in self.recursive
            arguments.insert(
                0, self.operate(self.name("depth"), "+", 1) if inside else self.code(1)
            )
        surplus = list(map(self.any, node.args[len(parameters) :]))
        if surplus:
            message = f"function `{node.value}' called with more arguments than declared"
            surplus.append(self.call(self.runtime.warn, message))
        return self.after(surplus, self.call(self.name(f"${node.value}"), *arguments))

    def _argument(self, parameter: Slot, node: Node) -> Code:
        if parameter.is_array:
            return self.array(
                node, f"attempt to use scalar parameter `{parameter.name}' as an array"
            )
        slot = self.scopes.slots.get(node)
        if slot and slot.is_dynamic and parameter.as_array:
            return self.bind(f"${slot.name}", self.call(arrays.lend, self.value(node)))
        return self.any(node) if parameter.is_dynamic else self.stored(node, parameter.kind)

    def _value_of_indirect(self, node: Node) -> Code:
        name, *arguments = node.args
        return self.call(self.runtime.call, self.string(name), *map(self.any, arguments))

    def _value_of_builtin(self, node: Node) -> Code:
        name, args = node.value, node.args
        if name in _ON_NUMBERS:
            return self.call(_ON_NUMBERS[name], *map(self.real, args))
        if name in _THAT_WARN:
            return self.call(_THAT_WARN[name], self.runtime.warn, self.real(args[0]))
        if name in _BITWISE:
            return self.call(arithmetic.bitwise, name, _BITWISE[name], *map(self.number, args))
        if name in ("lshift", "rshift"):
            return self.call(arithmetic.shift, name, *map(self.number, args))
        if name in ("tolower", "toupper"):
            first, text = self.hold(self.string(args[0]))
            general = self.call(getattr(characters, name), text)
            return self.choose(self.method(first, "isascii"), self.method(text, name[2:]), general)
        if name in ("close", "fflush", "system"):
            action = getattr(self.runtime.redirections, name.replace("fflush", "flush"))
            return self.call(action, *map(self.string, args))
        code: Code = getattr(self, f"_{name}")(node, args)
        return code

    def _array_argument(self, node: Node, position: int) -> tuple[Code, bool]:
        """The array, and whether its subscripts are kept as text."""
        argument = node.args[position]
        complaint = f"{node.value}: {_ORDINALS[position]} argument is not an array"
        return self.array(argument, complaint), self.scopes.shape(argument).text_keys

    # Numbers and types

    def _rand(self, node: Node, args: Arguments) -> Code:
        return self.call(self.runtime.random.next)

    def _srand(self, node: Node, args: Arguments) -> Code:
        return self.call(self.runtime.random.seed, *map(self.number, args))

    def _strtonum(self, node: Node, args: Arguments) -> Code:
        return self.call(arithmetic.strtonum, self.any(args[0]))

    def _mkbool(self, node: Node, args: Arguments) -> Code:
        return self.choose(self.condition(args[0]), 1, 0)

    def _isarray(self, node: Node, args: Arguments) -> Code:
        return self.choose(self.call(values.is_array, self.any(args[0])), 1, 0)

    def _typeof(self, node: Node, args: Arguments) -> Code:
        subject = args[0]
        slot = self.scopes.slots.get(subject)
        unused = subject.op == "element" or (slot and self._first_use_is(slot, subject))
        found = self.call(strings.typeof, self.any(subject), "untyped" if unused else "unassigned")
        if subject.op != "field" or column_number(subject) == 0:
            return found
        count = Node("variable", node.line, "NF")
        beyond = self.test(self.integer(subject.args[0]), ">", self.value(count))
        return self.choose(beyond, "unassigned", found)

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

        return self.call(systime)

    def _strftime(self, node: Node, args: Arguments) -> Code:
        from .times import strftime

        forms = zip((self.string, self.number, self.condition), args, strict=False)
        return self.call(strftime, self.runtime, *[form(argument) for form, argument in forms])

    def _mktime(self, node: Node, args: Arguments) -> Code:
        from .times import mktime

        return self.call(mktime, self.runtime, self.string(args[0]), *map(self.condition, args[1:]))

    # There are no translations in the C.UTF-8 locale.

    def _dcgettext(self, node: Node, args: Arguments) -> Code:
        return self.string(args[0])

    def _dcngettext(self, node: Node, args: Arguments) -> Code:
        one = self.test(self.number(args[2]), "==", 1)
        return self.choose(one, self.string(args[0]), self.string(args[1]))

    def _bindtextdomain(self, node: Node, args: Arguments) -> Code:
        return self.any_of(self.string(args[0]), "/usr/share/locale")

    # Strings

    def _length(self, node: Node, args: Arguments) -> Code:
        slot = self.scopes.slots.get(args[0])
        if slot and slot.is_array:
            return self.call(len, self.array(args[0]))
        if self.scopes.may_be_array(args[0]):
            return self.call(strings.length, self.runtime, self.value(args[0]))
        return self.call(len, self.string(args[0]))

    def _index(self, node: Node, args: Arguments) -> Code:
        text, wanted = (self.folded(self.string(argument)) for argument in args)
        return self.operate(self.method(text, "find", wanted), "+", 1)

    def _substr(self, node: Node, args: Arguments) -> Code:
        if not all(map(self.kinds.is_whole, args[1:])):
            return self.call(strings.substr, self.string(args[0]), *map(self.number, args[1:]))
        steps: list[Code] = []
        codes = [self.string(args[0]), *map(self.integer, args[1:])]
        text, start, *length = (
            self.prepare(code, steps, copy=any(map(has_effects, args[position + 1 :])))
            for position, code in enumerate(codes)
        )
        end = self.operate(start, "+", self.operate(length[0], "-", 1)) if length else None
        inside = self.all_of(*[self.test(count, ">", 0) for count in (start, *length)])
        piece = self.slice(text, self.operate(start, "-", 1), end)
        general = self.call(strings.substr, text, start, *length)
        return self.after(steps, self.choose(inside, piece, general))

    def _match(self, node: Node, args: Arguments) -> Code:
        groups = self._array_argument(node, 2)[:1] if len(args) > 2 else ()
        steps: list[Code] = []
        if regex := self.fixed_regex(args[1]):
            engine, suits, text = self.direct(regex, self.string(args[0]), positions=True)
            found = self.choose(
                suits, self.call(engine.search, text), self.call(regex.search, text)
            )
        else:
            text = self.prepare(self.string(args[0]), steps, copy=True)
            found = self.method(self.regex(args[1]), "search", text)
        return self.after(steps, self.call(strings.note_match, self.runtime, found, *groups))

    def _sub(self, node: Node, args: Arguments) -> Code:
        pattern, replacement, target = args
        steps: list[Code] = []
        regex = self.prepare(self.regex(pattern), steps)
        if replacement.op == "string":
            template = self.code(strings.sub_template(replacement.value))
        else:
            template = self.prepare(
                self.call(strings.sub_template, self.string(replacement)), steps
            )
        place = self.place(target, steps) if target.op in PLACES else None
        subject = self.as_string(place.load if place else self.value(target), self.kind(target))
        limit = 1 if node.value == "sub" else 0
        fixed = self.fixed_regex(pattern)
        outcome = self.method(regex, "substitute", template, subject, limit)
        if fixed and not fixed.nullable and _is_plain_replacement(replacement):
            engine, suits, text = self.direct(fixed, subject, positions=True)
            if isinstance(engine, re.Pattern):
                quick = self.call(engine.subn, replacement.value, text, limit)
                outcome = self.choose(
                    suits, quick, self.call(fixed.substitute, template, text, limit)
                )
        first, result = self.hold(outcome)
        if place is None:
            return self.after(steps, self.item(first, 1))
        saved = place.save(self.convert(self.item(result, 0), TEXT, place.kind))
        missed = self.after([place.touch] if column_number(target) != 0 else [], 0)
        count = self.choose(self.item(first, 1), self.after([saved], self.item(result, 1)), missed)
        return self.after(steps, count)

    _gsub = _sub

    def _gensub(self, node: Node, args: Arguments) -> Code:
        regex, replacement = self.regex(args[0]), self.string(args[1])
        which, subject = self.any(args[2]), self.string(args[3])
        return self.call(strings.gensub, self.runtime, regex, replacement, which, subject)

    def _split(self, node: Node, args: Arguments) -> Code:
        runtime, given = self.runtime, args[2] if len(args) > 2 else None
        if node.value == "patsplit":
            regex = self.regex(given) if given else self.item(runtime.regexes, self.name("$FPAT"))
            splitter = self.call(Contents, regex)
        elif given is None:
            splitter = self.item(runtime.splitters, self.name("$FS"))
        elif given.op == "regex" and self.fixed_regex(given):
            splitter = self.code(runtime.regex_splitter(given.value))
        elif given.op == "regex":
            splitter = self.call(runtime.regex_splitter, given.value)
        elif self.kind(given) == TEXT:
            splitter = self.item(runtime.splitters, self.value(given))
        else:
            splitter = self.call(runtime.splitter, self.value(given))
        text = self.call(runtime.splittable, self.string(args[0]))
        if len(args) < 4:
            fields = self.method(splitter, "split", text)
            return self.call(arrays.fill, fields, *self._array_argument(node, 1))
        both = [self.tuple_of(self._array_argument(node, position)) for position in (1, 3)]
        return self.call(strings.split_keeping_separators, text, splitter, *both)

    _patsplit = _split

    def _asort(self, node: Node, args: Arguments) -> Code:
        source, target = self._array_argument(node, 0), self._array_argument(node, len(args) > 1)
        how = self.string(args[2]) if len(args) > 2 else ""
        return self.call(getattr(self.runtime.sorter, node.value), source[0], *target, how)

    _asorti = _asort

    def _sprintf(self, node: Node, args: Arguments) -> Code:
        return self.formatted("sprintf", args)

    def formatted(self, name: str, args: Sequence[Node]) -> Code:
        from .printf import sprintf

        if not args:
            return self.call(self.runtime.fail, f"{name}: no arguments")
        template, *given = args
        if template.op == "string" and (code := self._inline_format(template.value, given)):
            return code
        text, arguments = self.string(template), self.tuple_of(list(map(self.any, given)))
        return self.call(sprintf, self.runtime, self.runtime.string, text, arguments)

    def _inline_format(self, template: str, given: list[Node]) -> Code | None:
        """A constant format whose directives take the arguments one each, in order."""
        from .printf import parse_format

        pieces = () if "$" in template else parse_format(template)
        directives = [piece for piece in pieces if not isinstance(piece, str)]
        if not pieces or len(directives) != len(given) or not all(d.fixed for d in directives):
            return None
        text = self.joined(
            [
                piece if isinstance(piece, str) else self._directive(piece, given[piece.argument])
                for piece in pieces
            ]
        )
        return self.bounded(text) if sum(d.letter == "s" for d in directives) > 1 else text

    def _directive(self, directive: "Directive", node: Node) -> Code:
        from .printf import format_character, format_number

        conversion, letter = directive.fixed, directive.letter
        assert conversion
        if letter == "s":
            text = self.string(node)
            return text if conversion.python == "%s" else self.operate(conversion.python, "%", text)
        if letter == "c":
            return self.call(format_character, self.runtime, conversion, self.any(node))
        if letter not in "eEfFgG" and (letter not in "di" or conversion.precision >= 0):
            return self.call(format_number, conversion, self.number(node))
        if self.kind(node) == INTEGER:
            return self.operate(conversion.python, "%", self.value(node))
        first, later = self.hold(self.number(node))
        general = self.call(format_number, conversion, later)
        finite = self.call(math.isfinite, first)
        return self.choose(finite, self.operate(conversion.python, "%", later), general)
