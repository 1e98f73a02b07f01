"""Host folders to mount, and ways to look at them."""

import os
import signal
import subprocess
import sys
import warnings

from anyshell import Mount
from anyshell.sandbox import host_tree
from tests.runtimes import services

KINDS = ["memory", "jail", "landlock"]
"""One of each way to mount: read on demand, through an overlay, and as a copy."""
GIT = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]


def mount(runtime, root, **options):
    return services.open_on(runtime, mounts=[Mount(root, **options)])


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


def git(root, *arguments):
    services.require_git()
    return services.run(*GIT, *arguments, cwd=root)


def commit(root, *paths):
    git(root, "init", "-qb", "main")
    git(root, "add", "-f", *paths)
    git(root, "commit", "-qm", "start")
    return root


def texts(source):
    """Each file's text, of a host folder or a sandbox's workspace."""
    if isinstance(source, os.PathLike):
        entries = host_tree.read_tree(str(source))
    else:
        entries = source._runtime.read_tree(source.workdir)
    found = {}
    for entry in entries:
        if entry.kind == "hardlink" and entry.target in found:
            found[entry.path] = found[entry.target]
        elif entry.kind == "file" and ".git" not in entry.path.split("/"):
            found[entry.path] = b"".join(entry.chunks).decode("latin-1")
    return found


def sh(root, script):
    subprocess.run(["sh", "-ec", script], cwd=root, check=True)


_CHANGES_THE_DISK = {
    "os.rename",
    "os.link",
    "os.remove",
    "os.mkdir",
    "os.rmdir",
    "os.chmod",
    "open",
}


def killed_at(step, work):
    """Runs `work` in a child that is killed at that many file operations. False if it finished."""
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        steps = iter(range(step))

        def audit(event, _):
            if event in _CHANGES_THE_DISK and next(steps, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(audit)
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] == signal.SIGKILL
