"""Bash 5.2, compiled to closures that run on the in-memory kernel."""

from .interpreter import Bash

__all__ = ["Bash"]
