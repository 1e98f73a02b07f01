from .main import file

__all__ = ["file"]
