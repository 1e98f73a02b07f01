"""Keeps a new interpreter from writing to the image's pages.

It must copy each page that it writes to, which is most of what starting costs. So the image's
objects are made immortal, and new objects are sent to pages of their own.
"""

import gc
from array import array
from types import CodeType

from .host import ask

_kept: list[object] = []


def list_objects() -> tuple[int, int]:
    """Gives the address and length of a table of all objects, for the host to make immortal."""
    found: dict[int, object] = {}
    pending = gc.get_objects()
    while pending:
        item = pending.pop()
        if id(item) not in found and item is not found and item is not pending:
            found[id(item)] = item
            pending += gc.get_referents(item)
            if isinstance(item, dict):
                pending += item
            elif isinstance(item, CodeType):
                pending += (item.co_consts, item.co_names, item.co_name, item.co_qualname)
                pending += (item.co_filename, item.co_linetable, item.co_exceptiontable)
    table = array("i", found)
    _kept.extend((table, list(found.values())))
    return table.buffer_info()


def fill_gaps() -> None:
    """Takes the large free blocks that lie between objects, until the allocator's far end."""
    slots: list[object] = [None] * 100_000
    boundary, used = ask("memory_size")[0] - (1 << 17), 0
    for size in (1 << power for power in range(16, 8, -1)):
        while used < len(slots):
            slots[used] = block = bytes(size + 2)
            used += 1
            if id(block) >= boundary:
                break
    _kept.append(slots)
