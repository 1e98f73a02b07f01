"""PDFs and Jupyter notebooks as lines that a model can read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from anyshell.sandbox.cancellation import current_scope
from anyshell.tools import terminal
from anyshell.tools.schema import ToolError

Line = str | bytes
"""Text, or an image that stands in a line of its own."""


def pdf_lines(content: bytes, wanted: int, timeout: float) -> list[str]:
    """At least the first `wanted` lines.

    The file is not trusted and its parser has no limits, so that runs in a process of its own.
    """
    from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

    program = os.path.join(os.path.dirname(__file__), "pdf_text.py")
    command = [sys.executable, "-P", program, str(wanted)]
    scope = current_scope.get()
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as parser:
        try:
            with scope.on_cancel(parser.kill) if scope else nullcontext():
                text = parser.communicate(content, timeout)[0].decode(errors="replace")
        except TimeoutExpired:
            raise ToolError(f"reading the PDF took over {timeout:g} seconds") from None
        finally:
            parser.kill()
    if parser.returncode:
        raise ToolError(f"the PDF cannot be read: {text[-300:].strip() or 'its parser failed'}")
    return text.split("\n")


def notebook_lines(content: bytes) -> list[Line]:
    """Nothing for a file that is not a whole notebook, which is then best seen as it is."""
    import json

    try:
        cells = json.loads(content)["cells"]
        return [line for number, cell in enumerate(cells, 1) for line in _cell(number, cell)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def _lines(text: str | list[str]) -> list[str]:
    return "".join(text).removesuffix("\n").split("\n") if text else []


def _cell(number: int, cell: dict[str, Any]) -> Iterator[Line]:
    yield f"[cell {number}: {cell['cell_type']}]"
    yield from _lines(cell["source"])
    for attachment in (cell.get("attachments") or {}).values():
        yield from _value(attachment)
    for output in cell.get("outputs", ()):
        yield f"[{output.get('name', 'output')}]"
        if output["output_type"] == "stream":
            yield from _lines(terminal.as_shown("".join(output["text"])))
        elif output["output_type"] == "error":
            trace = output.get("traceback") or [f"{output['ename']}: {output['evalue']}"]
            yield from _lines(terminal.as_shown("\n".join(trace)))
        else:
            yield from _value(output["data"])


def _value(forms: dict[str, Any]) -> list[Line]:
    from base64 import b64decode

    for kind in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        if kind in forms:
            return [b64decode("".join(forms[kind]))]
    kinds = ("text/markdown", "text/latex", "text/plain", "text/html")
    texts = ["".join(forms[kind]) for kind in kinds if kind in forms]
    # Where the plain form is only `<Thing object>`, a later one says more.
    texts.sort(key=lambda text: text.startswith("<IPython."))
    return [*_lines(texts[0])] if texts else [f"[{', '.join(forms)}]"]
