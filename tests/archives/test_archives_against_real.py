from pathlib import Path

import pytest

from tests.files.comparing import differences

CASES = sorted(Path(__file__).with_name("cases").glob("*.txt"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_each_line_does_what_the_real_programs_do(path):
    found = differences(path)
    assert not found, "\n".join(found)
