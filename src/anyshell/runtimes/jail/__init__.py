"""The jail runtime: the host's real programs, confined by bubblewrap."""

from .sandbox import JailSandbox

__all__ = ["JailSandbox"]
