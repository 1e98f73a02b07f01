"""stash."""

from __future__ import annotations

import re

from anyshell.gitformat import EMPTY_TREE, Commit

from ..core.arguments import Arguments, Subcommand, subcommand
from ..core.errors import Fatal, Stop
from ..core.ignores import Ignores
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.revisions import resolve
from ..core.scanning import Untracked
from ..core.session import Git
from ..core.staging import Staging, edit_tree
from ..core.worktree import Worktree
from ..diffs.output import refined, show_pairs
from ..diffs.pairs import by_path, staged_changes, tree_changes
from ..diffs.settings import DIFF_OPTIONS, DiffSettings
from ..history.standing import one_line
from ..merging.switching import WouldLoseWork, reset_files, reset_index, switch_trees
from ..merging.trees import Strategy, check_out_merge, merge_trees
from .checkout import checkout
from .files import FROM_FILE, listed_paths
from .log import drop_logged, log
from .reset import reset_to
from .status import Status

STASH = "refs/stash"
_LABELS = "Stash base", "Updated upstream", "Stashed changes"
_SAVING = "-q,--quiet -m,--message= -u,--include-untracked -a,--all -k,--keep-index -S,--staged"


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


def _save(git: Git, given: Arguments, message: str, paths: list[str]) -> None:
    staging, pathspec, untracked = git.the(Staging), Pathspec.of(git, paths), None
    if given.any("include-untracked", "all"):
        found = Untracked(git, pathspec, Ignores(git, standard="all" not in given)).paths
        untracked = [path for path in found if not path.endswith("/")]
    elif missing := pathspec.unmatched(staging.index.paths()):
        lines = (
            f"error: pathspec '{it.word}' did not match any file(s) known to git\n"
            for it in missing
        )
        raise Stop("".join(lines) + "Did you forget to 'git add'?")
    made = snapshot(git, message, pathspec, untracked, only_staged="staged" in given)
    if made is None:
        git.say("No local changes to save\n" * ("quiet" not in given), "")
        return
    head_tree, index_tree = map(git.tree_of, made.parents[:2])
    if "staged" in given:
        switch_trees(git, index_tree, head_tree, "stash")
    git.set_ref(STASH, made.oid, made.message)
    if "quiet" not in given:
        git.say(f"Saved working directory and index state {made.message}")
    for path in untracked or ():
        git.the(Worktree).remove(path)
    if not (pathspec or "staged" in given):
        reset_to(git, git.head, "hard")
    if "staged" not in given and (pathspec or "keep-index" in given):
        reset_files(git, index_tree if "keep-index" in given else head_tree, pathspec)
    staging.save()


@subcommand("stash push [<options>] [-m <message>] [--] [<pathspec>...]", f"{_SAVING} {FROM_FILE}")
def _push(git: Git, given: Arguments) -> None:
    _save(git, given, given.get("message", ""), listed_paths(git, given))


@subcommand("stash save [<options>] [<message>]", _SAVING)
def _save_with_message(git: Git, given: Arguments) -> None:
    _save(git, given, " ".join(given.operands) or given.get("message", ""), [])


def _entry(git: Git, words: list[str]) -> tuple[str, Commit]:
    if words[1:]:
        raise Stop("Too many revisions specified: " + " ".join(f"'{word}'" for word in words))
    if not words and not git.refs.get(STASH):
        raise Stop("No stash entries found.")
    name = words[0] if words else "0"
    name = f"{STASH}@{{{name}}}" if name.isdigit() and len(name) < 7 else name
    if not (oid := resolve(git, name, "commit")):
        raise Stop(f"error: {name} is not a valid reference")
    if len((commit := git.objects.commit(oid)).parents) < 2:
        raise Fatal(f"'{name}' is not a stash-like commit")
    return name, commit


def _number(name: str) -> int:
    if not (found := re.fullmatch(r"(?:refs/)?stash(?:@\{([0-9]+)\})?", name)):
        raise Stop(f"error: '{name}' is not a stash reference")
    return int(found[1] or 0)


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
        for pair in tree_changes(git, present, merged.tree):
            if pair.status != "A":
                staging.put(pair.path, pair.old)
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


def _applied(git: Git, given: Arguments, commit: Commit) -> bool:
    has_conflicts = bool(git.the(Staging).index.conflicts)
    is_clean = restore_snapshot(git, commit, with_index="index" in given, quiet="quiet" in given)
    if "quiet" not in given and not has_conflicts:
        Status(git, EVERYTHING).write_long()
    return is_clean


def _dropped(git: Git, given: Arguments, name: str, commit: Commit) -> None:
    drop_logged(git, STASH, _number(name))
    if entries := git.refs.log(STASH):
        git.refs.set(STASH, entries[-1].new)
    else:
        git.refs.delete(STASH)
    if "quiet" not in given:
        git.say(f"Dropped {name} ({commit.oid})")


@subcommand("stash apply [--index] [-q] [<stash>]", "-q,--quiet --index")
def _apply(git: Git, given: Arguments) -> int:
    return int(not _applied(git, given, _entry(git, given.operands)[1]))


@subcommand("stash pop [--index] [-q] [<stash>]", "-q,--quiet --index")
def _pop(git: Git, given: Arguments) -> int:
    name, commit = _entry(git, given.operands)
    _number(name)
    if not _applied(git, given, commit):
        git.say("The stash entry is kept in case you need it again.")
        return 1
    _dropped(git, given, name, commit)
    return 0


@subcommand("stash drop [-q] [<stash>]", "-q,--quiet")
def _drop(git: Git, given: Arguments) -> None:
    _dropped(git, given, *_entry(git, given.operands))


@subcommand("stash branch <branchname> [<stash>]")
def _branch(git: Git, given: Arguments) -> int:
    if not given.operands:
        raise Stop("No branch name specified")
    name, commit = _entry(git, given.operands[1:])
    checkout(git, ["-b", given.operands[0], commit.parents[0]])
    return _pop(git, ["--index", name])


@subcommand(
    "stash show [-u | --only-untracked] [<diff-options>] [<stash>]",
    DIFF_OPTIONS.replace("-p,-u,", "-p,") + "-u,--include-untracked --only-untracked",
)
def _show(git: Git, given: Arguments) -> int:
    commit = _entry(git, given.operands)[1]
    has_options = any(key not in ("include-untracked", "only-untracked") for key in given)
    settings = DiffSettings(git, given, ("patch" if has_options else "stat",))
    pairs = (
        []
        if "only-untracked" in given
        else tree_changes(git, git.tree_of(commit.parents[0]), commit.tree)
    )
    if given.any("include-untracked", "only-untracked") and commit.parents[2:]:
        pairs = by_path(pairs + tree_changes(git, EMPTY_TREE, git.tree_of(commit.parents[2])))
    return show_pairs(git, refined(git, pairs, settings), settings)


@subcommand("stash list [<log-options>]", "*")
def _list(git: Git, given: Arguments) -> int:
    words = ["--format=%gd: %gs", "-g", "--first-parent", *given.operands, STASH, "--"]
    return log(git, words) if git.refs.get(STASH) else 0


@subcommand("stash clear")
def _clear(git: Git, given: Arguments) -> None:
    git.refs.delete(STASH)


@subcommand("stash create [<message>]")
def _create(git: Git, given: Arguments) -> None:
    if made := snapshot(git, " ".join(given.operands)):
        git.say(made.oid)


@subcommand("stash store [-m <message>] [-q] <commit>", "-q,--quiet -m,--message=")
def _store(git: Git, given: Arguments) -> None:
    git.set_ref(
        STASH,
        _entry(git, given.operands)[1].oid,
        given.get("message", 'Created via "git stash store".'),
    )


_ACTIONS: dict[str, Subcommand] = {
    action.usage.split()[1]: action
    for action in (
        _push,
        _save_with_message,
        _apply,
        _pop,
        _drop,
        _branch,
        _show,
        _list,
        _clear,
        _create,
        _store,
    )
}


@subcommand(f"stash [{' | '.join(_ACTIONS)}] [<options>]", "*")
def stash(git: Git, given: Arguments) -> int:
    words = given.operands
    if not words or words[0].startswith("-"):
        return _push(git, words)
    if words[0] not in _ACTIONS:
        raise Fatal(
            "subcommand wasn't specified; 'push' can't be assumed due to unexpected "
            f"token '{words[0]}'"
        )
    return _ACTIONS[words[0]](git, words[1:])
