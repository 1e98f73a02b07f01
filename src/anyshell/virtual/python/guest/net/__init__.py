"""Sockets and TLS, over the sandbox's loopback."""
