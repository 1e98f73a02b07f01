"""reset."""

from __future__ import annotations

from anyshell.gitformat.index import in_order

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.revisions import may_be_path, peel, resolve, unknown
from ..core.session import Git
from ..core.staging import Staging
from ..core.worktree import Worktree
from ..diffs.pairs import pair_of
from ..history.standing import one_line
from ..merging.switching import (
    MERGE_STATE,
    PICK_STATE,
    WouldLoseWork,
    reset_files,
    reset_index,
    switch_trees,
    undo_merge,
)
from .files import FROM_FILE, listed_paths


def _list_unstaged(git: Git) -> None:
    staging = git.the(Staging)
    statuses = dict.fromkeys(staging.index.conflicts, "U")
    for path, item in git.the(Worktree).changes().items():
        statuses[path] = pair_of(path, staging.item(path), item).status
    if statuses:
        git.say("Unstaged changes after reset:")
        git.say("\n".join(f"{statuses[path]}\t{path}" for path in in_order(statuses)))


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


@subcommand(
    "reset [--mixed | --soft | --hard | --merge | --keep] [-q] [<commit>] [--] [<pathspec>...]",
    f"-q,--quiet --mixed --soft --hard --merge --keep --no-refresh {FROM_FILE}",
)
def reset(git: Git, given: Arguments) -> None:
    words, name = given.operands, "HEAD"
    if words and given.dashes != 0:
        if given.dashes or resolve(git, words[0], "tree") or words[0] == "HEAD":
            name = words.pop(0)
        elif not may_be_path(git, words[0]):
            raise unknown(git, words[0])
    oid, paths = resolve(git, name), listed_paths(git, given)
    mode = given.last("mixed", "soft", "hard", "merge", "keep") or "mixed"
    found = peel(git, oid, "tree" if paths else "commit")
    if not found and name != "HEAD":
        raise Fatal(f"Failed to resolve '{name}' as a valid {'tree' if paths else 'revision'}.")
    if paths:
        if mode != "mixed":
            raise Fatal(f"Cannot do {mode} reset with paths.")
        reset_index(git, found or git.tree_of(None), Pathspec.of(git, paths))
        git.the(Staging).save()
    else:
        reset_to(git, found, mode, name)
    if mode == "hard" and found and "quiet" not in given:
        git.say(f"HEAD is now at {one_line(git, found)}")
    elif mode == "mixed" and not given.any("quiet", "no-refresh"):
        _list_unstaged(git)
