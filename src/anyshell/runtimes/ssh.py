"""The SSH runtime, through the `ssh` command, so that the user's config, agent and jumps apply."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, Self

from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, HostFunctions, HostPath, Limits, Mounts

from .processes.clients import Client
from .processes.identity import check_name, make_id, parse_id
from .processes.runtime import ProcessRuntime
from .processes.setup import check_setup, one_workdir, require_unconfined
from .processes.transport import Channel, Transport

# The first value that ssh is given for an option holds. These come before the caller's: nothing
# may prompt, and the model's commands get no way back to this machine or its keys.
_FIXED = ("BatchMode=yes", "RemoteCommand=none", "PermitLocalCommand=no", "ForwardX11=no")
_DEFAULTS = (
    "ForwardAgent=no",
    "ClearAllForwardings=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "LogLevel=ERROR",
)


def client(*options: str) -> Client:
    ssh = Client("ssh", *options, advice="Install the OpenSSH client.")
    ssh.env["SSH_ASKPASS_REQUIRE"] = "never"  # a jump host's ssh does not inherit BatchMode
    return ssh


class _Remote(Transport):
    name = "ssh"
    notes = ("This is a real machine, with no isolation: take care of its files.",)

    def __init__(self, ssh: Client, host: str, details: dict[str, object]) -> None:
        self._ssh, self._host, self._details = ssh, host, details

    def connect(self, argv: list[str]) -> Channel:
        return self._ssh.start("--", self._host, "exec " + shlex.join(argv))

    def identify(self, workdir: str, temporary: bool) -> None:
        where = {"temporary" if temporary else "workdir": workdir}
        self.id = make_id("ssh", self._host, **self._details, **where)

    def sibling(self) -> Transport:
        return _Remote(self._ssh, self._host, self._details)

    def detach(self) -> None:
        """The machine stays, and so does the folder."""


class SshSandbox(Sandbox):
    """A machine that `ssh host` reaches without a prompt. It isolates nothing on that machine.

    A host whose key is not known is refused, unless `allow_unknown_hosts` lets its first key in.
    `ssh_options` are `-o` options. Without a `workdir` it works in a new temporary folder.
    `preload` names Python modules to have imported already in `run_code`.
    """

    def __init__(
        self,
        host: str,
        *,
        user: str | None = None,
        port: int | None = None,
        identity_file: HostPath | None = None,
        config_file: HostPath | None = None,
        ssh_options: Iterable[str] | Mapping[str, object] = (),
        allow_unknown_hosts: bool = False,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str | None = None,
        working_dir: str | None = None,
        limits: Limits | None = None,
        network: Network = True,
        python_packages: Iterable[str] = (),
        preload: Iterable[str] = (),
        _temporary: str | None = None,
    ) -> None:
        require_unconfined("ssh", limits, network)
        check_name("a host", host)
        workdir = _temporary or one_workdir(workdir, working_dir)
        setup = check_setup("ssh", workdir, env, mounts, preload, python_packages=python_packages)
        if isinstance(ssh_options, Mapping):
            ssh_options = [f"{name}={value}" for name, value in ssh_options.items()]
        chosen = [ssh_options] if isinstance(ssh_options, str) else list(ssh_options)
        chosen += ["StrictHostKeyChecking=accept-new"] * allow_unknown_hosts
        options = ["-T", *(f"-o{option}" for option in (*_FIXED, *chosen, *_DEFAULTS))]
        if user is not None:
            options += ["-l", check_name("a user", user)]
        if port is not None:
            options += ["-p", str(int(port))]
        for flag, path in (("-i", identity_file), ("-F", config_file)):
            if path is not None:
                options += [flag, os.path.abspath(os.path.expanduser(path))]
        transport = _Remote(client(*options), host, {"user": user, "port": port})
        runtime = ProcessRuntime(transport, setup._replace(temporary=_temporary is not None))
        super().__init__(runtime, files=files, functions=functions)

    @classmethod
    def attach(cls, sandbox_id: str, **options: Any) -> Self:
        """An id holds no key or `ssh_options`, so pass those that your SSH config lacks."""
        host, details = parse_id(sandbox_id, "ssh", "user", "port", "workdir", "temporary")
        if folder := details.pop("temporary", None):
            if not os.path.basename(folder).startswith("anyshell-"):  # `destroy` removes it
                raise ValueError(f"{sandbox_id!r} is not the id of an ssh sandbox")
            details["_temporary"] = folder
        return cls(host, **{**details, **options})
