"""Arrays, typed pointers, structures and unions. `ctypes._layout` places the fields."""

from operator import index
from types import GenericAlias
from typing import Any

from .data import POINTER_SIZE, Data, DataType, Reference, pointer_at, set_pointer, span
from .simple import decode_wide, encode_wide


def _letter(kind: Any) -> object:
    """That of the elements, where they are of a simple type."""
    return getattr(getattr(kind, "_type_", None), "_type_", None)


def _join(kind: Any, items: list[Any]) -> Any:
    letter = _letter(kind)
    if letter not in ("c", "u"):
        return items
    values = [getattr(item, "value", item) for item in items]
    return b"".join(values) if letter == "c" else "".join(values)


def _require_layout(kind: object, message: str) -> None:
    if not (isinstance(kind, DataType) and hasattr(kind, "_b_size")):
        raise TypeError(message)


def _get_text(self: "Array") -> bytes | str:
    content = bytes(self._b_bytes)
    if _letter(self) == "c":
        return content.partition(b"\0")[0]
    return decode_wide(content).partition("\0")[0]


def _set_text(self: "Array", text: object) -> None:
    given = type(text).__name__
    if _letter(self) == "u":
        if not isinstance(text, str):
            raise TypeError(f"unicode string expected instead of {given} instance")
        content, end, problem = encode_wide(text), bytes(4), "string too long"
    elif isinstance(text, bytes):
        content, end, problem = text, b"\0", "byte string too long"
    else:
        raise TypeError(f"bytes expected instead of {given} instance")
    if len(content) > self._b_length:
        raise ValueError(problem)
    _set_raw(self, (content + end)[: self._b_length])


def _set_raw(self: "Array", source: Any) -> None:
    content = bytes(memoryview(source))
    if len(content) > self._b_length:
        raise ValueError("byte string too long")
    self._b_bytes[: len(content)] = content


class PyCArrayType(DataType):
    def __init__(cls: Any, name: str, bases: tuple[type, ...], scope: dict[str, Any]) -> None:
        if bases == (Data,):
            return
        for needed in ("_length_", "_type_"):
            if not hasattr(cls, needed):
                raise AttributeError(f"class must define a '{needed}' attribute")
        item, length = cls._type_, cls._length_
        if not isinstance(length, int):
            raise TypeError("The '_length_' attribute must be an integer")
        if length < 0:
            raise ValueError("The '_length_' attribute must not be negative")
        _require_layout(item, "_type_ must have storage info")
        if max(length, length * item._b_size) >= 1 << 63:
            raise OverflowError("array too large")
        cls._b_size, cls._b_alignment = item._b_size * length, item._b_alignment
        cls._b_format, cls._b_shape = item._b_format, (length, *item._b_shape)
        cls._b_has_pointers = item._b_has_pointers
        if _letter(cls) in ("c", "u") and not hasattr(cls, "value"):
            cls.value = property(_get_text, _set_text)
        if _letter(cls) == "c" and not hasattr(cls, "raw"):
            cls.raw = property(lambda self: bytes(self._b_bytes), _set_raw)


class Array(Data, metaclass=PyCArrayType):
    __slots__ = ()
    __class_getitem__: Any = classmethod(GenericAlias)
    _type_: type[Data]
    _length_: int

    def __init__(self, *items: Any) -> None:
        for position, item in enumerate(items):
            Array.__setitem__(self, position, item)

    def __len__(self) -> int:
        return self._length_

    def _b_place(self, position: int) -> int:
        if not -self._length_ <= (position := index(position)) < self._length_:
            raise IndexError("invalid index")
        return self._b_address + position % self._length_ * self._type_._b_size

    def __getitem__(self, position: Any) -> Any:
        load = self._type_._b_load
        if isinstance(position, slice):
            chosen = range(self._length_)[position]
            return _join(self, [load(self._b_place(at), self) for at in chosen])
        return load(self._b_place(position), self)

    def __setitem__(self, position: Any, value: Any) -> None:
        if not isinstance(position, slice):
            return self._type_._b_store(self._b_place(position), value, self)
        chosen = range(self._length_)[position]
        if len(value) != len(chosen):
            raise ValueError("Can only assign sequence of same size")
        for at, item in zip(chosen, value, strict=True):
            self._type_._b_store(self._b_place(at), item, self)

    def __delitem__(self, position: Any) -> None:
        raise TypeError("Array does not support item deletion")


class PyCPointerType(DataType):
    def __init__(cls: Any, name: str, bases: tuple[type, ...], scope: dict[str, Any]) -> None:
        if bases != (Data,):
            cls._b_size = cls._b_alignment = POINTER_SIZE
            if "_type_" in scope:
                cls.set_type(scope["_type_"])

    def set_type(cls: Any, item: Any) -> None:
        if not isinstance(item, DataType):
            raise TypeError(f"{item!r} must have storage info")
        cls._type_ = item
        cls._b_format = f"&{getattr(item, '_b_format', 'B')}"
        if not hasattr(item, "__pointer_type__"):
            item.__pointer_type__ = cls


class _Pointer(Data, metaclass=PyCPointerType):
    __slots__ = ()
    __class_getitem__: Any = classmethod(GenericAlias)
    _b_is_pointer = _b_has_pointers = True
    _type_: type[Data]

    def __init__(self, *target: Data) -> None:
        if not hasattr(self, "_type_"):
            raise TypeError("Cannot create instance: has no _type_")
        if target:
            (self.contents,) = target

    def _b_place(self, position: int) -> int:
        if not (address := pointer_at(self._b_address)):
            raise ValueError("NULL pointer access")
        return address + index(position) * self._type_._b_size

    @property
    def contents(self) -> Any:
        return self._type_._b_at(self._b_place(0), self)

    @contents.setter
    def contents(self, target: Data) -> None:
        if not isinstance(target, self._type_):
            raise TypeError(f"expected {self._type_.__name__} instead of {type(target).__name__}")
        set_pointer(self._b_address, target._b_address)
        self._b_keep(self._b_address, target)

    def __getitem__(self, position: Any) -> Any:
        if not isinstance(position, slice):
            return self._type_._b_load(self._b_place(position), self)
        step = 1 if position.step is None else position.step
        if position.stop is None:
            raise ValueError("slice stop is required")
        if position.start is None and step < 0:
            raise ValueError("slice start is required for step < 0")
        return _join(self, [self[at] for at in range(position.start or 0, position.stop, step)])

    def __setitem__(self, position: int, value: Any) -> None:
        self._type_._b_store(self._b_place(position), value, self)

    def __delitem__(self, position: Any) -> None:
        raise TypeError("Pointer does not support item deletion")

    def __bool__(self) -> bool:
        return bool(pointer_at(self._b_address))

    @classmethod
    def _b_store(cls, address: int, value: Any, owner: Data) -> None:
        if value is None:
            set_pointer(address, 0)
        elif isinstance(value, Array) and value._type_ is cls._type_:
            set_pointer(address, value._b_address)
            owner._b_keep(address, value)
        else:
            super()._b_store(address, value, owner)

    @classmethod
    def _b_parameter(cls, value: Any) -> Any:
        if isinstance(value, cls._type_):
            return Reference(value, 0)
        if (
            value is None
            or (isinstance(value, Reference) and isinstance(value._obj, cls._type_))
            or (isinstance(value, Array | _Pointer) and issubclass(value._type_, cls._type_))
        ):
            return value
        return super()._b_parameter(value)


class CField:
    def __init__(
        self,
        *,
        name: str,
        type: Any,
        byte_size: int,
        byte_offset: int,
        index: int,
        _internal_use: bool,
        bit_size: int | None = None,
        bit_offset: int | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"field name must be a string, not {name.__class__.__name__}")
        self.is_bitfield = bit_size is not None
        if self.is_bitfield and getattr(type, "_type_", None) not in tuple("bBhHiIlLqQ?"):
            raise TypeError(f"bit fields not allowed for type {type.__name__}")
        self.name, self.type, self.is_anonymous = name, type, False
        self.byte_size, self.byte_offset = byte_size, byte_offset
        self.bit_size, self.bit_offset = bit_size or 8 * byte_size, bit_offset or 0

    @property
    def offset(self) -> int:
        return self.byte_offset

    @property
    def size(self) -> int:
        return self.bit_size << 16 | self.bit_offset if self.is_bitfield else self.byte_size

    def _place(self, instance: object) -> int:
        if not isinstance(instance, Data):
            raise TypeError("not a ctype instance")
        return instance._b_address + self.byte_offset

    def _holds_text(self) -> bool:
        return issubclass(self.type, Array) and _letter(self.type) in ("c", "u")

    def _unit(self, instance: Data) -> tuple[memoryview, int]:
        """The bytes that hold a bit field, and their value."""
        view = span(self._place(instance), self.byte_size)[:: self.type._b_order]
        return view, int.from_bytes(view, "little")

    def __get__(self, instance: Data | None, owner: object = None) -> Any:
        if instance is None:
            return self
        if not self.is_bitfield:
            value = self.type._b_load(self._place(instance), instance)
            return _get_text(value) if self._holds_text() else value
        bits = self._unit(instance)[1] >> self.bit_offset & (1 << self.bit_size) - 1
        if self.type._type_.islower() and bits >> self.bit_size - 1:
            bits -= 1 << self.bit_size
        return bool(bits) if self.type._type_ == "?" else bits

    def __set__(self, instance: Data, value: Any) -> None:
        if self.is_bitfield:
            view, unit = self._unit(instance)
            mask = (1 << self.bit_size) - 1 << self.bit_offset
            bits = index(value.value if isinstance(value, self.type) else value) << self.bit_offset
            view[:] = (unit & ~mask | bits & mask).to_bytes(self.byte_size, "little")
        elif self._holds_text() and not isinstance(value, Data):
            if isinstance(value, bytes):
                value = value.partition(b"\0")[0]
                if len(value) > self.byte_size:
                    sizes = f"{len(value)}, maximum length {self.byte_size}"
                    raise ValueError(f"bytes too long ({sizes})")
            _set_text(self.type._b_at(self._place(instance), instance), value)
        else:
            self.type._b_store(self._place(instance), value, instance)

    def __delete__(self, instance: Data) -> None:
        raise TypeError("can't delete attribute")

    def __repr__(self) -> str:
        start = f"<ctypes.CField {self.name!r} type={self.type.__name__}, ofs={self.byte_offset}"
        if self.is_bitfield:
            return f"{start}, bit_size={self.bit_size}, bit_offset={self.bit_offset}>"
        return f"{start}, size={self.byte_size}>"


class _RecordType(DataType):
    def __init__(cls: Any, name: str, bases: tuple[type, ...], scope: dict[str, Any]) -> None:
        if bases == (_Record,) or "_abstract_" in scope:
            return
        cls._b_is_final = False
        if hasattr(cls, "_b_size"):
            cls.__base__._b_finish()
        else:
            cls._b_size, cls._b_alignment = 0, 1
        if "_fields_" in scope:
            cls._fields_ = scope["_fields_"]

    def __setattr__(cls, name: str, value: Any) -> None:
        if name == "_fields_":
            _lay_out(cls, value)
        type.__setattr__(cls, name, value)


def _lay_out(kind: Any, declared: Any) -> None:
    from ctypes._layout import get_layout  # type: ignore[import-not-found]

    if vars(kind).get("_b_is_final", True):
        raise AttributeError("_fields_ is final")
    base = kind.__base__ if hasattr(kind.__base__, "_b_size") else None
    layout = get_layout(kind, declared, is_struct=isinstance(kind, PyCStructType), base=base)
    for field in layout.fields:
        field.type._b_finish()
        setattr(kind, field.name, field)
    if kind._b_is_final:
        raise AttributeError("Structure or union cannot contain itself")
    kind._b_size, kind._b_alignment, kind._b_format = layout.size, layout.align, layout.format_spec
    kind._b_fields = (*kind._b_fields, *layout.fields)
    kind._b_has_pointers = any(field.type._b_has_pointers for field in kind._b_fields)
    kind._b_is_final = True
    for name in vars(kind).get("_anonymous_", ()):
        if not isinstance(field := getattr(kind, name), CField):
            raise AttributeError(f"'{name}' is specified in _anonymous_ but not in _fields_")
        field.is_anonymous = True
        _lift(kind, field.type, field.byte_offset)


def _lift(kind: type, inner: Any, offset: int) -> None:
    """Gives `kind` the fields of one of its anonymous members."""
    for field in inner._b_fields:
        if field.is_anonymous:
            _lift(kind, field.type, offset + field.byte_offset)
        else:
            lifted = object.__new__(CField)
            vars(lifted).update(vars(field), byte_offset=offset + field.byte_offset)
            setattr(kind, field.name, lifted)


class _Record(Data):
    __slots__ = ()
    _b_fields: tuple[CField, ...] = ()
    _b_is_final: bool

    def __init__(self, /, *values: Any, **named: Any) -> None:
        if len(values) > len(self._b_fields):
            raise TypeError("too many initializers")
        for field, value in zip(self._b_fields, values, strict=False):
            if field.name in named:
                raise TypeError(f"duplicate values for field {field.name!r}")
            setattr(self, field.name, value)
        for name, value in named.items():
            setattr(self, name, value)

    @classmethod
    def _b_finish(cls) -> None:
        if not cls._b_is_final:
            cls._b_is_final = True


class PyCStructType(_RecordType):
    pass


class UnionType(_RecordType):
    pass


class Structure(_Record, metaclass=PyCStructType):
    __slots__ = ()


class Union(_Record, metaclass=UnionType):
    __slots__ = ()
