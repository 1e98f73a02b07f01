"""What a jail can see, as bubblewrap's arguments."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.clients import Client
from anyshell.sandbox.settings import Mount

from . import bubblewrap, seccomp, system
from .plan import Plan

HOME = "/home/user"
PYTHON_ROOT = "/opt/anyshell"
_OWN_FILES = {
    "/etc/passwd": (
        f"root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000::{HOME}:/bin/bash\n"
        "nobody:x:65534:65534::/:/bin/false\n"
    ),
    "/etc/group": "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1\tlocalhost sandbox\n::1\tlocalhost\n",
    "/etc/hostname": "sandbox\n",
    "/etc/gitconfig": system.GIT_CONFIG,
}
_SHARED_MEMORY = 256 << 20


def can_mount(mount: Mount) -> bool:
    """If not, it is copied in. An overlay cannot write to what another user owns."""
    if mount.mode != "copy-on-write":
        return True
    if not (os.path.isdir(mount.source) and os.stat(mount.source).st_uid == os.getuid()):
        return False
    return bubblewrap.has("--overlay") and _overlay_works(mount.source)


def _overlay_works(source: str) -> bool:
    """The kernel, the folder's own filesystem or a ban on nested namespaces may refuse."""
    bwrap = bubblewrap.find()
    outer = [bwrap, "--unshare-user", "--dev-bind", "/", "/"]
    try:
        Client(*outer).run(*outer, "--overlay-src", source, "--tmp-overlay", source, "true")
    except SandboxUnavailable:
        return False
    return True


def _system(network: bool) -> Iterator[str]:
    for folder in system.FOLDERS:
        if os.path.islink(folder):
            yield from ("--symlink", os.readlink(folder), folder)
        elif os.path.isdir(folder):
            yield from ("--ro-bind", folder, folder)
    yield from ("--tmpfs", "/etc")
    for path in system.configuration(network):
        yield from ("--ro-bind-try", path, path)


def _without_user_namespaces(as_pipe: Callable[[bytes], str]) -> list[str]:
    if bubblewrap.has("--disable-userns"):
        return ["--disable-userns"]
    if not seccomp.NUMBERS:
        raise SandboxUnavailable("on this processor the jail needs bubblewrap 0.8 or later")
    return ["--seccomp", as_pipe(seccomp.assemble(seccomp.NO_USER_NAMESPACES))]


def _masks(mount: Mount, as_pipe: Callable[[bytes], str]) -> Iterator[str]:
    from anyshell.runtimes.processes.mounting import masks

    for path, shown in masks(mount).items():
        place = f"{mount.target}/{path}"
        yield from ("--perms", "000" if shown is None else "644")
        if os.path.isdir(f"{mount.source}/{path}"):
            yield from ("--tmpfs", place, "--remount-ro", place)
        else:
            yield from ("--ro-bind-data", as_pipe((shown or b"")[: 1 << 16]), place)


def command_line(
    plan: Plan,
    mounts: tuple[Mount, ...],
    links: dict[str, str],
    stage: str,
    as_pipe: Callable[[bytes], str],
) -> list[str]:
    """All that can be written is on one tmpfs of `plan.disk` bytes.

    Overlays must keep their changes there too, so for them an outer bubblewrap first puts it on
    the empty folder `stage`.
    """
    disk, network = plan.disk, plan.network
    bwrap, size = bubblewrap.find(), ["--size", str(disk)]
    outer = [bwrap, "--unshare-user", "--dev-bind", "/", "/", *size, "--tmpfs", stage]
    outer += ["--dir", f"{stage}/root"]
    line = [bwrap, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    line += ["--cap-drop", "ALL", "--new-session", "--as-pid-1", "--hostname", "sandbox"]
    line += [*_without_user_namespaces(as_pipe), *["--share-net"] * network]
    line += ["--bind", f"{stage}/root", "/"] if stage else [*size, "--tmpfs", "/"]
    line += [*_system(network), "--proc", "/proc", "--dev", "/dev"]
    line += ["--size", str(min(disk, _SHARED_MEMORY)), "--tmpfs", "/dev/shm"]
    line += ["--perms", "1777", "--dir", "/tmp", "--perms", "1777", "--dir", "/var/tmp"]
    line += ["--dir", HOME]
    for path, text in _OWN_FILES.items():
        line += ["--perms", "644", "--file", as_pipe(text.encode()), path]
    for place, path in plan.shown.items():
        line += ["--ro-bind", path, place]
    for path, target in links.items():
        line += ["--symlink", target, path]
    for number, mount in enumerate(mounts):
        source, target, mode, _ = mount
        if mode == "copy-on-write":
            changes, work = f"{stage}/changes-{number}", f"{stage}/work-{number}"
            permissions = f"{os.stat(source).st_mode & 0o777 | 0o700:o}"
            outer += ["--perms", permissions, "--dir", changes, "--dir", work]
            line += ["--overlay-src", source, "--overlay", changes, work, target]
        else:
            line += ["--ro-bind" if mode == "read-only" else "--bind", source, target]
            line += _masks(mount, as_pipe)
    line += ["--remount-ro", "/etc", "--remount-ro", "/dev", "--chdir", "/", "--"]
    return [*outer, *line] if stage else line
