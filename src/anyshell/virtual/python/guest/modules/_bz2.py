"""bzip2, by way of the host."""

from ..compressors import Compressor, Decompressor

__all__ = ["BZ2Compressor", "BZ2Decompressor"]


class BZ2Compressor(Compressor):
    def __init__(self, compresslevel: int = 9) -> None:
        self._open(level=compresslevel)


class BZ2Decompressor(Decompressor):
    def __init__(self) -> None:
        self._open()
