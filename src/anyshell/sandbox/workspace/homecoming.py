"""Finds the host's repository for each that a sandbox committed to, or starts one."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from anyshell.gitformat import Repository, RepositoryError
from anyshell.sandbox.hiding import Hiding, repository_around
from anyshell.sandbox.trees import below

from .commits import Delivery, host_repository, start_repository
from .journal import Journal, Step, give_to_owner_of
from .repositories import Repositories, top_of


def _label(directory: str, branch: str) -> str:
    place = directory.removesuffix(".git").rstrip("/")
    return f"{place}:{branch}" if place else branch


@contextmanager
def _at_home(
    root: str | None, directory: str, repositories: Repositories
) -> Iterator[Repository | None]:
    """One that the sandbox has moved is still in its old place, until the files are applied."""
    old = [path for path, new in repositories.departed.items() if new == directory]
    found = (host_repository(root, path) for path in [*old, directory]) if root else ()
    with next(filter(None, found), None) or nullcontext() as host:
        yield host


def pending_branches(root: str | None, repositories: Repositories) -> list[str]:
    found = []
    for directory, written in repositories.committed.items():
        try:
            delivery = Delivery(written)
            with _at_home(root, directory, repositories) as host:
                names = list(delivery.new_tips(host))
        except RepositoryError:
            names = ["HEAD"]  # applying will say what is wrong
        found += [_label(directory, name) for name in names]
    return found


def _found(root: str, directory: str, delivery: Delivery, journal: Journal, hiding: Hiding) -> None:
    top = top_of(directory)
    if not directory.endswith(".git") or os.path.lexists(below(root, directory)):
        raise RepositoryError("the host has no such repository")
    if not top and (outer := repository_around(root)):
        raise RepositoryError(f"a new repository would lie inside {outer}; mount that instead")
    if not os.path.isdir(below(root, top)) and Step("mkdir", top) not in journal.steps:
        raise RepositoryError("its folder is not among the changes")
    staged = journal.add(Step("put", directory))
    os.mkdir(staged)
    give_to_owner_of(root, staged)
    try:
        with start_repository(staged) as host:
            delivery.found(host, lambda path: hiding.covers(posixpath.join(top, path)))
    except RepositoryError:
        shutil.rmtree(staged)  # a step with nothing staged does nothing
        raise


def bring_commits(
    root: str, repositories: Repositories, journal: Journal, hiding: Hiding
) -> tuple[list[str], list[str]]:
    """The branches written, and what went wrong. A bad commit costs no other work."""
    branches, problems = [], []
    for directory, written in repositories.committed.items():
        try:
            delivery = Delivery(written)
            with _at_home(root, directory, repositories) as host:
                if host is None and delivery.tips:
                    _found(root, directory, delivery, journal, hiding)
                    branches += [_label(directory, name) for name in delivery.tips]
                for name in delivery.new_tips(host) if host else ():
                    try:
                        assert host is not None
                        branches.append(_label(directory, delivery.bring(host, name)))
                    except RepositoryError as error:
                        label = _label(directory, name)
                        problems.append(f"the commits on {label} were not brought: {error}")
        except RepositoryError as error:
            problems.append(f"the commits in {directory} were not brought: {error}")
    return branches, problems
