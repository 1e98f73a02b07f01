"""Programs that list, make, move and remove files."""

PROGRAMS: dict[str, str] = {}
