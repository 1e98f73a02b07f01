"""What a jail can see, as bubblewrap's arguments."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import cache
from glob import glob

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.clients import Client
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import is_within

from . import bubblewrap

_HOME = "/home/user"
ENVIRONMENT = {
    "HOME": _HOME,
    "LANG": "C.UTF-8",
    "LOGNAME": "user",
    "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin",
    "SHELL": "/bin/bash",
    "USER": "user",
}
OWN_FILES = {
    "/etc/passwd": (
        f"root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000::{_HOME}:/bin/bash\n"
        "nobody:x:65534:65534::/:/bin/false\n"
    ),
    "/etc/group": "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1\tlocalhost sandbox\n::1\tlocalhost\n",
    "/etc/hostname": "sandbox\n",
}
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# The rest of /etc holds password hashes, keys and tokens, which a jail made by root could read.
_CONFIGURATION = (
    *("alternatives", "ld.so.*", "ld-musl-*", "nsswitch.conf", "protocols", "services"),
    *("os-release", "debian_version", "magic", "mime.types", "fonts", "terminfo", "locale.alias"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("python3*", "java-*", "perl", "R", "ImageMagick-*", "maven/m2.conf", "maven/logging"),
)
_SYSTEM_PYTHON = "/usr/bin/python3"
_SHARED_MEMORY = 256 << 20


def _is_usable(python: str) -> bool:
    probe = "import json, subprocess, sys; sys.exit(sys.version_info < (3, 8))"
    try:
        return Client(python).run("-I", "-S", "-c", probe) == ""
    except SandboxUnavailable:
        return False


@cache
def helper_python() -> str:
    """The system's if it will do, else the installation that runs this code."""
    in_system = any(is_within(os.path.realpath(_SYSTEM_PYTHON), folder) for folder in _SYSTEM)
    own = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    return _SYSTEM_PYTHON if in_system and _is_usable(_SYSTEM_PYTHON) else own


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
    for folder in _SYSTEM:
        if os.path.islink(folder):
            yield from ("--symlink", os.readlink(folder), folder)
        elif os.path.isdir(folder):
            yield from ("--ro-bind", folder, folder)
    if helper_python() != _SYSTEM_PYTHON:
        prefix = os.path.dirname(os.path.dirname(helper_python()))
        for folder in ("bin", "lib"):
            yield from ("--ro-bind-try", f"{prefix}/{folder}", f"{prefix}/{folder}")
    yield from ("--tmpfs", "/etc")
    for pattern in (*_CONFIGURATION, *["resolv.conf"] * network):
        for path in glob(f"/etc/{pattern}"):
            yield from ("--ro-bind-try", path, path)


def command_line(
    mounts: tuple[Mount, ...], disk: int, network: bool, stage: str, files: dict[str, int]
) -> list[str]:
    """All that can be written is on one tmpfs of `disk` bytes.

    Overlays must keep their changes there too, so for them an outer bubblewrap first puts it on
    the empty folder `stage`.
    """
    bwrap, size = bubblewrap.find(), ["--size", str(disk)]
    outer = [bwrap, "--unshare-user", "--dev-bind", "/", "/", *size, "--tmpfs", stage]
    outer += ["--dir", f"{stage}/root"]
    line = [bwrap, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    line += ["--cap-drop", "ALL", "--new-session", "--as-pid-1", "--hostname", "sandbox"]
    line += ["--disable-userns"] * bubblewrap.has("--disable-userns") + ["--share-net"] * network
    line += ["--bind", f"{stage}/root", "/"] if stage else [*size, "--tmpfs", "/"]
    line += [*_system(network), "--proc", "/proc", "--dev", "/dev"]
    line += ["--size", str(min(disk, _SHARED_MEMORY)), "--tmpfs", "/dev/shm"]
    line += ["--perms", "1777", "--dir", "/tmp", "--perms", "1777", "--dir", "/var/tmp"]
    line += ["--dir", _HOME]
    for path, fd in files.items():
        line += ["--perms", "644", "--file", str(fd), path]
    for number, (source, target, mode) in enumerate(mounts):
        if mode == "copy-on-write":
            changes, work = f"{stage}/changes-{number}", f"{stage}/work-{number}"
            permissions = f"{os.stat(source).st_mode & 0o777 | 0o700:o}"
            outer += ["--perms", permissions, "--dir", changes, "--dir", work]
            line += ["--overlay-src", source, "--overlay", changes, work, target]
        else:
            line += ["--ro-bind" if mode == "read-only" else "--bind", source, target]
    line += ["--remount-ro", "/etc", "--remount-ro", "/dev", "--chdir", "/", "--"]
    return [*outer, *line] if stage else line
