"""Pods in a cluster, as places."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from time import monotonic, sleep
from typing import Any

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.clients import Client
from anyshell.runtimes.processes.handshake import within_patience
from anyshell.runtimes.processes.identity import (
    LABEL,
    OURS,
    Listing,
    check_name,
    make_id,
    new_name,
    parse_id,
)
from anyshell.runtimes.processes.transport import Channel, Transport

from . import manifests
from .manifests import Manifest

_TIME_TO_RESTART = 330
"""The kubelet waits up to five minutes before it restarts a container that keeps ending."""
_STILL_STARTING = ("ContainerCreating", "PodInitializing")


def client(kubeconfig: str | None = None, context: str | None = None) -> Client:
    """It stays with one context, even if the user switches to another meanwhile."""
    kubectl = Client("kubectl", advice="Install it, and give it a kubeconfig for your cluster.")
    if kubeconfig is not None:
        kubectl.env["KUBECONFIG"] = os.path.abspath(os.path.expanduser(kubeconfig))
    try:
        kubectl.argv.append(
            f"--context={context or kubectl.run('config', 'current-context').strip()}"
        )
    except SandboxUnavailable as error:
        if "KUBERNETES_SERVICE_HOST" not in kubectl.env:
            raise SandboxUnavailable(
                f"no cluster is chosen ({error}); set KUBECONFIG, or run inside a pod"
            ) from None
    return kubectl


def ours() -> list[Listing]:
    """In every namespace, or else in the one that the user may list."""
    kubectl = client()
    query = ["get", "pods", f"--selector={LABEL}={OURS}", "--output=json"]
    try:
        pods = kubectl.run(*query, "--all-namespaces", timeout=30)
    except SandboxUnavailable as error:
        if "forbidden" not in str(error):
            raise
        pods = kubectl.run(*query, timeout=30)
    return [
        Listing(
            make_id("kubernetes", _address(pod)),
            pod["status"]["phase"].lower(),
            pod["metadata"]["creationTimestamp"],
            pod["spec"]["containers"][0]["image"],
        )
        for pod in json.loads(pods)["items"]
    ]


def remove(sandbox_id: str) -> None:
    namespace, _, name = parse_id(sandbox_id, "kubernetes")[0].rpartition("/")
    Pod(client(), namespace, name, manifests.CONTAINER).destroy()


def _address(pod: Manifest) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def _in(namespace: str | None) -> list[str]:
    return [f"--namespace={check_name('a namespace', namespace)}"] if namespace else []


def _sentence(state: dict[str, Any]) -> str:
    return ": ".join(str(state[key]) for key in ("reason", "message") if state.get(key))


def trouble(status: dict[str, Any]) -> str | None:
    """Why a pod will never run, if it will not."""
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        waiting = container["state"].get("waiting", {})
        if waiting.get("reason", _STILL_STARTING[0]) not in _STILL_STARTING:
            return _sentence(waiting)
    if status.get("phase") not in ("Failed", "Succeeded"):
        return None
    ends = (it["state"].get("terminated", {}) for it in status.get("containerStatuses", []))
    return _sentence(status) or "; ".join(map(_sentence, ends)) or "it has ended"


class Pod(Transport):
    name = "kubernetes"

    def __init__(self, kubectl: Client, namespace: str | None, pod: str, container: str) -> None:
        self._kubectl, self._container = kubectl, container
        self.namespace, self.pod = namespace, check_name("a pod", pod)
        self._was_reached = False
        if "/" in pod:  # kubectl would take it for a kind and a name
            raise ValueError(f"{pod!r} cannot be the name of a pod")

    def _run(self, *arguments: str, stdin: bytes = b"") -> str:
        return self._kubectl.run(*_in(self.namespace), *arguments, stdin=stdin)

    def look(self) -> Manifest:
        found: Manifest = json.loads(self._run("get", "pod", self.pod, "--output=json"))
        self.namespace = found["metadata"]["namespace"]
        return found

    def use(self, container: str) -> None:
        self._container = container

    def prepare(self) -> None:
        """After a lost connection, waits for a container that the cluster is starting again."""
        deadline = monotonic() + _TIME_TO_RESTART
        while self._was_reached and monotonic() < deadline:
            with suppress(SandboxUnavailable):
                self._run("exec", self.pod, f"--container={self._container}", "--", "sh", "-c", ":")
                break
            found = self.look()
            if found["status"]["phase"] != "Running" or "deletionTimestamp" in found["metadata"]:
                raise self.unavailable(trouble(found["status"]) or "its pod is being deleted")
            sleep(0.5)
        self._was_reached = True

    def connect(self, argv: list[str]) -> Channel:
        where = [*_in(self.namespace), self.pod, f"--container={self._container}"]
        return self._kubectl.start("exec", "--stdin", *where, "--", *argv)

    def detach(self) -> None:
        """It was running before we came."""

    def destroy(self) -> None:
        self._run("delete", "pod", self.pod, "--ignore-not-found", "--timeout=60s")


class OwnPod(Pod):
    private = guards_memory = True

    def __init__(
        self, kubectl: Client, namespace: str | None, manifest: Manifest, online: bool, wait: float
    ) -> None:
        super().__init__(kubectl, namespace, new_name(), manifests.CONTAINER)
        self._manifest, self._online, self._wait = manifest, online, wait
        self.network = "open" if online else "none"
        self._stays = False
        try:
            if not online:
                self._deny_traffic()
            created = self._create(manifests.named(manifest, self.pod, online))
            self.namespace = created["metadata"]["namespace"]
            self.id = make_id("kubernetes", _address(created))
            self._await_start()
        except BaseException:
            self.close()
            raise

    def _create(self, manifest: Manifest) -> Manifest:
        arguments = ("create", "--filename=-", "--output=json")
        created: Manifest = json.loads(self._run(*arguments, stdin=json.dumps(manifest).encode()))
        return created

    def _deny_traffic(self) -> None:
        try:
            self._create(manifests.deny_all(self._manifest))
        except SandboxUnavailable as error:
            if "already exists" not in str(error):
                raise

    def _await_start(self) -> None:
        shape = '--output=jsonpath={.status}{"\\n"}'
        watch = self._kubectl.start("get", "pod", self.pod, *_in(self.namespace), "--watch", shape)
        deadline = monotonic() + self._wait
        status: dict[str, Any] = {}
        try:
            with within_patience(watch, self._wait):
                for line in watch.lines():
                    status = json.loads(line)
                    states = {it["name"]: it["state"] for it in status.get("containerStatuses", [])}
                    if trouble(status) or "running" in states.get(manifests.CONTAINER, {}):
                        break
        except SandboxUnavailable:
            if monotonic() < deadline:
                raise
            reasons = "; ".join(self._reasons(status)) or "the cluster gave no reason"
            raise self.unavailable(
                f"its pod did not start in {self._wait:g} s: {reasons}"
            ) from None
        watch.close()
        if reason := trouble(status):
            raise self.unavailable(f"its pod cannot start: {reason}")

    def _reasons(self, status: dict[str, Any]) -> list[str]:
        unmet = [it for it in status.get("conditions", []) if it["type"] == "PodScheduled"]
        with suppress(SandboxUnavailable):
            selector = f"--field-selector=involvedObject.name={self.pod}"
            unmet += json.loads(self._run("get", "events", selector, "--output=json"))["items"][-1:]
        return list(dict.fromkeys(filter(None, map(_sentence, unmet))))

    def sibling(self) -> Transport:
        return OwnPod(self._kubectl, self.namespace, self._manifest, self._online, self._wait)

    def detach(self) -> None:
        self._stays = True

    def close(self) -> None:
        if not self._stays:
            with suppress(SandboxUnavailable):  # then its deadline ends it
                self.destroy()
