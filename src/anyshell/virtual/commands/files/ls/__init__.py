from .main import dir_, ls, vdir

__all__ = ["dir_", "ls", "vdir"]
