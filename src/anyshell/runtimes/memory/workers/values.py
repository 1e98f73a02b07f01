"""What crosses between the application and a worker, and how.

| Value | Arrives as |
|---|---|
| None, numbers, text, bytes, and tuples, lists, dicts and sets of values | a copy |
| a `NamedTuple` or an exception of anyshell's, or a built-in exception | a copy |
| an iterator | an iterator, fetched in batches |
| anything else, such as a function | a `Proxy`, which calls it and its public methods |

There is no `pickle`: a message can make only these values, and runs no code as it is read.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from time import monotonic
from typing import Any, Protocol

from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.trees import TreeEntry

_ATOMS = frozenset({type(None), bool, int, float, str})
_LARGE = 1 << 14
_BATCH_BYTES = 1 << 20
_BATCH_TIME = 0.005
_ATTACHED, _RECORD, _ERROR, _STREAM, _MINE, _YOURS = range(6)
"""A value that `marshal` cannot carry is a tuple of `...`, one of these and its details."""

_classes: dict[tuple[str, str], type] = {}


class Loans(dict[int, object]):
    """Keeps objects alive for the other end, for as long as something here keeps this."""

    __hash__ = object.__hash__  # type: ignore[assignment]


class Link(Protocol):
    def call(self, target: Proxy, name: str, args: Any, kwargs: Any = None) -> Any: ...
    def lend(self, value: object, loans: Loans) -> int: ...
    def lent(self, number: int) -> Any: ...
    def give_back(self, number: int) -> None: ...


class Proxy:
    """An object at the other end. It lives until this does not."""

    __slots__ = ("_link", "_loans", "_number")

    def __init__(self, link: Link, number: int, loans: Loans) -> None:
        self._link = link
        self._number = number
        self._loans = loans

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._link.call(self, "__call__", args, kwargs)

    def __str__(self) -> str:
        return str(self._link.call(self, "__str__", ()))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._link.call(self, name, args, kwargs)

    def __del__(self) -> None:
        if self._number:
            self._link.give_back(self._number)


def _is_shared(kind: type) -> bool:
    """Whether both ends have this class."""
    home = kind.__module__.partition(".")[0]
    return home in ("builtins", "anyshell") and "." not in kind.__qualname__


def _shared_class(module: str, name: str, base: type) -> Any:
    if (module, name) not in _classes:
        if module.partition(".")[0] not in ("builtins", "anyshell") or "__" in module:
            raise ValueError(f"{module}.{name} cannot cross between processes")
        _classes[module, name] = getattr(sys.modules.get(module) or import_module(module), name)
    if not issubclass(found := _classes[module, name], base):
        raise ValueError(f"{module}.{name} cannot cross between processes")
    return found


class Packer:
    """Turns one message into what a `Channel` takes."""

    __slots__ = ("_link", "_loans", "attachments", "is_plain", "mentioned")

    def __init__(self, link: Link, loans: Loans) -> None:
        self._link = link
        self._loans = loans
        self.attachments: list[bytes] = []
        self.mentioned: list[object] = []
        self.is_plain = True

    def pack(self, value: Any) -> Any:
        kind = type(value)
        if kind in _ATOMS or (kind is bytes and len(value) < _LARGE):
            return value
        if kind is tuple or kind is list or kind is set or kind is frozenset:
            return kind([it if type(it) in _ATOMS else self.pack(it) for it in value])
        if kind is dict:
            return {self.pack(key): self.pack(it) for key, it in value.items()} if value else {}
        self.is_plain = False
        return self._pack_other(value, kind)

    def _pack_other(self, value: Any, kind: type) -> Any:
        if isinstance(value, bytes | bytearray | memoryview):
            self.attachments.append(bytes(value))
            return ..., _ATTACHED, len(self.attachments) - 1
        if kind is Proxy and value._link is self._link:
            self.mentioned.append(value)
            return ..., _YOURS, value._number
        if isinstance(value, tuple):
            fields = self.pack(tuple(value))
            if hasattr(kind, "_fields") and _is_shared(kind):
                return ..., _RECORD, kind.__module__, kind.__name__, fields
            return fields
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int | float | list | dict):
            base: Any = next(it for it in (int, float, list, dict) if isinstance(value, it))
            return self.pack(base(value))
        if isinstance(value, BaseException):
            return self._pack_error(value)
        if isinstance(value, Iterator):
            batches = _Batches(value)
            items, is_last = batches.take()
            return ..., _STREAM, self.pack(items), None if is_last else self.pack(batches)
        return ..., _MINE, self._link.lend(value, self._loans)

    def _pack_error(self, error: BaseException) -> Any:
        """One of the application's own classes is imitated, and is itself again when it returns."""
        kind = type(error)
        if (original := vars(error).get("_original")) is not None:
            return self.pack(original)
        shared = next(it for it in kind.__mro__ if _is_shared(it) and issubclass(it, BaseException))
        args: tuple[Any, ...] = error.args
        if isinstance(error, OSError) and error.filename is not None:
            args = error.errno, error.strerror, error.filename, None, error.filename2
        if shared is kind:
            details = self.pack(vars(error))
        else:
            args = (error.errno, error.strerror) if isinstance(error, OSError) else (str(error),)
            details = {"_original": (..., _MINE, self._link.lend(error, self._loans))}
        return (
            ...,
            _ERROR,
            shared.__module__,
            shared.__name__,
            kind.__name__,
            self.pack(args),
            details,
        )


def unpack(value: Any, attachments: list[bytes], link: Link, loans: Loans) -> Any:
    """The reverse of `Packer.pack`."""
    return _Unpacker(attachments, link, loans).unpack(value)


class _Unpacker:
    __slots__ = ("_attachments", "_link", "_loans")

    def __init__(self, attachments: list[bytes], link: Link, loans: Loans) -> None:
        self._attachments = attachments
        self._link = link
        self._loans = loans

    def unpack(self, value: Any) -> Any:
        kind = type(value)
        if kind is tuple and value and value[0] is ...:
            return self._unpack_other(*value[1:])
        if kind is tuple or kind is list or kind is set or kind is frozenset:
            return kind([it if type(it) in _ATOMS else self.unpack(it) for it in value])
        if kind is dict:
            return {self.unpack(key): self.unpack(it) for key, it in value.items()}
        return value

    def _unpack_other(self, tag: int, *details: Any) -> Any:
        if tag == _ATTACHED:
            return self._attachments[details[0]]
        if tag == _RECORD:
            module, name, fields = details
            return _shared_class(module, name, tuple)._make(self.unpack(fields))
        if tag == _YOURS:
            return self._link.lent(details[0])
        if tag == _MINE:
            return Proxy(self._link, details[0], self._loans)
        if tag == _STREAM:
            return _regrouped(_fetched(*self.unpack(details)))
        module, base, name, args, attributes = self.unpack(details)
        kind = _shared_class(module, base, BaseException)
        if name != base:
            kind = type(name, (kind,), {})
        error: BaseException = kind.__new__(kind, *args)
        if name == base and module == "builtins":
            kind.__init__(error, *args)
        vars(error).update(attributes)
        return error


class _Batches:
    """An iterator's items, so many at a time that neither end waits long or holds much."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = _flattened(items)

    def take(self) -> tuple[list[Any], bool]:
        """Some items, and whether they are the last. An exception comes as the very last."""
        batch, size, until = [], 0, monotonic() + _BATCH_TIME
        try:
            for item in self._items:
                batch.append(item)
                size += _weight(item)
                if size >= _BATCH_BYTES or monotonic() > until:
                    return batch, False
        except Exception as error:
            batch.append(error)
        return batch, True


def _weight(item: object) -> int:
    if type(item) is tuple:
        return sum(map(_weight, item))
    return len(item) if type(item) is bytes else 128


def _flattened(items: Iterable[Any]) -> Iterator[Any]:
    """A file's content can be read only until the next entry, so it travels in between."""
    for item in items:
        if type(item) is TreeEntry and item.chunks != ():
            yield item._replace(chunks=None)  # type: ignore[arg-type]
            yield from item.chunks
            yield None
        else:
            yield item


def _fetched(batch: list[Any], batches: Proxy | None) -> Iterator[Any]:
    is_last = batches is None
    while True:
        batch.reverse()
        while batch:
            if isinstance(batch[-1], Exception):
                raise batch.pop()
            yield batch.pop()
        if is_last or batches is None:
            return
        raise_if_cancelled()
        batch, is_last = batches.take()


def _regrouped(items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        if type(item) is TreeEntry and item.chunks is None:
            chunks = iter(items.__next__, None)
            yield item._replace(chunks=chunks)
            for _ in chunks:
                pass
        else:
            yield item
