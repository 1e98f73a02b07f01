"""merge and merge-file."""

from __future__ import annotations

import re

from anyshell.gitformat import Commit
from anyshell.gitformat.index import in_order

from ..core.ancestry import between, independent, is_ancestor, merge_bases
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import subject_of, tidied, with_trailer
from ..core.names import plain_name
from ..core.programs import edited_by_user, run_hook
from ..core.revisions import expand_name, ref_named, require, resolve
from ..core.session import Git
from ..core.staging import Staging
from ..diffs.output import show_summary
from ..history.pretty import Shown, Style
from ..merging.committing import conflict_note
from ..merging.snapshots import bring_back, put_aside
from ..merging.switching import MERGE_STATE, WouldLoseWork, reset_to, switch_trees
from ..merging.trees import (
    Merged,
    Strategy,
    check_out_merge,
    merge_commits,
    merge_texts,
    require_nothing_staged,
)
from .commit import commit, given_message

MERGE_OPTIONS = """--ff --ff-only --squash --commit -e,--edit --stat -n,--no-stat -q,--quiet
-s,--strategy= -X,--strategy-option= --allow-unrelated-histories --autostash --no-verify --signoff
--log[=] --no-gpg-sign --no-progress"""
_KINDS = {
    "heads": ("branch", "branches"),
    "remotes": ("remote-tracking branch", "remote-tracking branches"),
    "tags": ("tag", "tags"),
}
_AUTOSTASH = "MERGE_AUTOSTASH"


def _title(git: Git, names: list[str]) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    notes = ""
    for name in names:
        if name == "FETCH_HEAD" and (
            found := re.search(r"(?m)^\w+\t\t(.*?)(?: of \.)?$", git.state(name) or "")
        ):
            groups["", ""] = [found[1]]
            continue
        stem = re.sub(r"(\^+|~[0-9]+)$", "", name)
        ref = ref_named(git, name) or f"refs/heads/{stem}" * bool(
            git.refs.get(f"refs/heads/{stem}")
        )
        kind = _KINDS.get(f"{ref}/".split("/")[1], ("commit", "commits"))
        groups.setdefault(kind, []).append(
            f"'{stem}' (early part)" if ref and stem != name else f"'{name}'"
        )
        if (oid := resolve(git, name)) and git.objects.kind(oid) == "tag":
            notes += "\n" + git.objects.tag(oid).message
    parts = [
        f"{kind[1]} {', '.join(it[:-1])} and {it[-1]}" if it[1:] else f"{kind[0]} {it[0]}".lstrip()
        for kind, it in groups.items()
    ]
    into = "" if git.branch in ("master", "main") else f" into {git.branch or 'HEAD'}"
    return f"Merge {', '.join(parts)}{into}\n{notes}"


def _message(git: Git, given: Arguments, head: str, heads: dict[str, str]) -> str:
    message = given_message(git, given) or _title(git, list(heads.values()))
    for oid, name in heads.items() if "log" in given else ():
        subjects = [
            subject_of(it.message) for it in between(git, [head], [oid]) if not it.parents[1:]
        ]
        most = given.number("log", 20)
        message += f"\n* {name}:" + f" ({len(subjects)} commits)" * (len(subjects) > most) + "\n"
        message += "".join(
            f"  {line}\n" for line in subjects[:most] + ["..."] * (len(subjects) > most)
        )
    if "signoff" in given:
        message = with_trailer(message, "Signed-off-by: {} <{}>".format(*git.person("committer")))
    return message


def _note_squash(git: Git, head: str, heads: list[str]) -> None:
    git.say("Squash commit -- not updating HEAD")
    style = Style(git, Arguments.of("pretty"))
    entries = (
        f"\ncommit {it.oid}\n{style.body(Shown(it, it.parents))}"
        for it in between(git, [head], heads)
    )
    git.set_state("SQUASH_MSG", "Squashed commit of the following:\n" + "".join(entries))


def _finish(git: Git, given: Arguments, old: str, new: str) -> int:
    if "quiet" not in given and given.flag("stat", git.config.flag("merge.stat", True)):
        show_summary(git, git.tree_of(old), git.tree_of(new))
    run_hook(git, "post-merge", str(int("squash" in given)))
    bring_back(git, _AUTOSTASH)
    return 0


def _fast_forward(git: Git, given: Arguments, head: str, oid: str, action: str) -> int:
    loud = "quiet" not in given
    git.say(f"Updating {git.short(head)}..{git.short(oid)}\n" * loud, "")
    switch_trees(git, git.tree_of(head), git.tree_of(oid), "merge")
    git.the(Staging).save()
    outcome = "Fast-forward" + " (no commit created; -m option ignored)" * (
        "message" in given and "squash" not in given
    )
    git.say(f"{outcome}\n" * loud, "")
    if "squash" in given:
        _note_squash(git, head, [oid])
    else:
        git.set_ref("HEAD", oid, f"{action}: {outcome}")
    return _finish(git, given, head, oid)


def _octopus(git: Git, head: str, heads: dict[str, str], how: Strategy) -> Merged:
    nobody = git.person("committer")
    for oid, name in heads.items():
        if is_ancestor(git, head, oid):
            git.say(f"Fast-forwarding to: {name}")
            head = oid
            continue
        git.say(f"Trying simple merge with {name}")
        merged = merge_commits(git, head, oid, ("HEAD", name), how)
        if merged.messages:
            git.say("Simple merge did not work, trying automatic merge.")
            git.say(
                "\n".join(it for it in merged.messages if not it.startswith("CONFLICT (content)"))
            )
        if merged.conflicts and oid != next(reversed(heads)):
            raise Stop("Should not be doing an octopus.\nMerge with strategy octopus failed.", 2)
        if merged.conflicts:
            return merged._replace(messages=[])
        head = git.objects.hold(
            "commit", Commit.format(merged.tree, [head, oid], nobody, nobody, "")
        )
    return Merged(git.tree_of(head), {}, [])


def _merge(git: Git, given: Arguments, head: str, heads: dict[str, str], action: str) -> int:
    strategy = given.get("strategy", "octopus" if len(heads) > 1 else "ort")
    if strategy not in ("ort", "recursive", "ours", "octopus"):
        raise Unsupported(f"the merge strategy '{strategy}'")
    how, (oid, name) = Strategy(git, given.all("strategy-option")), next(iter(heads.items()))
    try:
        require_nothing_staged(git)
        if strategy == "ours":
            merged = Merged(git.tree_of(head), {}, [])
        else:
            merged = (
                _octopus(git, head, heads, how)
                if len(heads) > 1
                else merge_commits(git, head, oid, ("HEAD", name), how)
            )
        check_out_merge(git, git.tree_of(head), merged)
    except WouldLoseWork as refusal:
        raise Stop(f"{refusal}\nMerge with strategy {strategy} failed.", 2) from None
    message, note = _message(git, given, head, heads), conflict_note(in_order(merged.conflicts))
    if "squash" in given:
        _note_squash(git, head, list(heads))
        git.set_state("MERGE_MSG", note)
    else:
        git.set_state("MERGE_HEAD", "".join(f"{oid}\n" for oid in heads))
        git.set_state("MERGE_MODE", "no-ff" * ("no-ff" in given))
        git.set_state("MERGE_MSG", message + note)
    if merged.conflicts:
        git.say("Automatic merge failed; fix conflicts and then commit the result.")
        return 1
    if given.any("squash", "no-commit"):
        git.warn("Automatic merge went well; stopped before committing as requested")
        return 0
    if "edit" in given:
        edited_by_user(git, "MERGE_MSG", message)
    path = f"{git.repo.directory}/MERGE_MSG"
    if "no-verify" not in given and (
        run_hook(git, "pre-merge-commit") or run_hook(git, "commit-msg", path)
    ):
        raise Stop("Not committing merge; use 'git commit' to complete the merge.")
    is_needless = (
        "no-ff" not in given and len(heads) > 1 and any(is_ancestor(git, head, it) for it in heads)
    )
    message = tidied(git.state("MERGE_MSG") or "", comments="edit" not in given)
    new = git.write_commit(merged.tree, [head] * (not is_needless) + list(heads), message)
    outcome = f"Merge made by the '{strategy}' strategy."
    git.say(f"{outcome}\n" * ("quiet" not in given), "")
    git.set_ref("HEAD", new, f"{action}: {outcome}")
    git.drop_state(*MERGE_STATE)
    return _finish(git, given, head, new)


def merge_into_head(git: Git, given: Arguments, named: dict[str, str], action: str) -> int:
    """`named` has each commit with the name that it was given by. `action` is for the log."""
    staging, head = git.the(Staging), git.head
    staging.refuse_conflicts("Merging")
    if git.state("MERGE_HEAD"):
        raise Fatal(
            "You have not concluded your merge (MERGE_HEAD exists).\nPlease, commit "
            "your changes before you merge."
        )
    if not head:
        switch_trees(git, git.tree_of(None), git.tree_of(oid := next(iter(named))), "merge")
        staging.save()
        git.set_ref("HEAD", oid, "initial pull")
        return 0
    git.refs.set("ORIG_HEAD", head)
    heads = {oid: named[oid] for oid in independent(git, [head, *named]) if oid != head}
    if not heads:
        git.say(
            f"Already up to date.{' (nothing to squash)' * ('squash' in given)}\n"
            * ("quiet" not in given),
            "",
        )
        return 0
    if "allow-unrelated-histories" not in given and not merge_bases(git, head, *heads):
        raise Fatal("refusing to merge unrelated histories")
    usual = {"false": "no-ff", "only": "ff-only"}.get(git.config.get("merge.ff"))
    manner, oid = given.last("ff", "no-ff", "ff-only") or usual, next(iter(heads))
    if manner == "no-ff" and "squash" in given:
        raise Fatal("options '--squash' and '--no-ff.' cannot be used together")
    forwards = (
        len(heads) == 1
        and manner != "no-ff"
        and given.get("strategy") != "ours"
        and is_ancestor(git, head, oid)
    )
    if manner == "ff-only" and not forwards:
        raise Fatal("Not possible to fast-forward, aborting.")
    if given.flag("autostash", git.config.flag("merge.autostash")):
        put_aside(git, _AUTOSTASH)
    try:
        return (
            _fast_forward(git, given, head, oid, action)
            if forwards
            else _merge(git, given, head, heads, action)
        )
    except Stop:
        bring_back(git, _AUTOSTASH)
        raise


@subcommand(
    "merge [<options>] [<commit>...] | --abort | --continue",
    f"{MERGE_OPTIONS} -m,--message= -F,--file= --abort --continue --quit",
)
def merge(git: Git, given: Arguments) -> int:
    if "quit" in given:
        git.drop_state(*MERGE_STATE)
    elif given.any("abort", "continue"):
        if not git.state("MERGE_HEAD"):
            raise Fatal(
                "There is no merge "
                f"{'to abort' if 'abort' in given else 'in progress'} (MERGE_HEAD missing)."
            )
        if "continue" in given:
            return commit(git, [])
        reset_to(git, git.head, "merge")
        bring_back(git, _AUTOSTASH)
    else:
        if not (given.operands or git.config.get(f"branch.{git.branch}.merge")):
            raise Fatal("No remote for the current branch.")
        named = {}
        for word in given.operands or ["@{u}"]:
            name = expand_name(git, "@{-1}" if word == "-" else word)
            if not (oid := resolve(git, name, "commit")):
                raise Stop(f"merge: {word} - not something we can merge")
            named[oid] = name if word == name or not given.operands else plain_name(name)
        return merge_into_head(git, given, named, f"merge {' '.join(named.values())}")
    return 0


@subcommand(
    "merge-file [<options>] <current> <base> <other>",
    "-p,--stdout -q,--quiet -L= --ours --theirs --union --diff3 --zdiff3 --marker-size=",
)
def merge_file(git: Git, given: Arguments) -> int:
    if len(given.operands) != 3:
        raise Stop(f"usage: git {merge_file.usage}", 129)
    ours, base, theirs = map(git.read_input, given.operands)
    if any(b"\0" in text[:8000] for text in (ours, base, theirs)):
        raise Stop("error: Cannot merge binary files", 255)
    names = given.all("L") + given.operands[len(given.all("L")) :]
    how = Strategy(git, ["diff-algorithm=myers"])
    how.style = given.last("diff3", "zdiff3") or how.style
    favor, size = (
        given.last("ours", "theirs", "union") or "",
        min(given.number("marker-size", 7), 1000),
    )
    data, conflicts = merge_texts(
        git, (base, ours, theirs), (names[1], names[0], names[2]), how, favor, size
    )
    if "stdout" in given:
        git.write(data)
    else:
        git.process.write_file(git.absolute(given.operands[0]), data)
    return min(conflicts, 127)


@subcommand(
    "merge-tree [--write-tree] [<options>] <branch1> <branch2>",
    "--write-tree --name-only --messages",
)
def merge_tree(git: Git, given: Arguments) -> int:
    if len(given.operands) != 2:
        raise Unsupported("merge-tree with other than two branches (use --write-tree A B)")
    left, right = (
        require(git, it, "commit", "merge-tree: {} - not something we can merge")
        for it in given.operands
    )
    merged = merge_commits(git, left, right, (given.operands[0], given.operands[1]), Strategy(git))
    git.say(merged.tree)
    for path in in_order(merged.conflicts):
        stages = enumerate(merged.conflicts[path], 1)
        lines = [f"{mode:06o} {oid} {stage}\t" for stage, (mode, oid) in stages if mode]
        for line in [""] if "name-only" in given else lines:
            git.say(line + git.quoted(path))
    if given.flag("messages", bool(merged.conflicts)):
        git.say("\n".join(["", *merged.messages]))
    return int(bool(merged.conflicts))
