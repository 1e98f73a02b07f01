"""`log -L`: the commits that changed some lines, each with that part of its diff."""

from __future__ import annotations

from collections.abc import Iterator

from anyshell.gitformat import Commit
from anyshell.linediff import Change, lines_of
from anyshell.linediff.gitstyle import compare_as_git
from anyshell.linediff.hunks import marked
from anyshell.virtual.lib.streams import encode

from ..core.arguments import Arguments
from ..core.errors import Fatal, Unsupported
from ..core.pathspec import EVERYTHING, in_repository
from ..core.revisions import Tip, peel
from ..core.session import Git
from ..core.staging import item_at
from .logging import Log
from .pretty import Shown
from .ranges import RANGE, Mapping, Range, joined, line_ranges
from .tracing import Version, versions_before
from .walking import Walk, commit_filter

Followed = dict[str, list[Range]]
"""By path."""


def _touching(changes: list[Change], start: int, end: int) -> list[Change]:
    return [change for change in changes if change.new_start < end and change.new_end > start]


def _earlier(changes: list[Change], ranges: list[Range]) -> list[Range]:
    mapping, found = Mapping(changes), []
    for start, end in ranges:
        found += [
            (old, old + last - first)
            for first, last, old in mapping.pieces(start, end)
            if old is not None
        ]
        found += [change[:2] for change in _touching(changes, start, end)]
    return joined(found)


def _patch(
    old_name: str,
    path: str,
    old: list[bytes],
    new: list[bytes],
    changes: list[Change],
    ranges: list[Range],
) -> Iterator[bytes]:
    yield encode(
        f"diff --git a/{old_name or path} b/{path}\n--- "
        f"{f'a/{old_name}' if old_name else '/dev/null'}\n+++ b/{path}\n"
    )
    for start, end in ranges:
        if not (inside := _touching(changes, start, end)):
            continue
        first = inside[0].old_start - max(0, inside[0].new_start - start)
        last = inside[-1].old_end + max(0, end - inside[-1].new_end)
        yield b"@@ -%d,%d +%d,%d @@\n" % (first + bool(last), last - first, start + 1, end - start)
        at = start
        for old_start, old_end, new_start, new_end in inside:
            yield marked(b" ", new[at:new_start]) + marked(b"-", old[old_start:old_end])
            yield marked(b"+", new[max(start, new_start) : (at := min(end, new_end))])
        yield marked(b" ", new[at:end])


def _wanted(git: Git, given: Arguments, tree: str) -> Followed:
    words: dict[str, list[str]] = {}
    for text in given.all("L"):
        found = RANGE.match(text)
        if not found or text[found.end() : found.end() + 1] != ":":
            raise Fatal(f"-L argument not 'start,end:file' or ':funcname:file': {text}")
        words.setdefault(in_repository(git, text[found.end() + 1 :]), []).append(found[0])
    followed = {}
    for path in sorted(words):
        mode, oid = item_at(git, tree, path)
        if mode >> 12 != 8:
            raise Fatal(f"There is no path {path} in the commit")
        followed[path] = line_ranges(git, words[path], path, lines_of(git.objects.blob(oid)))
    return followed


def _step(
    git: Git, oid: str, parents: list[str], followed: Followed
) -> tuple[Followed, list[bytes]]:
    """The ranges in one parent, or in none, and the patch that leads from there."""
    commit, earlier, patch = git.objects.commit(oid), {}, list[bytes]()
    for path, ranges in followed.items():
        version = Version(oid, path, item_at(git, commit.tree, path))
        older = next(iter(versions_before(git, commit, version, parents)), None)
        if older and older.item[1] == version.item[1]:
            earlier[older.path] = ranges
            continue
        old, new = (lines_of(git.objects.blob(it.item[1])) if it else [] for it in (older, version))
        changes = compare_as_git(old, new, by_indentation=False, poll=git.check)
        if older and (before := _earlier(changes, ranges)):
            earlier[older.path] = before
        if any(_touching(changes, *each) for each in ranges):
            patch += _patch(older.path if older else "", path, old, new, changes, ranges)
    return earlier, patch


def write_line_log(git: Git, given: Arguments, tips: list[Tip], log: Log) -> None:
    starts = [oid for tip in tips if not tip.excluded and (oid := peel(git, tip.oid, "commit"))]
    if len(starts) != 1:
        raise Fatal("More than one commit to dig from")
    if log.settings.forms - {"patch"}:
        raise Fatal("-L does not yet support diff formats besides -p and -s")
    if log.graph or log.settings.color or log.settings.words != "none":
        raise Unsupported("log -L with a graph, colour or a word diff")
    pending = {starts[0]: _wanted(git, given, git.tree_of(starts[0]))}
    found: list[tuple[Commit, list[bytes]]] = []
    passes, most = commit_filter(git, given), given.number("max-count", -1)
    order = Arguments.of("topo-order", *["first-parent"] * ("first-parent" in given))
    for commit in Walk(git, order, tips, EVERYTHING).commits():
        if not pending or len(found) == most:
            break
        if (followed := pending.pop(commit.oid, None)) is None:
            continue
        parents = commit.parents[: 1 if "first-parent" in given else None]
        steps = {
            parent: _step(git, commit.oid, [parent] if parent else [], followed)
            for parent in parents or [""]
        }
        steps = next(({parent: step} for parent, step in steps.items() if not step[1]), steps)
        for parent, (earlier, _) in steps.items():
            for path, ranges in earlier.items():
                known = pending.setdefault(parent, {})
                known[path] = joined(ranges + known.get(path, []))
        if (patch := next(iter(steps.values()))[1]) and passes(commit):
            found.append((commit, patch * (len(steps) == 1)))
    for commit, patch in reversed(found) if "reverse" in given else found:
        log.write(Shown(commit, commit.parents), [])
        if "no-patch" not in given:
            git.write(b"\n" + b"".join(patch))
