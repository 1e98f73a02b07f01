"""Reads the scripts in the `cases` folder beside a test module.

Each starts on a line of its own, and goes on over the lines that begin with a bar. Lines that
begin with # are comments. Each script is a test of its own, named by how it starts.
"""

from pathlib import Path

import pytest


def scripts_in(path):
    """Each script with the number of its first line."""
    found = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if line.startswith("|"):
            found[-1][1] += "\n" + line[1:]
        elif line and not line.startswith("#"):
            found.append([number, line])
    return found


def name_of(topic, script):
    return f"{topic}: {script.strip().partition(chr(10))[0][:60]}"


def each_script(module):
    """Runs the test once for each `script`, with the stem of its file as `topic`."""
    cases = [
        pytest.param(script, path.stem, id=name_of(path.stem, script))
        for path in sorted(Path(module).with_name("cases").iterdir())
        for _, script in scripts_in(path)
    ]
    return pytest.mark.parametrize(("script", "topic"), cases)
