"""Runs a file of one-line scripts here and with the real programs, each in a fresh tree."""

import shlex

from tests.oracle import ours, real, require_real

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
_MARK = b"\0next\0"


def _script(lines):
    prelude = f"{HELPERS}\nmkdir tree; cd tree\n{TREE}\ncd ..\n"
    case = (
        'cp -a tree {0}; (cd {0}; eval {1}); echo "[$?]"; '
        "printf '\\0next\\0'; printf '\\0next\\0' >&2\n"
    )
    cases = "".join(case.format(f"w{n}", shlex.quote(line)) for n, line in enumerate(lines))
    return f"{prelude}{cases}chmod -R u+rwx ."


def differences(path):
    """A description of each line of the file whose output, errors or status are not GNU's."""
    header, *lines = path.read_text(encoding="utf-8").splitlines()
    require_real(*header.removeprefix("# needs").split())
    script = _script(lines)
    sides = [
        list(zip(outcome.stdout.split(_MARK), outcome.stderr.split(_MARK), strict=True))
        for outcome in (ours(script, timeout=60), real(script, timeout=60))
    ]
    assert [len(side) for side in sides] == [len(lines) + 1] * 2
    return [
        f"{line}\n  ours: {got}\n  real: {want}"
        for line, got, want in zip(lines, *sides, strict=False)
        if got != want
    ]
