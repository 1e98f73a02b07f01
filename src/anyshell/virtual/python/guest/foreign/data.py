"""What all C data share: a place in the interpreter's memory, and what must outlive it.

Our own attributes begin with `_b_`, as ctypes' do, to stay clear of the names of fields.
"""

from operator import index
from typing import Any, Self
from weakref import WeakValueDictionary

from ..raw import address_of, memory

POINTER_SIZE = 8
_LARGEST_ALIGNMENT = 16

_array_types: "WeakValueDictionary[tuple[type, int], Any]" = WeakValueDictionary()


def span(address: int, size: int) -> memoryview:
    if size and not address:
        raise ValueError("NULL pointer access")
    if size < 0 or not 0 <= address <= len(memory) - size:
        raise ValueError(f"invalid memory access at {address:#x}")
    return memory[address : address + size]


def pointer_at(address: int) -> int:
    return int.from_bytes(span(address, POINTER_SIZE), "little")


def set_pointer(address: int, target: int) -> None:
    span(address, POINTER_SIZE)[:] = (target % (1 << 64)).to_bytes(POINTER_SIZE, "little")


class DataType(type):
    """The base of the metaclasses. A type without `_b_size` is abstract."""

    _b_size: int
    _b_alignment: int

    def __mul__(cls, length: int) -> Any:
        from .containers import Array, PyCArrayType

        if (length := index(length)) < 0:
            raise ValueError(f"Array length must be >= 0, not {length}")
        if (made := _array_types.get((cls, length))) is None:
            scope = {"_type_": cls, "_length_": length, "__module__": cls.__module__}
            made = PyCArrayType(f"{cls.__name__}_Array_{length}", (Array,), scope)
            _array_types[cls, length] = made
        return made

    __rmul__ = __mul__

    @property
    def __pointer_type__(cls) -> Any:
        if "_b_pointer_type" not in vars(cls):
            raise AttributeError(f"{cls!r} has no attribute '__pointer_type__'")
        return vars(cls)["_b_pointer_type"]

    @__pointer_type__.setter
    def __pointer_type__(cls, kind: type) -> None:
        type.__setattr__(cls, "_b_pointer_type", kind)

    def from_address(cls: Any, address: int) -> Any:
        return cls._b_at(index(address), None)

    def from_buffer(cls: Any, source: Any, offset: int = 0) -> Any:
        view = memoryview(source)
        if view.readonly:
            raise TypeError("underlying buffer is not writable")
        if not view.c_contiguous:
            raise TypeError("underlying buffer is not C contiguous")
        _check_room(cls, view, offset)
        made = cls._b_at(address_of(view) + offset, None)
        made._b_keep(-1, view)
        return made

    def from_buffer_copy(cls: Any, source: Any, offset: int = 0) -> Any:
        with memoryview(source) as view:
            _check_room(cls, view, offset)
            made = Data.__new__(cls)
            made._b_bytes[:] = view.cast("B")[offset : offset + cls._b_size] if view.nbytes else b""
        return made

    def in_dll(cls, library: Any, name: str) -> Any:
        raise ValueError(f"undefined symbol: {name}: this in-memory sandbox has no native code")

    def from_param(cls: Any, value: Any) -> Any:
        if isinstance(value, cls):
            return value
        if hasattr(value, "_as_parameter_"):
            return cls.from_param(value._as_parameter_)
        return cls._b_parameter(value)


def _check_room(kind: DataType, view: memoryview, offset: int) -> None:
    needed = sizeof(kind) + offset
    if offset < 0:
        raise ValueError("offset cannot be negative")
    if view.nbytes < needed:
        sizes = f"{view.nbytes} instead of at least {needed} bytes"
        raise ValueError(f"Buffer size too small ({sizes})")


class Data:
    __slots__ = ("__weakref__", "_b_address", "_b_base_", "_b_length", "_b_storage", "_objects")
    _b_size: int
    _b_format = "B"
    _b_shape: tuple[int, ...] = ()
    _b_is_pointer = False
    _b_has_pointers = False

    _b_address: int
    _b_length: int
    _b_base_: "Data | None"
    _b_storage: bytearray | None
    _objects: dict[int, object] | None

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = cls._b_at(0, None)
        self._b_allocate(cls._b_size)
        return self

    @classmethod
    def _b_at(cls, address: int, base: "Data | None") -> Self:
        if not hasattr(cls, "_b_size"):
            raise TypeError("abstract class")
        cls._b_finish()
        self = object.__new__(cls)
        _set(self, _b_address=address, _b_length=cls._b_size, _b_base_=base)
        _set(self, _b_storage=None, _objects=None)
        return self

    @classmethod
    def _b_finish(cls) -> None:
        """Something now depends on the type's layout."""

    def _b_allocate(self, size: int) -> None:
        storage = bytearray(size + _LARGEST_ALIGNMENT)
        start = address_of(memoryview(storage))
        _set(self, _b_storage=storage, _b_length=size)
        _set(self, _b_address=start + -start % _LARGEST_ALIGNMENT)

    @property
    def _b_needsfree_(self) -> int:
        return int(self._b_storage is not None)

    @property
    def _b_bytes(self) -> memoryview:
        return span(self._b_address, self._b_length)

    def _b_keep(self, address: int, target: object) -> None:
        """Keeps alive what the pointer at `address` points to."""
        if self._b_base_ is not None:
            return self._b_base_._b_keep(address, target)
        if self._objects is None:
            _set(self, _objects={address: target})
        else:
            self._objects[address] = target

    @classmethod
    def _b_load(cls, address: int, owner: "Data") -> Any:
        """The value of an element or a field of this type."""
        return cls._b_at(address, owner)

    @classmethod
    def _b_store(cls, address: int, value: Any, owner: "Data") -> None:
        if isinstance(value, tuple):
            value = cls(*value)
        if not isinstance(value, cls):
            given = type(value).__name__
            if isinstance(value, Data):
                problem = f"{given} instance instead of {cls.__name__} instance"
                raise TypeError(f"incompatible types, {problem}")
            raise TypeError(f"expected {cls.__name__} instance, got {given}")
        span(address, cls._b_size)[:] = span(value._b_address, cls._b_size)
        if cls._b_has_pointers:
            root: Data = value
            while root._b_base_ is not None:
                root = root._b_base_
            owner._b_keep(address, dict(root._objects or ()))

    @classmethod
    def _b_parameter(cls, value: Any) -> Any:
        raise TypeError(f"expected {cls.__name__} instance instead of {type(value).__name__}")

    def __buffer__(self, flags: int) -> memoryview:
        view: Any = self._b_bytes
        code = self._b_format.removeprefix("<")
        is_plain = code in tuple("bhHiIqQfd?c") or self._b_format == "<B"
        if is_plain and self._b_length == self._b_size > 0:
            view = view.cast(code, self._b_shape)
        return memoryview(view)

    def __ctypes_from_outparam__(self) -> Any:
        return self

    def __hash__(self) -> int:
        raise TypeError("unhashable type")

    def __reduce__(self) -> tuple[Any, ...]:
        if self._b_has_pointers:
            raise ValueError("ctypes objects containing pointers cannot be pickled")
        return _unpickle, (type(self), (getattr(self, "__dict__", {}), bytes(self._b_bytes)))

    def __setstate__(self, attributes: dict[str, Any], content: bytes) -> None:
        size = min(len(content), self._b_length)
        self._b_bytes[:size] = content[:size]
        getattr(self, "__dict__", {}).update(attributes)


def _set(data: Data, **attributes: object) -> None:
    """Past any `__setattr__` of the program's."""
    for name, value in attributes.items():
        object.__setattr__(data, name, value)


def _unpickle(kind: type[Data], state: tuple[dict[str, Any], bytes]) -> Data:
    made = kind.__new__(kind)
    made.__setstate__(*state)
    return made


_unpickle.__module__ = "_ctypes"


class Reference:
    """What `byref` returns."""

    def __init__(self, target: Data, offset: int) -> None:
        self._obj = target
        self._b_target = target._b_address + offset

    def __repr__(self) -> str:
        return f"<cparam 'P' ({self._b_target:#x})>"


def _instance(function: str, given: object) -> Data:
    if not isinstance(given, Data):
        kind = type(given).__name__
        raise TypeError(f"{function}() argument must be a ctypes instance, not '{kind}'")
    return given


def byref(target: object, offset: int = 0) -> Reference:
    return Reference(_instance("byref", target), index(offset))


def addressof(target: object) -> int:
    return _instance("addressof", target)._b_address


def sizeof(given: object) -> int:
    if isinstance(given, Data):
        return given._b_length
    if isinstance(given, DataType) and hasattr(given, "_b_size"):
        return given._b_size
    raise TypeError("this type has no size")


def alignment(given: object) -> int:
    kind = type(given) if isinstance(given, Data) else given
    if isinstance(kind, DataType) and hasattr(kind, "_b_size"):
        return kind._b_alignment
    raise TypeError("no alignment info")


def buffer_info(given: Any) -> tuple[str, int, tuple[int, ...]]:
    return given._b_format, len(given._b_shape), given._b_shape


def resize(target: object, size: int) -> None:
    data = _instance("resize", target)
    if size < data._b_size:
        raise ValueError(f"minimum size is {data._b_size}")
    if data._b_storage is None:
        raise ValueError("Memory cannot be resized because this object doesn't own it")
    content = bytes(data._b_bytes[:size])
    data._b_allocate(size)
    data._b_bytes[: len(content)] = content
