"""`VercelSandbox`: its options, and what the service adds to the contract."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, Self

from vercel.sandbox import sync as sdk

from anyshell.errors import Unsupported
from anyshell.runtimes.processes.identity import LABEL, OURS, make_id, parse_id
from anyshell.runtimes.processes.runtime import ProcessRuntime
from anyshell.runtimes.processes.setup import WORKSPACE, check_absolute, check_setup
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.execution import require_open
from anyshell.sandbox.settings import Files, HostFunctions, Limits, Mounts

from . import policy
from .requests import patiently
from .service import Account, OwnRemote, Remote

Rules = sdk.NetworkPolicy | None


class VercelSandbox(Sandbox):
    """The Vercel sandbox with this `name`, or else a new one, whose network is denied by default.

    A new one starts from an `image` or a native `snapshot`. It runs for as long as it is open,
    or for `lifetime` seconds. Once stopped, the next call resumes it with its files and without its
    processes. Credentials that are not given come from the environment, as for the SDK. `preload`
    names Python modules to have imported already in `run_code`.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        image: str | None = None,
        snapshot: str | None = None,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str | None = None,
        limits: Limits | None = None,
        network: policy.AnyPolicy | None = None,
        lifetime: float | None = None,
        ports: Iterable[int] = (),
        tags: Mapping[str, str] | None = None,
        region: str | None = None,
        token: str | None = None,
        team_id: str | None = None,
        project_id: str | None = None,
        base_url: str | None = None,
        python_packages: Iterable[str] = (),
        preload: Iterable[str] = (),
    ) -> None:
        workdir = workdir and check_absolute(workdir)
        setup = check_setup(
            "vercel", workdir or WORKSPACE, env, mounts, preload, python_packages=python_packages
        )
        account = Account(token, team_id, project_id, base_url)
        ports = [int(port) for port in ports]
        transport: Remote
        if name is not None:
            if any((image, snapshot, mounts, limits, lifetime, ports, tags, region)) or (
                network is not None
            ):
                raise Unsupported("a sandbox that already exists cannot be given a new shape")
            transport = Remote(account, lambda client: client.get_sandbox(name=name))
            if workdir is None and (transport.box.tags or {}).get(LABEL) != OURS:
                setup = setup._replace(workdir=transport.box.cwd or WORKSPACE)
        else:
            rules, resources = policy.network_policy(network or False), policy.resources(limits)

            def create(client: sdk.SyncSandboxClient, name: str, rules: Rules) -> sdk.SyncSandbox:
                return client.create_sandbox(
                    name=name,
                    image=image,
                    source=None if snapshot is None else sdk.SnapshotSource(snapshot_id=snapshot),
                    ports=ports or None,
                    execution_time_limit=None if lifetime is None else timedelta(seconds=lifetime),
                    resources=resources,
                    persistent=True,
                    snapshot_retention=None if snapshot else sdk.SnapshotRetention(count=1),
                    network_policy=rules,
                    tags={**(tags or {}), LABEL: OURS},
                    region=region,
                )

            folders = [workdir or WORKSPACE]
            for source, target, *_ in setup.mounts:
                folders.append(target if os.path.isdir(source) else posixpath.dirname(target))
            transport = OwnRemote(account, create, rules, folders, snapshot)
            transport.renews = lifetime is None
        transport.id = make_id("vercel", transport.box.name, workdir=workdir)
        super().__init__(ProcessRuntime(transport, setup), files=files, functions=functions)

    @classmethod
    def attach(cls, sandbox_id: str, **options: Any) -> Self:
        name, details = parse_id(sandbox_id, "vercel", "workdir")
        return cls(name, **{**details, **options})

    @property
    def _processes(self) -> ProcessRuntime:
        runtime = require_open(self._runtime)
        assert isinstance(runtime, ProcessRuntime)
        return runtime

    @property
    def _remote(self) -> Remote:
        transport = self._processes.transport
        assert isinstance(transport, Remote)
        return transport

    @property
    def name(self) -> str:
        return self._remote.box.name

    def url(self, port: int) -> str:
        """The public address of one of the `ports`."""
        for route in self._remote.box.routes:
            if route.port == port:
                return route.url
        raise ValueError(f"port {port} is not published")

    def stop(self) -> None:
        """Ends its processes, and the charges for them. Its files stay."""
        self._processes.disconnect()
        self._remote.stop()

    def resume(self) -> None:
        """Starts a stopped sandbox now. Any other call would too."""
        self.stat(self.workdir)

    def extend(self, seconds: float) -> None:
        """Puts off the end of its lifetime."""
        patiently(lambda: self._remote.box.extend_execution_time_limit(timedelta(seconds=seconds)))

    def set_network(self, network: policy.AnyPolicy) -> None:
        """Replaces the policy, now and for when it resumes."""
        self._remote.set_rules(policy.network_policy(network))

    def native_snapshot(self, *, expiration: timedelta | None = None) -> str:
        """Has the service save the whole disk, which stops the sandbox. Gives a `snapshot` id."""
        self._processes.disconnect()
        return self._remote.snapshot(expiration)

    def native_fork(self) -> Self:
        """A new sandbox with the whole disk, by way of a `native_snapshot` that lasts a day."""
        source = self.native_snapshot(expiration=timedelta(days=1))
        remote, runtime = self._remote, self._processes

        def create(client: sdk.SyncSandboxClient, name: str, rules: Rules) -> sdk.SyncSandbox:
            tags = {**(remote.box.tags or {}), LABEL: OURS}
            return client.fork_sandbox(
                source_sandbox=remote.box.name, name=name, tags=tags, network_policy=rules
            )

        transport = OwnRemote(remote.account, create, remote.rules, [self.workdir], source)
        transport.id = runtime.id.replace(remote.box.name, transport.box.name, 1)
        twin = object.__new__(type(self))
        Sandbox.__init__(twin, ProcessRuntime(transport, runtime.setup._replace(mounts=())))
        return twin
