"""Runs scripts in memory and in real bash under bubblewrap, and prints where they differ.

python scripts/differential.py tests/virtual/scripts/cases/*.txt
python scripts/differential.py --generate 500 --seed 7 --only sort
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.oracle.case_files import scripts_in
from tests.oracle.comparing import differences
from tests.oracle.fixture import FILES, SETUP
from tests.oracle.generating import generate


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", type=Path, help="files with a script on each line")
    parser.add_argument("--generate", type=int, default=0, metavar="N", help="add N random ones")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="KIND", help="generate only these kinds")
    parser.add_argument("--stderr", action="store_true", help="compare error messages too")
    options = parser.parse_args()
    written = [script for path in options.cases for _, script in scripts_in(path)]
    generated = generate(options.generate, options.seed, options.only)
    total = len(written) + len(generated)
    if not total:
        parser.error("name a file of scripts, or use --generate")
    found = differences(written, FILES, SETUP, stderr=options.stderr)
    found += differences(generated, FILES, SETUP, stderr=options.stderr, share=50)
    for difference in found:
        print(difference)
    passed = total - len(found)
    print(f"{passed} of {total} agree: {passed / total:.1%}")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
