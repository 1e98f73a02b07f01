"""The objects that make up a sandbox in a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from anyshell.runtimes.processes.identity import LABEL, OURS
from anyshell.sandbox.settings import Limits

CONTAINER = "sandbox"
DEFAULT_LIMITS = Limits(memory=2 << 30, disk=8 << 30, cpus=2)
HOME = "/home/user"
OFFLINE = f"{LABEL}-offline"
"""The label of pods without a network, and the name of the policy that selects them."""
_SMALL_REQUEST = Limits(memory=128 << 20, disk=64 << 20, cpus=0.05)
# As the first process it reaps orphans, and nothing inside can kill it but a TERM.
_MAIN = "trap exit TERM; while :; do sleep 3600 & wait $!; done"

Manifest = dict[str, Any]


def merged(base: Any, override: Any) -> Any:
    """Mappings merge, as do lists of named items; `None` removes a key; the rest is replaced."""
    if isinstance(base, Mapping) and isinstance(override, Mapping):
        both = {**base, **{key: merged(base.get(key), it) for key, it in override.items()}}
        return {key: value for key, value in both.items() if value is not None}
    if isinstance(base, list) and isinstance(override, list) and override:
        items = [*base, *override]
        if all(isinstance(item, Mapping) and "name" in item for item in items):
            named = [{item["name"]: item for item in side} for side in (base, override)]
            return list(merged(*named).values())
    return override


def _quantities(limits: Limits) -> dict[str, str]:
    cpu = f"{round((limits.cpus or 0) * 1000)}m"
    return {"memory": str(limits.memory), "ephemeral-storage": str(limits.disk), "cpu": cpu}


def resources_for(limits: Limits) -> Manifest:
    """Requests are small, since sandboxes mostly wait for a model."""
    given = {name: value for name, value in limits._asdict().items() if value}
    most = DEFAULT_LIMITS._replace(**given)
    smaller = {name: min(value, getattr(_SMALL_REQUEST, name)) for name, value in given.items()}
    least = _SMALL_REQUEST._replace(**smaller)
    return {"limits": _quantities(most), "requests": _quantities(least)}


def pod(
    image: str,
    user: int,
    folders: list[str],
    resources: Mapping[str, Any],
    lifetime: float | None,
    runtime_class: str | None,
    labels: Mapping[str, str],
) -> Manifest:
    """The first of `folders` is the working directory. Each gets a volume, to be writable."""
    volumes = {f"folder-{number}": path for number, path in enumerate(dict.fromkeys(folders))}
    # A volume's root belongs to root, which git would take for a sign of danger.
    env = {"HOME": HOME, "GIT_CONFIG_COUNT": "1"}
    env |= {"GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    container = {
        "name": CONTAINER,
        "image": image,
        "command": ["sh", "-c", _MAIN],
        "workingDir": folders[0],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "resources": resources,
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in volumes.items()],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": name, "emptyDir": {}} for name in volumes],
        "restartPolicy": "Always",  # the volumes outlast a container that is killed
        "activeDeadlineSeconds": lifetime and max(round(lifetime), 1),
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "runtimeClassName": runtime_class,
        "securityContext": {
            "runAsNonRoot": user != 0,
            "runAsUser": user,
            "runAsGroup": user,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": dict(labels)}, "spec": spec}


def named(manifest: Manifest, name: str, online: bool) -> Manifest:
    """No override can remove the labels by which it is listed and its network is denied."""
    labels = {LABEL: OURS, OFFLINE: None if online else "true"}
    result: Manifest = merged(manifest, {"metadata": {"name": name, "labels": labels}})
    return result


def deny_all(pod: Manifest) -> Manifest:
    """One serves all of a namespace's pods, so that it can be there before each of them."""
    where = {key: value for key, value in pod["metadata"].items() if key == "namespace"}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": OFFLINE, "labels": {LABEL: OURS}, **where},
        "spec": {
            "podSelector": {"matchLabels": {OFFLINE: "true"}},
            "policyTypes": ["Ingress", "Egress"],
        },
    }
