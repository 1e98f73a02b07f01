"""Small languages: awk and the calculators."""

PROGRAMS: dict[str, str] = {
    "awk": "awk.command:awk",
    "gawk": "awk.command:awk",
}
