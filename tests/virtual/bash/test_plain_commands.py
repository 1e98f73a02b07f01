"""Plain commands skip their subshell, and `read` its options. Nothing may show for it."""

import random

import pytest

import anyshell
from anyshell.virtual.bash import interpreter, processes
from anyshell.virtual.bash.builtins import reading
from anyshell.virtual.lib.options import Command

FILES = {"f": "a,b c\n x\\\n y ,\n\nz\0,1,2,\nlast", "g h": "1\n2\n", "big": "line\n" * 40_000}
SETTINGS = ["set -u", "set -e", "set -o pipefail", "set -f", "shopt -s failglob", "IFS=,", "set -a"]
SETTINGS += ["cat() { echo mine; }", "trap '' PIPE", "readonly a", "declare -i b", "PATH=/x:$PATH"]
WORDS = ["f", "$f", '"$g"', "$g", "$no", "$1", "$3", "${g%% *}", "n*", "big", "$BASH_SUBSHELL"]
SOURCES = ["cat {}", "echo {}", "head -1 {}", "wc -l < {}", "tail -n1 {} 2>/dev/null", "nope {}"]
FILTERS = ["cat", "head -2", "cut -d, -f2", "tr a-z A-Z", "uniq -c", "false", "printenv _", "echo"]
READS = ["read a b", "read -r a", "IFS=, read -r a b", "IFS= read -r a", "IFS=' ,' read a b c"]


def script(rng):
    source = rng.choice(SOURCES).format(rng.choice(WORDS))
    stages = [source, *rng.choices(FILTERS, k=rng.randrange(3))]
    line = " | ".join(stages)
    body = rng.choice(
        [
            f'{line} | head -4; echo "${{PIPESTATUS[@]}}"',
            f'x=$({line}); echo "$? ${{x:0:40}}"',
            f'while {rng.choice(READS)}; do echo "<$a|$b>"; done < f; echo "$a$IFS"',
        ]
    )
    settings = "".join(f"{each}; " for each in rng.sample(SETTINGS, rng.randrange(3)))
    return f"(f=f g='g h' a= b=; set -- f big; {settings}for i in 1 2; do {body}; done)"


@pytest.mark.parametrize("seed", range(2))
def test_shortcuts_agree_with_the_usual_way(seed, monkeypatch):
    def outcomes(mark):
        with anyshell.open("memory", files=FILES, in_process=True) as box:
            results = [box.run(f"{each} # {mark}") for each in scripts]
        return [(it.stdout, sorted(it.stderr.splitlines()), it.exit_code) for it in results]

    def parse_anew(self, process):
        self._repeats, repeats = False, self._repeats
        try:
            return call(self, process)
        finally:
            self._repeats = repeats

    rng, call = random.Random(seed), Command.__call__
    scripts = [script(rng) for _ in range(200)]
    quick = outcomes("quick")
    monkeypatch.setattr(processes, "plain", lambda *_, **__: None)
    monkeypatch.setattr(interpreter, "plain", lambda _: None)
    monkeypatch.setattr(reading, "plain_read", lambda *_: None)
    monkeypatch.setattr(Command, "__call__", parse_anew)
    for each, fast, slow in zip(scripts, quick, outcomes("usual"), strict=True):
        assert fast == slow, each
