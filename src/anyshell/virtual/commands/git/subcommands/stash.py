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
from ..core.staging import Staging
from ..core.worktree import Worktree
from ..diffs.output import refined, show_pairs
from ..diffs.pairs import by_path, tree_changes
from ..diffs.settings import DIFF_OPTIONS, DiffSettings
from ..merging.snapshots import STASH, restore_snapshot, snapshot
from ..merging.switching import reset_files, reset_to, switch_trees
from .checkout import checkout
from .files import FROM_FILE, listed_paths
from .log import drop_logged, log
from .status import Status

_SAVING = "-q,--quiet -m,--message= -u,--include-untracked -a,--all -k,--keep-index -S,--staged"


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
