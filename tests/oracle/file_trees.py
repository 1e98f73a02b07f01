"""Runs a script here and with the real programs, in a small tree of files and links."""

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


def assert_same_in_a_tree(script):
    setup = f"{HELPERS}\nexport -f show odd; mkdir tree; cd tree\n{TREE}"
    assert_all_same([script], {}, setup, share=1)
