"""Telling that two commits make the same change."""

from __future__ import annotations

from hashlib import sha1

from anyshell.gitformat import Commit
from anyshell.virtual.lib.streams import encode

from ..core.session import Git
from ..diffs.hunks import Texts
from ..diffs.pairs import Pair, tree_changes
from ..diffs.settings import plain_settings


def _changes(git: Git, commit: Commit) -> list[Pair]:
    return tree_changes(git, git.tree_of(next(iter(commit.parents), None)), commit.tree)


def change_id(git: Git, commit: Commit) -> str:
    """A digest of the commit's patch, without its white space and line numbers."""
    digest, settings = sha1(usedforsecurity=False), plain_settings(git)
    for pair in _changes(git, commit):
        texts = Texts(git, pair, settings)
        digest.update(encode(f"{pair.path}\0{pair.old[0]} {pair.new[0]}\0"))
        for hunk in [encode(pair.new[1])] if texts.is_binary else texts.written_hunks():
            digest.update(b"" if hunk.startswith(b"@@") else hunk.translate(None, b" \t\r\n"))
    return digest.hexdigest()


def also_among(git: Git, commits: list[Commit], others: list[Commit]) -> list[Commit]:
    """Those commits whose change one of the others makes too. Merges and empty ones never do."""

    def by_paths(listed: list[Commit]) -> dict[tuple[str, ...], list[Commit]]:
        found: dict[tuple[str, ...], list[Commit]] = {}
        for commit in listed:
            if not commit.parents[1:] and (pairs := _changes(git, commit)):
                found.setdefault(tuple(pair.path for pair in pairs), []).append(commit)
        return found

    ours = by_paths(commits)
    theirs = by_paths(others) if ours else {}
    shared = ours.keys() & theirs.keys()
    known = {change_id(git, commit) for paths in shared for commit in theirs[paths]}
    twins = {it.oid for paths in shared for it in ours[paths] if change_id(git, it) in known}
    return [commit for commit in commits if commit.oid in twins]
