"""Real CPython on WebAssembly."""

PROGRAMS: dict[str, str] = {}
