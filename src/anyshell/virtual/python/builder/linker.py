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

from anyshell.virtual.wasm.binary import (
    Function,
    Global,
    Module,
    Reader,
    Signature,
    instantiate,
    read_component,
)
from anyshell.virtual.wasm.optimizer import Optimizer, first_address_read
from anyshell.virtual.wasm.writer import Writer, call_to_host

# How the component calls a function of a library that is instantiated later.
_FORWARDER = re.compile(rb"\x00(?:\x20.)*\x41([\x80-\xff]*.)\x11[\x80-\xff]*.\x00\x0b", re.DOTALL)
_TAKES_A_LIMIT = re.compile(
    r"""_bisect_.* | _csv_field_size_limit | _io_.*(read|peek).* | _sre_SRE_Pattern_.* | batched_new
      | (bytes|bytearray|unicode)_(r?split|replace) | (array_array|bytearray|deque|list)_insert
      | _Py_convert_optional_to_ssize_t | convertitem | deque_init | islice_new | lru_cache_new
      | zlib_.*decompress""",
    re.VERBOSE,
)
_TICKING = ("_PyEval_EvalFrameDefault", "PyErr_CheckSignals")


class Linked(NamedTuple):
    module: bytes
    memory: bytearray
    addresses: dict[str, int]


def _allow_endless_limits(python: Module, added: dict[str, Function]) -> None:
    functions = [added.get(f"{callee.name} for a limit", callee) for callee in python.functions]
    lenient = replace(python, functions=functions)
    for function in python.functions:
        if function.module is python and _TAKES_A_LIMIT.fullmatch(function.name):
            function.module = lenient


def link(
    component: bytes,
    shims: Iterable[bytes],
    host_calls: Sequence[str],
    exports: Iterable[str],
    busy: set[str],
) -> Linked:
    """Functions named in `host_calls`, or exported by a shim, replace the libraries' own.

    Those named in `busy` are optimized.
    """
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

    replacements: dict[Function, Function] = {}

    def resolve(source: str, name: str, signature: Signature | None) -> Any:
        if source == "variable":
            return Global(python.addresses[name])
        if signature is None:
            return python.imports[source, name]
        if source == "host":
            return call_to_host(host_calls.index(name), signature)
        original = symbols[name]
        return replace(original)  # a copy escapes replacement

    own = [instantiate("shim", shim, resolve) for shim in shims]
    added = {name: function for shim in own for name, function in shim.exports.items()}
    for name, function in added.items():
        function.name = name
    for name in host_calls:
        if name in symbols:
            replacements[symbols[name]] = call_to_host(
                host_calls.index(name), symbols[name].signature
            )
    for name, function in added.items():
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

    _allow_endless_limits(python, added)

    variables = [python.imports["env", "__stack_pointer"]]
    variables += [it for shim in own for it in shim.globals if it not in shim.imports.values()]
    # The hook for each new or freed object, which only refines what tracemalloc says.
    tracer = first_address_read(symbols["_Py_NewReference"])
    optimizer = Optimizer(replacements, variables, busy, {tracer})
    symbols |= added
    grow = host_calls.index("grow_memory")
    writer = Writer(replacements, variables, grow, ticking=_TICKING, improve=optimizer)
    binary = writer.write(main.table, {name: symbols[name] for name in exports})
    return Linked(binary, main.memory, python.addresses)
