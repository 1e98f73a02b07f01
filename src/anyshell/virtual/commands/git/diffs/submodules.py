"""What has changed inside the submodules that are checked out."""

from __future__ import annotations

from anyshell.gitformat import git_directory

from ..core.pathspec import EVERYTHING, Pathspec
from ..core.scanning import Untracked
from ..core.session import Git
from ..core.staging import Staging
from ..core.worktree import Worktree
from .pairs import staged_changes


def dirty_submodules(git: Git, pathspec: Pathspec) -> dict[str, tuple[bool, bool]]:
    """For each that has either: whether it has changed files, and whether untracked ones."""
    found = {}
    for path in pathspec.select(git.the(Staging).current().submodules):
        if git.the(Worktree).is_folder(f"{path}/") and git_directory(git.files, git.root + path):
            with git.elsewhere(git.root + path) as inner:
                changed = (
                    staged_changes(inner, inner.tree_of(inner.head))
                    or inner.the(Worktree).changes()
                )
                state = bool(changed), bool(Untracked(inner, EVERYTHING).paths)
            if any(state):
                found[path] = state
    return found
