"""Reads WebAssembly modules, and the way a component wires its modules together."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

FUNCTION, TABLE, MEMORY, GLOBAL = range(4)
_CUSTOM_SECTION, _IMPORT_SECTION, _CODE_SECTION = 0, 2, 10
_FUNCTION_NAMES, _GLOBAL_NAMES = 1, 7
_CORE_MODULE = 0x11
I32_CONST, GLOBAL_GET = 0x41, 0x23
_END, _I32_ADD = 0x0B, 0x6A


class UnexpectedBinary(Exception):
    """The input uses a part of WebAssembly that the pinned componentize-py does not."""


class Reader:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def byte(self) -> int:
        self.position += 1
        return self.data[self.position - 1]

    def number(self, signed: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def blob(self) -> bytes:
        size = self.number()
        self.position += size
        return self.data[self.position - size : self.position]

    def name(self) -> str:
        return self.blob().decode()

    def expect(self, byte: int, what: str) -> None:
        if self.byte() != byte:
            raise UnexpectedBinary(what)

    def vector(self, item: Callable[[], T]) -> list[T]:
        return [item() for _ in range(self.number())]

    def each(self) -> range:
        return range(self.number())

    def names(self) -> dict[int, str]:
        return dict(self.vector(lambda: (self.number(), self.name())))

    def sections(self) -> Iterator[tuple[int, Reader]]:
        while self.position < len(self.data):
            yield self.byte(), Reader(self.blob())


@dataclass(frozen=True)
class Signature:
    parameters: bytes
    results: bytes


@dataclass(eq=False)
class Function:
    signature: Signature
    module: Module | None = None  # none for what the component itself imports
    body: bytes = b""
    name: str = ""


@dataclass(eq=False)
class Global:
    value: int


Resolver = Callable[[str, str, Signature | None], Any]


@dataclass(eq=False)
class Module:
    """An instantiated module: its index spaces hold the very objects that it imported."""

    name: str
    types: list[Signature] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    globals: list[Global] = field(default_factory=list)
    imports: dict[tuple[str, str], Any] = field(default_factory=dict)
    exports: dict[str, Any] = field(default_factory=dict)
    table: dict[int, Function] = field(default_factory=dict)
    memory: bytearray = field(default_factory=bytearray)
    addresses: dict[str, int] = field(default_factory=dict)
    """Of the C variables that it uses."""


def instantiate(name: str, binary: bytes, resolve: Resolver) -> Module:
    module = Module(name)
    for kind, section in Reader(binary, 8).sections():
        if kind == _CUSTOM_SECTION and section.name() == "name":
            _read_names(module, section)
        elif kind == _IMPORT_SECTION:
            for _ in section.each():
                _read_import(module, section, resolve)
        elif kind == _CODE_SECTION:
            defined = [function for function in module.functions if function.module is module]
            for function, body in zip(defined, section.vector(section.blob), strict=True):
                function.body = body
        elif read_item := _ITEM_READERS.get(kind):
            for _ in section.each():
                read_item(module, section)
    return module


def _read_names(module: Module, reader: Reader) -> None:
    for part, names in reader.sections():
        if part == _FUNCTION_NAMES:
            for index, text in names.names().items():
                if module.functions[index].module is module:
                    module.functions[index].name = text
        elif part == _GLOBAL_NAMES:
            for index, text in names.names().items():
                module.addresses[text.rpartition(".")[2]] = module.globals[index].value


def _read_type(module: Module, reader: Reader) -> None:
    reader.expect(0x60, "a type that is not a function's")
    module.types.append(Signature(reader.blob(), reader.blob()))


def _read_function(module: Module, reader: Reader) -> None:
    module.functions.append(Function(module.types[reader.number()], module))


def _read_memory(module: Module, reader: Reader) -> None:
    if module.memory:
        raise UnexpectedBinary("several memories")
    module.memory = bytearray(_limits(reader) << 16)


def _read_global(module: Module, reader: Reader) -> None:
    reader.position += 2  # its type, and whether it can change
    module.globals.append(Global(_constant(module, reader)))


def _read_export(module: Module, reader: Reader) -> None:
    name, sort, index = reader.name(), reader.byte(), reader.number()
    spaces: list[Any] = [module.functions, [module.table], [None], module.globals]
    module.exports[name] = spaces[sort][index]


def _read_data(module: Module, reader: Reader) -> None:
    reader.expect(0, "passive data")
    address, data = _constant(module, reader), reader.blob()
    module.memory[address : address + len(data)] = data


def _limits(reader: Reader) -> int:
    bounded, minimum = reader.byte() & 1, reader.number()
    if bounded:
        reader.number()
    return minimum


def _constant(module: Module, reader: Reader) -> int:
    """Evaluates a constant expression, which here is a sum of numbers and globals."""
    total = 0
    while (opcode := reader.byte()) != _END:
        if opcode == I32_CONST:
            total += reader.number(signed=True)
        elif opcode == GLOBAL_GET:
            total += module.globals[reader.number()].value
        elif opcode != _I32_ADD:
            raise UnexpectedBinary(f"instruction {opcode:#x} in a constant")
    return total


def _read_import(module: Module, reader: Reader, resolve: Resolver) -> None:
    source, name, sort = reader.name(), reader.name(), reader.byte()
    signature = module.types[reader.number()] if sort == FUNCTION else None
    item = module.imports[source, name] = resolve(source, name, signature)
    if signature:
        module.functions.append(item or Function(signature, name=name))
    elif sort == GLOBAL:
        reader.position += 2
        module.globals.append(item)
    elif sort == TABLE:
        reader.byte()
        _limits(reader)
        module.table = item
    else:
        _limits(reader)


def _read_elements(module: Module, reader: Reader) -> None:
    names_table = reader.number() == 2
    if names_table:
        reader.expect(0, "several tables")
    start = _constant(module, reader)
    if names_table:
        reader.expect(0, "elements that are not functions")
    for slot, index in enumerate(reader.vector(reader.number), start):
        module.table[slot] = module.functions[index]


# By the number of their section.
_ITEM_READERS: dict[int, Callable[[Module, Reader], None]] = {
    1: _read_type,
    3: _read_function,
    5: _read_memory,
    6: _read_global,
    7: _read_export,
    9: _read_elements,
    11: _read_data,
}


def read_component(binary: bytes) -> dict[str, Module]:
    """The component's core modules by name, instantiated as the component says."""
    sections = list(Reader(binary, 8).sections())
    names = _module_names(sections)
    binaries: list[bytes] = []
    modules: dict[str, Module] = {}
    instances: list[dict[str, Any]] = []
    spaces: list[list[Any]] = [[], [], [], []]

    def read_instance(reader: Reader) -> dict[str, Any]:
        if reader.byte() == 1:
            return {reader.name(): spaces[reader.byte()][reader.number()] for _ in reader.each()}
        index = reader.number()
        given = {}
        for _ in reader.each():
            source, _sort = reader.name(), reader.byte()
            given[source] = instances[reader.number()]
        module = instantiate(names[index], binaries[index], lambda a, b, _: given[a][b])
        modules[module.name] = module
        return module.exports

    for kind, section in sections:
        if kind == 1:
            binaries.append(section.data)
        elif kind == 2:
            for _ in section.each():
                instances.append(read_instance(section))
        elif kind == 6:
            for _ in section.each():
                sort = section.byte() if section.byte() == 0 else None
                target, instance = section.byte(), section.number()
                name = section.number() if target == 2 else section.name()
                if sort is not None:
                    spaces[sort].append(instances[instance][str(name)])
        elif kind == 8:
            spaces[FUNCTION] += [None] * sum(_makes_core_function(section) for _ in section.each())
    return modules


def _makes_core_function(reader: Reader) -> bool:
    """Skips one canonical definition. All but a lifted function stand for the outside world."""
    opcode = reader.byte()
    if opcode > 4:
        raise UnexpectedBinary(f"canonical built-in {opcode}")
    if opcode <= 1:
        reader.byte()
        reader.number()
        for _ in reader.each():
            if reader.byte() in (3, 4, 5, 7):
                reader.number()
    if opcode != 1:
        reader.number()
    return opcode != 0


def _module_names(sections: list[tuple[int, Reader]]) -> dict[int, str]:
    for kind, section in sections:
        if kind == _CUSTOM_SECTION and section.name() == "component-name":
            for part, names in section.sections():
                if part == 1 and names.byte() == 0 and names.byte() == _CORE_MODULE:
                    return names.names()
    raise UnexpectedBinary("modules without names")
