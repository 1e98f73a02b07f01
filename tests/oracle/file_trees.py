"""Runs a file of one-line scripts here and with the real programs, each in a fresh tree."""

import shlex

from tests.oracle.case_files import scripts_in
from tests.oracle.comparing import assert_all_same

TREE = r"""
mkdir -p d/e empty; echo one > a; echo second > b; seq 2000 > big.txt; : > .hidden
echo deep > d/e/f; echo 'x y' > 'd/s p'; printf '#!/bin/sh\necho ran\n' > run.sh; chmod 755 run.sh
ln -s a l; ln -s d ld; ln -s nowhere dangling
touch -h -d '2020-01-02 03:04:05' a l ld dangling .hidden run.sh empty d/e/f 'd/s p' d/e d
touch -d '2021-06-07 08:09:10.5' b; touch -d 2019-05-05 big.txt .
"""
HELPERS = r"""
show() { find "${@:-.}" -type d -printf '%p %M\n' -o -printf '%p %M %n %s %l\n' | sort; }
odd() { mkdir o; cd o
  touch -d 2020-01-01 $'n\nl' $'bad\xff' é 's p' "it's" 'q"' 'b\s' -- -d '*' $'t\tb'; }
"""


def _in_a_fresh_tree(script, number):
    return f"cp -a tree w{number}; (cd w{number}; eval {shlex.quote(script)})"


def assert_file_same(path):
    """The file's first line is `# needs` and the real programs that it needs."""
    header = path.read_text(encoding="utf-8").partition("\n")[0]
    scripts = [_in_a_fresh_tree(script, number) for number, script in scripts_in(path)]
    setup = f"{HELPERS}\nexport -f show odd; mkdir tree; cd tree\n{TREE}\ncd .."
    needs = header.removeprefix("# needs").split()
    assert_all_same(scripts, {}, setup, needs=needs, share=len(scripts))
