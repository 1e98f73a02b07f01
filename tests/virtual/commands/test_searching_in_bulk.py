"""grep and rg search many small files as one block, and scan a block for all its lines at once.

The general way is one file at a time, with the pattern tried on each line.
"""

import random
import shlex

import pytest

import anyshell
from anyshell.virtual.commands.grep import search as grep_search
from anyshell.virtual.commands.rg import search as rg_search
from anyshell.virtual.commands.rg.printer import Printer
from anyshell.virtual.patterns import lines
from anyshell.virtual.patterns.lines import LineFinder
from anyshell.virtual.patterns.program import Program

WORDS = [
    "a",
    "ab",
    "foo",
    "Foo",
    "foo_x",
    "éfoo",
    "1.5",
    "10.20.3",
    "42",
    "é",
    "",
    "-",
    "a.b",
    "f(",
]
RARE = ["rare", "rare1", "\1", "→rare"]
PATTERNS = ["foo", "rare", "^a", "b$", "^$", "[0-9]+", r"[0-9]+\.[0-9]+", r"\w+\(", r"\b[0-9]{2}\b"]
PATTERNS += [r"foo \w+", "rare|42", "^[a-z.]+", "é.", r"(a|1)\.(b|5)", r"[a-z]{1,2}\.", "[^ ]+-"]
OPTIONS = [
    "-n",
    "-n",
    "-i",
    "-v",
    "-w",
    "-w",
    "-c",
    "-l",
    "-o",
    "-o",
    "-A1",
    "-B2",
    "-C1",
    "-C40",
    "-q",
]
OWN = {"grep -rE": ["-h", "-L", "-Z", "-C0", "-I"], "rg": ["-I", "-0", "--heading", "--passthru"]}


def tree(rng):
    def text():
        words = WORDS * 9 + rng.sample(RARE, rng.randint(0, 2))
        made = [" ".join(rng.choices(words, k=rng.randint(0, 4))) for _ in range(rng.randrange(90))]
        return ("\n".join(made) + rng.choice(["\n", "\n", ""])).encode()

    files = {f"d/{rng.choice('xyz')}/{number}%": text() for number in range(12)}
    odd = {
        "zero": b"foo\0rare\n",
        "latin": b"foo \xe9\n",
        "bom": b"\xef\xbb\xbfa rare\n",
        "no": b"",
    }
    return files | {f"d/y/{name}": odd[name] for name in rng.sample(sorted(odd), 2)}


def command(rng):
    program = rng.choice(sorted(OWN))
    options = " ".join(rng.sample(OPTIONS + OWN[program], rng.randint(0, 3)))
    operands = rng.choice(["d", "d", "d/*/* nope", "d/x d/y/*", "- < <(cat d/x/* d/z/*)"])
    return f"{program} {options} {shlex.quote(rng.choice(PATTERNS))} {operands} 2>&1"


@pytest.mark.parametrize("seed", range(4))
def test_bulk_agrees_with_line_by_line(seed, monkeypatch):
    def outcomes():
        with anyshell.open("memory", files=files, in_process=True) as box:
            results = [box.run(script, max_output=None) for script in scripts]
        return [(result.stdout_bytes, result.exit_code) for result in results]

    def singly(files, *_):
        return [(here.alone(), None) for here in files]

    rng = random.Random(seed)
    files, scripts = tree(rng), [command(rng) for _ in range(150)]
    replacing = [each.replace("rg ", "rg -r '<$1$0>' ") for each in scripts if each[:3] == "rg "]
    scripts += replacing[:40]
    in_bulk = outcomes()
    monkeypatch.setattr(grep_search, "sifted", singly)
    monkeypatch.setattr(rg_search, "sifted", singly)
    monkeypatch.setattr(Printer, "needs_matches", property(lambda _: True, lambda *_: None), False)
    monkeypatch.setattr(LineFinder, "_swept", lambda *_, **__: b"")
    monkeypatch.setattr(lines, "_GLANCE", 1 << 30)  # which turns off the search for whole words
    monkeypatch.setattr(Program, "finds_in_bulk", False)
    for script, fast, slow in zip(scripts, in_bulk, outcomes(), strict=True):
        assert fast == slow, script
