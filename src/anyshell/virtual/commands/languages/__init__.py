"""Small languages: awk and the calculators."""

PROGRAMS: dict[str, str] = {}
