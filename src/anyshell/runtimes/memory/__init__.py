"""The in-memory runtime: a small Unix of our own, in worker processes. The safe default."""

from .sandbox import MemorySandbox

__all__ = ["MemorySandbox"]
