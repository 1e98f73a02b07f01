"""bisect."""

from __future__ import annotations

import shlex

from anyshell.gitformat import Commit

from ..core.ancestry import between, is_ancestor
from ..core.arguments import Arguments, subcommand
from ..core.dates import counted
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import subject_of
from ..core.programs import run_line, shell_quoted
from ..core.revisions import require
from ..core.session import Git
from .checkout import switch_to
from .log import show

_FOLDER = "refs/bisect/"
_WORDS = ("bad", "good", "skip")


def _note(git: Git, line: str) -> None:
    git.set_state("BISECT_LOG", (git.state("BISECT_LOG") or "") + line + "\n")


def _titled(git: Git, oid: str) -> str:
    return f"[{oid}] {subject_of(git.objects.commit(oid).message)}"


def _mark(git: Git, word: str, name: str) -> str:
    oid = require(git, name, "commit", "Bad rev input: {}")
    git.refs.set(_FOLDER + (word if word == "bad" else f"{word}-{oid}"), oid)
    _note(git, f"# {word}: {_titled(git, oid)}")
    return oid


def _marked(git: Git, word: str) -> list[str]:
    return [oid for ref, oid in git.refs.all(_FOLDER).items() if ref.startswith(_FOLDER + word)]


def _weights(git: Git, suspects: list[Commit]) -> dict[str, int]:
    """How many of the suspects each one can reach, itself included."""
    reach = {commit.oid: 1 << at for at, commit in enumerate(suspects)}
    git.admit(len(suspects) ** 2 // 8)
    for commit in reversed(suspects):
        for parent in commit.parents:
            reach[commit.oid] |= reach.get(parent, 0)
    return {oid: bits.bit_count() for oid, bits in reach.items()}


def _advance(git: Git) -> bool:
    """Checks out the next commit to try, and says whether there is one."""
    bad, good, skipped = (_marked(git, word) for word in _WORDS)
    if not (bad and good):
        known = (
            f"bad commit, {counted(len(good), 'good commit')} known"
            if good
            else "good commit(s), bad commit known"
            if bad
            else "both good and bad commits"
        )
        git.say(f"status: waiting for {known}")
        _note(git, f"# status: waiting for {known}")
        return False
    if not all(is_ancestor(git, oid, bad[0]) for oid in good):
        raise Stop(
            "Some good revs are not ancestors of the bad rev.\ngit bisect cannot "
            "work properly in this case."
        )
    if not (suspects := between(git, good, bad)):
        raise Stop(f"{bad[0]} was both good and bad")
    if len(suspects) == 1:
        git.say(f"{bad[0]} is the first bad commit")
        _note(git, f"# first bad commit: {_titled(git, bad[0])}")
        show(git, ["--stat", "--summary", "--no-decorate", bad[0]])
        return False
    weights, total = _weights(git, suspects), len(suspects)
    open_ones = [it.oid for it in reversed(suspects) if it.oid not in (*skipped, *bad)]
    if not open_ones:
        git.say(
            "There are only 'skip'ped commits left to test.\nThe first bad commit could be any of:"
        )
        git.say("".join(f"{it.oid}\n" for it in reversed(suspects)) + "We cannot bisect more!")
        raise Stop("", 2)
    best = max(
        open_ones, key=lambda oid: (min(weights[oid], total - weights[oid]), weights[oid] > 1)
    )
    whole = total.bit_length() - 1
    steps = whole - (3 * total <= 4 << whole) if total > 2 else 0
    git.say(
        f"Bisecting: {counted(total - weights[best] - 1, 'revision')} left to test "
        f"after this (roughly {counted(steps, 'step')})"
    )
    switch_to(git, Arguments.of("quiet", "detach"), best)
    git.say(_titled(git, best))
    return True


def _judge(git: Git, word: str, names: list[str]) -> bool:
    for name in names or ["HEAD"]:
        _note(git, f"git bisect {word} {_mark(git, word, name)}")
    return _advance(git)


def _end(git: Git, target: str, *keys: str) -> None:
    if start := (git.state("BISECT_START") or "").strip():
        switch_to(git, Arguments.of(*keys), target or start)
    for ref in git.refs.all(_FOLDER):
        git.refs.delete(ref)
    git.drop_state("BISECT_START", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES")


def _quoted(words: list[str]) -> str:
    return "".join(f" {shell_quoted(word)}" for word in words)


def _run(git: Git, words: list[str]) -> None:
    if not (_marked(git, "bad") and _marked(git, "good")):
        raise Stop("error: You need to give me at least one bad and good revision.")
    while True:
        git.say(f"running {_quoted(words)}")
        status = run_line(git, shlex.join(words))
        if status >= 126:
            raise Stop(f"error: bisect run failed: exit code {status} from {_quoted(words)}")
        if not _judge(git, "skip" if status == 125 else "bad" if status else "good", []):
            git.say("bisect found first bad commit", "")
            return


@subcommand(
    "bisect (start [<bad> [<good>...]] | bad | good | skip | run <cmd>... | log | reset)", "*"
)
def bisect(git: Git, given: Arguments) -> None:
    action, *words = given.operands or [""]
    is_running = git.state("BISECT_START") is not None
    if action == "start":
        if option := next((word for word in words if word.startswith("-")), None):
            raise Unsupported(f"bisect start {option}")
        oids = [
            require(git, word, "commit", "'{}' does not appear to be a valid revision")
            for word in words
        ]
        _end(git, "", "quiet")
        git.set_state("BISECT_START", f"{git.branch or git.head}\n")
        git.set_state("BISECT_TERMS", "bad\ngood\n")
        git.set_state("BISECT_NAMES", "\n")
        for at, oid in enumerate(oids):
            _mark(git, "good" if at else "bad", oid)
        _note(git, f"git bisect start{_quoted(words)}")
        _advance(git)
    elif action == "reset":
        git.say("We are not bisecting.\n" * (not is_running), "")
        _end(git, "".join(words[:1]))
    elif action not in (*_WORDS, "run", "log"):
        raise Unsupported(f"'git bisect {action}'") if action else Fatal("need a command", 129)
    elif not is_running:
        raise Stop('You need to start by "git bisect start"')
    elif action == "log":
        git.say(git.state("BISECT_LOG") or "", "")
    elif action == "run":
        _run(git, words)
    else:
        _judge(git, action, words)
