"""Finds bubblewrap, and says what to do when it is missing or forbidden."""

from __future__ import annotations

import shutil
from functools import cache

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.clients import Client

_INSTALL = (
    "bubblewrap 0.7 or later is not installed: get it with `apt install bubblewrap` or "
    "`dnf install bubblewrap`, or on Ubuntu 22.04 and RHEL 9, whose own is older, with "
    "`conda install -c conda-forge bubblewrap`"
)
_ALLOW = (
    "bubblewrap needs user namespaces. Allow them with `sysctl user.max_user_namespaces=15000` "
    "and, on Debian, `sysctl kernel.unprivileged_userns_clone=1`; on Ubuntu 24.04, enable the "
    "AppArmor profile bwrap-userns-restrict from apparmor-profiles; in a container, start it with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`"
)


def find() -> str:
    path = shutil.which("bwrap")
    if path is None or not _has(path, "--size"):
        raise SandboxUnavailable(_INSTALL)
    return path


def has(option: str) -> bool:
    return _has(find(), option)


def _has(path: str, option: str) -> bool:
    return option in _options(path)


@cache
def _options(path: str) -> frozenset[str]:
    try:
        return frozenset(Client(path).run("--help").split())
    except SandboxUnavailable as error:
        raise SandboxUnavailable(f"bubblewrap does not run: {error}. {_ALLOW}") from None


def require() -> None:
    """Raises `SandboxUnavailable` unless it can make a jail here."""
    if complaint := _trial(find()):
        raise SandboxUnavailable(f"{complaint}\n{_ALLOW}")


@cache
def _trial(path: str) -> str:
    jail = ["--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc"]
    try:
        return Client(path).run(*jail, "--dev", "/dev", "/bin/sh", "-c", ":")
    except SandboxUnavailable as error:
        return str(error)
