"""Telling that two commits make the same change."""

from __future__ import annotations

from hashlib import sha1

from anyshell.gitformat import Commit
from anyshell.virtual.lib.streams import encode

from ..core.session import Git
from ..diffs.hunks import Texts
from ..diffs.pairs import tree_changes
from ..diffs.settings import plain_settings


def change_id(git: Git, commit: Commit) -> str:
    """A digest of the commit's patch, without its white space and line numbers."""
    digest, settings = sha1(usedforsecurity=False), plain_settings(git)
    for pair in tree_changes(git, git.tree_of(next(iter(commit.parents), None)), commit.tree):
        texts = Texts(git, pair, settings)
        digest.update(encode(f"{pair.path}\0{pair.old[0]} {pair.new[0]}\0"))
        for hunk in [encode(pair.new[1])] if texts.is_binary else texts.written_hunks():
            digest.update(b"" if hunk.startswith(b"@@") else hunk.translate(None, b" \t\r\n"))
    return digest.hexdigest()
