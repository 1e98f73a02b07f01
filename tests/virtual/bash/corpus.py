"""Where the shell's cases are, and what runs before each."""

from pathlib import Path

CASES = Path(__file__).with_name("cases")
PRELUDE = """p() { printf '<%s>' "$@"; echo " $#"; }; """
