"""Programs for JSON, YAML and CSV."""

PROGRAMS: dict[str, str] = {}
