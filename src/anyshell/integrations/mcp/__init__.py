"""A Model Context Protocol server, on the official SDK."""

from .functions import as_functions
from .server import as_server, serve_stdio

__all__ = ["as_functions", "as_server", "serve_stdio"]
