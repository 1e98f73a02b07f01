"""diff."""

from __future__ import annotations

from collections.abc import Iterator
from posixpath import basename, join
from stat import S_IFDIR, S_IFLNK

from anyshell.gitformat import EXECUTABLE, REGULAR, SYMLINK, Item
from anyshell.gitformat.index import INTENT_TO_ADD, in_order
from anyshell.virtual.lib.streams import encode

from ..core.ancestry import merge_bases
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop
from ..core.pathspec import Pathspec, in_repository
from ..core.revisions import Tip, peel, require, split_operands, split_path
from ..core.session import Git
from ..core.staging import ABSENT, Staging, item_at
from ..core.worktree import Worktree
from ..diffs.combined import Combined, combined_patch
from ..diffs.output import combined_diff, refined, show_pairs
from ..diffs.pairs import Pair, by_path, pair_of, staged_changes, tree_changes, unmerged
from ..diffs.settings import DIFF_OPTIONS, DiffSettings
from ..diffs.submodules import dirty_submodules

_USAGE = "diff [<options>] [--cached] [<commit> [<commit>]] [--] [<path>...]"
_STAGES = {"base": 1, "ours": 2, "theirs": 3}


def _with_dirt(
    git: Git, pairs: list[Pair], pathspec: Pathspec, settings: DiffSettings
) -> list[Pair]:
    """Marks the id of each submodule that has changed files."""
    looks = settings.given.get("ignore-submodules") != "dirty"
    for path, (has_changes, _) in dirty_submodules(git, pathspec).items() if looks else ():
        if has_changes:
            item = git.the(Staging).item(path)
            pair = next((it for it in pairs if it.path == path), pair_of(path, item, item))
            dirty = pair._replace(new=(pair.new[0], pair.new[1] + "-dirty"))
            pairs = [*(it for it in pairs if it is not pair), dirty]
            settings.unsaved.add(path)
    return by_path(pairs)


def unstaged_pairs(git: Git, pathspec: Pathspec, settings: DiffSettings) -> list[Pair]:
    """Writes the combined diffs of conflicts at once, since they come first."""
    index, worktree, given = git.the(Staging).index, git.the(Worktree), settings.given
    changes = worktree.changes(pathspec, git.objects.hold)
    pairs = []
    for path in in_order(pathspec.select(index.conflicts)):
        stages, present = index.conflicts[path], worktree.item(path, git.objects.hold)
        stage = _STAGES.get(given.last(*_STAGES) or "")
        if "patch" in settings.forms and not stage and 2 in stages and 3 in stages:
            file = Combined(path, [stages[2].item, stages[3].item], present)
            git.write(b"".join(combined_patch(git, file, settings, dense=True, unsaved=True)))
            continue
        pairs.append(unmerged(path))
        if (entry := stages.get(stage or 2)) and entry.item != present:
            pairs.append(pair_of(path, entry.item, present))
    for path, item in changes.items():
        entry = index.entries[path]
        is_new = entry.flags & INTENT_TO_ADD and item != ABSENT
        pairs.append(pair_of(path, ABSENT if is_new else entry.item, item))
    settings.unsaved = {pair.path for pair in pairs}
    worktree.save_refreshed()
    return _with_dirt(git, pairs, pathspec, settings)


def pairs_against(git: Git, tree: str, pathspec: Pathspec, settings: DiffSettings) -> list[Pair]:
    """From a tree to the index or the working tree."""
    staging = git.the(Staging)
    conflicts = pathspec.select(staging.index.conflicts)
    if "cached" in settings.given:
        return by_path(staged_changes(git, tree, pathspec) + list(map(unmerged, conflicts)))
    worktree = git.the(Worktree)
    changes = worktree.changes(pathspec, git.objects.hold)
    changes |= {path: worktree.item(path, git.objects.hold) for path in conflicts}
    settings.unsaved = set(changes)
    return _with_dirt(
        git, tree_changes(git, tree, staging.tree(changes), pathspec), pathspec, settings
    )


def _file(git: Git, name: str) -> Item:
    process, path = git.process, join(git.cwd, name)
    if name == "/dev/null":
        return ABSENT
    if name != "-" and process.kind(path, False) == S_IFLNK:
        return SYMLINK, git.loose.hold("blob", encode(process.readlink(path)))
    mode = EXECUTABLE if name != "-" and process.stat(path).st_mode & 0o100 else REGULAR
    return mode, git.loose.hold("blob", git.read_input(name))


def _outside(git: Git, old: str, new: str) -> Iterator[Pair]:
    """Pairs of files that need be in no repository."""
    git.check()
    folders = [git.process.kind(join(git.cwd, it), False) == S_IFDIR for it in (old, new)]
    if not any(folders):
        items = _file(git, old), _file(git, new)
        if items[0] != items[1]:
            pair = pair_of(new if items[1][0] else old, *items)
            yield pair._replace(old_path=old if items[0][0] else new)
        return
    lists = [
        git.files.list(join(git.cwd, it)) if is_folder else {}
        for it, is_folder in zip((old, new), folders, strict=True)
    ]
    if not all(folders):
        yield from _outside(
            git, "/dev/null" if folders[0] else old, "/dev/null" if folders[1] else new
        )
    for name in in_order({*lists[0], *lists[1]}):
        yield from _outside(
            git,
            join(old, name) if name in lists[0] else "/dev/null",
            join(new, name) if name in lists[1] else "/dev/null",
        )


def _without_index(git: Git, given: Arguments) -> int:
    if len(given.operands) != 2:
        start = (
            ""
            if git.found or "no-index" in given
            else "warning: Not a git repository. Use --no-index to compare two paths "
            "outside a working tree\n"
        )
        raise Stop(f"{start}usage: git diff --no-index [<options>] <path> <path>", 129)
    old, new = given.operands
    for name in (old, new):
        if name != "-" and not git.process.exists(join(git.cwd, name), False):
            raise Stop(f"error: Could not access '{name}'")
    folders = [git.process.is_dir(join(git.cwd, name)) for name in (old, new)]
    if folders[0] != folders[1] and "/dev/null" not in (old, new):
        old, new = (
            (join(old, basename(new)), new) if folders[0] else (old, join(new, basename(old)))
        )
    git.objects = git.loose
    settings = DiffSettings(git, given, ("patch",))
    given["exit-code"] = ""
    return show_pairs(git, refined(git, list(_outside(git, old, new)), settings), settings)


def _is_outside(git: Git, word: str) -> bool:
    try:
        in_repository(git, word)
    except Fatal:
        return True
    return False


def _blob_side(git: Git, tip: Tip) -> tuple[str, Item]:
    revision, path = split_path(git, tip.name) or ("", tip.name)
    mode = item_at(git, require(git, revision, "tree"), path)[0] if revision[:1] not in ":" else 0
    return path, (mode or REGULAR, tip.oid)


def tree_at(git: Git, tip: Tip) -> str:
    if not (tree := peel(git, tip.oid, "tree")):
        raise Stop(f"usage: git {_USAGE}", 129)
    return tree


@subcommand(
    _USAGE,
    f"{DIFF_OPTIONS} --cached,--staged --no-index --merge-base -1,--base -2,--ours "
    "-3,--theirs --cc",
)
def diff(git: Git, given: Arguments) -> int:
    words = given.operands
    if (
        "no-index" in given
        or not git.found
        or (
            len(words) == 2
            and git.top
            and any(
                _is_outside(git, it) for it in words if ".." not in it.strip("./") and ":" not in it
            )
        )
    ):
        return _without_index(git, given)
    revisions, paths = split_operands(git, given)
    tips = [tip for each in revisions for tip in each]
    settings, pathspec = DiffSettings(git, given, ("patch",)), Pathspec.of(git, paths)
    if any(tip.side for tip in tips):
        if tips[0].side != "=":
            raise Fatal(f"{words[0]}: no merge base")
        tips = [tips[0], tips[-1]]
    if "merge-base" in given and tips:
        ends = [
            peel(git, oid, "commit") or oid for oid in (*(it.oid for it in tips), git.head or "")
        ]
        if not (bases := merge_bases(git, *ends[:2])):
            raise Fatal("no merge base found")
        tips[0] = Tip(bases[0], "")
    if len(tips) == 2 and tips[1].excluded and not tips[0].excluded:
        tips.reverse()
    old = ""
    if tips and git.objects.kind(tips[0].oid) == "blob" and len(tips) + len(paths) == 2:
        old_path, before = _blob_side(git, tips[0])
        path = in_repository(git, paths[0]) if paths else ""
        path, after = (
            (path, git.the(Worktree).item(path, git.objects.hold))
            if paths
            else _blob_side(git, tips[1])
        )
        pairs = [pair_of(path, before, after)._replace(old_path=old_path)] * (before != after)
    elif len(tips) > 2:
        tips.sort(key=lambda tip: tip.excluded)
        result, *parents = (tree_at(git, tip) for tip in tips)
        each = [refined(git, tree_changes(git, it, result, pathspec), settings) for it in parents]
        git.write(b"".join(combined_diff(git, each, settings, dense=True)))
        return 0
    elif len(tips) == 2:
        pairs = tree_changes(git, old := tree_at(git, tips[0]), tree_at(git, tips[1]), pathspec)
    elif tips or "cached" in given:
        old = tree_at(git, tips[0]) if tips else git.tree_of(git.head)
        pairs = pairs_against(git, old, pathspec, settings)
    else:
        pairs = unstaged_pairs(git, pathspec, settings)
    return show_pairs(git, refined(git, pairs, settings, old), settings)
