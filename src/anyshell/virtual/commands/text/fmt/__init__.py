"""fmt."""

from .command import fmt

__all__ = ["fmt"]
