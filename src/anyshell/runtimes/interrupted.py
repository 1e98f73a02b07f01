"""Settles a restore that was killed in a host folder, before a sandbox takes a view of it."""

from __future__ import annotations

import os
from importlib import import_module

from anyshell.sandbox.settings import RESTORE_STAGE, Mount


def settled(mounts: tuple[Mount, ...]) -> tuple[Mount, ...]:
    """A sandbox that works in the folder itself does that as it opens, so one is opened."""
    for source, _, mode, hide in mounts:
        is_copied = mode == "copy-on-write" and isinstance(source, str)
        if is_copied and os.access(f"{source}/{RESTORE_STAGE}", os.W_OK):
            in_place = [Mount(source, mode="read-write", hide=hide)]
            import_module("anyshell.runtimes").open_sandbox(
                mounts=in_place, in_process=True
            ).close()
    return mounts
