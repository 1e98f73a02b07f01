"""Numbers, characters and untyped pointers."""

import math
import struct
from collections.abc import Callable
from operator import index
from typing import Any, NamedTuple

from ..raw import address_of, object_at
from .data import POINTER_SIZE, Data, DataType, Reference, span

_INTEGERS = {"b": 1, "h": 2, "i": 4, "l": 8, "q": 8}
_SWAPPABLE = "bBhHiIlLqQfdc?"
_EXPONENT_BIAS = 16383


class _Codec(NamedTuple):
    """Between values and little-endian bytes."""

    size: int
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], Any]
    """A pointer's gives the address, and the object that must stay alive."""


def _integer(size: int, signed: bool) -> _Codec:
    return _Codec(
        size,
        lambda data: int.from_bytes(data, "little", signed=signed),
        lambda value: (index(value) % (1 << 8 * size)).to_bytes(size, "little"),
    )


def _real(value: Any) -> float:
    return math.ldexp(value, 0)  # unlike float(), it takes no text


def _encode_float(value: Any) -> bytes:
    try:
        return struct.pack("<f", _real(value))
    except OverflowError:
        return struct.pack("<f", math.copysign(math.inf, value))


def _encode_extended(value: Any) -> bytes:
    """The x87's 80 bits, in 16 bytes."""
    number = _real(value)
    if math.isfinite(number):
        fraction, power = math.frexp(abs(number))
        digits, exponent = int(math.ldexp(fraction, 64)), number and power - 1 + _EXPONENT_BIAS
    else:
        digits, exponent = (3 if math.isnan(number) else 2) << 62, 0x7FFF
    return struct.pack("<QH6x", digits, int(exponent) | (math.copysign(1, number) < 0) << 15)


def _decode_extended(data: bytes) -> float:
    digits, exponent = struct.unpack("<QH6x", data)
    try:
        number = math.ldexp(digits, (exponent & 0x7FFF) - _EXPONENT_BIAS - 63)
    except OverflowError:
        number = math.nan if exponent & 0x7FFF == 0x7FFF and digits % (1 << 63) else math.inf
    return -number if exponent >> 15 else number


def _complex(part: _Codec) -> _Codec:
    return _Codec(
        2 * part.size,
        lambda data: complex(part.decode(data[: part.size]), part.decode(data[part.size :])),
        lambda value: part.encode((value + 0j).real) + part.encode((value + 0j).imag),
    )


def _encode_character(value: Any) -> bytes:
    if isinstance(value, int) and 0 <= value < 256:
        return bytes([value])
    if isinstance(value, bytes | bytearray) and len(value) == 1:
        return bytes(value)
    raise TypeError("one character bytes, bytearray, or an integer in range(256) expected")


def _encode_wide_character(value: Any) -> bytes:
    if not isinstance(value, str) or len(value) != 1:
        raise TypeError(f"a unicode character expected, not {type(value).__name__} {value!r}")
    return encode_wide(value)


def encode_wide(text: str) -> bytes:
    return text.encode("utf-32-le", "surrogatepass")


def decode_wide(data: bytes) -> str:
    return data.decode("utf-32-le", "surrogatepass")


def string_at(address: int, size: int = -1, width: int = 1) -> bytes:
    """Up to the first zero, without a `size`."""
    if size == -1:
        size = 0
        while any(span(address + size * width, width)):
            size += 1
    return bytes(span(address, size * width))


def _pointer(text_type: Any, expected: str, decode: Callable[[int], Any]) -> _Codec:
    def encode(value: Any) -> tuple[int, object]:
        if value is None or isinstance(value, int):
            return value or 0, None
        if not isinstance(value, text_type):
            raise TypeError(expected.format(type(value).__name__))
        content = encode_wide(value + "\0") if isinstance(value, str) else value
        return address_of(memoryview(content)), content

    def decode_address(data: bytes) -> Any:
        address = int.from_bytes(data, "little")
        return decode(address) if address else None

    return _Codec(POINTER_SIZE, decode_address, encode)


def _decode_object(data: bytes) -> object:
    if not any(data):
        raise ValueError("PyObject is NULL")
    return object_at(int.from_bytes(data, "little"))


_CODECS = {
    **{code: _integer(size, True) for code, size in _INTEGERS.items()},
    **{code.upper(): _integer(size, False) for code, size in _INTEGERS.items()},
    "f": _Codec(4, lambda data: struct.unpack("<f", data)[0], _encode_float),
    "d": _Codec(
        8,
        lambda data: struct.unpack("<d", data)[0],
        lambda v: struct.pack("<d", _real(v)),
    ),
    "g": _Codec(16, _decode_extended, _encode_extended),
    "?": _Codec(1, any, lambda value: bytes([bool(value)])),
    "v": _Codec(2, any, lambda value: b"\xff\xff" if value else b"\0\0"),
    "c": _Codec(1, bytes, _encode_character),
    "u": _Codec(4, decode_wide, _encode_wide_character),
    "P": _pointer((), "'{}' object cannot be interpreted as ctypes.c_void_p", int),
    "z": _pointer(bytes, "bytes or integer address expected instead of {} instance", string_at),
    "Z": _pointer(
        str,
        "unicode string or integer address expected instead of {} instance",
        lambda address: decode_wide(string_at(address, width=4)),
    ),
    "O": _Codec(POINTER_SIZE, _decode_object, lambda value: (id(value), value)),
}
_CODECS |= {code.upper(): _complex(_CODECS[code]) for code in "fdg"}


class PyCSimpleType(DataType):
    def __init__(cls: Any, name: str, bases: tuple[type, ...], scope: dict[str, Any]) -> None:
        if bases == (Data,):
            return
        if not hasattr(cls, "_type_"):
            raise AttributeError("class must define a '_type_' attribute")
        if not isinstance(code := cls._type_, str):
            raise TypeError("class must define a '_type_' string attribute")
        if code not in _CODECS:
            raise AttributeError(f"'_type_' must be one of {''.join(_CODECS)!r}")
        cls._b_size = _CODECS[code].size
        cls._b_alignment = cls._b_size // 2 if code in "FDG" else cls._b_size
        cls._b_is_pointer = cls._b_has_pointers = code in "PzZO"
        cls._b_converts = _SimpleCData in bases
        cls._b_order = scope.get("_b_order", cls._b_order)
        cls._b_format = "<>"[cls._b_order < 0] + {"l": "q", "L": "Q"}.get(code, code)
        if code in _SWAPPABLE and cls._b_order > 0:
            swapped = type.__new__(type(cls), f"{name}_be", bases, scope | {"_b_order": -1})
            PyCSimpleType.__init__(swapped, name, bases, {"_b_order": -1})
            for kind in (cls, swapped):
                kind.__ctype_le__, kind.__ctype_be__ = cls, swapped


class _SimpleCData(Data, metaclass=PyCSimpleType):
    __slots__ = ()
    _type_: str
    _b_order = 1
    _b_converts: bool
    """A field of such a type gives a Python value. That of a subclass gives an instance."""

    def __init__(self, *value: Any) -> None:
        if len(value) > 1:
            raise TypeError(f"__init__ expected at most 1 argument, got {len(value)}")
        if value:
            self._b_encode(self._b_address, value[0], self)

    @classmethod
    def _b_decode(cls, address: int) -> Any:
        return _CODECS[cls._type_].decode(bytes(span(address, cls._b_size))[:: cls._b_order])

    @classmethod
    def _b_encode(cls, address: int, value: Any, owner: Data) -> None:
        data = _CODECS[cls._type_].encode(value)
        if cls._b_is_pointer:
            owner._b_keep(address, data[1])
            data = _CODECS["Q"].encode(data[0])
        span(address, cls._b_size)[:] = data[:: cls._b_order]

    @property
    def value(self) -> Any:
        return self._b_decode(self._b_address)

    @value.setter
    def value(self, value: Any) -> None:
        self._b_encode(self._b_address, value, self)

    @classmethod
    def _b_load(cls, address: int, owner: Data) -> Any:
        return cls._b_decode(address) if cls._b_converts else cls._b_at(address, owner)

    @classmethod
    def _b_store(cls, address: int, value: Any, owner: Data) -> None:
        if isinstance(value, cls) or (isinstance(value, Data) and cls._type_ != "O"):
            super()._b_store(address, value, owner)
        else:
            cls._b_encode(address, value, owner)

    @classmethod
    def _b_parameter(cls, value: Any) -> Any:
        code = cls._type_
        if code in "PzZ":
            if value is None:
                return None
            target = value._obj if isinstance(value, Reference) else value
            item = getattr(target, "_type_", None)
            letter = getattr(item, "_type_", item)
            if isinstance(value, Data | Reference) and code != "P":
                if letter == {"z": "c", "Z": "u"}[code] and not isinstance(value, _SimpleCData):
                    return value
            elif isinstance(value, Reference | bytes | str if code == "P" else ()) or (
                isinstance(value, Data) and (value._b_is_pointer or value._b_shape)
            ):
                return value
            if not isinstance(value, {"P": int, "z": bytes, "Z": str}[code]):
                given = type(value).__name__
                raise TypeError(f"'{given}' object cannot be interpreted as ctypes.{cls.__name__}")
        made = Data.__new__(cls)
        cls._b_encode(made._b_address, value, made)
        return made

    def __ctypes_from_outparam__(self) -> Any:
        return self._b_load(self._b_address, self)

    def __bool__(self) -> bool:
        return any(self._b_bytes)

    def __repr__(self) -> str:
        if self._b_converts:
            return f"{type(self).__name__}({self.value!r})"
        return f"<{type(self).__name__} object at {id(self):#x}>"
