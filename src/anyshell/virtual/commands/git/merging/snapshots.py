"""Local changes as a commit, which is what a stash is."""

from __future__ import annotations

from anyshell.gitformat import EMPTY_TREE, Commit

from ..core.errors import Stop
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.session import Git
from ..core.staging import Staging, edit_tree
from ..core.worktree import Worktree
from ..diffs.pairs import staged_changes, tree_changes
from ..history.standing import one_line
from .switching import WouldLoseWork, reset_index, reset_to, unstage_all_but_new
from .trees import Strategy, check_out_merge, merge_trees

STASH = "refs/stash"
_LABELS = "Stash base", "Updated upstream", "Stashed changes"


def snapshot(
    git: Git,
    message: str = "",
    pathspec: Pathspec = EVERYTHING,
    untracked: list[str] | None = None,
    *,
    only_staged: bool = False,
) -> Commit | None:
    """The commit that holds the local changes, or `None` if there are none."""
    head, staging, worktree = git.head, git.the(Staging), git.the(Worktree)
    if not head:
        raise Stop("You do not have the initial commit yet")
    if staging.index.conflicts:
        git.say("\n".join(f"{path}: needs merge" for path in staging.index.conflicts))
        raise Stop("")
    changes = {} if only_staged else worktree.changes(pathspec, git.objects.write)
    staged = staged_changes(git, git.tree_of(head), pathspec)
    if not (changes or staged or untracked):
        return None
    for pair in () if only_staged else staged:
        if pair.status == "D":
            changes[pair.path] = worktree.item(pair.path, git.objects.write)
    branch = git.branch or "(no branch)"
    where = f"{branch}: {one_line(git, head)}"
    index_tree = git.the(Staging).write_tree()
    parents = [head, git.write_commit(index_tree, [head], f"index on {where}\n")]
    if untracked is not None:
        tree = edit_tree(
            git, EMPTY_TREE, {it: worktree.item(it, git.objects.write) for it in untracked}
        )
        parents.append(git.write_commit(tree, [], f"untracked files on {where}\n"))
    title = f"On {branch}: {message}" if message else f"WIP on {where}"
    return git.objects.commit(git.write_commit(edit_tree(git, index_tree, changes), parents, title))


def restore_snapshot(
    git: Git, commit: Commit, *, with_index: bool = False, quiet: bool = False
) -> bool:
    """Whether the changes came back without a conflict."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    if staging.index.conflicts:
        git.say("\n".join(f"{path}: needs merge" for path in staging.index.conflicts))
        return False
    base, staged, *others = map(git.tree_of, commit.parents)
    present = index_tree = staging.write_tree()
    if with_index and staged not in (base, present):
        index_tree, conflicts, _ = merge_trees(git, [base, present, staged], _LABELS, Strategy(git))
        if conflicts:
            raise Stop("error: conflicts in index. Try without --index.")
    merged = merge_trees(git, [base, present, commit.tree], _LABELS, Strategy(git))
    is_clean = not merged.conflicts
    try:
        check_out_merge(git, present, merged, quiet=quiet)
        if base == commit.tree and not quiet:
            git.say("Already up to date.")
    except WouldLoseWork as refusal:
        git.warn(str(refusal))
        is_clean = False
    if is_clean and index_tree != present:
        reset_index(git, index_tree, EVERYTHING)
    elif is_clean:
        unstage_all_but_new(git, tree_changes(git, present, merged.tree))
    staging.save()
    files = [each for tree in others for each in git.objects.files(tree)]
    taken = [path for path, _ in files if worktree.status_of(path)]
    worktree.check_out([each for each in files if each[0] not in taken], stage=False)
    if taken:
        git.warn(
            "".join(f"{path} already exists, no checkout\n" for path in taken)
            + "error: could not restore untracked files from stash"
        )
    return is_clean and not taken


def put_aside(git: Git, name: str) -> None:
    """`--autostash`: keeps the local changes under a name in the Git directory."""
    if made := snapshot(git, "autostash"):
        git.set_state(name, made.oid + "\n")
        git.say(f"Created autostash: {git.short(made.oid)}")
        reset_to(git, git.head, "hard")


def bring_back(git: Git, name: str) -> None:
    if oid := (git.state(name) or "").strip():
        git.drop_state(name)
        if restore_snapshot(git, git.objects.commit(oid), quiet=True):
            git.warn("Applied autostash.")
            return
        git.set_ref(STASH, oid, "autostash")
        git.warn(
            "Applying autostash resulted in conflicts.\nYour changes are safe in the stash.\n"
            'You can run "git stash pop" or "git stash drop" at any time.'
        )
