"""Where HEAD stands, and what is under way, in the words of `git status`."""

from __future__ import annotations

import re

from ..core.ancestry import ahead_and_behind
from ..core.dates import counted
from ..core.messages import subject_of
from ..core.names import plain_name, short_name, upstream_of
from ..core.revisions import peel, ref_named
from ..core.session import Git


def one_line(git: Git, oid: str) -> str:
    return f"{git.short(oid)} {subject_of(git.objects.commit(oid).message)}"


def tracking(git: Git, branch: str) -> tuple[str, tuple[int, int] | None] | None:
    """A branch's upstream and, unless that is gone, how far the branch is ahead and behind."""
    upstream = upstream_of(git, branch)
    if upstream is None:
        return None
    ours, theirs = git.refs.get(f"refs/heads/{branch}"), git.refs.get(upstream)
    return short_name(git, upstream), ahead_and_behind(
        git, ours, theirs
    ) if ours and theirs else None


def distance_text(counts: tuple[int, int] | None) -> str:
    """As "ahead 1, behind 2"."""
    if counts is None:
        return "gone"
    return ", ".join(
        f"{word} {n}" for word, n in zip(("ahead", "behind"), counts, strict=True) if n
    )


def tracking_text(git: Git) -> str:
    found = git.branch and git.head and tracking(git, git.branch)
    if not found:
        return ""
    name, counts = found
    if counts is None:
        text = f"is based on '{name}', but the upstream is gone."
        advice = '"git branch --unset-upstream" to fixup'
    elif all(counts):
        text = (
            f"and '{name}' have diverged,\nand have {counts[0]} and {counts[1]} different commits "
            "each, respectively."
        )
        advice = '"git pull" to merge the remote branch into yours'
    elif counts[0]:
        text = f"is ahead of '{name}' by {counted(counts[0], 'commit')}."
        advice = '"git push" to publish your local commits'
    elif counts[1]:
        text = f"is behind '{name}' by {counted(counts[1], 'commit')}, and can be fast-forwarded."
        advice = '"git pull" to update your local branch'
    else:
        return f"Your branch is up to date with '{name}'.\n"
    return f"Your branch {text}\n" + f"  (use {advice})\n" * git.config.flag(
        "advice.statushints", True
    )


def detached_text(git: Git) -> str:
    """As "HEAD detached at v1", or "" if the log does not say where."""
    for entry in reversed(git.refs.log("HEAD")):
        if found := re.fullmatch(r"checkout: moving from \S+ to (.*)", entry.message):
            ref = ref_named(git, found[1]) if found[1] != "HEAD" else None
            is_same = ref and peel(git, git.refs.get(ref), "commit") == entry.new
            name = (
                re.sub("^refs/(tags|remotes)/", "", ref)
                if ref and is_same
                else git.short(entry.new)
            )
            return f"HEAD detached {'at' if entry.new == git.head else 'from'} {name}"
    return ""


def rebased_branch(git: Git) -> str | None:
    name = git.state("rebase-merge/head-name")
    return name and plain_name(name.strip())


def _rebase_lines(git: Git, has_conflicts: bool) -> list[str]:
    def steps(name: str) -> list[str]:
        lines = (git.state(f"rebase-merge/{name}") or "").split("\n")
        kept = (line for line in lines if line.strip() and line[0] != "#")
        return [
            re.sub(r"\b[0-9a-f]{40}\b", lambda it: git.short(it[0]), line, count=1) for line in kept
        ]

    done, todo, lines = steps("done"), steps("git-rebase-todo"), []
    if done:
        lines.append(
            f"Last command{'s' * bool(done[1:])} done ({counted(len(done), 'command')} done):"
        )
        lines += [f"   {line}" for line in done[-2:]]
        lines += ["  (see more in file .git/rebase-merge/done)"] * bool(done[2:])
    else:
        lines.append("No commands done.")
    if todo:
        lines.append(
            f"Next command{'s' * bool(todo[1:])} to do ({counted(len(todo), 'remaining command')}):"
        )
        lines += [
            *(f"   {line}" for line in todo[:2]),
            '  (use "git rebase --edit-todo" to view and edit)',
        ]
    else:
        lines.append("No commands remaining.")
    onto, branch = git.short((git.state("rebase-merge/onto") or "").strip()), rebased_branch(git)
    what = "" if branch == "detached HEAD" else f" branch '{branch}' on '{onto}'"
    if has_conflicts:
        return [
            *lines,
            f"You are currently rebasing{what}.",
            '  (fix conflicts and then run "git rebase --continue")',
            '  (use "git rebase --skip" to skip this patch)',
            '  (use "git rebase --abort" to check out the original branch)',
        ]
    if git.state("MERGE_MSG") is not None:
        return [
            *lines,
            f"You are currently rebasing{what}.",
            '  (all conflicts fixed: run "git rebase --continue")',
        ]
    return [
        *lines,
        "You are currently editing a commit "
        f"{f'while rebasing{what}' if what else 'during a rebase'}.",
        '  (use "git commit --amend" to amend the current commit)',
        '  (use "git rebase --continue" once you are satisfied with your changes)',
    ]


def _picking_lines(git: Git, has_conflicts: bool) -> list[str]:
    todo = git.state("sequencer/todo") or ""
    for verb, name in (("cherry-pick", "CHERRY_PICK_HEAD"), ("revert", "REVERT_HEAD")):
        oid = (git.state(name) or "").strip()
        if oid or todo.startswith(verb.removeprefix("cherry-")):
            advice = "fix conflicts and run" if has_conflicts else "all conflicts fixed: run"
            is_single = oid and not (todo and verb == "cherry-pick")
            return [
                f"You are currently {verb}ing commit {git.short(oid)}."
                if is_single
                else f"{verb.capitalize()} currently in progress.",
                f'  ({advice} "git {verb} --continue")'
                if is_single or has_conflicts
                else f'  (run "git {verb} --continue" to continue)',
                f'  (use "git {verb} --skip" to skip this patch)',
                f'  (use "git {verb} --abort" to cancel the {verb} operation)',
            ]
    return []


def operations(git: Git, has_conflicts: bool) -> list[list[str]]:
    """A paragraph for each operation that has begun and not ended."""
    names, found = git.files.list(git.repo.directory), []
    if "MERGE_HEAD" in names and has_conflicts:
        advice = (
            '  (fix conflicts and run "git commit")',
            '  (use "git merge --abort" to abort the merge)',
        )
        found.append(["You have unmerged paths.", *advice])
    elif "MERGE_HEAD" in names:
        found.append(
            [
                "All conflicts fixed but you are still merging.",
                '  (use "git commit" to conclude merge)',
            ]
        )
    elif "rebase-apply" in names:
        found.append(
            [
                "You are in the middle of an am session.",
                '  (fix conflicts and then run "git am --continue")',
                '  (use "git am --skip" to skip this patch)',
                '  (use "git am --abort" to restore the original branch)',
            ]
        )
    elif "rebase-merge" in names:
        found.append(_rebase_lines(git, has_conflicts))
    elif not names.keys().isdisjoint(("sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD")):
        found.append(_picking_lines(git, has_conflicts))
    if "BISECT_LOG" in names:
        start = (git.state("BISECT_START") or "").strip()
        start = git.short(start) if len(start) == 40 and start in git.objects else start
        advice = ('  (use "git bisect reset" to get back to the original branch)', "")
        found.append([f"You are currently bisecting, started from branch '{start}'.", advice[0]])
    return [lines for lines in found if lines]
