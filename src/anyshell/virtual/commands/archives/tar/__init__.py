from .main import tar

__all__ = ["tar"]
