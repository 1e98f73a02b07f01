"""What a jail is shown of the host, however it is confined."""

from __future__ import annotations

import os
from functools import cache
from glob import glob

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.clients import Client
from anyshell.runtimes.processes.venvs import COMMANDS, Interpreter
from anyshell.sandbox.trees import is_within

FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"),
    *("/nix/store", "/gnu/store", "/run/current-system"),
)
GIT_CONFIG = "[user]\n\tname = user\n\temail = user@sandbox\n[safe]\n\tdirectory = *\n"
"""At the system's level, so a repository's own identity comes first."""
# The rest of /etc holds password hashes, keys and tokens, which a jail made by root could read.
_CONFIGURATION = (
    *("alternatives", "ld.so.*", "ld-musl-*", "nsswitch.conf", "protocols", "services"),
    *("os-release", "debian_version", "magic", "mime.types", "fonts", "terminfo", "locale.alias"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("python3*", "java-*", "perl", "R", "ImageMagick-*", "maven/m2.conf", "maven/logging"),
    "matplotlibrc",
)
_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_PROFILES = ("/run/current-system/sw/bin", "/run/current-system/profile/bin")
# Its prefix may be ~/.local, so most of `share` is not for the jail to see.
_OF_A_PYTHON = ("bin", "lib", "lib64", "include", "ssl", "share/zoneinfo", "share/proj")


def environment(home: str, python_root: str) -> dict[str, str]:
    path = [f"{python_root}/{COMMANDS}", *_PATH, *filter(os.path.isdir, _PROFILES)]
    return {
        "HOME": home,
        "LANG": "C.UTF-8",
        "LOGNAME": "user",
        "PATH": ":".join(path),
        "SHELL": "/bin/bash",
        "USER": "user",
    }


def configuration(network: bool) -> list[str]:
    patterns = (*_CONFIGURATION, *["resolv.conf"] * network)
    return [path for pattern in patterns for path in glob(f"/etc/{pattern}")]


def is_system(path: str) -> bool:
    return any(is_within(path, folder) for folder in FOLDERS)


@cache
def helper_python() -> Interpreter:
    """The system's if it will do, else the installation that runs this code."""
    probe = "import json, subprocess, sys; print(*sys.version_info[:2])"
    for folder in (*_PATH[:2], *_PROFILES):
        if is_system(python := os.path.realpath(f"{folder}/python3")):
            try:
                major, minor = map(int, Client(python).run("-I", "-S", "-c", probe).split())
            except SandboxUnavailable:
                continue
            if (major, minor) >= (3, 8):
                return Interpreter(python, f"{major}.{minor}")
    return Interpreter.own()


def installation(python: Interpreter) -> list[str]:
    """The folders of a Python from pyenv, uv or conda."""
    prefix = os.path.dirname(os.path.dirname(python.executable))
    folders = (os.path.join(prefix, name) for name in _OF_A_PYTHON)
    return [folder for folder in folders if os.path.isdir(folder) and not is_system(folder)]


def outermost(paths: list[str]) -> list[str]:
    """Without those that are visible anyway."""
    found: list[str] = []
    for path in sorted(set(paths), key=lambda path: path.split("/")):
        if not (is_system(path) or (found and is_within(path, found[-1]))):
            found.append(path)
    return found
