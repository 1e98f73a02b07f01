"""A warm `run_code`, side by side with starting this machine's Python for the same code.

    pip install pandas
    ANYSHELL_SERVICES=docker .ci/services python bench/warm_python.py

Each figure is a median in milliseconds. The two sides take turns, so load affects both alike.
Without the services, Docker is left out.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import anyshell

ROUNDS = 9
TABLE = "city,n\n" + "".join(f"city{n % 7},{n}\n" for n in range(1000))
PANDAS = "import pandas as pd; print(pd.read_csv('a.csv').groupby('city').n.sum().max())"
STANDARD = "import collections, csv, json, re; print(json.dumps(next(csv.reader(open('a.csv')))))"


def timed(call):
    began = time.perf_counter()
    output = call().stdout
    return (time.perf_counter() - began) * 1000, output


def compare(name, box, code, folder):
    def new():
        return subprocess.run(
            [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True
        )

    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours += [timed(lambda: box.run_code(code)) for _ in range(5)]
        theirs.append(timed(new))
    (output,) = {output for _, output in ours + theirs}
    assert output
    warm, cold = (median(took for took, _ in side) for side in (ours, theirs))
    print(f"{name:<34}{warm:>9.1f}{cold:>9.1f}{cold / warm:>8.1f}x")


def main():
    places = {name: ("jail", {"confinement": name}) for name in ("bubblewrap", "landlock")}
    if image := os.environ.get("ANYSHELL_TEST_DEBIAN"):
        places["docker"] = "docker", {"image": image}
    print(f"{'':<34}{'warm':>9}{'new':>9}{'ratio':>9}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.csv").write_text(TABLE)
        for name, (runtime, options) in places.items():
            options["files"] = {"a.csv": TABLE}
            with anyshell.open(runtime, **options) as box:
                compare(f"{name}: four standard modules", box, STANDARD, folder)
            pandas = {"python_packages": ["pandas"], "preload": ["pandas"]}
            with anyshell.open(runtime, **options, **pandas) as box:
                compare(f"{name}: pandas", box, PANDAS, folder)


if __name__ == "__main__":
    main()
