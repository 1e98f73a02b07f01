"""What the text of a cell means, and the text of a computed value."""

import math
import re
from typing import Any

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.jq.limits import reserve_text

_FLOAT = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)", re.I | re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?")


def as_number(value: Any) -> int | float | None:
    if type(value) is not str:
        return value + 0 if isinstance(value, int | float) else None
    if value.isdigit() and value.isascii() and len(value) < 19:
        return int(value)
    if not _FLOAT.fullmatch(value):
        return None
    return int(value) if value.lstrip("+-").isdigit() and len(value) < 20 else float(value)


def number(value: Any) -> Any:
    found = as_number(value)
    if found is None:
        raise Failure(f'cannot safely cast "{text(value)}" to type "number"')
    return found


def text(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    if type(value) is bool:
        return "true" if value else "false"
    if isinstance(value, float):
        if not math.isfinite(value):
            return "NaN" if value != value else str(value)
        spelled = repr(float(value))
        if "e" in spelled:
            from decimal import Decimal

            spelled = f"{Decimal(spelled):f}"
        return spelled.removesuffix(".0")
    if type(value) is list:
        reserve_text([value])
        return "|".join(map(text, value))
    if type(value) is dict:
        from anyshell.virtual.lib.jq.printer import to_json

        return to_json(value)
    return str(value)


def kind_of(cell: str) -> str:
    if not cell:
        return "empty"
    if (found := as_number(cell)) is not None:
        return type(found).__name__
    if _DATE.fullmatch(cell):
        return "date"
    return "url" if cell.startswith(("http://", "https://")) and " " not in cell else "string"


def likeliest(kinds: set[str]) -> str:
    present = kinds - {"empty"}
    if present == {"int", "float"}:
        return "float"
    return "mixed" if len(present) > 1 else present.pop() if present else "empty"
