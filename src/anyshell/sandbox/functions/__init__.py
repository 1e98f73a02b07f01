"""`functions=`: the application's functions, for Python in the sandbox to call."""

from .declared import Function
from .service import Functions, Guard

__all__ = ["Function", "Functions", "Guard"]
