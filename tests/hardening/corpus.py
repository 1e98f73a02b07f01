"""The scripts of the other areas' tests, as seeds for fuzzing and as a workload."""

import functools
from pathlib import Path

from tests.oracle.case_files import scripts_in

TESTS = Path(__file__).parent.parent

FILES = {
    "poem": "the cat sat\non the Mat, foo.bar\n\ndög 12 -3.5e2\tx\r\nlast".encode() + b"\xff",
    "nums": "".join(f"{number}\n" for number in range(1, 13)),
    "t": "ann 30 3.5\nbob 25 4\ncy 41 1e1\n",
    "c": 'name,team,score\nann,red,3\n"b,b",blue,4\ncy,red,\n',
    "a": "one\ntwo\nthree\nfour\nfive\nsix\n",
    "b": "one\n2\nthree\nfour\nsix\nseven",
    "x/f": "same\nold\n",
    "y/f": "same\nnew\n",
    "y/only": "new file\n",
    "empty": "",
    "src/main.py": "def main():\n    return 1\n",
    "data.json": '{"a": [1, 2.5, {"b": null}], "s": "té", "t": true}\n[3, "x", [1]]\n"a,b"\n7\n',
    "app.yaml": "# top\nname: web\ntags: [a, 'b c']\nspec: &s\n  items:\n    - n: 1\nmore: *s\n",
}


@functools.cache
def scripts(*areas):
    """Those of these folders of tests/, or of all."""
    found = []
    for area in areas or ["*"]:
        for path in sorted(TESTS.glob(f"**/{area}/cases/*")):
            found += [script for _, script in scripts_in(path)]
        for path in sorted(TESTS.glob(f"**/{area}/transcripts/*")):
            lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
            found += [line[2:] for line in lines if line.startswith("$ ")]
    return found
