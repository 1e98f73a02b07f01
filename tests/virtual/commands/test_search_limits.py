"""Runaway patterns and scripts end at the timeout or a named limit, and lose nothing."""

import pytest

import anyshell

FILES = {"a": "a" * 60 + "\n", "wide": ("a" * 150 + "\n") * 20_000}


@pytest.mark.parametrize(
    "script",
    [
        "grep -E '^(a|aa)+[^a]' a",
        "grep -c 'a.*a.*[^a]' wide",
        r"sed -i -E 's/(a*)*(a*)*\1\2[^a]//' a",
        "sed -i ':a;ba' a",
        "rg -U '^(a|aa)+[^a\\n]' a",
        "yes | xargs > /dev/null",
        "[[ $(cat a) =~ ^(a|aa)+b ]]",
    ],
)
def test_the_timeout_ends_it(script):
    with anyshell.open("memory", files=FILES) as box:
        assert box.run(script, timeout=0.2).timed_out
        assert box.run("ls; cat a").stdout == "a\nwide\n" + FILES["a"]


@pytest.mark.parametrize(
    "script",
    [
        "sed ':a;s/a/&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&&/g;ba' a",
        "grep x /dev/zero",
        "find a -printf '%999999999p'",
    ],
)
def test_growth_is_refused_by_name(script):
    with anyshell.open("memory", files=FILES) as box:
        result = box.run(script)
    assert result.exit_code == 137
    assert "memory limit" in result.stderr
