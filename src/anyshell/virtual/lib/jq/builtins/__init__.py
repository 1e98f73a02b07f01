"""jq's builtins, by "name/arity". Each is parsed and compiled only when it is called for."""

from importlib import import_module
from typing import Any

from ..code import Scope
from ..context import Context
from . import collections, control, environment, text  # noqa: F401 (they register themselves)
from .prelude import PRELUDE, prelude_function
from .registry import NATIVES, function

_LOADED_ON_DEMAND = ("regexes", "mathematics", "times")


def find_builtin(signature: str, context: Context) -> Any:
    if signature in NATIVES:
        return NATIVES[signature]
    if signature in PRELUDE:
        return prelude_function(signature, Scope(context))
    for name in _LOADED_ON_DEMAND:
        import_module(f"{__name__}.{name}")
        if signature in NATIVES:
            return NATIVES[signature]
    return None


@function("builtins/0")
def _builtins(value: Any) -> list[str]:
    for name in _LOADED_ON_DEMAND:
        import_module(f"{__name__}.{name}")
    return [signature for signature in NATIVES | PRELUDE if signature[0] != "_"]
