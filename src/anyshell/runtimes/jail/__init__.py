"""The jail runtime: the host's real programs, confined by bubblewrap or Landlock."""

from .sandbox import JailSandbox

__all__ = ["JailSandbox"]
