"""Large, endless and oversized inputs."""

import random
import tracemalloc
from functools import partial

import pytest

import anyshell
from anyshell.virtual.commands.text.sort import ordering
from tests.oracle import ours
from tests.oracle.text_files import assert_all_same

STREAMING = [
    "cat -n",
    "cut -c1-9",
    "cut -d' ' -f2",
    "tr -s a-z",
    "uniq -c",
    "nl",
    "tail -3",
    "head -n -3",
    "wc",
    "sort -u",
    "sort",
    "md5sum",
    "base64",
    "rev",
    "od -c",
    "tee /dev/null",
]


@pytest.mark.parametrize("command", STREAMING)
def test_filter_holds_little_of_its_input(command):
    line = "a" * 150 + " " + "b" * 104 if command != "od -c" else "a"
    with anyshell.open("memory") as box:
        box.run(f"seq 9999 | {command}")
        tracemalloc.start()
        try:
            result = box.run(f"yes '{line}' | head -c 24M | {command} | wc -c")
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert int(result.stdout) > 0
    assert peak < 8 << 20


@pytest.mark.parametrize(
    "command",
    ["uniq", "cat -A", "nl", "cut -c1", "paste - -", "fold", "expand", "xxd", "hd -v", "od", "pr"],
)
def test_filter_ends_when_its_reader_leaves(command):
    assert ours(f"seq inf | {command} | head -1 | wc -l", timeout=10) == (b"1\n", b"", 0)


def test_sort_merges_runs_as_it_sorts_one(monkeypatch):
    monkeypatch.setattr(ordering, "_RUN_MEMORY", 1 << 20)
    monkeypatch.setattr(anyshell, "open", partial(anyshell.open, in_process=True))
    rng = random.Random(1)
    rows = [f"{rng.randint(0, 50)} {rng.random():.3f} k{rng.randint(0, 9)}\n" for _ in range(60000)]
    options = ["", "-r", "-u", "-s -k1,1n", "-k3,3r -k2,2g", "-u -k2,2nr", "-s -k3"]
    assert_all_same([f"sort {option} rows | md5sum" for option in options], {"rows": "".join(rows)})


def test_sort_of_lines_that_rise_and_fall():
    assert_all_same(["{ seq -w 150000; seq -w 150000 -1 1 | sed 's/$/x/'; } | sort | md5sum"], {})


@pytest.mark.parametrize(
    "script",
    [
        "printf %2000000000d 1",
        "env printf %.*f 2000000000 1",
        "seq -f %999999999g 1",
        "echo a | nl -w 2000000000",
        r"printf '\t\t' | expand -t 2000000000",
        "echo a | od -w999999999",
        "echo a | hexdump -e '999999999/1 \"%x\"'",
        "echo a | pr -w 2000000000",
        "tr -d x < /dev/zero | sort",
        "tac /dev/zero",
        "yes | shuf",
        "yes | column -t",
    ],
)
def test_oversized_value_is_refused_by_name(script):
    outcome = ours(script)
    assert b"memory limit exceeded" in outcome.stderr
    assert outcome.exit_code == 137


def test_blocks_give_what_single_lines_do():
    table = "seq 5000 | sed 's/.*/&,a%&,,b&,c/'"
    assert_all_same(
        [
            *(f"{table} | cut -d, -f{fields}" for fields in ("1,3", "2,4-", "1-2,4", "1,3,5")),
            f"{table} | sed 4000s/,b.*// | cut -d, -f2,5 --output-delimiter=::",
            f"{table} | cut -d, -f1,3 | tr , '*' | cut -d'*' -f1,2",
            f"{table} | sed '0~9s/.*//' | nl",
            f"{table} | nl",
            "{ echo total; seq 3000; seq -w 3000; echo 1.5; } | sort -n",
            "{ seq 3000; echo 12345678901234567891; echo 12345678901234567890; } | sort -rns",
        ]
    )


def test_encodings_and_listings_of_every_length():
    assert_all_same(
        [
            "for n in 0 1 2 3 4 5 6 99; do head -c $n binary | base32; done",
            "seq 90000 | basenc --base32hex | md5sum",
            "cmp -l binary wide; cmp -lb wide binary; cmp -b n words",
        ]
    )
