"""Reads the scripts in cases/.

Each starts on a line of its own, and goes on over the lines that begin with a bar.
"""

from pathlib import Path

CASES = Path(__file__).with_name("cases")
PRELUDE = """p() { printf '<%s>' "$@"; echo " $#"; }; """


def scripts_in(path):
    """Each script with the number of its first line."""
    found = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if line.startswith("|"):
            found[-1][1] += "\n" + line[1:]
        elif line and not line.startswith("#"):
            found.append([number, line])
    return found
