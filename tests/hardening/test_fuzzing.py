"""The fuzzing targets, on a fixed run of mutations and on what atheris once found."""

import json
import random
from pathlib import Path

import pytest

from tests.hardening.mutations import mutate
from tests.hardening.targets import TARGETS

FOUND = json.loads(Path(__file__).with_name("found.json").read_text())


@pytest.mark.parametrize("name", TARGETS)
def test_no_mutated_input_raises_or_hangs(name):
    target, chance = TARGETS[name], random.Random(name)
    seeds = target.seeds()
    for _ in range(150):
        data = mutate(chance.choice(seeds), seeds, chance)
        try:
            target.check(data)
        except Exception as error:
            error.add_note(f"the input was {data!r}")
            raise


@pytest.mark.parametrize(("name", "text"), FOUND, ids=range(len(FOUND)))
def test_what_fuzzing_found_stays_fixed(name, text):
    TARGETS[name].check(text.encode("utf-8", "surrogateescape"))


def test_a_crash_behind_a_redirection_is_a_finding(monkeypatch):
    monkeypatch.setattr("anyshell.virtual.kernel.Process.sleep", lambda *_: [][0])
    with pytest.raises(IndexError):
        TARGETS["commands"].check(b"sleep 0.01 2> /dev/null || true")
