"""cherry-pick and revert."""

from __future__ import annotations

from anyshell.gitformat import Commit, Config
from anyshell.gitformat.config import edited
from anyshell.gitformat.index import in_order

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, hint
from ..core.messages import subject_of, tidied, with_trailer
from ..core.pathspec import EVERYTHING
from ..core.programs import edited_by_user
from ..core.revisions import expand_name, require, tips_of
from ..core.session import Git
from ..core.staging import Staging
from ..diffs.pairs import staged_changes
from ..history.standing import one_line
from ..history.walking import Walk
from ..merging.committing import announce, conflict_note
from ..merging.picking import parent_for, replay
from ..merging.switching import PICK_STATE, WouldLoseWork, reset_to
from ..merging.trees import Strategy
from .commit import commit as make_commit

_OPTIONS = """-n,--no-commit -e,--edit -m,--mainline= -s,--signoff -X,--strategy-option= --continue
--skip --abort --quit --no-gpg-sign"""
_KEPT = {
    "no-commit": "no-commit",
    "edit": "edit",
    "signoff": "signoff",
    "x": "record-origin",
    "ff": "allow-ff",
}
_KEPT |= {
    key: key for key in ("allow-empty", "keep-redundant-commits", "mainline", "strategy-option")
}
"""The options that last through a pause, with their names in `sequencer/opts`."""


def _message(git: Git, given: Arguments, commit: Commit, parent: str | None, reverts: bool) -> str:
    message = commit.message
    if reverts:
        side = f", reversing\nchanges made to {parent}" * bool(commit.parents[1:])
        message = f'Revert "{subject_of(message)}"\n\nThis reverts commit {commit.oid}{side}.\n'
    elif "x" in given:
        message = with_trailer(message, f"(cherry picked from commit {commit.oid})")
    if "signoff" in given:
        message = with_trailer(message, "Signed-off-by: {} <{}>".format(*git.person("committer")))
    return message


def _pick(git: Git, given: Arguments, commit: Commit, verb: str) -> None:
    reverts, head = verb == "revert", git.head
    git.the(Staging).refuse_conflicts("Reverting" if reverts else "Cherry-picking")
    if "no-commit" not in given and staged_changes(git, git.tree_of(head)):
        advice = hint("commit your changes or stash them to proceed.")
        raise WouldLoseWork(f"error: your local changes would be overwritten by {verb}.\n{advice}")
    parent = parent_for(commit, given.number("mainline", 0))
    merged = replay(
        git, commit, parent, Strategy(git, given.all("strategy-option")), reverts=reverts
    )
    if "ff" in given and parent == head:
        git.set_ref("HEAD", commit.oid, "cherry-pick: fast-forward")
        return
    message = _message(git, given, commit, parent, reverts)
    git.set_state("MERGE_MSG", message + conflict_note(in_order(merged.conflicts)))
    if (reverts and (merged.conflicts or "no-commit" in given)) or not (
        reverts or "no-commit" in given
    ):
        git.set_state(PICK_STATE[reverts], commit.oid + "\n")
    if merged.conflicts:
        advice = hint(
            'After resolving the conflicts, mark them with\n"git add/rm <pathspec>", then run\n'
            f'"git {verb} --continue".\nYou can instead skip this commit with "git '
            f'{verb} --skip".\n'
            f'To abort and get back to the state before "git {verb}",\nrun "git {verb} --abort".'
        )
        raise Stop(
            f"error: could not {'revert' if reverts else 'apply'} "
            f"{one_line(git, commit.oid).replace(' ', '... ', 1)}\n{advice}"
        )
    if "no-commit" in given:
        return
    was_empty = commit.tree == git.tree_of(parent)
    if merged.tree == git.tree_of(head) and not (
        "keep-redundant-commits" in given or (was_empty and "allow-empty" in given)
    ):
        make_commit(git, ["--no-verify"])
    if "edit" in given:
        message = tidied(edited_by_user(git, "MERGE_MSG", message), comments=False)
    oid = git.write_commit(
        merged.tree, [head] if head else [], message, None if reverts else commit.author
    )
    git.set_ref("HEAD", oid, f"{verb}: " + message.partition("\n")[0])
    git.drop_state("MERGE_MSG", *PICK_STATE)
    announce(git, oid, with_date=True)


def _run(git: Git, given: Arguments, oids: list[str], verb: str, is_sequence: bool) -> None:
    for at, oid in enumerate(oids):
        if is_sequence:
            word = verb.removeprefix("cherry-")
            git.set_state(
                "sequencer/todo", "".join(f"{word} {one_line(git, it)}\n" for it in oids[at:])
            )
            git.set_state("sequencer/abort-safety", f"{git.head}\n")
        try:
            _pick(git, given, git.objects.commit(oid), verb)
        except Stop as stop:
            if isinstance(stop, WouldLoseWork) or (
                stop.status == 128 and "fatal: " not in str(stop)
            ):
                raise Stop(f"{stop}\nfatal: {verb} failed", 128) from None
            raise
    if is_sequence:
        git.drop_state("sequencer")


def _resume(git: Git, action: str, verb: str) -> None:
    todo = (git.state("sequencer/todo") or "").splitlines()
    is_paused = any(map(git.state, PICK_STATE))
    if not (todo or is_paused):
        raise Stop(
            f"error: no {verb if action == 'skip' else 'cherry-pick or revert'} in "
            f"progress\nfatal: {verb} failed",
            128,
        )
    options = Config()
    options.read(git.state("sequencer/opts") or "", "sequencer/opts", "")
    start = (git.state("sequencer/head") or "").strip() or git.head
    if action != "continue":
        reset_to(git, target := start if action == "abort" else git.head, "merge", str(target))
    elif is_paused:
        make_commit(git, ["--no-edit", "--cleanup=strip"])
    if action == "abort":
        git.drop_state("sequencer")
    elif todo:
        given = Arguments.of()
        given.ordered = [
            (key, it) for key, name in _KEPT.items() for it in options.all(f"options.{name}")
        ]
        given.update(given.ordered)
        _run(git, given, [require(git, line.split()[1], "commit") for line in todo[1:]], verb, True)


def _start(git: Git, given: Arguments, verb: str) -> None:
    if "quit" in given:
        git.drop_state("sequencer", "MERGE_MSG", *PICK_STATE)
        return
    if action := given.last("continue", "skip", "abort"):
        _resume(git, action, verb)
        return
    if not given.operands:
        raise Stop(f"usage: git {verb} [<options>] <commit-ish>...", 129)
    tips = []
    for word in given.operands:
        if (found := tips_of(git, expand_name(git, "@{-1}" if word == "-" else word))) is None:
            raise Fatal(f"bad revision '{word}'")
        tips += found
    is_range = any(tip.excluded for tip in tips)
    order = Arguments.of(*["reverse"] * (is_range and verb != "revert"))
    order["no-walk"] = "unsorted"
    oids = [commit.oid for commit in Walk(git, order, tips, EVERYTHING).commits()]
    if not oids:
        raise Stop(f"error: empty commit set passed\nfatal: {verb} failed", 128)
    if is_sequence := len(tips) > 1:
        if git.state("sequencer/todo"):
            raise Stop(f"error: {verb} is already in progress\nfatal: {verb} failed", 128)
        text = ""
        for key, value in given.ordered:
            text = (
                edited(text, f"options.{_KEPT[key]}", value or "true", lambda _: False)
                if key in _KEPT
                else text
            )
        git.set_state("sequencer/opts", text)
        git.set_state("sequencer/head", f"{git.head}\n")
    _run(git, given, oids, verb, is_sequence)


@subcommand(
    "cherry-pick [<options>] <commit>...",
    f"{_OPTIONS} -x --ff --allow-empty --keep-redundant-commits",
)
def cherry_pick(git: Git, given: Arguments) -> None:
    _start(git, given, "cherry-pick")


@subcommand("revert [<options>] <commit>...", _OPTIONS)
def revert(git: Git, given: Arguments) -> None:
    _start(git, given, "revert")
