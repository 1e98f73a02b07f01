"""The life of a jail that Landlock confines."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import mkdtemp

from anyshell.runtimes.processes.clients import ProcessChannel
from anyshell.runtimes.processes.transport import Channel, Transport

from .. import seccomp, system
from ..plan import NO_SYSTEM_PACKAGES, Plan
from . import kernel

# Our packages' own modules would import much that the supervisor has no use for.
_START = """
import sys
for name in "anyshell", "anyshell.runtimes", "anyshell.runtimes.jail":
    sys.modules[name] = package = type(sys)(name)
    package.__path__ = [sys.argv[1] + name[len("anyshell"):].replace(".", "/")]
from anyshell.runtimes.jail.landlock.supervisor import main
main(*sys.argv[2:])
"""
_ALSO_READABLE = (
    *("/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf"),
)
# These would fail on settings that exist but cannot be read, or as root without its capabilities.
_QUIET = {"GIT_CONFIG_NOSYSTEM": "1", "SYSTEM_WGETRC": os.devnull, "TAR_OPTIONS": "--no-same-owner"}
_PATHS = "There is no /workspace or /tmp here: use relative paths, and $TMPDIR for temporary files."
_FOREIGN = rb"(?<![\w.-])/(tmp|workspace)\b(?!/anyshell-jail-)"
_REFUSED = rb"(Permission denied|EACCES|No such file)"


def obstacle() -> str | None:
    if not seccomp.NUMBERS:
        return "a jail without bubblewrap needs an x86-64 or ARM64 processor"
    if kernel.landlock_version() < kernel.OLDEST_VERSION:
        return (
            "Landlock is missing: it needs Linux 5.19, `landlock` among the kernel's security "
            "modules, and in a container a seccomp profile that allows it, as Docker's does"
        )
    return None


class LandlockJail(Transport):
    name = "jail"
    is_host = supervised = has_own_home = True
    notes = (NO_SYSTEM_PACKAGES, _PATHS)

    def __init__(self, plan: Plan) -> None:
        self._plan, self._used = plan, False
        self.network = "open" if plan.network else "none"
        self.python = system.helper_python().executable
        self.hints = {b"%b.*%b|%b.*%b" % (_FOREIGN, _REFUSED, _REFUSED, _FOREIGN): _PATHS}
        self._root = root = os.path.realpath(mkdtemp(prefix="anyshell-jail-"))
        self.workdir, self.python_root = f"{root}/workspace", f"{root}/python"
        self.env = {"TMPDIR": f"{root}/tmp"}

    def sibling(self) -> Transport:
        return LandlockJail(self._plan)

    def connect(self, argv: list[str]) -> Channel:
        if self._used:
            raise self.unavailable("its jail has ended, and its files with it")
        root, plan = Path(self._root), self._plan
        for name in ("workspace", "home", "tmp", "shm"):
            (root / name).mkdir(0o755)
        (root / "home/.gitconfig").write_text(system.GIT_CONFIG)
        readable = [*system.FOLDERS, *_ALSO_READABLE, *system.configuration(plan.network)]
        settings = {"readable": [*readable, *plan.shown], "version": kernel.landlock_version()}
        (root / "plan.json").write_text(json.dumps(plan._asdict() | settings))
        env = system.environment(f"{root}/home", self.python_root)
        env |= {"TMPDIR": str(root), **_QUIET}
        start = [sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parents[3])]
        channel = ProcessChannel([*start, self._root, *argv], env=env)
        self._used = True
        return channel

    def close(self) -> None:
        if not self._used:  # otherwise the supervisor removes it
            shutil.rmtree(self._root, ignore_errors=True)
