"""The pattern module against GNU sed, grep and bash, on seeded random patterns."""

import random
import shlex

import pytest

from anyshell.virtual import patterns
from anyshell.virtual.patterns import PatternError, compile_glob, compile_regex
from tests import oracle

ATOMS = ["a", "a", "b", "b", "c", "ab", "é", ".", "[ab]", "[^a]", r"\w", r"\s", "[[:upper:]]", " "]
GLOB_ATOMS = ["a", "b", "é", "*", "*", "?", "[ab]", "[!a]", "[[:alpha:]]", r"\*", "."]


def real(argv, data=b""):
    return oracle.real(shlex.join(argv), stdin=data)


def random_regex(rng, depth=0):
    branches = []
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        branch = ""
        for _ in range(rng.randint(1, 3)):
            nested = depth < 2 and rng.random() < 0.2
            branch += f"({random_regex(rng, depth + 1)})" if nested else rng.choice(ATOMS)
            branch += rng.choice(["", "", "", "", "*", "+", "?", "{1,2}"])
        if not depth:
            branch = rng.choice(["^", *[""] * 7]) + branch + rng.choice(["$", *[""] * 7])
        branches.append(branch)
    return "|".join(branches)


def random_glob(rng, depth=0):
    pattern = ""
    for _ in range(rng.randint(1, 3)):
        if not depth and rng.random() < 0.2:
            branches = [random_glob(rng, 1).replace("*", "b") for _ in range(rng.randint(1, 2))]
            pattern = pattern.rstrip("*\\?") + f"{rng.choice('?*+@!')}({'|'.join(branches)})"
        else:
            pattern += rng.choice(GLOB_ATOMS)
    return pattern


@pytest.mark.parametrize("seed", range(3))
def test_matches_are_those_of_gnu_sed(seed):
    rng = random.Random(seed)
    for _ in range(60):
        pattern, fold = random_regex(rng), rng.random() < 0.2
        letters = rng.choice(["aabbc A", "aabbc Aé"])
        lines = ["".join(rng.choices(letters, k=rng.randint(0, 7))).encode() for _ in range(20)]
        block = b"\n".join(lines) + b"\n"
        flags = patterns.IGNORE_CASE if fold else 0
        single = compile_regex(pattern, patterns.ERE, flags)
        by_line = compile_regex(pattern, patterns.ERE, flags | patterns.LINES)
        template = [b"<", 0, b">"]
        first = real(["sed", "-E", f"s/{pattern}/<&>/{'I' * fold}"], block).stdout
        assert [single.substitute(template, line, 1)[0] for line in lines] == first.split(b"\n")[
            :-1
        ], pattern
        assert by_line.substitute_in_lines(template, block) in (None, first), pattern
        assert [single.test(line.decode()) for line in lines] == [
            b"<" in line for line in first.split(b"\n")[:-1]
        ]
        if block.isascii() or not single.nullable:  # sed steps over an empty match by a byte
            every = real(["sed", "-E", f"s/{pattern}/<&>/g{'I' * fold}"], block).stdout
            assert by_line.substitute(template, block[:-1])[0] == every[:-1], pattern


@pytest.mark.parametrize("seed", range(2))
def test_globs_are_those_of_bash(seed):
    rng = random.Random(seed)
    cases = [
        (random_glob(rng), "".join(rng.choices("aab.é*", k=rng.randint(1, 6)))) for _ in range(500)
    ]
    script = "".join(
        f"p='{pattern}' t='{text}'; [[ $t == $p ]];"
        ' echo "$? ${t#$p} ${t##$p} ${t%$p} ${t%%$p}"\n'
        for pattern, text in cases
    )
    answers = real(["bash", "-O", "extglob"], script.encode()).stdout.decode().splitlines()
    for (pattern, text), answer in zip(cases, answers, strict=True):
        glob = compile_glob(pattern, patterns.EXTGLOB)
        ours = [str(int(not glob.match(text)))]
        ours += [glob.remove_prefix(text, longest) for longest in (False, True)]
        ours += [glob.remove_suffix(text, longest) for longest in (False, True)]
        assert " ".join(ours) == answer, (pattern, text)


@pytest.mark.parametrize(
    "pattern",
    [
        *[r"a\{1", r"a\{x\}", r"a\{2,1\}", r"a\)", r"\(a", "[a", "[", "[[:foo:]]", "[z-a]"],
        *["a\\", r"\1", "[[.ab.]]", "[a-c-e]", r"a\{99999\}", "[[:alpha:]-z]"],
    ],
)
def test_errors_are_worded_as_grep_words_them(pattern):
    with pytest.raises(PatternError) as caught:
        compile_regex(pattern, patterns.BRE, patterns.FORGIVING)
    assert f"grep: {caught.value}\n" == real(["grep", pattern]).stderr.decode()


def test_offsets_in_bytes_count_bytes():
    found = compile_regex("(.)b", patterns.ERE).search(
        "éa\udcffbéb".encode(errors="surrogateescape")
    )
    assert (found.span(), found[1]) == ((5, 8), "é".encode())


def test_named_groups_and_inline_flags():
    regex = compile_regex(r"(?<year>\d{4})-(?i)x\k<year>", patterns.ONIGURUMA)
    assert regex.search("in 2024-X2024")[regex.names["year"]] == "2024"


@pytest.mark.parametrize(
    ("pattern", "flags", "text", "expected"),
    [
        ("*.py", 0, "a/b.py", True),
        ("*.py", patterns.PATHNAME, "a/b.py", False),
        ("*/*.p?", patterns.PATHNAME, "a/b.py", True),
        ("*", patterns.PERIOD, ".a", False),
        ("[.]a", patterns.PERIOD, ".a", False),
        ("@(.a|b)", patterns.PERIOD | patterns.EXTGLOB, ".a", True),
        ("@(*a|b)", patterns.PERIOD | patterns.EXTGLOB, ".a", False),
        ("É[A-C]*", patterns.IGNORE_CASE, "ébZ", True),
        ("a", patterns.LEADING_DIR, "a/b", True),
        ("a\\*", patterns.NO_ESCAPE, "a\\b", True),
        ("[", 0, "[", True),
    ],
)
def test_glob_flags(pattern, flags, text, expected):
    assert compile_glob(pattern, flags).match(text) is expected


def test_glob_spans_take_the_longest_each_time():
    glob = compile_glob("+( )", patterns.EXTGLOB)
    assert list(glob.spans("a  b c")) == [(1, 3), (4, 5)]


@pytest.mark.parametrize("pattern", ["(" * 500 + ")" * 500, "((a{999}){999}){999}"])
def test_huge_patterns_are_refused(pattern):
    with pytest.raises(PatternError, match="too big"):
        compile_regex(pattern, patterns.ERE)


def test_a_subclass_of_str_is_text():
    class Field(str):
        pass

    regex = compile_regex("[0-9]+z?", patterns.ERE)
    for subject in (Field("12"), b"12", Field("12"), "12"):
        assert regex.test(subject)
        assert regex.search(subject)[0] == subject
