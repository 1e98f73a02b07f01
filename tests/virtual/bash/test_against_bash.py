"""Scripts that must do what real bash does: the same output, errors and status."""

import re
from pathlib import Path

import pytest

from tests.oracle import assert_same, ours, real
from tests.oracle.case_files import name_of, scripts_in
from tests.virtual.bash.corpus import CASES, PRELUDE
from tests.virtual.bash.generate import Generator, batch

HERE = Path(__file__).parent


def cases(*paths):
    return [
        pytest.param(PRELUDE + script, id=name_of(path.stem, script))
        for path in paths
        for _, script in scripts_in(path)
    ]


@pytest.mark.parametrize("script", cases(*sorted(CASES.glob("*.txt"))))
def test_case(script):
    assert_same(script)


@pytest.mark.parametrize("script", cases(HERE / "differences.txt"))
def test_a_known_difference_is_still_one(script):
    got, want = ours(script), real(script)
    assert (got.stdout, got.exit_code) != (want.stdout, want.exit_code)


@pytest.mark.parametrize("path", sorted(HERE.glob("programs/*.sh")), ids=lambda path: path.stem)
def test_whole_program(path):
    assert_same("bash program.sh", {"program.sh": path.read_bytes()})


# Other seeds also reach the quirks in differences.txt, in about three scripts of a thousand.
@pytest.mark.parametrize("kind", ["expansion", "arithmetic", "control"])
def test_generated_scripts(kind):
    generator = Generator(seed=2)
    scripts = [getattr(generator, kind)() for _ in range(400)]
    files = {"s": batch(scripts)}
    got, want = (
        re.findall(rb"(?s).*?#\d+#\n", run("bash s", files).stdout) for run in (ours, real)
    )
    wrong = [script for script, a, b in zip(scripts, got, want, strict=True) if a != b]
    assert not wrong
