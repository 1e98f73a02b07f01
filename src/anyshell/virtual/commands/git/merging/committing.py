"""What every command that makes a commit on the current branch shares."""

from __future__ import annotations

from ..core.dates import date_style
from ..core.messages import subject_of
from ..core.session import Git
from ..diffs.output import show_summary


def announce(git: Git, oid: str, *, with_date: bool = False) -> None:
    """The lines that begin `[main 1a2b3c4] Subject`."""
    commit = git.objects.commit(oid)
    author, root = commit.author, " (root-commit)" * (not commit.parents and not with_date)
    git.say(
        f"[{git.branch or 'detached HEAD'}{root} {git.short(oid)}] {subject_of(commit.message)}"
    )
    if author[:2] != commit.committer[:2]:
        git.say(f" Author: {author.name} <{author.email}>")
    if with_date:
        git.say(f" Date: {date_style('default', git.env)(author)}")
    if len(commit.parents) < 2:
        show_summary(git, git.tree_of(next(iter(commit.parents), None)), commit.tree, "shortstat")


def conflict_note(paths: list[str]) -> str:
    return "\n# Conflicts:\n" + "".join(f"#\t{path}\n" for path in paths) if paths else ""
