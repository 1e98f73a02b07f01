"""bzip2 and xz for the guest, whose CPython was built without them, from the host's modules."""

from __future__ import annotations

import bz2
import lzma
from itertools import count
from typing import Any

from anyshell.virtual.kernel import LimitExceeded
from anyshell.virtual.kernel.budget import MIB
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

_LARGEST_OUTPUT = MIB
_LARGEST_DICTIONARY = 64 * MIB
_PRESET_DICTIONARIES = (1, 1, 2, 4, 4, 8, 8, 16, 32, 64)  # in MiB
_FAILURES = (lzma.LZMAError, EOFError, ValueError, OSError, TypeError)


def _dictionary_size(options: dict[str, Any]) -> int:
    """An upper bound on the LZMA dictionary that these options ask for."""
    chosen = options.get("filters") or [options]
    return sum(
        int(item.get("dict_size") or _PRESET_DICTIONARIES[_preset(item)] * MIB) for item in chosen
    )


def _preset(options: dict[str, Any]) -> int:
    preset = options.get("preset")
    return lzma.PRESET_DEFAULT if preset is None else min(int(preset) & 0x1F, 9)


class Codecs:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._numbers = count(1)
        self._open: dict[int, tuple[Any, int]] = {}

    def perform(self, thread: Thread, action: str, *arguments: Any) -> tuple[str | None, Any]:
        """The name of the exception that the guest is to raise and its message, or a result."""
        try:
            if action == "open":
                return None, self._create(*arguments)
            if action == "close":
                self._interpreter.charge(-self._open.pop(arguments[0])[1])
                return None, None
            thread.waiter.leave_turn()
            try:
                return None, self._compute(action, *arguments)
            finally:
                thread.waiter.take_turn()
        except _FAILURES as error:
            return type(error).__name__, str(error)
        except LimitExceeded as error:
            return "MemoryError", str(error)

    def _create(self, kind: str, options: dict[str, Any]) -> int:
        make: Any
        if kind == "BZ2Compressor":
            make, cost = lambda: bz2.BZ2Compressor(options["level"]), 8 * MIB
        elif kind == "BZ2Decompressor":
            make, cost = bz2.BZ2Decompressor, 4 * MIB
        elif kind == "LZMACompressor":
            make, cost = lambda: lzma.LZMACompressor(**options), 12 * _dictionary_size(options)
        else:
            cost = _dictionary_size(options)
            if options["format"] != lzma.FORMAT_RAW:
                # Pages of the dictionary are touched only as output is made.
                options["memlimit"] = min(options["memlimit"] or 1 << 62, _LARGEST_DICTIONARY + MIB)
            make = lambda: lzma.LZMADecompressor(**options)  # noqa: E731
        cost = max(cost, MIB)
        self._interpreter.charge(cost)
        try:
            codec = make()
        except BaseException:
            self._interpreter.charge(-cost)
            raise
        number = next(self._numbers)
        self._open[number] = codec, cost
        return number

    def _compute(self, action: str, subject: Any, *arguments: Any) -> Any:
        private: Any = lzma
        if action == "encode_properties":
            return private._encode_filter_properties(subject)
        if action == "decode_properties":
            return private._decode_filter_properties(subject, *arguments)
        codec = self._open[subject][0]
        if action == "flush":
            return codec.flush()
        data = arguments[-1]
        if len(data) > _LARGEST_OUTPUT:
            raise ValueError("too much at once")
        if action == "compress":
            return codec.compress(data)
        if data and not codec.needs_input and not codec.eof:
            raise ValueError("input before the last was used")
        output = codec.decompress(data, max(0, min(arguments[0], _LARGEST_OUTPUT)))
        return output, codec.eof, codec.needs_input, codec.unused_data, getattr(codec, "check", 0)
