"""Does for the busiest functions what the C compiler left undone.

A call costs far more under wasmtime than on the processor itself, so small functions are copied
into their callers. And a field's offset goes into the instruction that reads it: the compiler
could not know that no address wraps around, so it computed each one apart and kept it for later.
"""

from __future__ import annotations

from collections.abc import Callable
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
)
from .writer import signed, unsigned

_UNREACHABLE, _NOP, _BLOCK, _LOOP, _IF, _ELSE, _END = 0, 1, 2, 3, 4, 5, 0x0B
_BR, _BR_IF, _BR_TABLE, _RETURN, _CALL, _CALL_INDIRECT = range(0x0C, 0x12)
_DROP, _SELECT, _GET, _SET, _TEE, _GLOBAL_SET = 0x1A, 0x1B, 0x20, 0x21, 0x22, 0x24
_I32_LOAD, _I32_ADD, _PREFIX = 0x28, 0x6A, 0xFC
_LOADS, _STORES = range(0x28, 0x36), range(0x36, 0x3F)
_NO_RESULT = 0x40
_ZEROS = {0x7F: (0x41, 0), 0x7E: (0x42, 0), 0x7D: (0x43, bytes(4)), 0x7C: (0x44, bytes(8))}
_COMPARISONS = {*range(0x46, 0x50), *range(0x51, 0x67)}
_BINARY = {*_COMPARISONS, *range(0x6A, 0x79), *range(0x7C, 0x8B), *range(0x92, 0x99)}
_BINARY |= {*range(0xA0, 0xA7)}
_TINY_BODY, _SMALL_BODY = 24, 480
_MOST_COPIED = 120
"""In instructions. Copying more brought nothing."""
_LARGEST_OFFSET = 1 << 16
"""No C object lies below this, so a base from which one is reached cannot be negative."""

Instruction = tuple[int, Any]


class Code(NamedTuple):
    locals: list[int]
    """Their types, parameters first."""
    instructions: list[Instruction]


def decode(function: Function) -> Code:
    """Functions, types and globals appear as themselves, and not by a module's numbers."""
    module, reader = function.module, Reader(function.body)
    assert module is not None
    groups = reader.vector(lambda: (reader.number(), reader.byte()))
    code = Code([*function.signature.parameters, *(t for n, t in groups for _ in range(n))], [])
    while reader.position < len(reader.data):
        opcode = reader.byte()
        code.instructions.append((opcode, _read_operand(opcode, reader, module)))
    return code


def _read_operand(opcode: int, reader: Reader, module: Module) -> Any:
    if _GET <= opcode <= _TEE or opcode in (_BR, _BR_IF, _BLOCK, _LOOP, _IF, 0x3F, 0x40):
        return reader.number()
    if opcode in (I32_CONST, 0x42):
        return reader.number(signed=True)
    if opcode in _LOADS or opcode in _STORES:
        return (reader.number(), reader.number())[1]
    if opcode in (GLOBAL_GET, _GLOBAL_SET):
        return module.globals[reader.number()]
    if opcode == _CALL:
        return module.functions[reader.number()]
    if opcode == _CALL_INDIRECT:
        return module.types[(reader.number(), reader.number())[0]]
    if opcode == _BR_TABLE:
        return [reader.number() for _ in range(reader.number() + 1)]
    if opcode in (0x43, 0x44, _PREFIX):
        size = {0x43: 4, 0x44: 8}.get(opcode) or {10: 3, 11: 2}.get(reader.data[reader.position], 1)
        return bytes(reader.byte() for _ in range(size))
    if opcode > 0xC4:
        raise UnexpectedBinary(f"instruction {opcode:#x}")
    return None


def encode(code: Code, like: Function) -> Function:
    module = Module("optimized")
    tables: dict[int, list[Any]] = {_CALL: module.functions, _CALL_INDIRECT: module.types}
    tables[GLOBAL_GET] = tables[_GLOBAL_SET] = module.globals
    own = code.locals[len(like.signature.parameters) :]
    body = bytearray(unsigned(len(own)) + b"".join(bytes([1, kind]) for kind in own))
    for opcode, operand in code.instructions:
        if opcode == _NOP:
            continue
        body.append(opcode)
        if opcode in tables:
            body += unsigned(len(tables[opcode])) + b"\0" * (opcode == _CALL_INDIRECT)
            tables[opcode].append(operand)
        elif opcode in (I32_CONST, 0x42):
            body += signed(operand)
        elif opcode == _BR_TABLE:
            body += b"".join(map(unsigned, (len(operand) - 1, *operand)))
        elif isinstance(operand, int):
            body += b"\0" * (opcode in _LOADS or opcode in _STORES) + unsigned(operand)
        elif operand is not None:
            body += operand
    return Function(like.signature, module, bytes(body), like.name)


def inline(code: Code, code_to_copy: Callable[[Function], Code | None]) -> Code:
    result = Code(list(code.locals), [])
    for instruction in code.instructions:
        callee = code_to_copy(instruction[1]) if instruction[0] == _CALL else None
        if callee is None:
            result.instructions.append(instruction)
        else:
            _copy(callee, instruction[1].signature, result)
    return result


def _copy(callee: Code, signature: Signature, caller: Code) -> None:
    """Its body becomes a block, with locals of its own."""
    first, count, emit = len(caller.locals), len(signature.parameters), caller.instructions.append
    caller.locals.extend(callee.locals)
    for number in reversed(range(count)):
        emit((_SET, first + number))
    for number, kind in enumerate(callee.locals[count:], first + count):
        emit(_ZEROS[kind])
        emit((_SET, number))
    emit((_BLOCK, signature.results[0] if signature.results else _NO_RESULT))
    depth = 0
    for opcode, operand in callee.instructions:
        depth += (_BLOCK <= opcode <= _IF) - (opcode == _END)
        if opcode == _RETURN:
            emit((_BR, depth))
        else:
            emit((opcode, operand + first if _GET <= opcode <= _TEE else operand))


class _Value(NamedTuple):
    """What is known of a value on the stack: that it is a local, or a constant, plus `offset`."""

    local: int | None = None
    offset: int = 0
    is_constant: bool = False
    edits: tuple[tuple[int, tuple[Instruction, ...]], ...] = ()
    """Replacements for instructions, by position, that would leave the offset out."""


_UNKNOWN = _Value()
_Sums = dict[int, tuple[int, int]]
"""The locals that hold another local plus an offset."""


class _Block(NamedTuple):
    opcode: int
    has_result: bool
    height: int
    arrivals: list[_Sums]


class _Folder:
    def __init__(self, variables: list[Global], zeros: set[int]) -> None:
        self.variables, self.zeros = variables, zeros
        self.result: list[tuple[Instruction, ...]] = []
        self.stack: list[_Value] = []
        self.blocks = [_Block(_BLOCK, False, 0, [])]
        self.sums: _Sums = {}
        self.is_reached = True

    def pop(self) -> _Value:
        return self.stack.pop() if len(self.stack) > self.blocks[-1].height else _UNKNOWN

    def consume(self, count: int, results: int) -> None:
        for _ in range(count):
            self.pop()
        self.stack += [_UNKNOWN] * results

    def step(self, opcode: int, operand: Any) -> None:
        if opcode == GLOBAL_GET and operand not in self.variables:
            opcode, operand = I32_CONST, operand.value
        here = len(self.result)
        self.result.append(((opcode, operand),))
        if opcode == I32_CONST:
            self.stack.append(_Value(None, operand, True, ((here, ()),)))
        elif opcode == _GET:
            base, offset = self.sums.get(operand, (operand, 0))
            self.stack.append(_Value(base, offset, False, ((here, ((_GET, base),)),)))
        elif opcode in (_SET, _TEE):
            self.assign(opcode, operand, here)
        elif opcode == _I32_ADD:
            self.add(here)
        elif opcode in _LOADS or opcode in _STORES:
            self.access(opcode, operand, here)
        elif opcode <= _RETURN:
            self.control(opcode, operand)
        else:
            self.consume(*_effect(opcode, operand))

    def assign(self, opcode: int, local: int, here: int) -> None:
        value = self.pop()
        self.sums = {k: v for k, v in self.sums.items() if local not in (k, v[0])}
        self.stack = [v._replace(local=None) if v.local == local else v for v in self.stack]
        if value.local not in (None, local) and value.offset:
            assert value.local is not None
            self.sums[local] = value.local, value.offset
            value = value._replace(edits=((here, ((_SET, local), (_GET, value.local))),))
        else:
            value = value._replace(edits=()) if value.is_constant else _Value(local)
        if opcode == _TEE:
            self.stack.append(value)

    def add(self, here: int) -> None:
        right, left = self.pop(), self.pop()
        total = left.offset + right.offset
        if left.is_constant and right.is_constant:
            self.stack.append(_Value(None, total, True))
        elif right.is_constant and right.edits and right.offset > 0 and total < _LARGEST_OFFSET:
            edits = (*left.edits, *right.edits, (here, ()))
            self.stack.append(_Value(left.local, total, False, edits))
        else:
            self.stack.append(_UNKNOWN)

    def access(self, opcode: int, offset: int, here: int) -> None:
        self.consume(opcode in _STORES, 0)
        address = self.pop()
        if address.is_constant:
            if opcode == _I32_LOAD and address.offset + offset in self.zeros:
                self.result[here] = (_DROP, None), (I32_CONST, 0)
        elif address.offset:
            for position, replacement in address.edits:
                self.result[position] = replacement
            self.result[here] = ((opcode, offset + address.offset),)
        self.consume(0, opcode in _LOADS)

    def control(self, opcode: int, operand: Any) -> None:
        self.consume(opcode in (_IF, _BR_IF, _BR_TABLE), 0)
        # What stays on the stack may travel with a branch, so it can no longer be changed.
        self.stack = [_UNKNOWN] * len(self.stack)
        if _BLOCK <= opcode <= _IF:
            skipping = [self.sums] if opcode == _IF else []
            self.blocks.append(_Block(opcode, operand != _NO_RESULT, len(self.stack), skipping))
            self.sums = {} if opcode == _LOOP else dict(self.sums)
        elif opcode in (_ELSE, _END):
            self.close(opcode)
        elif opcode != _NOP:
            depths = set(operand) if opcode == _BR_TABLE else () if operand is None else [operand]
            for depth in depths:
                if self.blocks[-1 - depth].opcode != _LOOP:
                    self.blocks[-1 - depth].arrivals.append(self.sums)
            self.sums = dict(self.sums)
            self.is_reached &= opcode == _BR_IF

    def close(self, opcode: int) -> None:
        block = self.blocks[-1]
        del self.stack[block.height :]
        if self.is_reached:
            block.arrivals.append(self.sums)
        self.is_reached = True
        if opcode == _ELSE:
            self.sums = dict(block.arrivals[0])
            return
        first, *others = block.arrivals or [{}]
        self.sums = {k: v for k, v in first.items() if all(it.get(k) == v for it in others)}
        self.blocks.pop()
        self.stack += [_UNKNOWN] * block.has_result


def _effect(opcode: int, operand: Any) -> tuple[int, int]:
    """How many values an instruction takes from the stack, and how many it leaves."""
    if opcode in (_CALL, _CALL_INDIRECT):
        signature = operand.signature if opcode == _CALL else operand
        return len(signature.parameters) + (opcode == _CALL_INDIRECT), len(signature.results)
    if opcode in (GLOBAL_GET, 0x3F, 0x42, 0x43, 0x44):
        return 0, 1
    if opcode in (_DROP, _GLOBAL_SET):
        return 1, 0
    if opcode == _SELECT:
        return 3, 1
    if opcode == _PREFIX and len(operand) > 1:
        return 3, 0
    return 2 if opcode in _BINARY else 1, 1


def fold_offsets(code: Code, variables: list[Global], zeros: set[int]) -> Code:
    """`zeros` are the addresses of words that the code is to take for 0."""
    folder = _Folder(variables, zeros)
    for instruction in code.instructions:
        folder.step(*instruction)
    return Code(code.locals, [part for parts in folder.result for part in parts])


def first_address_read(function: Function) -> int:
    """Of a function that begins by reading a C variable."""
    folder = _Folder([], set())
    for opcode, operand in decode(function).instructions:
        if opcode == _I32_LOAD and folder.stack[-1].is_constant:
            return int(folder.stack[-1].offset + operand)
        folder.step(opcode, operand)
    raise UnexpectedBinary(f"{function.name} reads no variable")


class Optimizer:
    def __init__(
        self,
        replacements: dict[Function, Function],
        variables: list[Global],
        busy: set[str],
        zeros: set[int],
    ) -> None:
        """`busy` names the functions to improve."""
        self.replacements, self.variables = replacements, variables
        self.busy, self.zeros = busy, zeros
        self._codes: dict[Function, Code | None] = {}

    def __call__(self, function: Function) -> Function:
        code = self._code(function) if function.name in self.busy else None
        return function if code is None else encode(code, function)

    def _code(self, function: Function) -> Code | None:
        if function not in self._codes:
            self._codes[function] = None  # until it is done, which ends any recursion
            if function.module is not None:
                code = fold_offsets(decode(function), self.variables, self.zeros)
                self._codes[function] = inline(code, self._small)
        return self._codes[function]

    def _small(self, function: Function) -> Code | None:
        function = self.replacements.get(function, function)
        if len(function.body) > (_SMALL_BODY if function.name in self.busy else _TINY_BODY):
            return None
        code = self._code(function)
        return code if code is not None and len(code.instructions) <= _MOST_COPIED else None
