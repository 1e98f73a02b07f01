"""Try two fixes in memory, show both diffs, test one with real programs, and apply it.

    python examples/two_approaches.py

It makes a small repository in a temporary folder, and needs bubblewrap for the jail.
"""

import tempfile
from pathlib import Path

import anyshell

PROJECT = {
    "fares.py": "def total(fares):\n    return sum(fares[1:])\n",
    "test_fares.py": (
        "import unittest\nfrom fares import total\n\n\nclass Total(unittest.TestCase):\n"
        "    def test_all_count(self):\n        self.assertEqual(total([2, 3]), 5)\n"
    ),
}


def fix(repository):
    mounts = [anyshell.Mount(repository, "/workspace")]
    with anyshell.open("memory", mounts=mounts) as box, box.fork() as plain, box.fork() as patched:
        plain.run(r"sed -i 's/fares\[1:\]/fares/' fares.py")
        patched.run("sed -i 's/return /return fares[0] + /' fares.py")
        print(plain.changes(), patched.changes(), sep="\n")

        with tempfile.TemporaryDirectory() as folder, anyshell.open("jail") as jail:
            plain.snapshot(f"{folder}/plain.tar")
            jail.restore(f"{folder}/plain.tar")
            tested = jail.run("python3 -m unittest")
        print(tested.stderr)
        if tested.exit_code == 0:
            plain.changes().apply()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as repository:
        for name, text in PROJECT.items():
            Path(repository, name).write_text(text)
        fix(repository)
        print(Path(repository, "fares.py").read_text())
