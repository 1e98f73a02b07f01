"""Small languages: awk and the calculators."""

PROGRAMS: dict[str, str] = {
    "awk": "awk.command:awk",
    "bc": "bc.command:bc",
    "expr": "expr:expr",
    "factor": "factor:factor",
    "gawk": "awk.command:awk",
    "nawk": "awk.command:awk",
}
