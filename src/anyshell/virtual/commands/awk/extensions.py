"""The functions of gawk's small extensions, which `@load` makes available."""

from __future__ import annotations

from time import time
from typing import TYPE_CHECKING

from anyshell.virtual.lib.streams import encode

from .values import UNSET, Value, number, tag, whole

if TYPE_CHECKING:
    from .runtime import Runtime


def call(runtime: Runtime, name: str, argument: Value = UNSET, *_: Value) -> Value:
    if name == "ord":
        return float((encode(runtime.string(argument)) or b"\0")[0])
    if name == "chr":
        return tag(bytes([whole(number(argument)) & 255]).decode("ascii", "surrogateescape"))
    if name == "gettimeofday":
        return time()
    if name == "sleep":
        runtime.process.sleep(max(0.0, number(argument)))
        return 0.0
    try:
        data = runtime.process.read_file(runtime.string(argument))
    except OSError as error:
        runtime.variables["$ERRNO"] = error.strerror
        return ""
    return tag(data.decode(runtime.encoding, "surrogateescape"))
