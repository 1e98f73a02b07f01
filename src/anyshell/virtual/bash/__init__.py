"""Bash 5.2, compiled to closures that run on the in-memory kernel."""

from .shell import Shell

__all__ = ["Shell"]
