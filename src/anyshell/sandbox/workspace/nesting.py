"""Mounts within a folder."""

from __future__ import annotations

import posixpath

from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import is_within


def mounts_below(runtime: Runtime, root: str, *, shared_only: bool) -> list[str]:
    """Relative to `root`. The files of a shared one, read-only or read-write, are the host's."""
    return [
        posixpath.relpath(mount.target, root)
        for mount in runtime.mounts
        if mount.target != root
        and is_within(mount.target, root)
        and not (shared_only and mount.mode == "copy-on-write")
    ]
