"""The filesystem that every in-memory sandbox starts as a fork of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from . import commands
from .kernel import DEFAULT_PATH, HOME, HOSTNAME, USER_ID, USER_NAME, Budget, Kernel, Main
from .kernel.filesystem import FileSystem
from .kernel.machine import PROGRAM_MAGIC
from .kernel.nodes import DescriptorDirectory, Device, Directory, File, Inode, Symlink

WORKSPACE = "/workspace"
ENVIRONMENT = {
    "HOME": HOME,
    "LANG": "C.UTF-8",
    "LOGNAME": USER_NAME,
    "PATH": DEFAULT_PATH,
    "SHELL": "/bin/bash",
    "USER": USER_NAME,
}


def programs_of(package: str) -> dict[str, str]:
    """The programs that a package beside this module lists, with their modules' full names."""
    found = import_module(f"{__package__}.{package}")
    return {name: f"{found.__name__}.{target}" for name, target in found.PROGRAMS.items()}


_SHELL = f"{__package__}.bash.programs"
PROGRAMS: dict[str, str] = {
    **commands.PROGRAMS,
    **programs_of("python"),
    **{name: f"{_SHELL}:{name}" for name in ("bash", "sh", "test", "kill")},
    "[": f"{_SHELL}:test",
}

_ETC = {
    "passwd": "root:x:0:0:root:/root:/bin/bash\n"
    f"{USER_NAME}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\n",
    "group": f"root:x:0:\n{USER_NAME}:x:{USER_ID}:\n",
    "hostname": f"{HOSTNAME}\n",
    "hosts": f"127.0.0.1\tlocalhost {HOSTNAME}\n",
    "os-release": 'NAME="anyshell"\nID=anyshell\nPRETTY_NAME="anyshell in-memory Unix"\n',
}


def _of_root(node: Inode) -> Inode:
    node.uid = 0
    return node


def _install(files: FileSystem, names: Iterable[str]) -> None:
    for name in names:
        files.graft(f"/usr/bin/{name}", _of_root(File(0o755, PROGRAM_MAGIC + name.encode())))


@cache
def _base() -> FileSystem:
    files = FileSystem(Directory(0o755), 0)
    for path in ("/usr", "/usr/bin", "/dev", "/etc"):
        files.graft(path, _of_root(Directory(0o755)))
    for path in ("/usr/local/bin", HOME, WORKSPACE, "/mnt", "/opt", "/var/log"):
        files.graft(path, Directory(0o755))
    for path in ("/tmp", "/var/tmp", "/dev/shm"):
        files.graft(path, _of_root(Directory(0o1777)))
    files.graft("/bin", _of_root(Symlink("usr/bin")))
    files.graft("/dev/fd", _of_root(DescriptorDirectory(0o555)))
    for name in ("null", "zero", "full", "random", "urandom"):
        files.graft(f"/dev/{name}", _of_root(Device(name)))
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        files.graft(f"/dev/{name}", _of_root(Symlink(f"/dev/fd/{number}")))
    for name, text in _ETC.items():
        files.graft(f"/etc/{name}", _of_root(File(0o644, text.encode())))
    _install(files, PROGRAMS)
    return files


def boot(
    budget: Budget, options: Mapping[str, Any], extra_programs: Mapping[str, str | Main]
) -> Kernel:
    files = _base().fork()
    files.limit_to(budget.disk, budget.files_in_memory)
    _install(files, extra_programs)
    programs = {**PROGRAMS, **extra_programs} if extra_programs else PROGRAMS
    return Kernel(files, programs, budget, options)
