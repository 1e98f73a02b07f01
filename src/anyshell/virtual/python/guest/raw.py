"""The interpreter's own memory, for what CPython keeps out of its programs' reach.

This gives a program no new power: the sandbox's boundary is WebAssembly's, not CPython's.
"""

import sys
from _struct import pack_into, unpack_from  # type: ignore[import-not-found]

memory: memoryview = vars(sys).pop("_memory")
_config: int = vars(sys).pop("_config")

_STATIC_DATA = 8 << 20
_TUPLE_ITEMS = 16
_FLAGS = (*sys.flags.__match_args__, "gil", "thread_inherit_context", "context_aware_warnings")
_ROW = 28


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
        row += _ROW
    return addresses


SETTINGS = _find_settings()
"""The address of each member of `PyConfig`."""


def set_flag(name: str, value: int) -> None:
    """`value` must be a small number or a `bool`, as those are never freed."""
    set_word(id(sys.flags) + _TUPLE_ITEMS + 4 * _FLAGS.index(name), id(value))
