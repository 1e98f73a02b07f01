"""Compressors and decompressors that run on the host, a bounded piece at a time."""

import builtins
from typing import Any, NoReturn

from .host import ask

_PIECE = 1 << 18


class LZMAError(Exception):
    """Call to liblzma failed."""

    __module__ = "_lzma"


def perform(action: str, *arguments: object, data: bytes | None = None) -> Any:
    failure, result = ask("compression", action, *arguments, data=data)
    if failure is not None:
        raise getattr(builtins, failure, LZMAError)(result)
    return result


class _Codec:
    _number = 0

    def _open(self, **options: object) -> None:
        kind = next(base for base in type(self).__mro__ if base.__name__[:3] in ("BZ2", "LZM"))
        self._number = perform("open", kind.__name__, options)

    def _close(self) -> None:
        number, self._number = self._number, 0
        if number:
            perform("close", number)

    __del__ = _close

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle {type(self).__name__!r} object")


class Compressor(_Codec):
    def compress(self, data: bytes) -> bytes:
        self._check_open()
        view = memoryview(data).cast("B")
        pieces = (view[start : start + _PIECE] for start in range(0, len(view), _PIECE))
        return b"".join(perform("compress", self._number, data=bytes(piece)) for piece in pieces)

    def flush(self) -> Any:
        self._check_open()
        rest = perform("flush", self._number)
        self._close()
        return rest

    def _check_open(self) -> None:
        if not self._number:
            raise ValueError("Compressor has been flushed")


class Decompressor(_Codec):
    eof = False
    needs_input = True
    unused_data = b""
    check = 16
    _host_needs_input = True
    _unsent = memoryview(b"")

    def decompress(self, data: bytes, max_length: int = -1) -> bytes:
        if self.eof:
            raise EOFError("End of stream already reached")
        unsent = memoryview(bytes(self._unsent) + data) if data else self._unsent
        output = bytearray()
        while True:
            size = _PIECE if self._host_needs_input else 0
            piece, unsent = unsent[:size], unsent[size:]
            wanted = 1 << 30 if max_length < 0 else max_length - len(output)
            made, self.eof, self._host_needs_input, unused, self.check = perform(
                "decompress", self._number, wanted, data=bytes(piece)
            )
            output += made
            self.needs_input = self._host_needs_input and not unsent and not self.eof
            if self.eof or self.needs_input or len(output) == max_length:
                break
        self._unsent = unsent
        if self.eof:
            self.unused_data = unused + unsent
            self._close()
        return bytes(output)
