"""Moving the index and the working tree from one tree to another, without losing local work."""

from __future__ import annotations

from stat import S_IFDIR

from anyshell.gitformat import GITLINK, TREE, Item
from anyshell.gitformat.index import INTENT_TO_ADD

from ..core.errors import Fatal, Stop
from ..core.ignores import Ignores
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.scanning import Untracked
from ..core.session import Git
from ..core.staging import ABSENT, Staging, check_path, item_at
from ..core.worktree import Worktree
from ..diffs.pairs import Pair, staged_changes, tree_changes

MERGE_STATE = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "AUTO_MERGE")
PICK_STATE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")


class WouldLoseWork(Stop):
    pass


def _in_the_way(git: Git, path: str, leaving: set[str]) -> list[str]:
    """The untracked files that a new file would take the place of. Ignored ones do not count."""
    worktree, index = git.the(Worktree), git.the(Staging).index
    place = path
    while not worktree.is_folder(place[: place.rfind("/") + 1]):
        place = place.rpartition("/")[0]
    status = worktree.status_of(place)
    if status is None or place in leaving:
        return []
    if status.kind != S_IFDIR:
        return [] if place not in index and git.the(Ignores).ignores(place) else [place]
    pathspec = Pathspec.exactly(git, f"{path}/")
    staying = [it for it in pathspec.select(index.paths()) if it not in leaving]
    return staying + Untracked(git, pathspec).paths


def switch_trees(git: Git, old: str, new: str, action: str = "checkout") -> None:
    """Carries local changes along, or raises `WouldLoseWork` before anything is touched."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    pairs = tree_changes(git, old, new)
    leaving = {pair.path for pair in pairs if pair.status == "D"}
    wanted: dict[str, Item] = {}
    changed, overwritten, removed = [], [], []
    for _, _, path, before, after, _ in pairs:
        check_path(path)
        staged = staging.item(path)
        if staged == after:
            if (
                after == ABSENT
                and worktree.item(path) != ABSENT
                and not git.the(Ignores).ignores(path)
            ):
                removed.append(path)
            continue
        wanted[path] = after
        if staged != before or path in staging.index.conflicts:
            changed.append(path)
        elif staged == ABSENT:
            overwritten += _in_the_way(git, path, leaving) if after[0] != GITLINK else []
        elif staged[0] != GITLINK and (present := worktree.item(path)) != staged:
            if present != ABSENT:
                changed.append(path)
            elif after != ABSENT:
                overwritten += _in_the_way(git, path, leaving)
    deed = "switch branches" if action == "checkout" else action
    untracked = "The following untracked working tree files would be"
    complaints = [
        f"error: {what} by {action}:\n"
        + "".join(f"\t{path}\n" for path in dict.fromkeys(paths))
        + f"Please {advice} them before you {deed}.\n"
        for paths, what, advice in (
            (
                changed,
                "Your local changes to the following files would be overwritten",
                "commit your changes or stash",
            ),
            (overwritten, f"{untracked} overwritten", "move or remove"),
            (removed, f"{untracked} removed", "move or remove"),
        )
        if paths
    ]
    if complaints:
        raise WouldLoseWork("".join(complaints) + "Aborting")
    worktree.check_out(wanted.items())


def differences_from(git: Git, tree: str, pathspec: Pathspec) -> dict[str, Item]:
    """What a tree has at each path where the index has something else."""
    index = git.the(Staging).index
    wanted = {pair.path: pair.old for pair in staged_changes(git, tree, pathspec)}
    unsettled = [path for path, entry in index.entries.items() if entry.flags & INTENT_TO_ADD]
    for path in pathspec.select([*index.conflicts, *unsettled]):
        item = item_at(git, tree, path)
        wanted[path] = ABSENT if item[0] == TREE else item
    return wanted


def reset_index(git: Git, tree: str, pathspec: Pathspec) -> None:
    for path, item in differences_from(git, tree, pathspec).items():
        git.the(Staging).put(path, item)


def unstage_all_but_new(git: Git, pairs: list[Pair]) -> None:
    """The new files come last, since one of them may have taken the place of a folder."""
    for pair in sorted(pairs, key=lambda pair: pair.status == "A"):
        git.the(Staging).put(pair.path, pair.new if pair.status == "A" else pair.old)


def reset_files(git: Git, tree: str, pathspec: Pathspec) -> None:
    """Makes the index and the tracked files match a tree, whatever they held."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    wanted = {path: staging.item(path) for path in worktree.changes(pathspec)}
    worktree.check_out((wanted | differences_from(git, tree, pathspec)).items())


def undo_merge(git: Git, tree: str, name: str = "HEAD") -> None:
    """As `reset --merge`: what is staged goes, and changes that are not staged stay."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    wanted = differences_from(git, tree, Pathspec())
    for path in wanted:
        present = worktree.item(path)
        if path not in staging.index.conflicts and present not in (staging.item(path), ABSENT):
            raise Stop(
                f"error: Entry '{path}' not uptodate. Cannot merge.\n"
                f"fatal: Could not reset index file to revision '{name}'.",
                128,
            )
    worktree.check_out(wanted.items())


def reset_to(git: Git, oid: str | None, mode: str, name: str = "HEAD") -> None:
    """Moves the current branch and, as far as the mode says, the index and the files."""
    tree, head, staging = git.tree_of(oid), git.head, git.the(Staging)
    if mode in ("soft", "keep") and (staging.index.conflicts or git.state("MERGE_HEAD")):
        raise Fatal(f"Cannot do a {mode} reset in the middle of a merge.")
    if mode == "hard":
        reset_files(git, tree, EVERYTHING)
    elif mode == "merge":
        undo_merge(git, tree, name)
    elif mode != "soft":
        try:
            switch_trees(git, git.tree_of(head) if mode == "keep" else tree, tree, "reset")
        except WouldLoseWork as refusal:
            raise Stop(
                f"{refusal}\nfatal: Could not reset index file to revision '{name}'.", 128
            ) from None
        reset_index(git, tree, EVERYTHING)
    if mode != "soft":
        staging.save()
    if head:
        git.refs.set("ORIG_HEAD", head)
    if oid:
        git.set_ref("HEAD", oid, f"reset: moving to {name}")
    git.drop_state(*MERGE_STATE, *PICK_STATE)
    if (git.state("sequencer/todo") or "").count("\n") == 1:
        git.drop_state("sequencer")
