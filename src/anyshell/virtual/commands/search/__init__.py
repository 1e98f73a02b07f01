"""Programs that find text and files."""

PROGRAMS: dict[str, str] = {}
