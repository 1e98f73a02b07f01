"""Making, or undoing, one commit's change on top of the index."""

from __future__ import annotations

from anyshell.gitformat import Commit

from ..core.errors import Stop
from ..core.messages import subject_of
from ..core.session import Git
from ..core.staging import Staging
from .trees import Merged, Strategy, check_out_merge, merge_trees


def label_of(git: Git, commit: Commit) -> str:
    return f"{git.short(commit.oid)} ({subject_of(commit.message)})"


def parent_for(commit: Commit, mainline: int) -> str | None:
    if commit.parents[1:] and not mainline:
        raise Stop(f"error: commit {commit.oid} is a merge but no -m option was given.", 128)
    if mainline > max(1, len(commit.parents)):
        raise Stop(f"error: commit {commit.oid} does not have parent {mainline}", 128)
    return commit.parents[max(0, mainline - 1)] if commit.parents else None


def replay(
    git: Git,
    commit: Commit,
    parent: str | None,
    how: Strategy,
    *,
    reverts: bool = False,
    quiet: bool = False,
) -> Merged:
    """With `quiet`, the merge's messages are shown only if it has conflicts."""
    present, own = git.the(Staging).write_tree(), label_of(git, commit)
    before = git.tree_of(parent), f"parent of {own}" if parent else "(empty tree)"
    base, other = ((commit.tree, own), before) if reverts else (before, (commit.tree, own))
    merged = merge_trees(git, [base[0], present, other[0]], (base[1], "HEAD", other[1]), how)
    check_out_merge(git, present, merged, quiet=quiet and not merged.conflicts)
    return merged
