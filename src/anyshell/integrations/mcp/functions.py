"""Another MCP server's tools, as functions for Python in a sandbox."""

from __future__ import annotations

import asyncio
import keyword
import operator
import re
from collections.abc import Callable
from functools import reduce
from inspect import Parameter, Signature
from typing import Any, Literal

import orjson
from mcp import Client, ClientSession, types

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None)}
_TYPES |= {"array": list, "object": dict}


class ToolError(Exception):
    """The server's tool answered with an error."""


async def as_functions(client: Client | ClientSession) -> list[Callable[..., Any]]:
    """The tools of a connected server, for `functions=`.

    They run on this event loop, so await the tool that runs the code rather than block on it.
    """
    loop, tools = asyncio.get_running_loop(), []
    page = await client.list_tools()
    while True:
        tools += page.tools
        if not (cursor := page.next_cursor):
            return [_function(client, tool, loop) for tool in tools]
        if isinstance(client, ClientSession):
            page = await client.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
        else:
            page = await client.list_tools(cursor=cursor)


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return name + "_" * keyword.iskeyword(name)


def _annotation(schema: Any) -> Any:
    """The outermost type. The server checks the rest."""
    if not isinstance(schema, dict):
        return Any
    if schema.get("enum") and all(isinstance(it, str | int) for it in schema["enum"]):
        return Literal[tuple(schema["enum"])]
    kind = schema.get("type", [])
    kinds = [_TYPES.get(it, Any) for it in ([kind] if isinstance(kind, str) else kind)]
    kinds = kinds or [*map(_annotation, schema.get("anyOf", ()))]
    return reduce(operator.or_, kinds) if kinds and Any not in kinds else Any


def _function(
    client: Client | ClientSession, tool: types.Tool, loop: asyncio.AbstractEventLoop
) -> Callable[..., Any]:
    schema = tool.input_schema
    properties, required = schema.get("properties", {}), schema.get("required", [])
    names = {
        _identifier(name): name for name in sorted(properties, key=lambda it: it not in required)
    }
    signature = Signature(
        [
            Parameter(
                ours,
                Parameter.POSITIONAL_OR_KEYWORD,
                default=Parameter.empty if theirs in required else None,
                annotation=_annotation(properties[theirs]),
            )
            for ours, theirs in names.items()
        ]
    )

    async def call(*args: Any, **kwargs: Any) -> Any:
        given = {names[name]: it for name, it in signature.bind(*args, **kwargs).arguments.items()}
        given = {name: it for name, it in given.items() if it is not None or name in required}
        asked = asyncio.run_coroutine_threadsafe(client.call_tool(tool.name, given), loop)
        return _value(await asyncio.wrap_future(asked))

    notes = [tool.description or ""]
    for ours, theirs in names.items():
        about = properties[theirs] if isinstance(properties[theirs], dict) else {}
        if about.keys() & {"items", "properties", "$ref", "default"}:
            notes.append(f"{ours}: {orjson.dumps(about).decode()}")
        elif "description" in about:
            notes.append(f"{ours}: {about['description']}")
    if "$defs" in schema:
        notes.append(f"$defs: {orjson.dumps(schema['$defs']).decode()}")
    call.__name__, call.__doc__ = _identifier(tool.name), "\n".join(notes)
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _value(result: Any) -> Any:
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.is_error:
        raise ToolError("\n".join(texts))
    if (value := result.structured_content) is not None:
        # The SDK's servers wrap whatever is not an object in one.
        return value["result"] if isinstance(value, dict) and [*value] == ["result"] else value
    if len(texts) == len(result.content):
        return "\n".join(texts)
    return [block.model_dump(mode="json", exclude_none=True) for block in result.content]
