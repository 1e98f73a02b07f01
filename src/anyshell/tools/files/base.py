"""What the file tools share."""

from __future__ import annotations

from collections.abc import Iterable

from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.tools.base import TextTool
from anyshell.tools.schema import Schema, ToolError, field

LARGEST_FILE = 64 << 20
PATH = {"path": field("string", "The file's path, absolute or from the working directory.")}
ENCODING: dict[str, Schema] = {
    "encoding": field("string", "The file's encoding. Leave it out unless a result asks for it.")
}


class FileTool(TextTool):
    def _details(self) -> str:
        return f"Relative paths start from {self.cwd}."

    def resolve(self, path: str) -> str:
        """The absolute path. `..` stays, since a link may come before it."""
        if not path:
            raise ToolError("'path' is empty")
        if path == "~" or path.startswith("~/"):
            path = self._binding.home() + path[1:]
        whole = path if path.startswith("/") else f"{self.cwd}/{path}"
        names = [name for name in whole.split("/") if name not in ("", ".")]
        return "/" + "/".join(names) + "/" * (path.endswith("/") and bool(names))


def first_bytes(chunks: Iterable[bytes], size: int) -> tuple[bytes, bool]:
    """Up to `size` bytes, and whether that is all of them."""
    taken, total = [], 0
    for chunk in chunks:
        raise_if_cancelled()
        taken.append(chunk)
        if (total := total + len(chunk)) > size:
            return b"".join(taken)[:size], False
    return b"".join(taken), True
