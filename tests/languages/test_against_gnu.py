"""Each line of a file in `cases` is a script, which must do here what it does with GNU's tools."""

from tests.case_files import each_script
from tests.oracle import assert_same

FILES = {
    "t": "apple 10 red\npear  20\tgreen\n plum 5 red extra\nfig 7.5 blue\n",
    "c": "id,region,amount\n1,north,10\n2,south,2.5\n3,north,\n",
}


@each_script(__file__)
def test_script(script, topic):
    assert_same(script, FILES, needs=("gawk", "bc"))
