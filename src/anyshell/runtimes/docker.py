"""The Docker runtime, through the `docker` command, so that its contexts and settings apply."""

from __future__ import annotations

import csv
import io
import json
import os
import sys
import tarfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, HostFunctions, Limits, Mount, Mounts
from anyshell.sandbox.trees import is_within

from .processes.clients import Client, ProcessChannel
from .processes.handshake import within_patience
from .processes.identity import (
    DEFAULT_IMAGE,
    LABEL,
    OURS,
    Listing,
    check_name,
    make_id,
    new_name,
    parse_id,
)
from .processes.runtime import ProcessRuntime
from .processes.setup import (
    WORKSPACE,
    check_absolute,
    check_setup,
    one_workdir,
    require_unconfined,
)
from .processes.transport import Channel, Transport

DEFAULT_LIMITS = Limits(memory=4 << 30, processes=1024, cpus=4)
_TIME_TO_PULL = 900
# The container lives as long as its input, which ends with the client, unless it is told to stay.
_MAIN = """echo "$(id -u):$(id -g)"
read -r order && echo staying && while :; do sleep 3600 & wait $!; done"""
_ENFORCED_BY = {"memory": "MemoryLimit", "processes": "PidsLimit", "cpus": "CpuCfsQuota"}
_engines: dict[tuple[str | None, ...], dict[str, Any]] = {}


def client() -> Client:
    return Client("docker", advice="Install Docker Engine or Docker Desktop.")


def engine(docker: Client) -> dict[str, Any]:
    """What `docker info` says."""
    key = tuple(map(docker.env.get, ("DOCKER_HOST", "DOCKER_CONTEXT")))
    if key not in _engines:
        info: dict[str, Any] = json.loads(docker.run("info", "--format", "{{json .}}", timeout=30))
        if info.get("ServerErrors"):
            raise SandboxUnavailable(" ".join(info["ServerErrors"]))
        _engines[key] = _from_podman(info) if "host" in info else info
    return _engines[key]


def _from_podman(info: dict[str, Any]) -> dict[str, Any]:
    """In Docker's terms, where Podman is installed as `docker`."""
    host = info["host"]
    rootless = host["security"]["rootless"]
    may_limit = not (rootless and host["cgroupVersion"] == "v1")
    controllers = (host.get("cgroupControllers") or ()) if may_limit else ()
    return {
        "ServerVersion": f"Podman {info['version']['Version']}",
        "Podman": True,
        "NCPU": host["cpus"],
        "SecurityOptions": ["name=rootless"] * rootless,
        "MemoryLimit": "memory" in controllers,
        "PidsLimit": "pids" in controllers,
        "CpuCfsQuota": "cpu" in controllers,
    }


def ours() -> list[Listing]:
    shape = "docker:{{.Names}}\t{{.State}}\t{{.CreatedAt}}\t{{.Image}}"
    rows = client().run("ps", "--all", f"--filter=label={LABEL}={OURS}", "--format", shape)
    return [Listing(*row.split("\t")) for row in rows.splitlines()]


def remove(sandbox_id: str) -> None:
    _Container(client(), parse_id(sandbox_id, "docker")[0]).destroy()


class _Container(Transport):
    name = "docker"

    def __init__(self, docker: Client, container: str, user: str | None = None) -> None:
        self.docker, self.container, self._user = docker, container, user

    def connect(self, argv: list[str]) -> Channel:
        user = [f"--user={self._user}"] if self._user else []
        return self.docker.start(
            "exec", "--interactive", "--workdir=/", *user, self.container, *argv
        )

    def detach(self) -> None:
        """It was running before we came."""

    def destroy(self) -> None:
        try:
            self.docker.run("rm", "--force", "--volumes", self.container)
        except SandboxUnavailable as error:
            if "already in progress" in str(error):
                with suppress(SandboxUnavailable):
                    while self.docker.run("container", "inspect", self.container):
                        pass
            elif "no such container" not in str(error).lower():
                raise


class _Recipe(NamedTuple):
    image: str
    options: list[str]
    network: bool
    folders: list[str]
    """Those that the container's user must own."""


class _OwnContainer(_Container):
    private = True

    def __init__(self, docker: Client, recipe: _Recipe) -> None:
        super().__init__(docker, new_name())
        self.id = make_id("docker", self.container)
        self.network = "open" if recipe.network else "none"
        self._recipe = recipe
        self._holder: ProcessChannel | None = docker.start(
            *("run", "--interactive", "--rm", "--sig-proxy=false", f"--name={self.container}"),
            *(*recipe.options, "--entrypoint=sh", recipe.image, "-c", _MAIN),
        )
        self._said = self._holder.lines()
        try:
            with within_patience(self._holder, _TIME_TO_PULL):
                self._hand_over(next(self._said))
        except BaseException:
            self.close()
            raise

    def _hand_over(self, owner: str) -> None:
        """Docker makes folders for root, and inside there is no capability to change that."""
        user, _, group = owner.partition(":")
        folders = [folder for folder in self._recipe.folders if folder not in ("/", "/tmp")]
        if user in ("0", "") or not folders:
            return
        members = []
        for folder in folders:
            member = tarfile.TarInfo(folder.lstrip("/"))
            member.type, member.mode = tarfile.DIRTYPE, 0o755
            member.uid, member.gid = int(user), int(group)
            members.append(member.tobuf())
        self.docker.run("cp", "-", f"{self.container}:/", stdin=b"".join(members) + bytes(1024))

    def sibling(self) -> Transport:
        return _OwnContainer(self.docker, self._recipe)

    def detach(self) -> None:
        assert self._holder is not None
        with suppress(OSError):
            self._holder.send(b"stay\n")
        with within_patience(self._holder):
            next(self._said)
        self._holder.close()
        self._holder = None

    def close(self) -> None:
        if self._holder is not None:
            with suppress(SandboxUnavailable):  # it ends with its input anyway
                super().destroy()
            self._holder.close(1)

    destroy = close


def _limit_options(limits: Limits, info: dict[str, Any]) -> list[str]:
    """An engine that cannot enforce a limit would only warn."""
    limits.require("docker", *(name for name, flag in _ENFORCED_BY.items() if info.get(flag, True)))
    defaults = DEFAULT_LIMITS._replace(cpus=min(DEFAULT_LIMITS.cpus or 1, info.get("NCPU", 1)))
    flags = {"memory": ("memory", "memory-swap"), "processes": ("pids-limit",), "cpus": ("cpus",)}
    return [
        f"--{flag}={getattr(limits, name) or getattr(defaults, name)}"
        for name, enforced in _ENFORCED_BY.items()
        if info.get(enforced, True)
        for flag in flags[name]
    ]


def _mount_option(mount: Mount) -> str:
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    line = io.StringIO()
    csv.writer(line).writerow(fields + ["readonly"] * (mount.mode == "read-only"))
    return "--mount=" + line.getvalue().removesuffix("\r\n")


def _masks(mounts: tuple[Mount, ...], folder: str) -> Iterator[Mount]:
    """Stand-ins, made in `folder`, for what the mounts hide."""
    from .processes.mounting import masks

    for mount in mounts:
        for path, shown in masks(mount).items():
            stand_in = f"{folder}/{os.urandom(8).hex()}"
            if os.path.isdir(f"{mount.source}/{path}"):
                os.mkdir(stand_in)
            else:
                with open(stand_in, "xb") as file:
                    file.write(shown or b"")
            os.chmod(stand_in, 0 if shown is None else 0o644)
            yield Mount(stand_in, f"{mount.target}/{path}", "read-only")


def _user_for(mounts: tuple[Mount, ...], info: dict[str, Any]) -> str | None:
    """Without capabilities, the container's root could not use the host user's files."""
    rootless = any("rootless" in option for option in info.get("SecurityOptions") or ())
    if mounts and sys.platform == "linux" and os.getuid() and not rootless:
        return f"{os.getuid()}:{os.getgid()}"
    return None


class DockerSandbox(Sandbox):
    """A running `container` to attach to, or else a new one from `image`.

    A new one has no network, no capabilities and an init process, is limited to 4 GiB, 1,024
    processes and 4 CPUs, and is removed when it is closed or its client dies. `ports` are published
    on the host's loopback address, and need `network=True`. `run_options` go to `docker run` as
    they are. `preload` names Python modules to have imported already in `run_code`.
    """

    def __init__(
        self,
        container: str | None = None,
        *,
        image: str | None = None,
        user: str | int | None = None,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str | None = None,
        working_dir: str | None = None,
        limits: Limits | None = None,
        network: Network | None = None,
        ports: Iterable[int] = (),
        labels: Mapping[str, str] | None = None,
        run_options: Sequence[str] = (),
        python_packages: Iterable[str] = (),
        preload: Iterable[str] = (),
    ) -> None:
        workdir = one_workdir(workdir, working_dir)
        workdir = workdir and check_absolute(workdir)
        user = None if user is None else str(user)
        ports = [int(port) for port in ports]
        transport: Transport
        if container is not None:
            if image or ports or labels or run_options or mounts:
                raise Unsupported(
                    "image, mounts, ports, labels and run_options are for a new container"
                )
            setup = check_setup(
                "docker",
                workdir,
                env,
                None,
                preload,
                network=network,
                python_packages=python_packages,
            )
            transport, usual = _attach(check_name("a container", container), user, limits, network)
            transport.id = make_id("docker", transport.id, user=user, workdir=workdir)
            setup = setup._replace(workdir=workdir or usual, or_temporary=workdir is None)
        else:
            workdir = workdir or WORKSPACE
            setup = check_setup(
                "docker",
                workdir,
                env,
                mounts,
                preload,
                shares_host=True,
                network=network,
                python_packages=python_packages,
            )
            online = network is True
            if ports and not online:
                raise ValueError("ports can be published only with network=True")
            image = check_name("an image", image or DEFAULT_IMAGE)
            docker = client()
            info = engine(docker)
            user = user or _user_for(setup.in_place, info)
            bound = setup.in_place
            if bound:
                self._stand_ins = TemporaryDirectory(prefix="anyshell-")
                bound += tuple(_masks(bound, self._stand_ins.name))
            options = [
                *("--init", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
                *("--log-driver=none", f"--workdir={workdir}"),
                *["--network=none"] * (not online),
                *[f"--user={user}"] * bool(user),
                *_limit_options(limits or Limits(), info),
                *map(_mount_option, bound),
                *(f"--publish=127.0.0.1::{port}" for port in ports),
                *(
                    f"--label={key}={value}"
                    for key, value in {**(labels or {}), LABEL: OURS}.items()
                ),
                *run_options,
            ]
            copies = (mount for mount in setup.mounts if mount not in setup.in_place)
            folders = [workdir, *(_folder_of(mount) for mount in copies)]
            shared = [mount.target for mount in setup.in_place]
            folders = [it for it in folders if not any(is_within(it, top) for top in shared)]
            if info.get("Podman") and workdir in folders and workdir != "/":
                options.append(f"--volume={workdir}")  # it makes no working directory by itself
            transport = _OwnContainer(docker, _Recipe(image, options, online, folders))
        super().__init__(ProcessRuntime(transport, setup), files=files, functions=functions)

    @classmethod
    def attach(cls, sandbox_id: str, **options: Any) -> Self:
        container, details = parse_id(sandbox_id, "docker", "user", "workdir")
        return cls(container, **{**details, **options})

    @property
    def _container(self) -> _Container:
        assert isinstance(self._runtime, ProcessRuntime)
        assert isinstance(self._runtime.transport, _Container)
        return self._runtime.transport

    @property
    def container(self) -> str:
        """Its name or id, as `docker` takes it."""
        return self._container.container

    def url(self, port: int) -> str:
        """Where the engine's host reaches a published port."""
        try:
            found = self._container.docker.run("port", self.container, str(int(port)))
        except SandboxUnavailable as error:
            if "public port" in str(error):
                raise ValueError(f"port {port} is not published") from None
            raise
        return f"http://{found.split()[0]}"


def _folder_of(mount: Mount) -> str:
    return mount.target if os.path.isdir(mount.source) else os.path.dirname(mount.target)


def _attach(
    name: str, user: str | None, limits: Limits | None, network: Network | None
) -> tuple[Transport, str]:
    """The container, and its usual working directory."""
    docker = client()
    (found,) = json.loads(docker.run("container", "inspect", name))
    if not found["State"]["Running"] or found["State"]["Paused"]:
        raise SandboxUnavailable(f"the container {name} is {found['State']['Status']}")
    offline = found["HostConfig"]["NetworkMode"] == "none"
    require_unconfined("docker", limits, network is None or (network is True) != offline)
    transport = _Container(docker, found["Id"], user)
    is_ours = (found["Config"]["Labels"] or {}).get(LABEL) == OURS
    transport.id = found["Name"].lstrip("/") if is_ours else found["Id"][:12]
    transport.network = "none" if offline else "open"
    usual = found["Config"]["WorkingDir"]
    return transport, usual if usual.strip("/") else WORKSPACE
