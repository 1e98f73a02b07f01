"""clone, fetch, pull and ls-remote."""

from __future__ import annotations

import re
from contextlib import ExitStack

from anyshell.gitformat import EMPTY_TREE, is_valid_ref
from anyshell.gitignore import name_matcher

from ..core.ancestry import is_ancestor
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported, hint
from ..core.names import configure, mapped, plain_name, set_upstream, tracking_ref
from ..core.revisions import peel
from ..core.session import Git
from ..core.staging import Staging
from ..merging.switching import switch_trees
from ..remotes.connecting import connect, local_directory, url_of
from ..remotes.fetching import (
    ALL_TAGS,
    Transfer,
    download,
    following_tags,
    note_fetched,
    remote_ref,
    transfers_for,
    update,
)
from ..remotes.peers import LocalPeer, Peer, without_login
from .init import create_repository
from .merge import MERGE_OPTIONS, merge_into_head
from .rebase import start_rebase

_FETCHING = (
    "--depth= --unshallow -p,--prune -t,--tags -f,--force --all -v,--verbose --progress "
    "--no-recurse-submodules"
)
_ALL_OF_IT = 0x7FFFFFFF


def usual_remote(git: Git) -> str:
    return git.config.get(f"branch.{git.branch}.remote", "origin") if git.found else "origin"


def _shown_url(url: str) -> str:
    return without_login(url).rstrip("/").removesuffix(".git")


def stale_refs(git: Git, peer: Peer, refspecs: list[str]) -> list[str]:
    """Our copies of refs that the peer no longer has."""
    backwards = [
        ":".join(spec.removeprefix("+").split(":")[::-1]) for spec in refspecs if "*" in spec
    ]
    return [
        ref
        for ref, oid in git.refs.all().items()
        if git.refs.stored(ref) == oid
        and (sources := {mapped(it, ref) for it in backwards} - {None})
        and sources.isdisjoint(peer.refs)
    ]


def _chosen(git: Git, peer: Peer, remote: str, refspecs: list[str]) -> list[Transfer]:
    if refspecs[:1] == ["tag"]:
        refspecs = [f"refs/tags/{name}:refs/tags/{name}" for name in refspecs[1:]]
    configured = git.config.all(f"remote.{remote}.fetch")
    if refspecs or not configured:
        named = [
            it._replace(merges=True)
            for spec in refspecs or ["HEAD"]
            for it in transfers_for(peer, spec)
        ]
        copies = ((it, tracking_ref(git, remote, it.source)) for it in named if remote != ".")
        return named + [
            Transfer(it.source, it.oid, ref, True) for it, ref in copies if ref and ref != it.target
        ]
    merged = git.config.get(f"branch.{git.branch}.merge") if remote == usual_remote(git) else ""
    return [
        it._replace(merges=it.source == merged)
        for spec in configured
        for it in transfers_for(peer, spec)
    ]


def fetch_from(
    git: Git, given: Arguments, remote: str, refspecs: list[str], why: str
) -> list[Transfer]:
    url = url_of(git, remote)
    if "unshallow" in given and not git.objects.shallow:
        raise Fatal("--unshallow on a complete repository does not make sense")
    with ExitStack() as stack:
        peer = connect(git, url, stack)
        transfers = _chosen(git, peer, remote, refspecs) + transfers_for(peer, ALL_TAGS) * (
            "tags" in given
        )
        download(
            git,
            peer,
            [it.oid for it in transfers],
            _ALL_OF_IT if "unshallow" in given else given.number("depth", 0),
        )
        stores = any(it.target and (it.merges or not refspecs) for it in transfers)
        if (
            stores
            and not given.any("tags", "no-tags")
            and git.config.get(f"remote.{remote}.tagopt") != "--no-tags"
        ):
            transfers += following_tags(git, peer)
        prunes = given.flag("prune", git.config.flag("fetch.prune"))
        stale = (
            stale_refs(git, peer, refspecs or git.config.all(f"remote.{remote}.fetch"))
            if prunes
            else []
        )
    rows = [("-", "[deleted]", "", "(none)", plain_name(ref)) for ref in stale]
    for ref in stale:
        git.refs.delete(ref)
    for transfer in sorted(transfers, key=lambda it: not it.merges):
        outcome = update(git, transfer._replace(forced=transfer.forced or "force" in given), why)
        if outcome[0] != "=" or "verbose" in given:
            rows.append(
                (*outcome, plain_name(transfer.source), plain_name(transfer.target) or "FETCH_HEAD")
            )
    note_fetched(git, _shown_url(url), [it for it in transfers if it.merges or not refspecs])
    if rows and "quiet" not in given:
        width = max(10, *(len(row[3]) for row in rows))
        git.warn(f"From {_shown_url(url)}")
        for flag, summary, remark, source, target in rows:
            git.warn(
                f" {flag} {summary:17} {source:{width}} -> {target}"
                + f"  ({remark})" * bool(remark)
            )
    if any(row[0] == "!" for row in rows):
        raise Stop("")
    return transfers


@subcommand(
    "fetch [<options>] [<repository> [<refspec>...]]", f"{_FETCHING} -q,--quiet -n,--no-tags"
)
def fetch(git: Git, given: Arguments) -> None:
    remotes = git.config.subsections("remote")
    if "all" in given:
        for remote in remotes:
            git.say(f"Fetching {remote}\n" * (bool(remotes[1:]) and "quiet" not in given), "")
            fetch_from(git, given, remote, [], f"fetch {remote}")
    elif given.operands or usual_remote(git) in (*remotes, "."):
        remote, *refspecs = given.operands or [usual_remote(git)]
        fetch_from(git, given, remote, refspecs, " ".join(["fetch", *given.operands]))


@subcommand(
    "pull [<options>] [<repository> [<refspec>...]]", f"{MERGE_OPTIONS} {_FETCHING} -r,--rebase[=]"
)
def pull(git: Git, given: Arguments) -> int:
    git.the(Staging).refuse_conflicts("Pulling")
    remote, *refspecs = given.operands or [usual_remote(git)]
    if not (given.operands or git.config.get(f"branch.{git.branch}.merge")):
        problem = (
            "There is no tracking information for the current branch."
            if git.branch
            else "You are not currently on a branch."
        )
        raise Stop(
            f"{problem}\nPlease specify which branch you want to merge with.\n\n    "
            "git pull <remote> <branch>\n"
        )
    why = " ".join(["pull", *given.operands])
    wanted = [it for it in fetch_from(git, given, remote, refspecs, why) if it.merges]
    if not wanted or not (oid := peel(git, wanted[0].oid, "commit")):
        raise Stop(
            f"You asked to pull from the remote '{remote}', but no branch of it was "
            "fetched to merge."
        )
    config, head = git.config, git.head
    rebases = (
        "false"
        if "no-rebase" in given
        else given.get(
            "rebase",
            config.get(f"branch.{git.branch}.rebase") or config.get("pull.rebase", "unset"),
        )
    )
    if rebases not in ("", "true", "false", "unset") or wanted[1:]:
        raise Unsupported("pulling several branches" if wanted[1:] else f"pull --rebase={rebases}")
    if not given.any("ff", "no-ff", "ff-only") and (usual := config.get("pull.ff")):
        key = {"only": "ff-only", "false": "no-ff"}.get(usual, "ff")
        given.ordered.append((key, given.setdefault(key, "")))
    if head and not is_ancestor(git, head, oid):
        if rebases in ("", "true") and ("rebase" in given or "ff-only" not in given):
            start_rebase(git, given, oid)
            return 0
        if rebases == "unset" and not (
            given.any("ff", "no-ff", "ff-only") or is_ancestor(git, oid, head)
        ):
            advice = hint(
                "You have divergent branches. Pass --rebase, --no-rebase or "
                "--ff-only,\nor set pull.rebase."
            )
            raise Stop(
                f"{advice}\nfatal: Need to specify how to reconcile divergent branches.", 128
            )
    return merge_into_head(git, given, {oid: "FETCH_HEAD"}, why)


@subcommand(
    "ls-remote [<options>] [<repository> [<pattern>...]]",
    "-h,--heads -t,--tags --refs --symref --exit-code --get-url -q,--quiet",
)
def ls_remote(git: Git, given: Arguments) -> int:
    remote, *globs = given.operands or [usual_remote(git)]
    url = url_of(git, remote)
    if not given.operands and url == remote:
        raise Fatal("No remote configured to list refs from.")
    if "get-url" in given:
        git.say(url)
        return 0
    with ExitStack() as stack:
        peer = connect(git, url, stack)
    if not (given.operands or "quiet" in given):
        git.warn(f"From {url}")
    kinds = tuple(f"refs/{kind}/" for kind in ("heads", "tags") if kind in given) or (
        "refs/" * ("refs" in given),
    )
    refs = [
        it
        for it in peer.refs
        if it.startswith(kinds) and not ("refs" in given and it.endswith("^{}"))
    ]
    refs = [
        it for it in refs if not globs or any(name_matcher(f"*/{glob}")(f"/{it}") for glob in globs)
    ]
    for ref in refs:
        git.say(
            f"ref: {peer.head}\tHEAD\n" * bool(ref == "HEAD" and peer.head and "symref" in given)
            + f"{peer.refs[ref]}\t{ref}"
        )
    return 2 * ("exit-code" in given and not refs)


def _copy_store(git: Git, peer: LocalPeer) -> None:
    """A clone from a path takes the files as they are, which costs no reading of objects."""
    source = peer.repo.objects
    for directory in source.directories:
        for folder in git.files.list(directory):
            for name in (
                git.files.list(f"{directory}/{folder}")
                if folder == "pack" or len(folder) == 2
                else ()
            ):
                if data := git.files.read(f"{directory}/{folder}/{name}"):
                    git.files.write(f"{git.objects.directory}/{folder}/{name}", data, 0o444)
    git.objects.close()
    if source.shallow:
        git.objects.shallow |= source.shallow
        git.set_state("shallow", "".join(f"{oid}\n" for oid in sorted(source.shallow)))


def _fill(git: Git, given: Arguments, peer: Peer, url: str) -> None:
    origin, bare, why = (
        given.get("origin", "origin"),
        git.top is None,
        f"clone: from {without_login(url)}",
    )
    start = peer.head or next(
        (
            it
            for it, oid in peer.refs.items()
            if it.startswith("refs/heads/") and oid == peer.refs.get("HEAD")
        ),
        "HEAD",
    )
    if name := given.get("branch"):
        start = (
            remote_ref(peer.refs, f"heads/{name}") or remote_ref(peer.refs, f"tags/{name}") or ""
        )
        if not start:
            raise Fatal(f"Remote branch {name} not found in upstream {origin}")
    depth = given.number("depth", 0)
    if "filter" in given:
        git.warn("warning: this sandbox makes no partial clones, so every object is fetched")
    if url.startswith("/") and isinstance(peer, LocalPeer):
        if depth:
            git.warn("warning: --depth is ignored in local clones; use file:// instead.")
        depth = 0
        _copy_store(git, peer)
    is_single = (
        given.flag("single-branch", "depth" in given) and start in peer.refs and start != "HEAD"
    )
    source = start if is_single else "refs/*" if "mirror" in given else "refs/heads/*"
    target = source if bare else source.replace("refs/heads/", f"refs/remotes/{origin}/")
    configure(git, f"remote.{origin}.url", url)
    if not bare or "mirror" in given:
        configure(git, f"remote.{origin}.fetch", f"+{source}:{target}")
    transfers = transfers_for(peer, f"{source}:{target}")
    transfers += transfers_for(peer, ALL_TAGS) * (not is_single and "no-tags" not in given)
    download(
        git, peer, [it.oid for it in transfers] + [*filter(None, [peer.refs.get(start)])], depth
    )
    transfers += following_tags(git, peer) if "no-tags" not in given else []
    ends = {it.target: peer.refs.get(f"{it.source}^{{}}", "") for it in transfers}
    git.refs.pack(
        {it.target: it.oid for it in transfers}, {ref: end for ref, end in ends.items() if end}
    )
    if (
        not bare
        and peer.head
        and git.refs.get(copy := peer.head.replace("heads", f"remotes/{origin}", 1))
    ):
        git.refs.set(f"refs/remotes/{origin}/HEAD", f"ref: {copy}")
    oid = peel(git, peer.refs.get(start), "commit")
    if start.startswith("refs/heads/"):
        git.refs.set("HEAD", f"ref: {start}")
        if not bare:
            set_upstream(git, plain_name(start), origin, start, quiet=True)
    elif oid:
        git.point_head(oid, why)
    if not oid:
        git.warn("warning: You appear to have cloned an empty repository.")
        return
    git.set_ref("HEAD", oid, why)
    if not (bare or "no-checkout" in given):
        if "recursive" in given and git.objects.child(git.tree_of(oid), ".gitmodules"):
            raise Unsupported("cloning submodules")
        switch_trees(git, EMPTY_TREE, git.tree_of(oid))
        git.the(Staging).write_tree()
        git.the(Staging).save()


@subcommand(
    "clone [<options>] [--] <repo> [<dir>]",
    """-q,--quiet --bare --mirror -b,--branch= -o,--origin= --depth= --single-branch
    -n,--no-checkout
    --filter= --no-tags
    -c,--config= --progress -l,--local --no-hardlinks --recursive,--recurse-submodules""",
)
def clone(git: Git, given: Arguments) -> None:
    if not 0 < len(given.operands) < 3:
        raise Stop(
            f"fatal: You must specify a repository to clone.\n\nusage: git {clone.usage}", 129
        )
    git.found, git.prefix = None, ""
    url, bare = given.operands[0], given.any("bare", "mirror")
    name = re.split("[/:]", url.rstrip("/").removesuffix("/.git"))[-1].removesuffix(".git")
    name = given.operands[1] if given.operands[1:] else name + ".git" * bare
    if not re.match("[^/]*:", url_of(git, url)):
        if not local_directory(git, url):
            raise Fatal(f"repository '{url}' does not exist")
        url = git.absolute(url)
    top = git.absolute(name)
    existed = git.process.exists(top)
    if existed and (not git.process.is_dir(top) or git.files.list(top)):
        raise Fatal(f"destination path '{name}' already exists and is not an empty directory.")
    if not is_valid_ref(f"refs/remotes/{given.get('origin', 'origin')}/a"):
        raise Fatal(f"'{given['origin']}' is not a valid remote name")
    if "quiet" not in given:
        git.warn(f"Cloning into {'bare repository ' * bare}'{name}'...")
    try:
        with ExitStack() as stack:
            peer = connect(git, url_of(git, url), stack)
            create_repository(
                git,
                top if bare else f"{top}/.git",
                git.config.get("init.defaultbranch", "master"),
                bare=bare,
            )
            new = stack.enter_context(git.elsewhere(top))
            for key, _, value in (setting.partition("=") for setting in given.all("config")):
                configure(new, key, value)
            _fill(new, given, peer, url)
    except Exception:
        for path in [f"{top}/{it}" for it in git.files.list(top)] if existed else [top]:
            git.files.remove_tree(path)
        raise
    if url.startswith("/") and "quiet" not in given:
        git.warn("done.")
