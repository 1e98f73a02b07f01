"""`KubernetesSandbox`: its options, and the pod that they describe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.runtimes.processes.identity import DEFAULT_IMAGE, LABEL, OURS, make_id, parse_id
from anyshell.runtimes.processes.runtime import ProcessRuntime
from anyshell.runtimes.processes.setup import (
    WORKSPACE,
    check_absolute,
    check_setup,
    require_unconfined,
)
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, HostFunctions, HostPath, Limits, Mount, Mounts
from anyshell.sandbox.trees import is_within

from . import cluster, manifests
from .cluster import OwnPod, Pod

DEFAULT_LIFETIME = 6 * 3600


class KubernetesSandbox(Sandbox):
    """A running `pod` to attach to, or else a new one from `image`.

    A new one runs as user 1000 with no capabilities, no service-account token and a deny-all
    NetworkPolicy, and is stopped by the cluster after `lifetime` seconds. `resources` takes the
    place of `limits`, in the cluster's own terms. `overrides` is merged into the pod's manifest,
    where the container is named "sandbox". `preload` names Python modules to have imported already
    in `run_code`.
    """

    def __init__(
        self,
        pod: str | None = None,
        *,
        image: str | None = None,
        namespace: str | None = None,
        container: str | None = None,
        kubeconfig: HostPath | None = None,
        context: str | None = None,
        user: int | None = None,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str | None = None,
        limits: Limits | None = None,
        resources: Mapping[str, Any] | None = None,
        network: Network | None = None,
        runtime_class_name: str | None = None,
        lifetime: float | None = DEFAULT_LIFETIME,
        labels: Mapping[str, str] | None = None,
        overrides: Mapping[str, Any] | None = None,
        start_timeout: float = 120,
        python_packages: Iterable[str] = (),
        preload: Iterable[str] = (),
    ) -> None:
        workdir = workdir and check_absolute(workdir)
        setup = check_setup(
            "kubernetes",
            workdir or WORKSPACE,
            env,
            mounts,
            preload,
            network=network,
            python_packages=python_packages,
        )
        config = None if kubeconfig is None else os.fspath(kubeconfig)
        transport: Pod
        if pod is not None:
            shaping = (image, mounts, resources, runtime_class_name, labels, overrides)
            if any(shaping) or user is not None or lifetime != DEFAULT_LIFETIME:
                raise Unsupported("a pod that is already running cannot be given a new shape")
            transport = Pod(cluster.client(config, context), namespace, pod, "")
            usual = _attach(transport, container, limits, network)
            details = {"context": context, "container": container, "workdir": workdir}
            transport.id = make_id("kubernetes", f"{transport.namespace}/{pod}", **details)
            setup = setup._replace(workdir=workdir or usual, or_temporary=workdir is None)
        else:
            if container is not None or (resources is not None and limits is not None):
                raise ValueError("a new pod takes no container, and either limits or resources")
            if lifetime is not None and not lifetime > 0:
                raise ValueError(f"lifetime must be a positive number of seconds, not {lifetime}")
            limits = limits or Limits()
            limits.require("kubernetes", "memory", "disk", "cpus")
            online = network is True
            manifest = manifests.pod(
                image or DEFAULT_IMAGE,
                1000 if user is None else int(user),
                _volumes(workdir or WORKSPACE, setup.mounts),
                manifests.resources_for(limits) if resources is None else resources,
                lifetime,
                runtime_class_name,
                labels or {},
            )
            manifest = manifests.merged(manifest, overrides or {})
            kubectl = cluster.client(config, context)
            transport = OwnPod(kubectl, namespace, manifest, online, start_timeout)
            transport.id = make_id(
                "kubernetes", f"{transport.namespace}/{transport.pod}", context=context
            )
        super().__init__(ProcessRuntime(transport, setup), files=files, functions=functions)

    @classmethod
    def attach(cls, sandbox_id: str, **options: Any) -> Self:
        address, details = parse_id(sandbox_id, "kubernetes", "context", "container", "workdir")
        namespace, _, pod = address.rpartition("/")
        return cls(pod, **{"namespace": namespace or None, **details, **options})

    @property
    def pod(self) -> str:
        assert isinstance(self._runtime, ProcessRuntime) and isinstance(
            self._runtime.transport, Pod
        )
        return self._runtime.transport.pod


def _volumes(workdir: str, mounts: tuple[Mount, ...]) -> list[str]:
    folders = [workdir, manifests.HOME, "/tmp"]
    folders += [mount.target for mount in mounts if os.path.isdir(mount.source)]
    for mount in mounts:
        if not any(is_within(mount.target, folder) for folder in folders):
            raise Unsupported(f"a pod cannot write {mount.target}; mount the file below {workdir}")
    return folders


def _attach(
    transport: Pod, container: str | None, limits: Limits | None, network: Network | None
) -> str:
    """Chooses the container, and returns its usual working directory."""
    found = transport.look()
    status = found["status"]
    if status["phase"] != "Running":
        reason = cluster.trouble(status) or status["phase"]
        raise SandboxUnavailable(f"the pod {transport.pod} is not running: {reason}")
    annotations = found["metadata"].get("annotations", {})
    labels = found["metadata"].get("labels", {})
    offline = manifests.OFFLINE in labels | annotations  # version 0.1.0 used an annotation
    transport.guards_memory = labels.get(LABEL) == OURS
    require_unconfined("kubernetes", limits, network is None or (network is True) != offline)
    transport.network = "none" if offline else "as the cluster allows"
    containers = {it["name"]: it for it in found["spec"]["containers"]}
    usual = annotations.get("kubectl.kubernetes.io/default-container", next(iter(containers)))
    if (container := container or usual) not in containers:
        raise ValueError(f"the pod has no container {container!r}: it has {', '.join(containers)}")
    transport.use(container)
    workdir: str = containers[container].get("workingDir", "")
    return workdir if workdir.strip("/") else WORKSPACE
