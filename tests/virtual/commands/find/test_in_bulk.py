"""find tests many files at a time. That must print what testing them one by one prints."""

import random

import pytest

import anyshell
from anyshell.virtual.commands.find.expression import Expression

FILES = {
    f"{folder}/{name}": "x" * size
    for folder in (".", "a", "a/b", "a/b/c", "d.py", "shut")
    for size, name in enumerate(["empty", "one.py", "two.txt", ".dot", "é.py"])
}
SETUP = "ln -s a up; ln -s nope broken; mkdir none; mkfifo a/p; chmod 600 shut; chmod +x a/one.py"
TESTS = ["-name '*.py'", "-type f", "-type d", "-size -2c", "-empty", "-path '*/b/*'", "-perm -100"]
TESTS += ["-true", "-false", "-xtype f", "-links +1", "-lname 'n*'", "-regex '.*t.*'"]
ACTIONS = ["-print", "-print0", r"-printf '%p %s %y %d %P\n'", "-prune", "-exec echo {} +"]


def expression(rng, depth=0):
    if depth > 2 or rng.random() < 0.3:
        return rng.choice(ACTIONS if rng.random() < 0.15 else TESTS)
    left, right = expression(rng, depth + 1), expression(rng, depth + 1)
    forms = [
        f"{left} {right}",
        f"{left} -o {right}",
        rf"! \( {left} \)",
        rf"\( {left} , {right} \)",
    ]
    return rng.choice(forms)


@pytest.mark.parametrize("seed", range(3))
def test_bulk_agrees_with_one_by_one(seed, monkeypatch):
    rng = random.Random(seed)
    starts = [".", "-L .", ". -depth", "a d.py -mindepth 1", ". -maxdepth 2"]
    scripts = [
        f"find {rng.choice(starts)} {expression(rng)} {rng.choice(['', '', *ACTIONS])} 2>&1"
        for _ in range(100)
    ]
    whole = Expression._whole

    def stepwise(self, tokens):
        test = whole(self, tokens)
        self._search.stepwise = True
        return self._search.one_by_one(test)

    with anyshell.open(files=FILES, in_process=True) as box:
        box.run(SETUP)
        in_bulk = [box.run(script) for script in scripts]
        monkeypatch.setattr(Expression, "_whole", stepwise)
        for script, fast in zip(scripts, in_bulk, strict=True):
            slow = box.run(script)
            assert (fast.stdout, fast.exit_code) == (slow.stdout, slow.exit_code), script
