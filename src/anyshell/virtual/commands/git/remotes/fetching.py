"""Which of a peer's refs to take, and bringing ours up to date."""

from __future__ import annotations

import re
from typing import NamedTuple

from anyshell.gitformat import is_valid_ref
from anyshell.virtual.lib.streams import encode

from ..core.ancestry import is_ancestor
from ..core.errors import Fatal
from ..core.names import holder_of, mapped, plain_name
from ..core.revisions import peel
from ..core.session import Git
from .peers import Peer

ALL_TAGS = "refs/tags/*:refs/tags/*"


class Transfer(NamedTuple):
    source: str
    oid: str
    target: str
    """Empty if it is only noted in FETCH_HEAD."""
    forced: bool = False
    merges: bool = False


def remote_ref(refs: dict[str, str], name: str) -> str | None:
    places = (name, *(f"refs/{kind}{name}" for kind in ("", "tags/", "heads/", "remotes/")))
    return next((place for place in places if place in refs), None)


def transfers_for(peer: Peer, refspec: str) -> list[Transfer]:
    source, _, target = refspec.removeprefix("+").partition(":")
    forced = refspec.startswith("+")
    if "*" in source:
        found = ((ref, oid, mapped(refspec, ref)) for ref, oid in peer.refs.items())
        return [
            Transfer(ref, oid, to, forced)
            for ref, oid, to in found
            if to and to.startswith("refs/") and is_valid_ref(to)
        ]
    if target and not target.startswith("refs/"):
        target = (
            f"refs/{target}"
            if target.startswith(("heads/", "tags/", "remotes/"))
            else f"refs/heads/{target}"
        )
    if re.fullmatch("[0-9a-f]{40}", source):
        return [Transfer(source, source, target, forced)]
    if not (ref := remote_ref(peer.refs, source or "HEAD")):
        raise Fatal(f"couldn't find remote ref {source or 'HEAD'}")
    return [Transfer(ref, peer.refs[ref], target, forced)]


def download(git: Git, peer: Peer, oids: list[str], depth: int = 0) -> None:
    if wanted := [oid for oid in oids if depth or oid not in git.objects]:
        shallow = git.objects.shallow
        shallow |= peer.send(git, wanted, depth)
        git.objects.forget_commits()
        if shallow:
            git.files.write(
                f"{git.repo.common}/shallow", encode("".join(f"{it}\n" for it in sorted(shallow)))
            )
        else:
            git.files.remove(f"{git.repo.common}/shallow")
        for oid in wanted:
            if oid not in git.objects:
                raise Fatal(f"the remote did not send all necessary objects, such as {oid}")


def following_tags(git: Git, peer: Peer) -> list[Transfer]:
    """Fetches the new tags that point into what we have."""
    own = git.refs.all("refs/tags/")
    tags = [
        it
        for it in transfers_for(peer, ALL_TAGS)
        if it.target not in own and peer.refs.get(f"{it.source}^{{}}", it.oid) in git.objects
    ]
    download(git, peer, [tag.oid for tag in tags])
    return tags


def update(git: Git, transfer: Transfer, why: str) -> tuple[str, str, str]:
    """Moves our ref. Gives the flag, the summary and the remark of the line that says so."""
    source, new, target, forced, _ = transfer
    kind = (
        "tag"
        if source.startswith("refs/tags/")
        else "branch"
        if source.startswith(("refs/heads/", "HEAD"))
        else "ref"
    )
    if not target:
        return "*", kind.replace("ref", "branch"), ""
    if (old := git.refs.get(target)) == new:
        return "=", "[up to date]", ""
    if git.top and (holder := holder_of(git, target)) and old:
        raise Fatal(f"refusing to fetch into branch '{target}' checked out at '{holder}'")
    if old is None:
        git.set_ref(target, new, f"{why}: storing {kind.replace('branch', 'head')}")
        return "*", f"[new {kind}]", ""
    is_tag = target.startswith("refs/tags/")
    if not is_tag and peel(git, new, "commit") == new and is_ancestor(git, old, new):
        git.set_ref(target, new, f"{why}: fast-forward")
        return " ", f"{git.short(old)}..{git.short(new)}", ""
    if not forced:
        return "!", "[rejected]", "would clobber existing tag" if is_tag else "non-fast-forward"
    git.set_ref(target, new, f"{why}: forced-update")
    return (
        ("t", "[tag update]", "")
        if is_tag
        else ("+", f"{git.short(old)}...{git.short(new)}", "forced update")
    )


def note_fetched(git: Git, url: str, transfers: list[Transfer]) -> None:
    lines = []
    for source, oid, _, _, merges in sorted(transfers, key=lambda it: not it.merges):
        kind = {"heads": "branch ", "tags": "tag "}.get(f"{source}/".split("/")[1], "")
        what = "" if source == "HEAD" else f"{kind}'{plain_name(source) if kind else source}' of "
        lines.append(f"{oid}\t{'not-for-merge' * (not merges)}\t{what}{url}\n")
    git.set_state("FETCH_HEAD", "".join(lines))
