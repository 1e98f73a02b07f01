"""The application's functions. A call takes and gives JSON values."""

# This is the sandbox's module `host`, for a Python as old as 3.8. `service` has the other side.
import builtins as _builtins
import json as _json
import os as _os
import select as _select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = _os.path.dirname(_os.path.abspath(__file__))
_ATOMIC = 480
__all__ = ["HostError"]


class HostError(Exception):
    """The base of whatever the application's functions raise."""


def _plain(value: "Any") -> "Any":
    for method in ("tolist", "isoformat", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, (set, frozenset)):
        return list(value)
    raise _builtins.TypeError(f"a {type(value).__name__} cannot be sent to the application")


def _post(line: bytes) -> None:
    try:
        calls = _os.open(f"{_FOLDER}/calls", _os.O_WRONLY | _os.O_NONBLOCK)
    except OSError:
        raise HostError(
            "the link to the application was killed; the next command has one"
        ) from None
    try:
        _os.set_blocking(calls, True)
        _os.write(calls, line + b"\n")
    finally:
        _os.close(calls)


def _exchange(request: bytes) -> bytes:
    name = _os.urandom(8).hex()
    pipe, file = f"{_FOLDER}/{name}", f"{_FOLDER}/{name}.json"
    _os.mkfifo(pipe, 0o600)
    answers = _os.open(pipe, _os.O_RDWR)
    try:
        if len(request) > _ATOMIC:
            with open(file, "wb") as large:
                large.write(request)
            request = b"-"
        _post(name.encode() + b" " + request)
        waiting = _select.poll()
        waiting.register(answers, _select.POLLIN)
        answer = b""
        while not answer.endswith(b"\n"):
            while not waiting.poll(2000):
                _post(b"")  # to learn whether anyone is still there
            answer += _os.read(answers, 4096)
        if answer == b"-\n":
            with open(file, "rb") as large:
                return large.read()
        return answer
    finally:
        _os.close(answers)
        for path in (pipe, file):
            if _os.path.lexists(path):
                _os.unlink(path)


def _function(name: str, description: str) -> "Any":
    def call(*args: "Any", **kwargs: "Any") -> "Any":
        request = _json.dumps([name, args, kwargs], default=_plain).encode()
        value, *failure = _json.loads(_exchange(request))
        if not failure:
            return value
        kind, built_in = failure
        base = getattr(_builtins, built_in, Exception)
        raise _builtins.type(kind, (HostError, base), {"__str__": lambda _: value})(value)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = description
    return call


def _offer(functions: "dict[str, str]") -> None:
    """Not as globals, where one named `open` would take the built-in's place."""
    offered = {name: _function(name, description) for name, description in functions.items()}

    def find(name: str) -> "Any":
        if name not in offered:
            raise AttributeError(f"the application has no {name!r}; it has {', '.join(offered)}")
        return offered[name]

    __all__.extend(offered)
    globals().update(__getattr__=find, __dir__=lambda: __all__)
