"""sort: its options, its keys, and the ordering of lines by them."""

from .main import sort

__all__ = ["sort"]
