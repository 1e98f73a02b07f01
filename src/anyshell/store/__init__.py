"""Sandboxes that outlive the process: one for each key, kept in a folder or at a URL."""

from .store import AsyncSandboxStore, SandboxStore

__all__ = ["AsyncSandboxStore", "SandboxStore"]
