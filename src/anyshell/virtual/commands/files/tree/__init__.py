from .main import tree

__all__ = ["tree"]
