"""Each line of a file in `cases` is a script, which must do here what it does with GNU's tools."""

from pathlib import Path

import pytest

from tests.oracle import assert_same

FILES = {
    "t": "apple 10 red\npear  20\tgreen\n plum 5 red extra\nfig 7.5 blue\n",
    "c": "id,region,amount\n1,north,10\n2,south,2.5\n3,north,\n",
}
CASES = [
    pytest.param(line, id=f"{path.stem}:{number}")
    for path in sorted(Path(__file__).with_name("cases").iterdir())
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if not line.startswith("#")
]


@pytest.mark.parametrize("script", CASES)
def test_script(script):
    assert_same(script, FILES, needs=("gawk", "bc"))
