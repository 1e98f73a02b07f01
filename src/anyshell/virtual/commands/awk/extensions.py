"""The functions of gawk's small extensions, which `@load` makes available."""

from time import time

from anyshell.virtual.lib.streams import encode

from .state import State
from .values import UNSET, Value, number, tag, whole


def call(state: State, name: str, argument: Value = UNSET, *_: Value) -> Value:
    if name == "ord":
        return float((encode(state.string(argument)) or b"\0")[0])
    if name == "chr":
        return tag(bytes([whole(number(argument)) & 255]).decode("ascii", "surrogateescape"))
    if name == "gettimeofday":
        return time()
    if name == "sleep":
        state.process.sleep(max(0.0, number(argument)))
        return 0.0
    try:
        data = state.process.read_file(state.string(argument))
    except OSError as error:
        state.variables["$ERRNO"] = error.strerror
        return ""
    return tag(data.decode(state.encoding, "surrogateescape"))
