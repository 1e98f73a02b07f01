"""The options that mean the same on every runtime."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_args

from anyshell.errors import Unsupported

HostPath = str | os.PathLike[str]
MountMode = Literal["copy-on-write", "read-only", "read-write"]

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars"),
    *("!.env.example", "!.env.sample", "!.env.template", "!.env.dist", "!example.env"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore"),
    *(".ssh/", ".gnupg/", ".aws/", ".azure/", ".kube/", "**/.docker/config.json", "kubeconfig"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".vault-token"),
    *(".git-credentials", "credentials", "credentials.json", "credentials.toml"),
    *("*_credentials.json", "client_secret*.json", "service-account*.json"),
    *("service_account*.json", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
    *("*.tfvars", "*.tfstate", "*.tfstate.backup"),
)
"""What a mount hides by default, unless Git tracks it: env files, private keys and credentials."""
APPLY_STAGE = ".anyshell-apply"
"""The folder in which `apply` keeps its work, so that the next use can finish it after a kill."""
RESTORE_STAGE = ".anyshell-restore"
"""The same for `restore`."""


class Mount(NamedTuple):
    """A host folder or file at `target`. In memory, also an fsspec URL or filesystem."""

    source: Any
    target: str = "/workspace"
    mode: MountMode = "copy-on-write"
    hide: Sequence[str] = SECRET_FILES
    """Patterns, as in .gitignore, for what the sandbox cannot read. `()` hides nothing."""


Mounts = Iterable[Mount] | Mapping[str, Any]
"""Mounts, or `{target: source}` for copy-on-write ones."""


class Limits(NamedTuple):
    """`None` leaves a limit at the runtime's default. One that it cannot enforce is an error."""

    memory: int | None = None
    """Bytes."""
    disk: int | None = None
    """Bytes."""
    processes: int | None = None
    cpus: float | None = None

    def require(self, runtime: str, *enforced: str) -> None:
        for name, value in self._asdict().items():
            if value is not None and name not in enforced:
                able = ("docker", "kubernetes") if name == "cpus" else ("jail", "memory")
                other = next(it for it in able if it != runtime)
                raise Unsupported(
                    f"the {runtime} runtime cannot enforce a limit on {name}; {other} can"
                )
            if value is not None and not value > 0:
                raise ValueError(f"the limit on {name} must be positive, not {value!r}")


class LazyFile(NamedTuple):
    """A file whose content is fetched when it is first read."""

    load: Callable[[], bytes | str]
    size: int
    """In bytes. Listings show it before the file is loaded."""


Files = Mapping[str, bytes | str | LazyFile]
HostFunctions = Iterable[Callable[..., Any]]
"""The application's functions, which Python in the sandbox imports from `host`."""


def check_mounts(mounts: Mounts | None) -> tuple[Mount, ...]:
    """The mounts with real host paths and plain targets, each after any that it lies within."""
    if not mounts:
        return ()
    if isinstance(mounts, Mapping):
        mounts = [Mount(source, target) for target, source in mounts.items()]
    checked = []
    for source, target, mode, hide in (Mount(*mount) for mount in mounts):
        if mode not in get_args(MountMode):
            raise ValueError(f"a mount's mode is one of {get_args(MountMode)}, not {mode!r}")
        target = posixpath.normpath(target)
        if not target.startswith("/") or not target.strip("/"):
            raise ValueError(f"a mount's target must be an absolute path below /, not {target!r}")
        if isinstance(source, str) and "://" in source:
            source = import_module("fsspec").get_mapper(source)
        elif isinstance(source, str | os.PathLike):
            source = os.path.realpath(os.path.expanduser(source), strict=True)
            if os.path.isdir(f"{source}/{APPLY_STAGE}"):
                import_module("anyshell.sandbox.workspace.journal").recover(source)
        patterns = (hide,) if isinstance(hide, str) else tuple(hide)
        if not all(isinstance(pattern, str) for pattern in patterns):
            raise TypeError(f"a mount's hide is a list of patterns, not {hide!r}")
        checked.append(Mount(source, target, mode, patterns))
    return tuple(sorted(checked, key=lambda mount: mount.target))


def check_preload(preload: Iterable[str]) -> tuple[str, ...]:
    modules = (preload,) if isinstance(preload, str) else tuple(preload)
    for module in modules:
        if not all(part.isidentifier() for part in module.split(".")):
            raise ValueError(f"{module!r} is not the name of a module to preload")
    return modules


def check_environment(env: Mapping[str, str] | None) -> dict[str, str]:
    """A copy of `env`. Errors name the variable and never show its value."""
    if not env:
        return {}
    for name, value in env.items():
        if not isinstance(name, str) or not name or "=" in name or "\0" in name:
            shown = f"{str(name).partition('=')[0]}=..." if "=" in str(name) else name
            raise ValueError(f"{shown!r} cannot be the name of an environment variable")
        if not isinstance(value, str) or "\0" in value:
            raise ValueError(f"the value of {name} must be a string without NUL characters")
    return dict(env)
