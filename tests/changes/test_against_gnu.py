"""Each line of a file in `cases` is a script, which must do here what it does with GNU's tools."""

from tests.case_files import each_script
from tests.oracle import assert_same

OLD = "int main()\n{\n\tone\n  two\n\nthree\n" + "".join(f" {n}\n" for n in range(12)) + "end\n"
NEW = OLD.replace("\tone", "        one").replace("\n\nthree", "\nThree ").replace(" 9", ".\né")
FILES = {
    "a": OLD,
    "b": NEW + "more",
    "x/same": "same\n",
    "y/same": "same\n",
    "x/f": OLD,
    "y/f": NEW,
    "x/only": "old\n",
    "y/sub/new file": "new\n",
    "x/deep/g": "1\n",
    "y/deep/g": "2\n",
}


@each_script(__file__)
def test_script(script, topic):
    same_times = "touch -d '2024-05-06 07:08:09' a b x/* y/* x/*/* y/*/*; "
    assert_same(same_times + script, FILES, needs=("diff", "patch"))
