"""Function pointers. They lead to callbacks, or to the few functions that `ctypes` itself needs."""

from collections.abc import Callable, Iterator
from itertools import count
from threading import local
from typing import Any
from weakref import WeakValueDictionary

from ..raw import address_of, interrupt_thread
from .containers import _Pointer
from .data import POINTER_SIZE, Data, DataType, Reference, pointer_at, set_pointer, span
from .simple import decode_wide, encode_wide, string_at

_NO_NATIVE_CODE = "this in-memory sandbox cannot load native code"

_functions: "WeakValueDictionary[int, _Code]" = WeakValueDictionary()
_addresses = count(1 << 40, 16)
_thread = local()


class ArgumentError(Exception):
    pass


class _Code:
    """A Python function that has an address."""

    def __init__(self, function: Callable[..., Any], parameters: Any) -> None:
        self.function, self.parameters, self.address = function, parameters, next(_addresses)
        _functions[self.address] = self


def _target(value: Any, owner: Data) -> int:
    """The address that an argument stands for."""
    if isinstance(value, str):
        value = encode_wide(value + "\0")
    owner._b_keep(owner._b_address, value)
    if isinstance(value, bytes):
        return address_of(memoryview(value))
    if isinstance(value, Reference):
        return value._b_target
    if isinstance(value, Data):
        return pointer_at(value._b_address) if value._b_is_pointer else value._b_address
    return int(value or 0)


def _convert(kind: Any, value: Any) -> Data:
    """A copy of `value` as C would pass it for a parameter of the type `kind`."""
    made: Data = Data.__new__(kind)
    if kind._b_is_pointer and (getattr(kind, "_type_", None) != "O" or isinstance(value, kind)):
        set_pointer(made._b_address, _target(value, made))
    elif isinstance(value, Data) and not isinstance(value, kind) and hasattr(value, "value"):
        kind._b_store(made._b_address, value.value, made)
    else:
        kind._b_store(made._b_address, value, made)
    return made


class PyCFuncPtrType(DataType):
    def __init__(cls: Any, name: str, bases: tuple[type, ...], scope: dict[str, Any]) -> None:
        if bases != (Data,):
            cls._b_size = cls._b_alignment = POINTER_SIZE
            for position, kind in enumerate(getattr(cls, "_argtypes_", ()), 1):
                if not hasattr(kind, "from_param"):
                    raise TypeError(f"item {position} in _argtypes_ has no from_param method")


class CFuncPtr(Data, metaclass=PyCFuncPtrType):
    _b_format = "X{}"
    _b_is_pointer = _b_has_pointers = True
    _argtypes_: Any
    errcheck: Any = None

    def __init__(self, target: Any = 0, *_: object) -> None:
        if isinstance(target, tuple):
            # Programs name the interpreter's own functions on import, and may never call them.
            if not str(target[0]).lstrip("_").startswith("Py"):
                raise AttributeError(f"undefined symbol: {target[0]}: {_NO_NATIVE_CODE}")
            self.__name__ = target[0]
            target = _CAPSULES[target[0]].address if target[0] in _CAPSULES else next(_addresses)
        if not isinstance(target, int):
            if not callable(target):
                raise TypeError("argument must be callable or integer function address")
            code = _Code(target, self._argtypes_)
            self._b_keep(self._b_address, code)
            target = code.address
        set_pointer(self._b_address, target)

    def __getattr__(self, name: str) -> Any:
        if name in ("argtypes", "restype"):
            return getattr(type(self), f"_{name}_", None)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __bool__(self) -> bool:
        return bool(pointer_at(self._b_address))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"

    def __call__(self, *arguments: Any) -> Any:
        if (name := vars(self).get("__name__", "the function")) == "PyThreadState_SetAsyncExc":
            identity, error = (getattr(given, "value", given) for given in arguments)
            return interrupt_thread(identity, error)
        if (code := _functions.get(pointer_at(self._b_address))) is None:
            raise OSError(f"cannot call {name}: {_NO_NATIVE_CODE}")
        declared = self.argtypes or code.parameters
        if len(arguments) < len(declared):
            counts = (
                f"{len(declared)} argument{'s' * (len(declared) != 1)} ({len(arguments)} given)"
            )
            raise TypeError(f"this function takes at least {counts}")
        passed = []
        for position, (kind, value) in enumerate(zip(declared, arguments, strict=False)):
            try:
                actual = (code.parameters or declared)[position]
                passed.append(_convert(actual, kind.from_param(value)))
            except (TypeError, ValueError) as error:
                problem = f"argument {position + 1}: {type(error).__name__}: {error}"
                raise ArgumentError(problem) from None
        result = code.function(*(value._b_load(value._b_address, value) for value in passed))
        if self.restype is None:
            result = None
        elif not isinstance(self.restype, DataType):
            result = self.restype(result)
        elif getattr(self.restype, "_type_", None) != "O":
            returned = _convert(self.restype, result)
            result = returned._b_load(returned._b_address, returned)
        return result if self.errcheck is None else self.errcheck(result, self, arguments)


def _move(target: int, source: int, size: int) -> int:
    span(target, size)[:] = span(source, size)
    return target


def _fill(target: int, byte: int, size: int) -> int:
    span(target, size)[:] = bytes([byte & 0xFF]) * size
    return target


def _cast(address: int | None, source: object, kind: Any) -> Data:
    if not (isinstance(kind, DataType) and getattr(kind, "_b_is_pointer", False)):
        raise TypeError(f"cast() argument 2 must be a pointer type, not {kind.__name__}")
    made: Data = Data.__new__(kind)  # type: ignore[arg-type]
    if isinstance(source, str):
        address = _target(source, made)
    set_pointer(made._b_address, address or 0)
    made._b_keep(-1, (source, dict(source._objects or ()) if isinstance(source, _Pointer) else ()))
    return made


def _view(address: int, size: int, is_read_only: int) -> memoryview:
    return span(address, size).toreadonly() if is_read_only else span(address, size)


BUILT_IN = {
    "_memmove_addr": _Code(_move, ()),
    "_memset_addr": _Code(_fill, ()),
    "_cast_addr": _Code(_cast, ()),
    "_memoryview_at_addr": _Code(_view, ()),
    "_string_at_addr": _Code(lambda address, size: string_at(address or 0, size), ()),
    "_wstring_at_addr": _Code(lambda at, size: decode_wide(string_at(at or 0, size, 4)), ()),
}


class _Capsule:
    """Stands for a `PyCapsule`, which dill makes when it is imported."""

    def __init__(self, pointer: int, name: bytes | None, destructor: int | None) -> None:
        self.parts = {"Pointer": pointer, "Name": name, "Destructor": destructor, "Context": None}


def _capsule_functions() -> Iterator[tuple[str, Callable[..., Any]]]:
    yield "New", _Capsule
    yield "IsValid", lambda it, name: isinstance(it, _Capsule) and it.parts["Name"] == name
    for part in ("Pointer", "Name", "Destructor", "Context"):
        yield f"Get{part}", lambda it, *_, part=part: it.parts[part]
        yield f"Set{part}", lambda it, value, part=part: it.parts.update({part: value}) or 0


_CAPSULES = {f"PyCapsule_{name}": _Code(function, ()) for name, function in _capsule_functions()}


def dlopen(name: str | None, mode: int = 0) -> int:
    """The program itself opens, as `ctypes.pythonapi` needs, but few of its functions run."""
    if name:
        raise OSError(f"{name}: cannot open shared object file: {_NO_NATIVE_CODE}")
    return 1


def get_errno() -> int:
    return getattr(_thread, "errno", 0)


def set_errno(number: int) -> int:
    old, _thread.errno = get_errno(), number
    return old
