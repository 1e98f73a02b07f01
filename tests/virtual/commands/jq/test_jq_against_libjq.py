"""Generated programs give what the real libjq gives.

PyPI's binding bundles jq 1.8, so the programs keep to what 1.7 and 1.8 agree on, and of an error
only its presence is compared.
"""

import json
import random
import re

import jq
import pytest

import anyshell

ATOMS = [
    ".",
    ".a",
    ".b",
    ".[0]",
    ".[-1]",
    ".[]?",
    ".[]",
    "..",
    ".[1:]",
    ".[:1]",
    ".a?",
    "0",
    "1",
    "2",
    "-1",
    "1.5",
    '"a"',
    '"b"',
    '""',
    "null",
    "true",
    "false",
    "[]",
    "{}",
    "length",
    "keys?",
    "add?",
    "sort?",
    "unique?",
    "type",
    "tostring",
    "tojson",
    "not",
    "empty",
    "min?",
    "max?",
    "flatten?",
    "first?",
    "to_entries?",
    "tostream",
    "paths",
    "values",
    "scalars",
    "floor?",
    "$x",
    "$x.a?",
    "transpose?",
    "ascii_downcase?",
    "any?",
    "[1,2]",
    "{a:1,b:[2]}",
]
FORMS = [
    *("(A | B)", "(A | B)", "(A, B)", "[A]", "[A, B]", "{a: (A), b: (B)}", "{(A | tostring): (B)}"),
    *(
        f"(A {symbol} B)"
        for symbol in ["+", "+", "-", "*", "==", "!=", "<", ">=", "and", "or", "//"]
    ),
    *("(if A then B else C end)", "(try (A) catch 7)", "(A)?", "select(A)", "map(A)", '"<\\(A)>"'),
    *(
        "((A) as $x | B)",
        "((A) as [$x] | B)",
        "[(A) as {a: $x} ?// $x | [$x]]",
        "first(A)",
        "limit(2; A)",
    ),
    *(
        "(reduce (A) as $x ([B][0]; [C][0]))",
        "(foreach (A) as $x ([B][0]; [C][0]; [., $x]))",
        "isempty(A)",
    ),
    *("(reduce (0, 1, 2) as $x (.; E | E))", "[foreach (0, 1, 2) as $x (.; E)]", "E", "(E | E)"),
    *("sort_by(A)", "group_by(A)", "unique_by(A)", "max_by(A)", "any(A; B)", "all(A; B)"),
    *("[path(P)]", "del(P)", "(P |= A)", "(P = A)", "(P += A)", "pick(P)", "map_values(A)"),
    *("(def f(g): g, (A | g); f(B))", "(def f($x): A; f(B))", "(label $l | A, break $l, B)"),
    *("contains(A)", "has(A)", "walk(A)", "fromstream(A | tostream)", "with_entries(.value |= A)"),
    *("limit(9; while(A; B))", "limit(9; recurse(A))", "limit(9; recurse(A; B))", "any(A)"),
    *("[0, 1][] | until(. > 2 or (A); . + 1, . + 2)", "limit(9; path(while(A; P)))", "all(A)"),
    *("IN(A)", "IN(A; B)", "JOIN({a: 1}; A; B)", "JOIN({a: 1}; A)", "nth(A)", "INDEX(A; [B][0])"),
    *("limit(9; path(recurse(P)))", "in(A)", "inside(A)", "add(A)", "with_entries(A)"),
]
PATHS = [
    ".a",
    ".b",
    ".a.a",
    ".b[0]",
    ".a.b",
    ".b[]",
    ".[]?",
    ".b[1:]",
    ".a[]?",
    "(.a,.b)",
    ".b[$x]",
    ".a.b[0]",
    "(.b[]?|select(A))",
]
PATHS += [
    "(.b[] | select(. != 2))",
    ".a[]",
    ".[][$x]",
    "(.[] | select(A) | .a)",
    "(.c | select(A))",
]
EDITS = [
    *("(P = P)", "(P = [P])", "(P = $x)", "(P |= [., .])", "(.b += [.a])", "(P = .)", "del(P)"),
    *("(. as $old | P = $x | .c = $old)", "(. + {c: .a})", "(.a |= (.b = .a))", "(.b += [$x])"),
    *("(if A then E else . end)", "(P |= select(. != 1))", "(P += [$x])"),
]
INPUT = '{"a": {"a": 1, "b": [true, "a"]}, "b": [2, [1, null], {"a": 1}]}'


def expand(random_, template, depth):
    def part(letter):
        if letter in "PE":
            return expand(random_, random_.choice(PATHS if letter == "P" else EDITS), 0)
        if letter in "ABC":
            choices = FORMS if depth and random_.random() < 0.7 else ATOMS
            return expand(random_, random_.choice(choices), max(depth - 1, 0))
        return letter

    return re.sub(r"\b[A-Z]\b", lambda letter: part(letter[0]), template)


def programs(seed, count):
    random_ = random.Random(seed)
    for _ in range(count):
        body = expand(random_, random_.choice(FORMS), 2)
        yield f'0 as $x | [limit(200; (., .b) | try ({body}) catch "error")]'


@pytest.mark.parametrize("seed", range(4))
def test_generated_programs(seed):
    with anyshell.open("memory") as box:
        for program in programs(seed, 250):
            result = box.run('jq -c "$PROGRAM"', env={"PROGRAM": program}, stdin=INPUT)
            assert result.stderr == "", program
            expected = jq.compile(program).input_text(INPUT).first()
            assert json.dumps(json.loads(result.stdout)) == json.dumps(expected), program
