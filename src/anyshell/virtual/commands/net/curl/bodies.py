"""The body that curl's data, form and upload options describe."""

from __future__ import annotations

import mimetypes
import os
import posixpath
import re
from urllib.parse import quote_plus

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.http import Headers
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import encode, read_operand

DATA_OPTIONS = ("data", "data-raw", "data-binary", "data-urlencode", "json")


def read(process: Process, name: str) -> bytes:
    try:
        return read_operand(process, name)
    except OSError as error:
        raise Failure(f"(26) Failed to read {name}: {error.strerror}", 26) from None


def piece(process: Process, option: str, value: str) -> bytes:
    if option == "data-urlencode":
        name, mark, content = value.partition("@" if "@" in value and "=" not in value else "=")
        name, content = (name, content) if mark else ("", value)
        encoded = quote_plus(read(process, content) if mark == "@" else encode(content))
        return encode(f"{name}={encoded}" if name else encoded)
    if option == "data-raw" or not value.startswith("@"):
        return encode(value)
    data = read(process, value[1:])
    return data.translate(None, b"\r\n") if option == "data" else data


def data(process: Process, options: Options) -> bytes | None:
    pieces = [piece(process, key, value) for key, value in options.ordered if key in DATA_OPTIONS]
    return (b"" if "json" in options else b"&").join(pieces) if pieces else None


def form(process: Process, options: Options) -> tuple[bytes, Headers]:
    boundary = "-" * 24 + os.urandom(8).hex()
    body = b""
    for key, text in options.ordered:
        if key in ("form", "form-string"):
            body += encode(f"--{boundary}\r\n") + _part(process, text, key == "form-string")
    content_type = f"multipart/form-data; boundary={boundary}"
    return body + encode(f"--{boundary}--\r\n"), [("Content-Type", content_type)]


def _part(process: Process, text: str, is_literal: bool) -> bytes:
    name, equals, value = text.partition("=")
    if not equals:
        raise Failure("option -F: is badly used here", 2)
    value, *extras = [value] if is_literal else re.split(";(?=type=|filename=)", value)
    attributes = dict(extra.split("=", 1) for extra in extras)
    from_file = not is_literal and value[:1] in ("@", "<")
    if from_file and value[0] == "@":
        attributes.setdefault("filename", posixpath.basename(value[1:]))
        # The built-in table alone: the module's own functions read the host's files.
        known = mimetypes.types_map.get(posixpath.splitext(value)[1].lower())
        attributes.setdefault("type", known or "application/octet-stream")
    head = f'Content-Disposition: form-data; name="{_escaped(name)}"'
    if "filename" in attributes:
        head += f'; filename="{_escaped(attributes["filename"])}"'
    if "type" in attributes:
        head += f"\r\nContent-Type: {attributes['type']}"
    content = read(process, value[1:]) if from_file else encode(value)
    return encode(f"{head}\r\n\r\n") + content + b"\r\n"


def _escaped(name: str) -> str:
    return name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
