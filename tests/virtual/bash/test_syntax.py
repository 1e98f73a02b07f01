"""What can be told of a script without running it."""

import random

import pytest

from anyshell.syntax import ParseError, inspect, is_complete, parse
from anyshell.syntax.printer import show
from tests.oracle.case_files import scripts_in
from tests.virtual.bash.corpus import CASES
from tests.virtual.bash.generate import mutated

SCRIPTS = [script for path in sorted(CASES.iterdir()) for _, script in scripts_in(path)]


@pytest.mark.parametrize(
    "script",
    [
        "a | rm x",
        "a && ! { (rm x) & }",
        'echo "$(rm x)"',
        "echo `rm x`",
        "echo `echo \\`rm x\\``",
        "v=$(rm x)",
        "v=(a $(rm x))",
        "v[$(rm x)]=1",
        "local v=([$(rm x)]=1)",
        "echo ${v:-$(rm x)} ${v/a/b}",
        "echo ${v[$(rm x)]}",
        "echo ${v:1:$(rm x)}",
        "echo $((1 + $(rm x)))",
        "((v = $(rm x)))",
        "[[ a && -n $(rm x) ]]",
        "cat <(rm x)",
        "cat > >(rm x)",
        "cat <<< $(rm x)",
        "cat <<E\n$(rm x)\nE",
        "for i in $(rm x); do :; done",
        "for ((i = $(rm x); ; )); do :; done",
        "case a in $(rm x)) ;; esac",
        "if a; then b; elif c; then d; else rm x; fi",
        "until rm x; do :; done",
        "f() { rm x; }",
        "coproc rm x",
        "time rm x",
        "'r'\\m \"x\"",
        "$'\\x72m' x",
        "!(rm x)",
    ],
)
def test_a_call_is_found_wherever_it_is(script):
    assert ("rm", ("x",)) in [(call.program, call.arguments) for call in inspect(script).calls]


def test_quoted_text_is_no_call():
    found = inspect("echo '$(rm x)' \\`rm\\` # rm\ncat <<'E'\n$(rm x)\nE")
    assert found.programs == {"echo", "cat"}
    assert found.certain


def test_an_argument_that_expands_is_not_guessed():
    (call,) = inspect("\ncp -r a=b '*' {} $v *.c ~ {a,b}").calls
    assert call.arguments == ("-r", "a=b", "*", "{}", None, None, None, None)
    assert call.line == 2


def test_redirections_name_their_files():
    found = inspect("a <in >out 2>&1 3>&- <<< text; { b; } >>$log &>all")
    assert [(each.path, each.writes) for each in found.redirections] == [
        ("in", False),
        ("out", True),
        (None, True),
        ("all", True),
    ]


@pytest.mark.parametrize(
    "script",
    [
        "$cmd x",
        "{r,}m x",
        "/bin/r? x",
        "eval a",
        ". ./a",
        "/bin/sh -c a",
        "a | bash",
        "xargs rm",
        "find . -exec rm {} +",
        "find . $action",
        "env rm x",
        "command rm x",
        "trap 'rm x' EXIT",
        "alias a=rm",
        "PATH=. ls",
        "v='a[$(rm x)]'; echo $((v))",
        "echo ${v@P}",
        "echo 'unclosed",
        "echo `if`",
        "cat <<E\n$(\nE",
    ],
)
def test_what_cannot_be_known_is_said(script):
    assert inspect(script).unknown


@pytest.mark.parametrize("script", ["find . -name '*.c'", "command -v rm", "env", "i=$((i + 1))"])
def test_ordinary_commands_are_certain(script):
    assert inspect(script).certain


@pytest.mark.parametrize(
    "text",
    [
        "a |",
        "a &&",
        "if a; then",
        "echo 'a",
        'echo "$(',
        "a \\",
        "cat <<E\na",
        "f()",
        "a=(1",
        "[[ a &&",
    ],
)
def test_a_prompt_asks_for_more(text):
    assert not is_complete(text)


@pytest.mark.parametrize(
    "text", ["", "a &", "a \\\\", "a # \\", "cat <<E\na\nE", "fi", "a )", "echo >", "a \\\nb"]
)
def test_a_prompt_runs_what_is_whole_or_wrong(text):
    assert is_complete(text)


def test_a_printed_command_reads_back_as_itself():
    count = 0
    for script in SCRIPTS:
        try:
            printed = [show(command) for command in parse(script) if "<<" not in script]
        except ParseError:
            continue
        for text in printed:
            assert [show(command) for command in parse(text)] == [text]
            count += 1
    assert count > 300


def test_any_text_gets_an_answer():
    rng = random.Random(1)
    for _ in range(3000):
        text = mutated(rng, SCRIPTS)
        found = inspect(text)
        assert is_complete(text) or found.unknown or "<<" in text or "\\" in text or "!(" in text
