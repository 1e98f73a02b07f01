"""worktree and submodule."""

from __future__ import annotations

from posixpath import basename

from anyshell.gitformat import EMPTY_TREE, GITLINK
from anyshell.virtual.lib.streams import encode

from ..core.arguments import Arguments, subcommand
from ..core.branches import check_new_branch, make_branch
from ..core.errors import Fatal, Stop, Unsupported
from ..core.names import checkouts, holder_of, plain_name
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.revisions import require
from ..core.session import Git
from ..core.staging import Staging
from ..core.worktree import Worktree
from ..history.describing import described
from ..history.standing import one_line
from ..merging.switching import switch_trees
from .status import Status


def _add(git: Git, given: Arguments, path: str, start: str = "") -> None:
    top, new = git.absolute(path), given.get("b") or given.get("B", "")
    if git.process.exists(top) and (git.files.list(top) or not git.process.is_dir(top)):
        raise Fatal(f"'{path}' already exists")
    if not (start or new or "detach" in given):
        start, new = (
            (basename(top), "")
            if git.refs.get(f"refs/heads/{basename(top)}")
            else ("", basename(top))
        )
    oid = require(git, start or "HEAD", "commit", "invalid reference: {}")
    ref = (
        f"refs/heads/{start}"
        if "detach" not in given and git.refs.get(f"refs/heads/{start}")
        else ""
    )
    if "quiet" not in given:
        what = (
            f"new branch '{new}'"
            if new
            else f"checking out '{start}'"
            if ref
            else f"detached HEAD {git.short(oid)}"
        )
        git.warn(f"Preparing worktree ({what})")
    if new:
        ref = check_new_branch(git, new, force="B" in given)
        make_branch(git, new, oid, start or "HEAD", given)
    elif ref and "force" not in given and (holder := holder_of(git, ref)):
        raise Fatal(f"'{start}' is already checked out at '{holder}'")
    stem, number = f"{git.repo.common}/worktrees/{basename(top)}", 0
    while git.files.exists(directory := f"{stem}{number or ''}"):
        number += 1
    for name, text in {
        "HEAD": f"ref: {ref}" if ref else oid,
        "commondir": "../..",
        "gitdir": f"{top}/.git",
    }.items():
        git.files.write(f"{directory}/{name}", encode(text + "\n"))
    git.files.write(f"{top}/.git", encode(f"gitdir: {directory}\n"))
    with git.elsewhere(top) as linked:
        switch_trees(linked, EMPTY_TREE, git.tree_of(oid))
        linked.the(Staging).save()
    git.say(f"HEAD is now at {one_line(git, oid)}\n" * ("quiet" not in given), "")


def _list(git: Git, given: Arguments) -> None:
    found = checkouts(git)
    found[1:] = sorted(found[1:])
    for top, directory, ref, head in found:
        is_bare = directory == git.repo.common and git.repo.config.flag("core.bare")
        if "porcelain" in given:
            state = f"HEAD {head or '0' * 40}\n" + (
                "detached" if ref == "HEAD" else f"branch {ref}"
            )
            git.say(f"worktree {top}\n{'bare' if is_bare else state}\n")
        else:
            state = git.short(head or "0" * 40) + (
                " (detached HEAD)" if ref == "HEAD" else f" [{plain_name(ref)}]"
            )
            state += " prunable" * (not is_bare and not git.files.exists(f"{top}/.git"))
            git.say(
                f"{top:{max(len(it.top) for it in found) + 1}} {'(bare)' if is_bare else state}"
            )


def _remove(git: Git, given: Arguments, path: str) -> None:
    found = [
        it for it in checkouts(git) if it.top == git.absolute(path) or it.top.endswith(f"/{path}")
    ]
    if not found or found[0].directory == git.repo.common:
        raise Fatal(f"'{path}' is {'a main' if found else 'not a'} working tree")
    top, directory, _, _ = found[0]
    if git.files.exists(top):
        with git.elsewhere(top) as linked:
            if not linked.found or linked.repo.directory != directory:
                raise Fatal(
                    f"validation failed, cannot remove working tree: '{top}/.git' is not ours"
                )
            state = Status(linked, EVERYTHING)
        if "force" not in given and (
            state.staged or state.unstaged or state.conflicts or state.untracked
        ):
            raise Fatal(f"'{path}' contains modified or untracked files, use --force to delete it")
    git.files.remove_tree(top)
    git.files.remove_tree(directory)


@subcommand(
    "worktree (add <path> [<commit-ish>] | list | remove <worktree> | prune)",
    "-b= -B= -d,--detach -f,--force -q,--quiet --porcelain",
)
def worktree(git: Git, given: Arguments) -> None:
    match given.operands:
        case ["add", path, *start] if len(start) < 2:
            _add(git, given, path, *start)
        case ["list"]:
            _list(git, given)
        case ["remove", path]:
            _remove(git, given, path)
        case ["prune"]:
            for top, directory, _, _ in checkouts(git)[1:]:
                if not (git.files.exists(f"{top}/.git") or git.files.exists(f"{directory}/locked")):
                    git.files.remove_tree(directory)
        case ["lock" | "unlock" | "move" | "repair" as action, *_]:
            raise Unsupported(f"'git worktree {action}'")
        case _:
            raise Stop(f"usage: git {worktree.usage}", 129)


@subcommand("submodule [status] [<path>...]", "*")
def submodule(git: Git, given: Arguments) -> None:
    action, *words = given.operands or ["status"]
    entries = git.the(Staging).index.entries
    paths = Pathspec.of(
        git, [word for word in words if word[:1] != "-" and action == "status"]
    ).select(entries)
    paths = [path for path in paths if entries[path].mode == GITLINK]
    if action not in ("status", "init", "update", "sync", "foreach", "summary") or (
        paths and (action != "status" or "--cached" in words)
    ):
        raise Unsupported(f"'git submodule {action}'")
    for path in paths:
        if not (head := git.the(Worktree).nested_head(path)):
            git.say(f"-{entries[path].oid} {git.relative(path)}")
            continue
        with git.elsewhere(git.root + path) as inner:
            name = described(inner, Arguments.of("tags", "always"), head)
            name = (
                described(inner, Arguments.of("all", "always"), head)
                if head.startswith(name)
                else name
            )
        git.say(f"{' ' if head == entries[path].oid else '+'}{head} {git.relative(path)} ({name})")
