"""The flat JSON schemas of the tools, and a check of a model's arguments against one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

Schema = dict[str, Any]


class ToolError(Exception):
    """A call that cannot be carried out. The model gets the message, so say what to do instead."""


def field(kind: str, description: str, **more: Any) -> Schema:
    return {"type": kind, "description": description, **more}


def record(required: Mapping[str, Schema], optional: Mapping[str, Schema] | None = None) -> Schema:
    return {
        "type": "object",
        "properties": {**required, **(optional or {})},
        "required": list(required),
        "additionalProperties": False,
    }


def strict(schema: Schema) -> Schema:
    """For OpenAI's strict mode, where every argument is required and the optional ones nullable."""
    properties = {
        name: it if name in schema["required"] else {**it, "type": [it["type"], "null"]}
        for name, it in schema["properties"].items()
    }
    return record(properties)


def check(schema: Schema, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with their right types. A null counts as absent, as in strict schemas."""
    properties = schema["properties"]
    checked = {}
    for name, value in arguments.items():
        if name not in properties:
            raise ToolError(f"unknown argument {name!r}; the arguments are {', '.join(properties)}")
        if value is not None:
            checked[name] = _convert(name, properties[name], value)
    for name in schema["required"]:
        if name not in checked:
            raise ToolError(f"the argument {name!r} is required: {properties[name]['description']}")
    return checked


def _convert(name: str, schema: Schema, value: Any) -> Any:
    kind = schema["type"]
    if kind == "string" and isinstance(value, str):
        if "enum" in schema and value not in schema["enum"]:
            raise ToolError(f"{name!r} must be one of {', '.join(schema['enum'])}, not {value!r}")
        # JSON can hold half of a surrogate pair, which no encoding can.
        return value if value.isascii() else _whole_characters(value)
    if kind == "array" and isinstance(value, list):
        return value
    if kind == "boolean" and (isinstance(value, bool) or value in ("true", "false")):
        return value in (True, "true")
    if kind in ("number", "integer") and not isinstance(value, bool):
        try:
            number = float(value)  # models often quote a number
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if math.isfinite(number) and (kind == "number" or number.is_integer()):
            if number <= 0 and number != schema.get("minimum"):
                least = "0 or more" if "minimum" in schema else "greater than 0"
                raise ToolError(f"{name!r} must be {least}, not {value}")
            return number if kind == "number" else int(number)
    article = "an" if kind[0] in "aeiou" else "a"
    raise ToolError(f"{name!r} must be {article} {kind}, not {repr(value)[:80]}")


def _whole_characters(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
