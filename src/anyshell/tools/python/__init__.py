"""The `python_repl` tool."""

from .repl import PythonRepl

__all__ = ["PythonRepl"]
