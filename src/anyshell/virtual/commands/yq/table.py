"""Where yq's own builtins are declared."""

from collections.abc import Callable
from typing import Any, TypeVar

from anyshell.virtual.lib.jq.builtins import registry

F = TypeVar("F", bound=Callable[..., Any])
BUILTINS: dict[str, Any] = {}


def function(*signatures: str) -> Callable[[F], F]:
    return registry.function(*signatures, table=BUILTINS)


def effect(*signatures: str) -> Callable[[F], F]:
    return registry.effect(*signatures, table=BUILTINS)
