"""Making a branch, and linking it to the one that it started from."""

from __future__ import annotations

from .arguments import Arguments
from .errors import Fatal
from .names import branch_ref, holder_of, remote_of, set_upstream
from .revisions import ref_named
from .session import Git


def check_new_branch(git: Git, name: str, *, force: bool, may_be_current: bool = False) -> str:
    """The full name, if a branch can be made or moved under it."""
    ref = branch_ref(name)
    if git.refs.get(ref):
        if not force:
            raise Fatal(f"a branch named '{name}' already exists")
        if holder := holder_of(git, ref, elsewhere=may_be_current):
            raise Fatal(f"cannot force update the branch '{name}' checked out at '{holder}'")
    elif other := git.refs.clash(ref):
        raise Fatal(f"cannot lock ref '{ref}': '{other}' exists; cannot create '{ref}'")
    return ref


def track(git: Git, name: str, start: str, *, insist: bool, quiet: bool) -> None:
    """Makes `start` the upstream if it is a remote's branch or, on `insist`, a local one."""
    ref = ref_named(git, start)
    ref = ref and git.refs.follow(ref)[0]
    if found := ref and remote_of(git, ref):
        set_upstream(git, name, *found, quiet=quiet)
    elif insist:
        if not (ref and ref.startswith("refs/heads/")):
            raise Fatal(
                f"cannot set up tracking information; starting point '{start}' is not a branch"
            )
        set_upstream(git, name, ".", ref, quiet=quiet)


def make_branch(git: Git, name: str, oid: str, start: str, given: Arguments) -> None:
    ref = f"refs/heads/{name}"
    git.set_ref(ref, oid, f"branch: {'Reset to' if git.refs.get(ref) else 'Created from'} {start}")
    usual = git.config.get("branch.autosetupmerge", "true")
    if given.flag("track", usual != "false"):
        track(git, name, start, insist="track" in given, quiet="quiet" in given)
