"""xz and LZMA, by way of the host."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..compressors import Compressor, Decompressor, LZMAError, perform

Filters = Sequence[Mapping[str, int]] | None

FORMAT_AUTO, FORMAT_XZ, FORMAT_ALONE, FORMAT_RAW = range(4)
CHECK_NONE, CHECK_CRC32, CHECK_CRC64, CHECK_SHA256 = 0, 1, 4, 10
CHECK_ID_MAX, CHECK_UNKNOWN = 15, 16
FILTER_LZMA1, FILTER_LZMA2 = 0x4000000000000001, 0x21
FILTER_DELTA, FILTER_X86, FILTER_POWERPC, FILTER_IA64 = range(3, 7)
FILTER_ARM, FILTER_ARMTHUMB, FILTER_SPARC = range(7, 10)
MF_HC3, MF_HC4, MF_BT2, MF_BT3, MF_BT4 = 3, 4, 18, 19, 20
MODE_FAST, MODE_NORMAL = 1, 2
PRESET_DEFAULT, PRESET_EXTREME = 6, 1 << 31


class LZMACompressor(Compressor):
    def __init__(
        self,
        format: int = FORMAT_XZ,
        check: int = -1,
        preset: int | None = None,
        filters: Filters = None,
    ) -> None:
        self._open(format=format, check=check, preset=preset, filters=filters)


class LZMADecompressor(Decompressor):
    def __init__(
        self, format: int = FORMAT_AUTO, memlimit: int | None = None, filters: Filters = None
    ) -> None:
        self._open(format=format, memlimit=memlimit, filters=filters)


def is_check_supported(check_id: int) -> bool:
    return check_id in (CHECK_NONE, CHECK_CRC32, CHECK_CRC64, CHECK_SHA256)


def _encode_filter_properties(filter: Mapping[str, int]) -> Any:
    return perform("encode_properties", filter)


def _decode_filter_properties(filter_id: int, encoded_props: bytes) -> Any:
    return perform("decode_properties", filter_id, data=encoded_props)


__all__ = [
    "LZMACompressor",
    "LZMADecompressor",
    "LZMAError",
    "_decode_filter_properties",
    "_encode_filter_properties",
    "is_check_supported",
]
__all__ += [name for name in dir() if name.isupper()]
