"""The Kubernetes runtime: one pod a sandbox, through `kubectl`."""

from .cluster import client, ours, remove
from .sandbox import KubernetesSandbox

__all__ = ["KubernetesSandbox", "client", "ours", "remove"]
