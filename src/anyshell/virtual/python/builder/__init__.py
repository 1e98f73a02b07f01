"""The one-time build: from componentize-py's CPython to machine code and a memory image."""
