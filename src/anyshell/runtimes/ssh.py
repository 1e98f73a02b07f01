"""The SSH runtime, through the `ssh` command, so that the user's config, agent and jumps apply."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, Self

from anyshell.errors import SandboxUnavailable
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
    "ControlMaster=no",
    "ForwardAgent=no",
    "ClearAllForwardings=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "LogLevel=ERROR",
)
# A master's end would cut off all who share it. A jump host's ssh inherits a file, but no option.
_FOR_JUMPS = b"ControlMaster no\nBatchMode yes\n"
_DETACHED = '"$HOME"/.cache/anyshell/detached'


def client(*options: str) -> Client:
    ssh = Client("ssh", *options, advice="Install the OpenSSH client.")
    ssh.env["SSH_ASKPASS_REQUIRE"] = "never"  # for an ssh that a ProxyCommand starts
    return ssh


def _usual_config() -> bytes:
    """The two files that ssh reads by itself. Homebrew's has the second under its own prefix."""
    beside = Path(client().argv[0]).parent.parent / "etc/ssh/ssh_config"
    system = beside if beside.is_file() else "/etc/ssh/ssh_config"
    return os.fsencode(f'Include ~/.ssh/config\nInclude "{system}"\n')


def _config(path: HostPath | None) -> IO[bytes]:
    """The user's settings after ours, in a file that lasts as long as the object."""
    try:
        theirs = _usual_config() if path is None else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise SandboxUnavailable(f"cannot read {path}: {error.strerror}") from None
    file = NamedTemporaryFile(prefix="anyshell-ssh-", buffering=0)  # noqa: SIM115
    file.write(_FOR_JUMPS + theirs)
    return file


class _Remote(Transport):
    name = "ssh"
    notes = ("This is a real machine, with no isolation: take care of its files.",)

    def __init__(
        self, ssh: Client, config: IO[bytes], host: str, details: dict[str, object], key: str | None
    ) -> None:
        self._ssh, self._config, self._host, self._details = ssh, config, host, details
        self._key, self._is_new = key or os.urandom(8).hex(), key is None

    def connect(self, argv: list[str]) -> Channel:
        return self._ssh.start("--", self._host, "exec " + shlex.join(argv))

    def identify(self, workdir: str, temporary: bool) -> None:
        where = {"temporary" if temporary else "workdir": workdir}
        self.id = make_id("ssh", self._host, **self._details, **where, key=self._key)

    def sibling(self) -> Transport:
        return _Remote(self._ssh, self._config, self._host, self._details, None)

    def detach(self) -> None:
        """The machine stays, and so does the folder."""

    def _run(self, script: str) -> str:
        return self._ssh.run("--", self._host, "exec " + shlex.join(["sh", "-c", script]))

    def leave_running(self, tag: str) -> None:
        with suppress(SandboxUnavailable):  # an account without a home can still detach
            self._run(f"mkdir -p {_DETACHED} && echo {tag} >>{_DETACHED}/{self._key}")

    def take_left_running(self) -> list[str]:
        if self._is_new:
            return []
        said = self._run(f"cat {_DETACHED}/{self._key}; rm -f {_DETACHED}/{self._key}")
        return re.findall(r"(?m)^\d{10}$", said)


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
        _key: str | None = None,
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
        if identity_file is not None:
            options += ["-i", os.path.abspath(os.path.expanduser(identity_file))]
        config = _config(config_file)
        ssh = client(*options, "-F", config.name)
        transport = _Remote(ssh, config, host, {"user": user, "port": port}, _key)
        runtime = ProcessRuntime(transport, setup._replace(temporary=_temporary is not None))
        super().__init__(runtime, files=files, functions=functions)

    @classmethod
    def attach(cls, sandbox_id: str, **options: Any) -> Self:
        """An id holds no key or `ssh_options`, so pass those that your SSH config lacks."""
        host, details = parse_id(sandbox_id, "ssh", "user", "port", "workdir", "temporary", "key")
        if not re.fullmatch("[0-9a-f]*", key := details.pop("key", "")):
            raise ValueError(f"{sandbox_id!r} is not the id of an ssh sandbox")
        if folder := details.pop("temporary", None):
            if not os.path.basename(folder).startswith("anyshell-"):  # `destroy` removes it
                raise ValueError(f"{sandbox_id!r} is not the id of an ssh sandbox")
            details["_temporary"] = folder
        return cls(host, _key=key or None, **{**details, **options})
