"""Programs about processes, time and the machine."""

PROGRAMS: dict[str, str] = {}
