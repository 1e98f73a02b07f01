"""The real services that `.ci/services` starts. CI fails without one; a laptop skips."""

import functools
import os
import shutil
import subprocess

import pytest

import anyshell


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def setting(name, service):
    return os.environ.get(f"ANYSHELL_TEST_{name}") or missing(f"no {service}: use .ci/services")


@functools.cache
def _why_no_jail(confinement):
    try:
        anyshell.open("jail", confinement=confinement).close()
    except anyshell.SandboxUnavailable as error:
        return str(error)


def require_jail(confinement="bubblewrap"):
    if reason := _why_no_jail(confinement):
        missing(reason)


def require_git():
    if not shutil.which("git"):
        missing("needs git")


def jail(**options):
    require_jail()
    return anyshell.open("jail", **options)


def landlock(**options):
    require_jail("landlock")
    return anyshell.open("jail", confinement="landlock", **options)


def debian():
    return setting("DEBIAN", "Docker engine")


def busybox():
    return setting("BUSYBOX", "Docker engine")


def ssh_options():
    keys = setting("SSH_KEYS", "sshd")
    return {
        "port": int(setting("SSH_PORT", "sshd")),
        "identity_file": f"{keys}/id",
        "config_file": os.devnull,
        "ssh_options": [f"UserKnownHostsFile={keys}/known_hosts", "IdentityAgent=none"],
    }


def pod(**options):
    setting("KUBERNETES", "cluster")
    return anyshell.KubernetesSandbox(**{"image": debian(), **options})


JAILS = ["jail", "landlock"]
CONFINED = [*JAILS, "docker", "kubernetes"]


def open_on(runtime, **options):
    """A sandbox on any runtime, or on the jail with that kind of confinement."""
    if runtime == "docker":
        return anyshell.open("docker", **{"image": debian(), **options})
    if runtime == "ssh":
        return anyshell.open("ssh", "127.0.0.1", **ssh_options(), **options)
    if runtime == "landlock":
        return landlock(**options)
    if runtime == "kubernetes":
        return pod(**options)
    return jail(**options) if runtime == "jail" else anyshell.open(runtime, **options)


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
