"""checkout, switch and restore."""

from __future__ import annotations

from anyshell.gitformat import EMPTY_TREE, NO_OBJECT, Item
from anyshell.gitformat.index import INTENT_TO_ADD

from ..core.ancestry import between
from ..core.arguments import Arguments, subcommand
from ..core.branches import check_new_branch, make_branch
from ..core.dates import counted
from ..core.errors import Fatal, Stop, hint
from ..core.names import holder_of, tracking_ref
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.programs import run_hook
from ..core.revisions import expand_name, peel, ref_named, resolve, tips_of
from ..core.session import Git
from ..core.staging import ABSENT, Staging
from ..core.worktree import Worktree
from ..diffs.pairs import tree_changes
from ..history.standing import one_line, tracking_text
from ..merging.switching import (
    MERGE_STATE,
    PICK_STATE,
    WouldLoseWork,
    reset_files,
    switch_trees,
    unstage_all_but_new,
)
from ..merging.trees import Strategy, check_out_merge, merge_texts, merge_trees
from .files import FROM_FILE, listed_paths

_DETACHED = """\
Note: switching to '{}'.

HEAD is now detached: commits that you make here belong to no branch. To keep them, use
'git switch -c <new-branch-name>'. To go back, use 'git switch -'.
"""
_SWITCHING = (
    "-q,--quiet -f,--force -d,--detach -t,--track --orphan= -m,--merge --guess "
    "--no-progress --ignore-other-worktrees"
)
_RESTORING = f"-2,--ours -3,--theirs --conflict= --overlay {FROM_FILE}"


def _guess(git: Git, name: str, given: Arguments) -> str | None:
    """The one remote's branch of this name."""
    remotes = git.config.subsections("remote") if "no-guess" not in given else []
    refs = (tracking_ref(git, remote, f"refs/heads/{name}") for remote in remotes)
    found = [ref for ref in refs if ref and git.refs.get(ref)]
    return found[0] if len(found) == 1 else None


def _revision(git: Git, word: str) -> str | None:
    tips = tips_of(git, word) if "..." in word else None
    if tips:
        return tips[0].oid if tips[0].side == "=" else None
    return git.refs.get(f"refs/heads/{word}") or resolve(git, word)


def _carry_over(git: Git, old: str, new: str, name: str) -> None:
    """`checkout -m`: merges the local changes into the new tree."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    local = staging.tree(worktree.changes(keep=git.objects.write), store=True)
    merged = merge_trees(git, [old, new, local], (git.branch or "", name, "local"), Strategy(git))
    reset_files(git, new, EVERYTHING)
    check_out_merge(git, new, merged, quiet=True)
    pairs = tree_changes(git, new, merged.tree)
    unstage_all_but_new(git, [pair for pair in pairs if pair.path not in merged.conflicts])


def _move_files(git: Git, given: Arguments, new: str, name: str) -> None:
    staging, old = git.the(Staging), git.tree_of(git.head)
    if given.any("force", "discard-changes"):
        reset_files(git, new, EVERYTHING)
    elif staging.index.conflicts:
        git.say("\n".join(f"{path}: needs merge" for path in staging.index.conflicts))
        raise Stop("error: you need to resolve your current index first")
    else:
        try:
            switch_trees(git, old, new)
        except WouldLoseWork as refusal:
            if "merge" not in given or "untracked" in str(refusal):
                raise
            _carry_over(git, old, new, name)
    staging.save()
    if not given.any("quiet", "force", "discard-changes"):
        worktree = git.the(Worktree)
        changes = worktree.changes() | {it: worktree.item(it) for it in staging.index.conflicts}
        for pair in tree_changes(git, new, staging.tree(changes)):
            git.say(f"{pair.status}\t{git.quoted(pair.path)}")


def _say_farewell(git: Git, old: str, new: str) -> None:
    """Before a detached HEAD is left."""
    kept = filter(None, (peel(git, oid, "commit") for oid in git.refs.all().values()))
    lost = between(git, [new, *kept], [old])
    if not lost:
        git.warn(f"Previous HEAD position was {one_line(git, old)}")
        return
    listed = "".join(f"  {one_line(git, commit.oid)}\n" for commit in lost[:5])
    git.warn(
        f"Warning: you are leaving {counted(len(lost), 'commit')} behind, not connected to\n"
        f"any of your branches:\n\n{listed}\n"
        f"To keep what is left behind, use:\n\n git branch <new-branch-name> {git.short(old)}\n"
    )


def switch_to(
    git: Git,
    given: Arguments,
    name: str,
    new_branch: str = "",
    *,
    may_exist: bool = False,
    empty: bool = False,
) -> int:
    """Checks out a branch or a commit, which `new_branch` starts from if that is given."""
    old, old_branch, quiet = git.head, git.branch, "quiet" in given
    oid = peel(git, _revision(git, name), "commit")
    if oid is None and (old or name != "HEAD"):
        raise Fatal(f"Cannot switch branch to a non-commit '{name}'")
    ref = (
        f"refs/heads/{name}" if "detach" not in given and git.refs.get(f"refs/heads/{name}") else ""
    )
    if new_branch:
        ref = check_new_branch(git, new_branch, force=may_exist, may_be_current=True)
    elif (
        ref
        and "ignore-other-worktrees" not in given
        and (holder := holder_of(git, ref, elsewhere=True))
    ):
        raise Fatal(f"'{name}' is already checked out at '{holder}'")
    existed = bool(ref and git.refs.get(ref))
    if oid and (name != "HEAD" or not new_branch or empty or given.any("force", "orphan")):
        _move_files(git, given, EMPTY_TREE if empty else git.tree_of(oid), name)
    if name == "HEAD" and not (new_branch or "detach" in given):
        git.say(tracking_text(git) * (not quiet), "")
        return 0
    if old and oid and not old_branch and old != oid and not quiet:
        _say_farewell(git, old, oid)
    if new_branch and oid and "orphan" not in given:
        make_branch(git, new_branch, oid, name, given)
    git.point_head(
        ref or str(oid), f"checkout: moving from {old_branch or old} to {new_branch or name}"
    )
    git.drop_state(*MERGE_STATE, *PICK_STATE)
    if not quiet:
        if not ref:
            if (
                old_branch
                and "detach" not in given
                and git.config.flag("advice.detachedhead", True)
            ):
                git.warn(_DETACHED.format(name))
            git.warn(f"HEAD is now at {one_line(git, str(oid))}")
        elif git.branch == old_branch:
            git.warn(f"{'Reset branch' if new_branch else 'Already on'} '{git.branch}'")
        else:
            how = "and reset " if new_branch and existed else "a new " * bool(new_branch)
            git.warn(f"Switched to {how}branch '{git.branch}'")
        git.say(tracking_text(git) * existed, "")
    return run_hook(git, "post-checkout", old or NO_OBJECT, oid or NO_OBJECT, "1")


def _new_branch(given: Arguments, create: str, reset: str) -> tuple[str, bool]:
    name = given.get(create) or given.get(reset) or given.get("orphan", "")
    if not name and "track" in given:
        name = (
            "".join(given.operands[:1])
            .removeprefix("refs/")
            .removeprefix("remotes/")
            .partition("/")[2]
        )
        if not name:
            raise Fatal(f"missing branch name; try -{create[0]}")
    return name, reset in given


def _resolved(git: Git, path: str, given: Arguments) -> Item:
    """What to write for a file that has a conflict."""
    stages = git.the(Staging).index.conflicts[path]
    if side := given.last("ours", "theirs"):
        if (entry := stages.get(2 + (side == "theirs"))) is None:
            raise Stop(f"error: path '{path}' does not have {side[:-1]} version")
        return entry.item
    if not given.any("merge", "conflict"):
        raise Stop(f"error: path '{path}' is unmerged")
    if not (2 in stages and 3 in stages):
        raise Stop(f"error: path '{path}' does not have all necessary versions")
    how = Strategy(git, ["diff-algorithm=myers"])
    how.style = given.get("conflict", how.style)
    texts = [git.objects.blob(stages[n].oid) if n in stages else b"" for n in (1, 2, 3)]
    return stages[2].mode, git.objects.hold(
        "blob", merge_texts(git, texts, ("base", "ours", "theirs"), how)[0]
    )


def _restore(
    git: Git,
    given: Arguments,
    pathspec: Pathspec,
    tree: str | None,
    *,
    to_index: bool,
    to_files: bool,
    overlay: bool,
) -> int:
    """From a tree, or else from the index. Gives the number of files that were written."""
    staging, worktree = git.the(Staging), git.the(Worktree)
    index = staging.index
    wanted: dict[str, Item] = {}
    if not (tree and overlay):
        wanted = {it: ABSENT if tree else staging.item(it) for it in pathspec.select(index.paths())}
    if tree:
        wanted |= {it.path: it.new for it in tree_changes(git, EMPTY_TREE, tree, pathspec)}
    if missing := pathspec.unmatched(wanted):
        raise Stop(
            "\n".join(
                f"error: pathspec '{it.word}' did not match any file(s) known to git"
                for it in missing
            )
        )
    changes = worktree.changes(pathspec) if to_files else {}
    unsettled = {}
    for path in () if tree else pathspec.select(index.conflicts):
        del wanted[path]
        if given.any("force", "ignore-unmerged") and not given.any("ours", "theirs"):
            git.warn(f"warning: path '{path}' is unmerged")
        else:
            unsettled[path] = _resolved(git, path, given)
    if not tree:
        wanted = {it: wanted[it] for it in changes if not index.entries[it].flags & INTENT_TO_ADD}
    stale = {
        path: item
        for path, item in wanted.items()
        if to_files and (changes.get(path, staging.item(path)) != item or path in index.conflicts)
    }
    worktree.check_out(stale.items(), stage=to_index or not tree)
    worktree.check_out(unsettled.items(), stage=False)
    for path, item in wanted.items() if to_index else ():
        staging.put(path, item)
    staging.save()
    return len(stale) + len(unsettled)


@subcommand(
    "checkout [<options>] <branch> | [<tree-ish>] [--] <file>...",
    f"-b= -B= {_SWITCHING} {_RESTORING}",
)
def checkout(git: Git, given: Arguments) -> int:
    words, dashes = given.operands, given.dashes
    if dashes is not None and dashes > 1:
        raise Fatal(f"only one reference expected, {dashes} given.")
    new_branch, may_exist = _new_branch(given, "b", "B")
    name = (
        expand_name(git, "@{-1}" if words[0] == "-" else words[0]) if words and dashes != 0 else ""
    )
    oid = _revision(git, name) if name else None
    if (
        name
        and not oid
        and not new_branch
        and len(words) == 1
        and (remote := _guess(git, name, given))
    ):
        return switch_to(git, given, remote, name)
    if name and not oid and dashes:
        raise Fatal(f"invalid reference: {words[0]}")
    given.operands = words[1:] if oid else words
    if not (paths := listed_paths(git, given)):
        if oid and not peel(git, oid, "tree"):
            raise Fatal(f"reference is not a tree: {name}")
        return switch_to(git, given, name or "HEAD", new_branch, may_exist=may_exist)
    if new_branch:
        raise Fatal(
            f"'{paths[0]}' is not a commit and a branch '{new_branch}' cannot be created from it"
        )
    tree = peel(git, oid, "tree")
    if oid and not tree:
        raise Fatal(f"reference is not a tree: {name}")
    count = _restore(
        git,
        given,
        Pathspec.of(git, paths),
        tree,
        to_index=bool(tree),
        to_files=True,
        overlay="no-overlay" not in given,
    )
    if dashes is None and "quiet" not in given:
        git.warn(
            f"Updated {counted(count, 'path')} from {git.short(tree) if tree else 'the index'}"
        )
    return 0


@subcommand(
    "switch [<options>] [<branch>]",
    f"-c,--create= -C,--force-create= --discard-changes {_SWITCHING}",
)
def switch(git: Git, given: Arguments) -> int:
    words = given.operands
    new_branch, may_exist = _new_branch(given, "create", "force-create")
    if words[1:] or not (words or new_branch or "detach" in given):
        raise Fatal("only one reference expected" if words else "missing branch or commit argument")
    for state, doing in (
        ("MERGE_HEAD", "merging"),
        ("rebase-merge/onto", "rebasing"),
        ("CHERRY_PICK_HEAD", "cherry-picking"),
        ("REVERT_HEAD", "reverting"),
    ):
        if git.state(state):
            raise Fatal(f"cannot switch branch while {doing}")
    name = expand_name(git, "@{-1}" if words[0] == "-" else words[0]) if words else "HEAD"
    if words and not _revision(git, name):
        if new_branch or not (remote := _guess(git, name, given)):
            raise Fatal(f"invalid reference: {'@{-1}' if words[0] == '-' else words[0]}")
        return switch_to(git, given, remote, name)
    if not (new_branch or "detach" in given or git.refs.get(f"refs/heads/{name}")):
        ref = ref_named(git, name) or ""
        kind = (
            "tag"
            if ref.startswith("refs/tags/")
            else "remote branch"
            if ref.startswith("refs/remotes/")
            else "commit"
        )
        advice = hint(
            "If you want to detach HEAD at the commit, try again with the --detach option."
        )
        raise Fatal(f"a branch is expected, got {kind} '{name}'\n{advice}")
    return switch_to(git, given, name, new_branch, may_exist=may_exist, empty="orphan" in given)


@subcommand(
    "restore [<options>] [--source=<tree-ish>] <file>...",
    f"-s,--source= -S,--staged -W,--worktree -q,--quiet -m,--merge --ignore-unmerged {_RESTORING}",
)
def restore(git: Git, given: Arguments) -> None:
    if not (paths := listed_paths(git, given)):
        raise Fatal("you must specify path(s) to restore")
    source, tree = given.get("source", "HEAD" * ("staged" in given)), None
    if source and not (tree := peel(git, _revision(git, source), "tree")):
        raise Fatal(f"could not resolve {source}")
    to_files = "worktree" in given or "staged" not in given
    _restore(
        git,
        given,
        Pathspec.of(git, paths),
        tree,
        to_index="staged" in given,
        to_files=to_files,
        overlay="overlay" in given,
    )
