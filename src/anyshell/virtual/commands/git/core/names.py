"""Short names of refs, upstream branches, and the linked working trees that hold branches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import dirname
from typing import NamedTuple

from anyshell.gitformat import Refs, is_valid_ref
from anyshell.gitformat.config import edited, with_section_renamed
from anyshell.virtual.lib.streams import decode, encode

from .errors import Fatal
from .session import Git

_PLACES = ("{}", "refs/{}", "refs/tags/{}", "refs/heads/{}", "refs/remotes/{}")
_PLACES += ("refs/remotes/{}/HEAD",)  # type: ignore[assignment]


def full_names(git: Git, name: str) -> Iterator[str]:
    """The refs that a name can mean, the likeliest first."""
    for place in _PLACES[not (name.startswith("refs/") or re.fullmatch("[A-Z_]+", name)) :]:
        if git.refs.get(full := place.format(name)):
            yield full


def plain_name(ref: str) -> str:
    return re.sub("^refs/(heads/|tags/|remotes/)?", "", ref)


def short_name(git: Git, ref: str) -> str:
    """The shortest name that no other ref answers to."""
    for name in (plain_name(ref), ref.removeprefix("refs/")):
        if all(full == ref for full in full_names(git, name)):
            return name
    return ref


def branch_ref(name: str) -> str:
    if name == "HEAD" or name.startswith("-") or not is_valid_ref(f"refs/heads/{name}"):
        raise Fatal(f"'{name}' is not a valid branch name")
    return f"refs/heads/{name}"


def mapped(refspec: str, ref: str) -> str | None:
    """Where a refspec puts a ref, or `None` if it does not cover it."""
    source, _, target = refspec.removeprefix("+").partition(":")
    start, star, end = source.partition("*")
    if not star:
        return target if ref == source else None
    if ref.startswith(start) and ref[len(start) :].endswith(end):
        return target.replace("*", ref[len(start) : len(ref) - len(end)])
    return None


def tracking_ref(git: Git, remote: str, ref: str) -> str | None:
    """Our copy of a remote's ref."""
    found = (mapped(spec, ref) for spec in git.config.all(f"remote.{remote}.fetch"))
    return ref if remote == "." else next(filter(None, found), None)


def upstream_of(git: Git, branch: str) -> str | None:
    remote, merge = (git.config.get(f"branch.{branch}.{key}") for key in ("remote", "merge"))
    return tracking_ref(git, remote, merge) if remote and merge else None


def remote_of(git: Git, ref: str) -> tuple[str, str] | None:
    """The remote and its ref that one of our refs is a copy of."""
    for remote in git.config.subsections("remote"):
        for spec in git.config.all(f"remote.{remote}.fetch"):
            source, _, target = spec.removeprefix("+").partition(":")
            if found := mapped(f"{target}:{source}", ref):
                return remote, found
    return None


def configure(git: Git, key: str, value: str | None, *, add: bool = False) -> None:
    """Sets or removes one of the repository's own settings."""
    text = decode(git.files.read(f"{git.repo.common}/config") or b"")
    _save_config(git, edited(text, key, value, lambda _: not add))


def rename_section(git: Git, section: str, new: str | None) -> None:
    text = decode(git.files.read(f"{git.repo.common}/config") or b"")
    if (changed := with_section_renamed(text, section, new)) is not None:
        _save_config(git, changed)


def _save_config(git: Git, text: str) -> None:
    git.files.write(f"{git.repo.common}/config", encode(text))
    git.repo.config = type(git.config)()
    git.repo.config.read(text, ".git/config", "local")
    del git.config


def set_upstream(git: Git, branch: str, remote: str, ref: str, *, quiet: bool) -> None:
    configure(git, f"branch.{branch}.remote", remote)
    configure(git, f"branch.{branch}.merge", ref)
    if not quiet:
        shown = f"{remote}/" * (remote != ".") + plain_name(ref)
        git.say(f"branch '{branch}' set up to track '{shown}'.")


class Checkout(NamedTuple):
    """One of a repository's working trees."""

    top: str
    directory: str
    ref: str
    head: str | None


def checkouts(git: Git) -> list[Checkout]:
    common = git.repo.common
    places = {common: common.removesuffix("/.git")}
    for name in git.files.list(f"{common}/worktrees"):
        if pointer := git.files.read(f"{common}/worktrees/{name}/gitdir"):
            places[f"{common}/worktrees/{name}"] = dirname(decode(pointer).strip())
    return [
        Checkout(top, directory, *Refs(git.files, directory, common).follow("HEAD"))
        for directory, top in places.items()
    ]


def holder_of(git: Git, ref: str, *, elsewhere: bool = False) -> str | None:
    """The working tree in which a branch is checked out."""
    for top, directory, held, _ in checkouts(git):
        is_bare = directory == git.repo.common and git.repo.config.flag("core.bare")
        if held == ref and not is_bare and not (elsewhere and directory == git.repo.directory):
            return top
    return None
