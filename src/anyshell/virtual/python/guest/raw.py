"""The interpreter's own memory, for what CPython keeps out of its programs' reach.

This gives a program no new power: the sandbox's boundary is WebAssembly's, not CPython's.
"""

import gc
import sys
from _struct import pack_into, unpack_from
from typing import Any

memory: memoryview = vars(sys).pop("_memory")
_config: int = vars(sys).pop("_config")
_main_state: int = vars(sys).pop("_main_state")

_STATIC_DATA = 8 << 20
# Offsets in objects, and sizes of the rows of tables.
_LIST_ITEMS, _TUPLE_ITEMS, _STRUCT_CODES, _ARRAY_KIND, _VIEW_BUFFER = 12, 16, 16, 20, 28
_STATE_EVENTS, _STATE_ERROR, _STATE_IDENTITY, _HAS_ERROR = 12, 88, 92, 8
_FORMAT_ROW, _ARRAY_ROW = 20, 32
_WIDE = {"l": "q", "L": "Q", "n": "q", "N": "Q", "P": "Q"}
_FLAGS = (*sys.flags.__match_args__, "gil", "thread_inherit_context", "context_aware_warnings")
_SETTING_ROW = 28


def word_at(address: int) -> int:
    return int(unpack_from("<I", memory, address)[0])


def set_word(address: int, value: int) -> None:
    pack_into("<I", memory, address, value & 0xFFFFFFFF)


def _find_settings() -> dict[str, int]:
    """CPython has a table of its settings, whose rows begin with a name and an offset."""
    static = bytes(memory[:_STATIC_DATA])
    row = static.index(static.index(b"bytes_warning\0").to_bytes(4, "little"))
    addresses = {}
    while name := word_at(row):
        addresses[static[name : static.index(0, name)].decode()] = _config + word_at(row + 4)
        row += _SETTING_ROW
    return addresses


SETTINGS = _find_settings()
"""The address of each member of `PyConfig`."""


def set_flag(name: str, value: int) -> None:
    """`value` must be a small number or a `bool`, as those are never freed."""
    set_word(id(sys.flags) + _TUPLE_ITEMS + 4 * _FLAGS.index(name), id(value))


def address_of(view: memoryview) -> int:
    """Of the first byte that it shows."""
    return word_at(id(view) + _VIEW_BUFFER)


def object_at(address: int) -> object:
    holder = [None]
    slot = word_at(id(holder) + _LIST_ITEMS)
    set_word(slot, address)
    found = holder[0]
    set_word(slot, id(None))
    return found


def interrupt_thread(identity: int, error: object) -> int:
    """`PyThreadState_SetAsyncExc`. Each thread's state begins with the address of a newer one's."""
    state = _main_state
    while state and word_at(state + _STATE_IDENTITY) != identity:
        state = word_at(state)
    if state and error:
        set_word(id(error), word_at(id(error)) + 1)
    if state:
        set_word(state + _STATE_ERROR, id(error) if error else 0)
        memory[state + _STATE_EVENTS] |= _HAS_ERROR
    return int(state != 0)


def set_member(kind: type, name: str, value: object) -> None:
    """Of a built-in type."""
    gc.get_referents(vars(kind))[0][name] = value
    vars(sys)["_clear_internal_caches"]()


def widen_longs() -> None:
    """Gives `struct` and `array` the 64-bit `long` and pointer that files from Linux have."""
    from array import array
    from struct import Struct

    def copy(source: int, target: int, size: int) -> None:  # all of a row but its letter
        memory[target + 4 : target + size] = memory[source + 4 : source + size]

    def format_row(code: str) -> int:
        compiled = Struct(code)
        return word_at(word_at(id(compiled) + _STRUCT_CODES))

    for narrow, wide in _WIDE.items():
        copy(format_row(wide), format_row(narrow), _FORMAT_ROW)
    for pair in ((array("q"), array("l")), (array("Q"), array("L"))):
        source, target = (word_at(id(sample) + _ARRAY_KIND) for sample in pair)
        copy(source, target, _ARRAY_ROW)
    usual, usual_cast = array.__reduce_ex__, vars(memoryview)["cast"]

    def reduce(self: "array[int]", protocol: int) -> object:
        # Later protocols would label the bytes as 32-bit.
        return usual(self, min(protocol, 2) if self.typecode in "lL" else protocol)

    def cast(self: memoryview, format: str, *shape: Any, **named: Any) -> Any:
        return usual_cast(self, _WIDE.get(format, format), *shape, **named)

    set_member(array, "__reduce_ex__", reduce)
    set_member(memoryview, "cast", cast)
