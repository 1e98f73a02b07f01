"""Links componentize-py's shared libraries into one module whose only way out is `host`.

The component reaches the world through WASI, which knows no permissions, pipes or processes, and
which wasmtime's binding serves a byte at a time. So we take CPython and its C library out of it,
and replace the C library's system calls by calls to the host. As the libraries' addresses are
final, they become constants, and calls between the libraries become direct.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .binary import (
    GLOBAL_GET,
    I32_CONST,
    Function,
    Global,
    Module,
    Reader,
    Signature,
    UnexpectedBinary,
    instantiate,
    read_component,
)

_I32, _I64 = 0x7F, 0x7E
_BR_TABLE, _CALL, _CALL_INDIRECT, _GLOBAL_SET = 0x0E, 0x10, 0x11, 0x24
_HOST_ARGUMENTS = 6
_HOST = Signature(bytes([_I64] * (1 + _HOST_ARGUMENTS)), bytes([_I64]))
_TRAP = b"\x00\x00\x0b"

# A run of instructions that name no function, type or global, and so need no rewriting.
_UNCHANGED = re.compile(
    rb"""(?:
        [\x0c\x0d\x20-\x22\x3f-\x42] N
      | [\x00\x01\x05\x0b\x0f\x1a\x1b\x45-\xc4]
      | [\x28-\x3e] N N
      | [\x02-\x04] [\x40\x7c-\x7f]
      | \x43 .{4} | \x44 .{8}
      | \xfc (?: [\x00-\x07] | \x0a N N | \x0b N )
    )*+""".replace(b"N", rb"[\x80-\xff]*+[\x00-\x7f]"),
    re.VERBOSE | re.DOTALL,
)
# How the component calls a function of a library that is instantiated later.
_FORWARDER = re.compile(rb"\x00(?:\x20.)*\x41([\x80-\xff]*.)\x11[\x80-\xff]*.\x00\x0b", re.DOTALL)


class Linked(NamedTuple):
    module: bytes
    memory: bytearray
    addresses: dict[str, int]


def link(
    component: bytes, shim: bytes, host_calls: Sequence[str], exports: Iterable[str]
) -> Linked:
    """Functions named in `host_calls`, or exported by `shim`, replace the libraries' own."""
    modules = read_component(component)
    main, python = modules["main"], modules["libpython3.14.so"]
    libraries = [
        module
        for name, module in modules.items()
        if name.startswith("lib") and "componentize" not in name
    ]
    symbols = {f.name: f for module in libraries for f in module.functions if f.module is module}
    for module in libraries:
        symbols |= {name: f for name, f in module.exports.items() if isinstance(f, Function)}

    host = Function(_HOST)
    replacements: dict[Function, Function] = {}

    def call_to_host(name: str, signature: Signature) -> Function:
        caller = Module(name, functions=[host])
        return Function(signature, caller, _host_call(host_calls.index(name), signature))

    def resolve(source: str, name: str, signature: Signature | None) -> Any:
        if signature is None:
            return python.imports[source, name]
        if source == "host":
            return call_to_host(name, signature)
        original = symbols[name]
        return replace(original)  # a copy escapes replacement

    own = instantiate("shim", shim, resolve)
    for name in host_calls:
        if name in symbols:
            replacements[symbols[name]] = call_to_host(name, symbols[name].signature)
    for name, function in own.exports.items():
        if name in symbols:
            replacements[symbols[name]] = function
    for function in main.functions:
        if function.module is main and (forwarder := _FORWARDER.fullmatch(function.body)):
            target = main.table[Reader(forwarder[1]).number()]
            replacements[function] = replacements.get(target, target)
    for module in modules.values():
        if module not in libraries:
            for function in module.functions:
                if function.module is module and function not in replacements:
                    function.module = None

    variables = [python.imports["env", "__stack_pointer"]]
    variables += [item for item in own.globals if item not in own.imports.values()]
    symbols |= own.exports
    writer = _Writer(host, replacements, variables)
    binary = writer.write(main.table, {name: symbols[name] for name in exports})
    return Linked(binary, main.memory, python.addresses)


def _host_call(number: int, signature: Signature) -> bytes:
    body = b"\x00\x42" + _signed(number)
    for index, kind in enumerate(signature.parameters[:_HOST_ARGUMENTS]):
        body += bytes([0x20, index]) + (b"\xac" if kind == _I32 else b"")
    body += b"\x42\x00" * (_HOST_ARGUMENTS - len(signature.parameters)) + b"\x10\x00"
    return body + {b"": b"\x1a", bytes([_I32]): b"\xa7"}.get(signature.results, b"") + b"\x0b"


class _Writer:
    """Writes the functions that can be reached, numbering them as it meets them."""

    def __init__(
        self, host: Function, replacements: dict[Function, Function], variables: list[Global]
    ) -> None:
        self.replacements = replacements
        self.variables = variables
        self.functions = [host]
        self.numbers = {host: _unsigned(0)}
        self.types = {_HOST: _unsigned(0)}

    def function(self, function: Function) -> bytes:
        function = self.replacements.get(function, function)
        if function not in self.numbers:
            self.numbers[function] = _unsigned(len(self.functions))
            self.functions.append(function)
        return self.numbers[function]

    def type(self, signature: Signature) -> bytes:
        return self.types.setdefault(signature, _unsigned(len(self.types)))

    def body(self, function: Function) -> bytes:
        module, body = function.module, function.body
        if module is None:
            return _TRAP
        reader = Reader(body)
        reader.vector(lambda: (reader.number(), reader.byte()))
        pieces: list[bytes] = []
        copied = 0
        while True:
            run = _UNCHANGED.match(body, reader.position)
            assert run
            start = reader.position = run.end()
            if start == len(body):
                return b"".join([*pieces, body[copied:]])
            opcode, index = reader.byte(), reader.number()
            if opcode == _BR_TABLE:
                for _ in range(index + 1):
                    reader.number()
                continue
            if opcode == _CALL:
                new = b"\x10" + self.function(module.functions[index])
            elif opcode == _CALL_INDIRECT:
                reader.number()
                new = b"\x11" + self.type(module.types[index]) + b"\x00"
            elif opcode in (GLOBAL_GET, _GLOBAL_SET) and module.globals[index] in self.variables:
                new = bytes([opcode, self.variables.index(module.globals[index])])
            elif opcode == GLOBAL_GET:
                new = bytes([I32_CONST]) + _signed(module.globals[index].value)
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
        shared_memory = b"\x02\x03\x01" + _unsigned(1 << 16)
        sections = {
            1: [b"\x60" + _blob(s.parameters) + _blob(s.results) for s in self.types],
            2: [b"\x00" + _blob(b"host") + b"\x00\x00", b"\x00" + _blob(b"memory") + shared_memory],
            3: declared,
            4: [b"\x70\x01" + _unsigned(len(slots) + 1) * 2],
            6: [b"\x7f\x01\x41" + _signed(item.value) + b"\x0b" for item in self.variables],
            7: exported,
            9: [b"\x00\x41\x01\x0b" + _vector(slots)],
            10: bodies,
        }
        names = [number + _blob(f.name.encode()) for f, number in self.numbers.items()]
        return (
            b"\0asm\1\0\0\0"
            + b"".join(bytes([kind]) + _blob(_vector(items)) for kind, items in sections.items())
            + b"\x00"  # names, for the log of a crash
            + _blob(_blob(b"name") + b"\x01" + _blob(_vector(names)))
        )


def _unsigned(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _unsigned(value >> 7)


def _signed(value: int) -> bytes:
    if -0x40 <= value < 0x40:
        return bytes([value & 0x7F])
    return bytes([value & 0x7F | 0x80]) + _signed(value >> 7)


def _blob(data: bytes) -> bytes:
    return _unsigned(len(data)) + data


def _vector(items: list[bytes]) -> bytes:
    return _unsigned(len(items)) + b"".join(items)
