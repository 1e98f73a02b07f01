"""The files of the working directory as MCP resources."""

from __future__ import annotations

import os
import posixpath
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from mimetypes import guess_type
from urllib.parse import quote, unquote_to_bytes

from mcp import MCPError, types
from mcp_types.jsonrpc import INVALID_PARAMS

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.trees import is_within
from anyshell.tools.files.base import first_bytes

_PAGE = 500
_LARGEST = 32 << 20
_SCHEME = "file://"


def _uri(path: str) -> str:
    return _SCHEME + quote(os.fsencode(path))


def _name(sandbox: RestrictedSandbox, path: str) -> str:
    return os.fsencode(posixpath.relpath(path, sandbox.workdir)).decode(errors="replace")


def link(sandbox: RestrictedSandbox, path: str) -> types.ResourceLink:
    name = _name(sandbox, path)
    return types.ResourceLink(uri=_uri(path), name=name, mime_type=guess_type(f"/{name}")[0])


def template(sandbox: RestrictedSandbox) -> types.ResourceTemplate:
    return types.ResourceTemplate(
        uri_template=f"{_uri(sandbox.workdir.rstrip('/'))}/{{+path}}",
        name="file",
        description="A file in the sandbox's working directory.",
    )


def _files_after(sandbox: RestrictedSandbox, last: list[str]) -> Iterator[tuple[str, int]]:
    """In the order of their names, without listing the folders that earlier pages finished."""
    pending = [(sandbox.workdir, 0, True)]
    while pending:
        path, size, is_dir = pending.pop()
        names = path.split("/")
        if not is_dir:
            if names > last:
                yield path, size
        elif names >= last[: len(names)]:
            with suppress(OSError):
                entries = reversed(sandbox.list_dir(path))
                wanted = (it for it in entries if it.name != ".git" and (it.is_file or it.is_dir))
                pending += [(it.path, it.size, it.is_dir) for it in wanted]


def listing(sandbox: RestrictedSandbox, cursor: str | None) -> types.ListResourcesResult:
    last = os.fsdecode(unquote_to_bytes(cursor.removeprefix(_SCHEME))).split("/") if cursor else []
    found = [
        types.Resource(**link(sandbox, path).model_dump(exclude={"type", "size"}), size=size)
        for path, size in islice(_files_after(sandbox, last), _PAGE + 1)
    ]
    more = found[_PAGE - 1].uri if len(found) > _PAGE else None
    return types.ListResourcesResult(resources=found[:_PAGE], next_cursor=more)


def read(sandbox: RestrictedSandbox, uri: str) -> types.ReadResourceResult:
    path = posixpath.normpath(os.fsdecode(unquote_to_bytes(uri.removeprefix(_SCHEME))))
    if not uri.startswith(_SCHEME) or not is_within(path, sandbox.workdir):
        raise MCPError(INVALID_PARAMS, f"{uri} is not a file in {sandbox.workdir}", {"uri": uri})
    try:
        content, is_whole = first_bytes(sandbox.read_chunks(path), _LARGEST)
    except OSError as error:
        raise MCPError(INVALID_PARAMS, f"{uri}: {error.strerror}", {"uri": uri}) from None
    if not is_whole:
        message = f"{uri} is over {_LARGEST >> 20} MiB; split it, or use --apply"
        raise MCPError(INVALID_PARAMS, message, {"uri": uri})
    kind = guess_type(path)[0]
    if b"\0" not in content:
        with suppress(UnicodeDecodeError):
            text = types.TextResourceContents(uri=uri, mime_type=kind, text=content.decode())
            return types.ReadResourceResult(contents=[text])
    blob = types.BlobResourceContents(uri=uri, mime_type=kind, blob=b64encode(content).decode())
    return types.ReadResourceResult(contents=[blob])
