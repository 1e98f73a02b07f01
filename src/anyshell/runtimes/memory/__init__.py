"""The in-memory runtime: a small Unix inside this process. The safe default."""

from .sandbox import MemorySandbox

__all__ = ["MemorySandbox"]
