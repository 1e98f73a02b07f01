"""Stand-ins for the C modules that this CPython lacks. Each is importable by its own name."""
