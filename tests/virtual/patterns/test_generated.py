"""Seeded random command lines, compared with the real programs or checked for crashes."""

import random
import shlex

import pytest

import anyshell
from tests.oracle import ours, real

WORDS = ["a", "b", "ab", "foo", "Foo", "bar", "x1", "42", "é", "a_b", "", "", " ", "-", "a.b"]
PATTERNS = ["a", "foo", "^a", "b$", "^$", "[0-9]", "a.b", "o*", " *$", "^ *", "[ab]b", "é", "."]
PATTERNS += [r"\bb", r"\w\w", r"\s", "[^a ]", "x1", "a.*b", "^.", "[[:upper:]]", "zzz", "42 foo"]
GREP_OPTIONS = ["-i", "-v", "-w", "-x", "-c", "-n", "-o", "-b", "-l", "-H", "-m2", "-m40", "-F"]
GREP_OPTIONS += ["-A1", "-B2", "-C1", "-n", "-q", "--color=always"]
RG_OPTIONS = [*GREP_OPTIONS, "--column", "-rX", "--count-matches", "--trim", "--heading", "-S"]
FIND_TESTS = ["-name a", "-name '*1'", "-type f", "-type d", "-empty", "-path '*d/*'"]
FIND_TESTS += ["-false", "-print", "-prune", "-printf '<%f>\\n'", "-size -1", "-links 1"]


def text(rng, lines):
    body = "\n".join(" ".join(rng.choices(WORDS, k=rng.randint(0, 4))) for _ in range(lines))
    return body + rng.choice(["\n", "\n", ""])


def files_for(rng):
    return {"a": text(rng, 120), "b": text(rng, 6), "d/e/x1": "", "d/a": "a\n", "d/y1": "b\n"}


def sed_address(rng):
    def one():
        return rng.choice(
            [str(rng.randint(1, 125)), "$", f"{rng.randint(0, 9)}~{rng.randint(2, 40)}"]
            + [f"/{rng.choice(PATTERNS)}/"] * 3
        )

    second = rng.choice([one(), one(), f"+{rng.randint(0, 20)}", f"~{rng.randint(1, 20)}"])
    return rng.choice(["", "", one(), f"{one()},{second}"]) + rng.choice(["", "", "", "", "!"])


def sed_command(rng, depth=0):
    address = sed_address(rng)
    kind = rng.random()
    if kind < 0.4:
        pattern = rng.choice(PATTERNS)
        new = rng.choice(["X", "", "<&>", r"\n", "& a", r"\U&"])
        flags = rng.choice(["", "", "g", "g", "p", "2", "gp", "I", "M"])
        return f"{address}s/{pattern}/{new}/{'' if pattern == 'o*' else flags}"
    if kind < 0.5 and depth < 2:
        return address + "{\n" + "\n".join(sed_command(rng, depth + 1) for _ in range(2)) + "\n}"
    if kind < 0.75:
        return address + rng.choice(["d", "p", "y/ab/ba/", "b"])
    others = [*"nNgGhHxP=tTzl", "a T", "i T", "c T", "r b", "R b"]
    return address + rng.choice(others if "," in address else [*others, "q", "Q"])


def sed_line(rng):
    script = "\n".join(sed_command(rng) for _ in range(rng.randint(1, 4)))
    options = rng.choice(["", "", "-n", "-n", "-s"])
    return f"sed {options} {shlex.quote(script)} {rng.choice(['a', 'a', 'a b', 'b a'])}"


def search_line(rng, program, options):
    chosen = " ".join(rng.sample(options, rng.randint(0, 3)))
    # The real programs are erratic about empty matches in rg, and under -w.
    erratic = program != "grep" or "-w" in chosen
    usable = [pattern for pattern in PATTERNS if not (erratic and "*" in pattern)]
    patterns = " ".join(f"-e {shlex.quote(p)}" for p in rng.sample(usable, rng.choice([1, 1, 2])))
    return f"{program} {chosen} {patterns} {rng.choice(['a', 'b', 'b a'])}"


def grep_line(rng):
    return search_line(rng, "grep", GREP_OPTIONS)


def rg_line(rng):
    return search_line(rng, "rg -j1", RG_OPTIONS)


def find_expression(rng, depth=0):
    if depth > 2 or rng.random() < 0.3:
        return rng.choice(["", "", "! "]) + rng.choice(FIND_TESTS)
    operator = rng.choice([" ", " ", " -a ", " -o ", " -o "])
    joined = operator.join(find_expression(rng, depth + 1) for _ in range(2))
    return rng.choice([joined, rf"\( {joined} \)", rf"! \( {joined} \)"])


def find_line(rng):
    limit = rng.choice(["", "", "-depth", "-maxdepth 1", "-mindepth 2"])
    return f"find . {limit} {find_expression(rng)} | sort"


def disagreements(make_line, seed, count):
    rng = random.Random(seed)
    files = files_for(rng)
    lines = [make_line(rng) for _ in range(count)]
    script = "".join(f'{line}; echo "@@ $?@@@"\n' for line in lines)
    got, want = (run(script, files).stdout.split(b"@@@\n")[:-1] for run in (ours, real))
    results = zip(lines, got, want, strict=True)
    return [(line, mine, theirs) for line, mine, theirs in results if mine != theirs]


@pytest.mark.parametrize("make_line", [sed_line, grep_line, find_line, rg_line])
def test_generated_lines_agree(make_line):
    assert disagreements(make_line, 1, 200) == []


def noise(rng, pieces):
    return "".join(rng.choices(pieces, k=rng.randint(1, 9)))


REGEX_PIECES = [*"ab.*+?()[]{}|^$\\-,:=!<>12é\n&#", "(?", "[:alpha:]", "\\1", "\\x", "\\p{", "{1,"]
REGEX_PIECES += [
    "\\K",
    "(?i)",
    "(?<",
    "[^",
    "\\b",
    "\\W",
    "\\Q",
    "\\g",
    "\\(",
    "\\)",
    "\udce9",
    "(*",
]
SED_PIECES = [*"spdaicyqlnNDGxz=:{}!,;/\\&$~+0129\n é[]gIM#v", "s/a/", "/a/", "\\c", "\\x", "y/a/"]


def noisy_command(rng):
    pattern = noise(rng, REGEX_PIECES)
    return rng.choice(
        [
            [
                "grep",
                rng.choice(["-o", "-oE", "-oP", "-iwP", "-xE", "-Fiw", "-zP"]),
                "--",
                pattern,
                "b",
            ],
            ["rg", rng.choice(["-o", "-U", "-Pw", "-ir$1", "--no-unicode"]), "--", pattern, "b"],
            ["rg", "--files", "-g", pattern],
            ["sed", "-E", f"s/{pattern}/{noise(rng, SED_PIECES)}/g", "b"],
            ["timeout", "0.05", "sed", "-n", "-e", noise(rng, SED_PIECES), "b"],
            ["find", "d", rng.choice(["-regex", "-iname", "-perm", "-size", "-mtime"]), pattern],
            ["find", "b", "-printf", noise(rng, [*"%%%\\-#.09TA@psmSdé{c"])],
            ["xargs", "-a", "b", rng.choice(["-d", "-I", "-n", "-E", "-s"]), pattern],
        ]
    )


def crashes(seed, count):
    rng = random.Random(seed)
    with anyshell.open("memory", files=files_for(rng)) as box:
        lines = [shlex.join(noisy_command(rng)) for _ in range(count)]
        return [line for line in lines if "internal error" in box.run(line).stderr]


@pytest.mark.filterwarnings("error")
def test_noise_never_crashes():
    assert crashes(1, 1500) == []
