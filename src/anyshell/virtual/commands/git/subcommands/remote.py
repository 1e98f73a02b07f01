"""remote and push."""

from __future__ import annotations

from contextlib import ExitStack

from anyshell.gitformat import is_valid_ref

from ..core.ancestry import is_ancestor
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported, hint
from ..core.names import (
    configure,
    holder_of,
    plain_name,
    rename_section,
    set_upstream,
    tracking_ref,
)
from ..core.programs import hook_path
from ..core.revisions import peel, ref_named, resolve
from ..core.session import Git
from ..remotes.connecting import connect, url_of
from ..remotes.fetching import Transfer, remote_ref
from ..remotes.peers import LocalPeer, copy_objects
from .fetch import fetch_from, stale_refs, usual_remote


def _add(git: Git, given: Arguments, name: str, url: str) -> None:
    if not is_valid_ref(f"refs/remotes/{name}/a"):
        raise Fatal(f"'{name}' is not a valid remote name")
    configure(git, f"remote.{name}.url", url)
    for branch in given.all("track") or ["*"]:
        configure(
            git,
            f"remote.{name}.fetch",
            f"+refs/heads/{branch}:refs/remotes/{name}/{branch}",
            add=True,
        )
    if "fetch" in given:
        git.say(f"Updating {name}")
        fetch_from(git, given, name, [], f"fetch {name}")


def _rename(git: Git, old: str, new: str | None) -> None:
    """With no new name, it is removed."""
    before, after = f"refs/remotes/{old}/", f"refs/remotes/{new}/"
    stored = {ref: git.refs.stored(ref) or "" for ref in git.refs.all(before)}
    for ref, value in stored.items():
        git.refs.delete(ref)
        if new:
            git.refs.set(ref.replace(before, after), value.replace(before, after))
    refspecs = git.config.all(f"remote.{old}.fetch")
    configure(git, f"remote.{old}.fetch", None)
    rename_section(git, f"remote.{old}", new and f"remote.{new}")
    for refspec in refspecs if new else ():
        configure(git, f"remote.{new}.fetch", refspec.replace(before, after), add=True)
    for branch in git.config.subsections("branch"):
        if git.config.get(f"branch.{branch}.remote") == old:
            configure(git, f"branch.{branch}.remote", new)
            if not new:
                configure(git, f"branch.{branch}.merge", None)


def _push_url(git: Git, name: str) -> str:
    return git.config.get(f"remote.{name}.pushurl") or url_of(git, name)


def _listed(git: Git, noun: str, end: str, lines: list[str]) -> None:
    if lines:
        git.say(f"  {noun}{('es' if noun[-1] == 'h' else 's') * bool(lines[1:])}{end}")
        git.say("\n".join(f"    {line}" for line in lines))


def _show(git: Git, name: str) -> None:
    with ExitStack() as stack:
        peer = connect(git, url_of(git, name), stack)
    git.say(
        f"* remote {name}\n  Fetch URL: {url_of(git, name)}\n  Push  URL: {_push_url(git, name)}"
    )
    git.say(f"  HEAD branch: {plain_name(peer.head) if peer.head and peer.refs else '(unknown)'}")
    copies = {plain_name(ref): copy for ref in peer.refs if (copy := tracking_ref(git, name, ref))}
    states = {
        it: "tracked" if git.refs.get(copy) else f"new (next fetch will store in remotes/{name})"
        for it, copy in copies.items()
    }
    stale = stale_refs(git, peer, git.config.all(f"remote.{name}.fetch"))
    states |= dict.fromkeys(stale, "stale (use 'git remote prune' to remove)")
    width = max(map(len, states), default=0)
    _listed(git, "Remote branch", ":", [f"{it:{width}} {states[it]}" for it in sorted(states)])
    pulls = sorted(
        it
        for it in git.config.subsections("branch")
        if git.config.get(f"branch.{it}.remote") == name
    )
    width = max(map(len, pulls), default=0)
    lines = [
        f"{it:{width}} merges with remote {plain_name(git.config.get(f'branch.{it}.merge'))}"
        for it in pulls
    ]
    _listed(git, "Local branch", " configured for 'git pull':", lines)
    pushes = {
        plain_name(ref): (oid, peer.refs[ref])
        for ref, oid in git.refs.all("refs/heads/").items()
        if ref in peer.refs
    }
    width, lines = max(map(len, pushes), default=0), []
    for branch, (ours, theirs) in pushes.items():
        forwards = theirs in git.objects and is_ancestor(git, theirs, ours)
        state = (
            "up to date"
            if ours == theirs
            else "fast-forwardable"
            if forwards
            else "local out of date"
        )
        lines.append(f"{branch:{width}} pushes to {branch:{width}} ({state})")
    _listed(git, "Local ref", " configured for 'git push':", lines)


def _prune(git: Git, name: str) -> None:
    with ExitStack() as stack:
        stale = stale_refs(
            git, connect(git, url_of(git, name), stack), git.config.all(f"remote.{name}.fetch")
        )
    git.say(f"Pruning {name}\nURL: {url_of(git, name)}\n" * bool(stale), "")
    for ref in stale:
        git.refs.delete(ref)
        git.say(f" * [pruned] {plain_name(ref)}")


@subcommand(
    "remote [-v] [add | rename | remove | get-url | set-url | set-head | show | prune | update]",
    "-v,--verbose -f,--fetch -t,--track= --push --add --all -p,--prune",
)
def remote(git: Git, given: Arguments) -> None:
    remotes, words = sorted(git.config.subsections("remote")), given.operands
    fresh = words[1:2] if words[:1] == ["add"] else words[2:3] if words[:1] == ["rename"] else []
    if fresh and fresh[0] in remotes:
        raise Stop(f"error: remote {fresh[0]} already exists.", 3)
    if words[1:] and words[0] not in ("add", "show") and words[1] not in remotes:
        raise Stop(f"error: No such remote{':' * (not words[0].endswith('-url'))} '{words[1]}'", 2)
    match words:
        case [] | ["show"]:
            for name in remotes:
                git.say(
                    f"{name}\t{url_of(git, name)} (fetch)\n{name}\t{_push_url(git, name)} (push)"
                    if "verbose" in given
                    else name
                )
        case ["add", name, url]:
            _add(git, given, name, url)
        case ["rename", name, new]:
            _rename(git, name, new)
        case ["remove" | "rm", name]:
            _rename(git, name, None)
        case ["get-url", name]:
            urls = git.config.all(f"remote.{name}.url") if "all" in given else []
            git.say("\n".join(urls) or (_push_url if "push" in given else url_of)(git, name))
        case ["set-url", name, url]:
            configure(
                git, f"remote.{name}.{'push' * ('push' in given)}url", url, add="add" in given
            )
        case ["set-head", name, branch]:
            if not git.refs.get(ref := f"refs/remotes/{name}/{branch}"):
                raise Stop(f"error: Not a valid ref: {ref}")
            git.refs.set(f"refs/remotes/{name}/HEAD", f"ref: {ref}")
        case ["show", name]:
            _show(git, name)
        case ["prune", name]:
            _prune(git, name)
        case ["update", *names]:
            for name in names or remotes:
                git.say(f"Fetching {name}\n" * bool(names or remotes[1:]), "")
                fetch_from(git, given, name, [], f"fetch {name}")
        case _:
            git.report(
                f"error: 'git remote {' '.join(words)}' is wrong, or not supported in this sandbox"
            )
            raise Stop(f"usage: git {remote.usage}", 129)


def _usual_refspecs(git: Git, given: Arguments, name: str) -> list[str]:
    if given.any("all", "tags"):
        return list(git.refs.all("refs/heads/")) * ("all" in given)
    if not (branch := git.branch):
        raise Fatal("You are not currently on a branch.")
    merged, manner = (
        git.config.get(f"branch.{branch}.merge"),
        git.config.get("push.default", "simple"),
    )
    if not merged and git.config.flag("push.autosetupremote"):
        given["set-upstream"] = ""
    elif manner != "current" and name == usual_remote(git):
        if not merged:
            raise Fatal(
                f"The current branch {branch} has no upstream branch.\nTo push the "
                "current branch and set the remote as upstream, use\n\n"
                f"    git push --set-upstream {name} {branch}\n"
            )
        if manner == "simple" and merged != f"refs/heads/{branch}":
            raise Fatal(
                "The upstream branch of your current branch does not match\nthe name "
                "of your current branch."
            )
        return [f"refs/heads/{branch}:{merged}"]
    return [f"refs/heads/{branch}"]


def _outgoing(git: Git, given: Arguments, peer: LocalPeer, refspec: str) -> Transfer:
    source, _, target = (
        f":{refspec}" if "delete" in given else refspec.removeprefix("+")
    ).partition(":")
    if "*" in refspec:
        raise Unsupported("pushing with a wildcard")
    if not (oid := resolve(git, source) if source else ""):
        if source:
            raise Stop(f"error: src refspec {source} does not match any")
        if not remote_ref(peer.refs, target):
            raise Stop(f"error: unable to delete '{target}': remote ref does not exist")
    ref = git.refs.follow(ref_named(git, source) or "")[0]
    if target and not target.startswith("refs/"):
        kind = "tags" if ref.startswith("refs/tags/") else "heads"
        target = remote_ref(peer.refs, target) or f"refs/{kind}/{target}"
    if not (target or ref).startswith("refs/"):
        raise Stop(f"error: The destination of '{refspec}' is not a full refname")
    return Transfer(ref or source, oid or "", target or ref, refspec[0] == "+" or "force" in given)


def _refusal(git: Git, other: Git, transfer: Transfer, old: str | None) -> str:
    _, new, target, forced, _ = transfer
    if old and new and not forced:
        if target.startswith("refs/tags/"):
            return "already exists"
        if not (old in git.objects and peel(git, new, "commit") and is_ancestor(git, old, new)):
            return "non-fast-forward" if old in git.objects else "fetch first"
    allowed = other.config.get("receive.denycurrentbranch") in ("ignore", "warn", "false")
    return "branch is currently checked out" if holder_of(other, target) and not allowed else ""


def _push_one(git: Git, given: Arguments, other: Git, name: str, transfer: Transfer) -> str:
    """The line that tells the outcome, which is empty if there was nothing to do."""
    source, new, target, _, _ = transfer
    old, copy = other.refs.get(target), tracking_ref(git, name, target)
    names = f"{plain_name(source)} -> {plain_name(target)}"
    if "force-with-lease" in given and old != new:
        if old != (copy and git.refs.get(copy)):
            return f" ! [rejected]        {names} (stale info)"
        transfer = transfer._replace(forced=True)
    if old != new and (reason := _refusal(git, other, transfer, old)):
        return f" ! [rejected]        {names} ({reason})"
    if "dry-run" not in given:
        if new:
            if copy_objects(git.objects, other.objects, [new]):
                return f" ! [remote rejected] {names} (shallow update not allowed)"
            other.set_ref(target, new, "push")
        else:
            other.refs.delete(target)
        if copy:
            git.set_ref(copy, new, "update by push") if new else git.refs.delete(copy)
        if "set-upstream" in given and source.startswith("refs/heads/"):
            set_upstream(git, plain_name(source), name, target, quiet="quiet" in given)
    if not (old and new):
        summary = "[new tag]" if target.startswith("refs/tags/") else "[new branch]"
        return f" * {summary:17} {names}" if new else f" - [deleted]         {plain_name(target)}"
    if old in git.objects and peel(git, new, "commit") == new and is_ancestor(git, old, new):
        return f"   {git.short(old)}..{git.short(new)}  {names}" * (old != new)
    return f" + {git.short(old)}...{git.short(new)} {names} (forced update)" * (old != new)


@subcommand(
    "push [<options>] [<repository> [<refspec>...]]",
    "-u,--set-upstream -f,--force --force-with-lease -d,--delete --all --tags "
    "-n,--dry-run -q,--quiet --no-verify",
)
def push(git: Git, given: Arguments) -> None:
    name, *refspecs = given.operands or [usual_remote(git)]
    if (url := _push_url(git, name)) == name and not given.operands:
        raise Fatal(
            "No configured push destination.\nName one with\n\n    git remote add <name> <url>\n"
        )
    refspecs = (refspecs or _usual_refspecs(git, given, name)) + list(
        git.refs.all("refs/tags/")
    ) * ("tags" in given)
    if url.startswith(("http://", "https://")):
        raise Unsupported("pushing over HTTP")
    if "no-verify" not in given and hook_path(git, "pre-push"):
        raise Unsupported("a pre-push hook (pass --no-verify)")
    with ExitStack() as stack:
        peer = connect(git, url, stack)
        assert isinstance(peer, LocalPeer)
        other = stack.enter_context(git.elsewhere(peer.repo.directory))
        if hook_path(other, "pre-receive") or hook_path(other, "update"):
            raise Unsupported("pushing to a repository with hooks")
        transfers = [_outgoing(git, given, peer, refspec) for refspec in refspecs]
        lines = [line for it in transfers if (line := _push_one(git, given, other, name, it))]
    failed = any(line.startswith(" !") for line in lines)
    if failed or "quiet" not in given:
        git.warn("\n".join([f"To {url}", *lines]) if lines else "Everything up-to-date")
    if failed:
        raise Stop(
            f"error: failed to push some refs to '{url}'\n"
            + hint("Integrate the remote changes (e.g. 'git pull ...') before pushing again.")
        )
