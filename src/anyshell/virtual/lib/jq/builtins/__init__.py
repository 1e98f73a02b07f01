"""jq's builtins, by "name/arity"."""

from importlib import import_module
from typing import Any

from . import collections, control, environment, text  # noqa: F401 (they register themselves)
from .registry import NATIVES, function

_LOADED_ON_DEMAND = ("structures", "loops", "regexes", "mathematics", "times")


def find_builtin(signature: str) -> Any:
    if signature in NATIVES:
        return NATIVES[signature]
    for name in _LOADED_ON_DEMAND:
        import_module(f"{__name__}.{name}")
        if signature in NATIVES:
            return NATIVES[signature]
    return None


@function("builtins/0")
def _builtins(value: Any) -> list[str]:
    for name in _LOADED_ON_DEMAND:
        import_module(f"{__name__}.{name}")
    return list(NATIVES)
