"""Programs that compare and patch files."""

PROGRAMS: dict[str, str] = {}
