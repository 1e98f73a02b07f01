"""reset."""

from __future__ import annotations

from anyshell.gitformat.index import in_order

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal
from ..core.pathspec import Pathspec
from ..core.revisions import may_be_path, peel, resolve, unknown
from ..core.session import Git
from ..core.staging import Staging
from ..core.worktree import Worktree
from ..diffs.pairs import pair_of
from ..history.standing import one_line
from ..merging.switching import (
    reset_index,
    reset_to,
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
