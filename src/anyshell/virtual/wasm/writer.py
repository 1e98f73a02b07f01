"""Writes a module that imports two things: its memory, and one function of the host's.

The host gets the attention of running code through two bytes of that memory. All code looks at
the first often enough to be stopped, which costs little as it never goes on afterwards. A few
functions look at the second, and carry on when the host has had its turn.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from .binary import (
    GLOBAL_GET,
    I32_CONST,
    Function,
    Global,
    Module,
    Reader,
    Signature,
    UnexpectedBinary,
)

STOP_FLAG, TICK_FLAG = 16, 17
TICK = -1
"""The number of the call to the host that either flag causes."""

_LOOP = 0x03
_I32, _I64 = 0x7F, 0x7E
_BR_TABLE, _CALL, _CALL_INDIRECT, _GLOBAL_SET, _MEMORY_GROW = 0x0E, 0x10, 0x11, 0x24, 0x40
_HOST_ARGUMENTS = 6
_HOST = Function(Signature(bytes([_I64] * (1 + _HOST_ARGUMENTS)), bytes([_I64])))
_CALLER = Module("calls to the host", functions=[_HOST])
_BRANCH_OF_CHECK = 6
_TRAP = b"\x00\x00\x0b"

# A run of instructions that name no function, type or global, and so need no rewriting.
_UNCHANGED = re.compile(
    rb"""(?:
        [\x0c\x0d\x20-\x22\x3f\x41\x42] N
      | [\x00\x01\x05\x0b\x0f\x1a\x1b\x45-\xc4]
      | [\x28-\x3e] N N
      | [\x02\x04] [\x40\x7c-\x7f]
      | \x43 .{4} | \x44 .{8}
      | \xfc (?: [\x00-\x07] | \x0a N N | \x0b N )
    )*+""".replace(b"N", rb"[\x80-\xff]*+[\x00-\x7f]"),
    re.VERBOSE | re.DOTALL,
)


def call_to_host(number: int, signature: Signature) -> Function:
    """A function that passes its number and its first six arguments to the host."""
    body = b"\x00\x42" + signed(number)
    for index, kind in enumerate(signature.parameters[:_HOST_ARGUMENTS]):
        body += bytes([0x20, index]) + (b"\xac" if kind == _I32 else b"")
    body += b"\x42\x00" * (_HOST_ARGUMENTS - len(signature.parameters)) + b"\x10\x00"
    body += {b"": b"\x1a", bytes([_I32]): b"\xa7"}.get(signature.results, b"") + b"\x0b"
    return Function(signature, _CALLER, body)


class Writer:
    """Writes the functions that can be reached, numbering them as it meets them."""

    def __init__(
        self,
        replacements: dict[Function, Function],
        variables: list[Global],
        grow: int,
        *,
        ticking: Collection[str] = (),
        improve: Callable[[Function], Function] = lambda function: function,
    ) -> None:
        """Globals other than `variables` become constants. `grow` is the call for more memory.

        `ticking` names the functions that look at `TICK_FLAG`.
        """
        self.tick = call_to_host(TICK, Signature(b"", b""))
        self.ticking = ticking
        self.improve = improve
        self.hints: list[bytes] = []
        self.grow = call_to_host(grow, Signature(bytes([_I32]), bytes([_I32])))
        self.replacements = replacements
        self.variables = variables
        self.functions = [_HOST]
        self.numbers = {_HOST: unsigned(0)}
        self.types = {_HOST.signature: unsigned(0)}

    def function(self, function: Function) -> bytes:
        function = self.replacements.get(function, function)
        if function not in self.numbers:
            self.numbers[function] = unsigned(len(self.functions))
            self.functions.append(function)
        return self.numbers[function]

    def type(self, signature: Signature) -> bytes:
        return self.types.setdefault(signature, unsigned(len(self.types)))

    def _check(self, function: Function) -> bytes:
        """An atomic load, which the compiler will not take out of a loop."""
        goes_on = function.name in self.ticking
        load = b"\x41\x00\xfe\x12\x00" + bytes([TICK_FLAG if goes_on else STOP_FLAG])
        return load + b"\x04\x40\x10" + self.function(self.tick) + b"\x00" * (not goes_on) + b"\x0b"

    def body(self, original: Function) -> bytes:
        function = self.improve(original)
        pieces = self._pieces(function)
        rare, position, check = [], 0, self._check(function)
        for piece in pieces:
            if piece == check:
                rare.append(unsigned(position + _BRANCH_OF_CHECK) + b"\x01\x00")
            position += len(piece)
        if rare:
            self.hints.append(self.numbers[original] + _vector(rare))
        return b"".join(pieces)

    def _pieces(self, function: Function) -> list[bytes]:
        module, body = function.module, function.body
        if module is None:
            return [_TRAP]
        reader = Reader(body)
        reader.vector(lambda: (reader.number(), reader.byte()))
        copied, calls = reader.position, 0
        pieces = [body[:copied], b""]
        while True:
            run = _UNCHANGED.match(body, reader.position)
            assert run
            start = reader.position = run.end()
            if start == len(body):
                # Without a loop, only recursion that branches can take long.
                if calls > 1 or function.name in self.ticking:
                    pieces[1] = self._check(function)
                return [*pieces, body[copied:]]
            opcode, index = reader.byte(), reader.number()
            calls += opcode in (_CALL, _CALL_INDIRECT)
            if opcode == _BR_TABLE:
                for _ in range(index + 1):
                    reader.number()
                continue
            if opcode == _LOOP:
                start, new = reader.position, self._check(function)
            elif opcode == _MEMORY_GROW:
                new = b"\x10" + self.function(self.grow)
            elif opcode == _CALL:
                new = b"\x10" + self.function(module.functions[index])
            elif opcode == _CALL_INDIRECT:
                reader.number()
                new = b"\x11" + self.type(module.types[index]) + b"\x00"
            elif opcode in (GLOBAL_GET, _GLOBAL_SET) and module.globals[index] in self.variables:
                new = bytes([opcode, self.variables.index(module.globals[index])])
            elif opcode == GLOBAL_GET:
                new = bytes([I32_CONST]) + signed(module.globals[index].value)
            else:
                raise UnexpectedBinary(f"instruction {opcode:#x} in {function.name}")
            pieces += (body[copied:start], new)
            copied = reader.position

    def write(self, table: dict[int, Function], exports: dict[str, Function]) -> bytes:
        filler = Function(Signature(b"", b""))
        slots = [self.function(table.get(slot, filler)) for slot in range(1, max(table) + 1)]
        exported = [
            _blob(name.encode()) + b"\x00" + self.function(f) for name, f in exports.items()
        ]
        bodies: list[bytes] = []
        while len(bodies) + 1 < len(self.functions):
            bodies.append(_blob(self.body(self.functions[len(bodies) + 1])))
        declared = [self.type(function.signature) for function in self.functions[1:]]
        shared_memory = b"\x02\x03\x01" + unsigned(1 << 16)
        sections = {
            1: [b"\x60" + _blob(s.parameters) + _blob(s.results) for s in self.types],
            2: [b"\x00" + _blob(b"host") + b"\x00\x00", b"\x00" + _blob(b"memory") + shared_memory],
            3: declared,
            4: [b"\x70\x01" + unsigned(len(slots) + 1) * 2],
            6: [b"\x7f\x01\x41" + signed(item.value) + b"\x0b" for item in self.variables],
            7: exported,
            9: [b"\x00\x41\x01\x0b" + _vector(slots)],
        }
        names = [number + _blob(f.name.encode()) for f, number in self.numbers.items()]
        return (
            b"\0asm\1\0\0\0"
            + b"".join(bytes([kind]) + _blob(_vector(items)) for kind, items in sections.items())
            + b"\x00"
            + _blob(_blob(b"metadata.code.branch_hint") + _vector(self.hints))
            + b"\x0a"
            + _blob(_vector(bodies))
            + b"\x00"  # names, for the log of a crash
            + _blob(_blob(b"name") + b"\x01" + _blob(_vector(names)))
        )


def unsigned(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + unsigned(value >> 7)


def signed(value: int) -> bytes:
    if -0x40 <= value < 0x40:
        return bytes([value & 0x7F])
    return bytes([value & 0x7F | 0x80]) + signed(value >> 7)


def _blob(data: bytes) -> bytes:
    return unsigned(len(data)) + data


def _vector(items: list[bytes]) -> bytes:
    return unsigned(len(items)) + b"".join(items)
