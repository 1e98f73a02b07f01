"""A Model Context Protocol server, on the official SDK."""

from .server import as_server, serve_stdio

__all__ = ["as_server", "serve_stdio"]
