"""The SDK's sandbox client, which opens a sandbox of ours for each session."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from agents.sandbox import Manifest
from agents.sandbox.session.sandbox_client import BaseSandboxClient
from agents.sandbox.session.sandbox_session import SandboxSession
from agents.sandbox.session.sandbox_session_state import SandboxSessionState
from agents.sandbox.snapshot import SnapshotBase, SnapshotSpec, resolve_snapshot

from anyshell.errors import Unsupported
from anyshell.runtimes import open_sandbox
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.restricted import RestrictedSandbox

from .session import AnyshellSession, AnyshellSessionState


def _new_state(
    manifest: Manifest | None, snapshot: SnapshotSpec | SnapshotBase | None
) -> AnyshellSessionState:
    manifest, session_id = manifest or Manifest(), uuid.uuid4()
    if any(grant.host_path is not None for grant in manifest.extra_path_grants):
        raise Unsupported("a grant's host_path is not supported; give the sandbox mounts= instead")
    return AnyshellSessionState(
        session_id=session_id,
        manifest=manifest,
        snapshot=resolve_snapshot(snapshot, str(session_id)),
        root_is_workdir=manifest.root == Manifest().root,
    )


class AnyshellSandboxClient(BaseSandboxClient[None]):
    """For `SandboxRunConfig(client=...)`. It takes what `anyshell.open` takes.

    `runtime` may also be a function that gives a new sandbox, such as a pool's `acquire`.
    """

    backend_id = "anyshell"
    supports_default_options = True

    def __init__(self, runtime: str | Callable[[], Sandbox] = "memory", **options: Any) -> None:
        make = partial(open_sandbox, runtime) if isinstance(runtime, str) else runtime
        self._open: Callable[[], Sandbox] = partial(make, **options)
        self._sessions: WeakValueDictionary[uuid.UUID, AnyshellSession] = WeakValueDictionary()

    async def create(
        self,
        *,
        snapshot: SnapshotSpec | SnapshotBase | None = None,
        manifest: Manifest | None = None,
        options: None = None,
    ) -> SandboxSession:
        """A session whose sandbox opens when it starts."""
        if options is not None:
            raise TypeError("give the sandbox's options to AnyshellSandboxClient itself")
        state = _new_state(manifest, snapshot)
        self._validate_manifest_for_create(state.manifest)
        return await self.resume(state)

    async def resume(self, state: SandboxSessionState) -> SandboxSession:
        """The session if it is still open here, and else a new sandbox with its snapshot."""
        if not isinstance(state, AnyshellSessionState):
            raise TypeError(f"this is the state of a {state.type} session")
        state.assert_path_grants_rebound()
        session = self._sessions.setdefault(state.session_id, AnyshellSession(state, self._open))
        session.state = state
        return self._wrap_session(session)

    async def delete(self, session: SandboxSession) -> SandboxSession:
        """Closes the session's sandbox."""
        if ours := self._sessions.pop(session.state.session_id, None):
            await ours.shutdown()
        return session

    def deserialize_session_state(self, payload: dict[str, object]) -> SandboxSessionState:
        """The reverse of `serialize_session_state`."""
        return self._deserialize_session_state_payload(payload, AnyshellSessionState)


def as_sandbox(sandbox: RestrictedSandbox, *, manifest: Manifest | None = None) -> SandboxSession:
    """For `SandboxRunConfig(session=...)`: a sandbox that you opened, and that stays open."""
    return SandboxSession(AnyshellSession(_new_state(manifest, None), sandbox))
