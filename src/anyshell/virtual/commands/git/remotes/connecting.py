"""From the name or address of a remote to the repository there."""

from __future__ import annotations

import re
from contextlib import ExitStack

from anyshell.gitformat import Repository, git_directory
from anyshell.gitformat.repository import is_git_directory

from ..core.errors import Stop, Unsupported
from ..core.session import Git
from .http import HttpPeer
from .peers import LocalPeer, Peer


def url_of(git: Git, name: str) -> str:
    """A remote's address, or the name itself if it is no remote's."""
    url = next(iter(git.config.all(f"remote.{name}.url")), name)
    starts = {
        it: base
        for base in git.config.subsections("url")
        for it in git.config.all(f"url.{base}.insteadof")
    }
    start = max(filter(url.startswith, starts), key=len, default=None)
    return url if start is None else starts[start] + url[len(start) :]


def local_directory(git: Git, url: str) -> str | None:
    path = url.removeprefix("file://")
    path = git.absolute(path if path[:1] == "/" or not git.prefix else git.root + path)
    for folder in (path, f"{path}.git"):
        if found := git_directory(git.files, folder) or (
            is_git_directory(git.files, folder) and folder
        ):
            return found
    return None


def connect(git: Git, url: str, stack: ExitStack) -> Peer:
    if url.startswith(("http://", "https://")):
        return HttpPeer(git, url)
    if re.match(r"(?!file://)[^/]*:", url):
        raise Unsupported(f"'{url}': a remote that is neither a path nor an http(s) address")
    if not (directory := local_directory(git, url)):
        raise Stop(
            f"fatal: '{url}' does not appear to be a git repository\n"
            "fatal: Could not read from remote repository.\n\n"
            "Please make sure you have the correct access rights\nand the repository exists.",
            128,
        )
    return LocalPeer(stack.enter_context(Repository(git.files, directory, git.admit)))
