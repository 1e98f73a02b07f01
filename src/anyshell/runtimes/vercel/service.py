"""Vercel's sandboxes, as places."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event, Thread
from typing import NamedTuple

from vercel.sandbox import sync as sdk

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.identity import LABEL, OURS, Listing, make_id, new_name, parse_id
from anyshell.runtimes.processes.transport import Channel, Transport

from . import policy
from .channel import VercelChannel
from .requests import NOT_FOUND, STOPPED, as_unavailable, patiently, status_of

LEASE = timedelta(minutes=5)
"""The service's default lifetime. We renew it, so a client that dies costs no more than this."""
_MAKE_FOLDERS = 'mkdir -p "$@" 2>/dev/null || echo "$(id -u):$(id -g)"'


class Account(NamedTuple):
    """What is not given is left to the SDK, which reads VERCEL_OIDC_TOKEN or VERCEL_TOKEN."""

    token: str | None = None
    team_id: str | None = None
    project_id: str | None = None
    base_url: str | None = None

    def __repr__(self) -> str:
        return f"Account(team_id={self.team_id!r}, project_id={self.project_id!r})"

    def client(self) -> sdk.SyncSandboxClient:
        factory: Callable[[], sdk.SandboxCredentials] | None = None
        if self.token or self.team_id or self.project_id:
            fields = ("token", "team_id", "project_id")
            given = {
                it: getattr(self, it) or os.environ.get(f"VERCEL_{it.upper()}") for it in fields
            }
            if missing := [name for name, value in given.items() if not value]:
                raise ValueError(f"the vercel runtime also needs {' and '.join(missing)}")
            credentials = sdk.SandboxCredentials(**{it: str(given[it]) for it in fields})
            factory = lambda: credentials  # noqa: E731
        base_url = self.base_url or os.environ.get("ANYSHELL_VERCEL_URL")
        options = sdk.SandboxServiceOptions(base_url=base_url, credentials_factory=factory)
        return sdk.SyncSandboxClient.create(options=options)


def ours() -> list[Listing]:
    query = sdk.SandboxQueryByCreatedAt(tag=sdk.TagFilter(key=LABEL, value=OURS))
    with as_unavailable(), closing(Account().client()) as client:
        boxes = patiently(lambda: list(client.query_sandboxes(query=query)), repeatable=True)
        return [
            Listing(
                make_id("vercel", box.name),
                str(box.status),
                datetime.fromtimestamp((box.created_at or 0) // 1000, UTC).isoformat(),
                box.image or "",
            )
            for box in boxes
            if (box.tags or {}).get(LABEL) == OURS
        ]


def remove(sandbox_id: str) -> None:
    name = parse_id(sandbox_id, "vercel")[0]
    Remote(Account(), lambda client: client.get_sandbox(name=name)).destroy()


Finder = Callable[[sdk.SyncSandboxClient], sdk.SyncSandbox]


def _renew(session: sdk.SyncSandboxRuntimeSession, closed: Event) -> None:
    """Until it stops or is let go. The plan's own limit on a session still ends it."""
    lease = LEASE.total_seconds()
    began = session.started_at / 1000 if session.started_at else time.time()
    ends = began + (session.execution_time_limit or LEASE).total_seconds()
    while not closed.wait(max(ends - time.time() - lease * 0.6, lease / 100)):
        more = max(round(time.time() + lease - ends), 1)
        try:
            patiently(partial(session.extend_execution_time_limit, more))
            ends += more
        except SandboxUnavailable as error:
            if (status_of(error) or 500) < 500 or time.time() > ends:
                return


class Remote(Transport):
    """One that exists already."""

    name = "vercel"

    def __init__(self, account: Account, find: Finder) -> None:
        self.account = account
        self._client = account.client()
        try:
            self.box = patiently(lambda: find(self._client))
        except BaseException:
            self._client.close()
            raise
        self.network = policy.phrase(self.box.network_policy)
        self._session: sdk.SyncSandboxRuntimeSession | None = None
        self.rules: sdk.NetworkPolicy | None = None
        """The policy now in force, if we set it. The service gives back only an outline."""
        is_ours = (self.box.tags or {}).get(LABEL) == OURS
        self.renews = is_ours and self.box.execution_time_limit in (None, LEASE)
        self._closed = Event()
        self.kept_snapshots: set[str] | None = None
        """Those that the caller knows of, if this object has seen all that were taken."""

    def remember(self, rules: sdk.NetworkPolicy) -> None:
        self.rules, self.network = rules, policy.phrase(rules)

    def prepare(self) -> None:
        """Pins a session, resuming if need be, so that no later request resumes one unnoticed."""
        last = self._session
        usual = self.box.current_session if last is None and self.private else None
        self._session = session = usual or patiently(self.box.session, repeatable=True)
        if self.renews and not (last and last.id == session.id):
            arguments = session, self._closed
            Thread(target=_renew, args=arguments, name="anyshell-lease", daemon=True).start()

    def refresh(self) -> None:
        """The SDK would take a session that has run out for one that is running."""
        self.box = patiently(lambda: self._client.get_sandbox(name=self.box.name), repeatable=True)

    def set_rules(self, rules: sdk.NetworkPolicy) -> None:
        for last_try in (False, True):
            try:
                patiently(lambda: self.box.update(network_policy=rules), repeatable=True)
                return self.remember(rules)
            except SandboxUnavailable as error:
                if last_try or status_of(error) != STOPPED:
                    raise
            self.refresh()

    def stop(self) -> None:
        try:
            patiently(self.box.stop, repeatable=True)
        except SandboxUnavailable as error:
            if status_of(error) != STOPPED:
                raise

    def snapshot(self, expiration: timedelta | None) -> str:
        if self.box.snapshot_retention is not None:  # the next stop would evict this one
            patiently(lambda: self.box.update(snapshot_retention=None), repeatable=True)
        taken = patiently(lambda: self.box.snapshot(expiration=expiration)).id
        if self.kept_snapshots is not None:
            self.kept_snapshots.add(taken)
        return taken

    def connect(self, argv: list[str]) -> Channel:
        assert self._session is not None
        return VercelChannel(self._session, argv)

    def detach(self) -> None:
        """It was there before we came."""

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def destroy(self) -> None:
        """With the snapshots that its stops left, which are billed, but none that was asked for."""
        self._closed.set()
        with closing(self._client):
            only_automatic = False
            with suppress(SandboxUnavailable):
                self.refresh()  # another client may have taken a snapshot
                is_ours = (self.box.tags or {}).get(LABEL) == OURS
                only_automatic = is_ours and self.box.snapshot_retention is not None
            try:
                automatic = [] if only_automatic else self._automatic_snapshots()
                destroy = partial(self.box.destroy, delete_orphan_snapshots=only_automatic)
                patiently(destroy, repeatable=True)
                for snapshot in automatic:
                    patiently(snapshot.delete, repeatable=True)
            except SandboxUnavailable as error:
                if status_of(error) != NOT_FOUND:
                    raise

    def _automatic_snapshots(self) -> list[sdk.SyncSnapshot]:
        with suppress(SandboxUnavailable):
            if (kept := self.kept_snapshots) is not None:
                found = patiently(self.box.list_snapshots, repeatable=True)
                return [it for it in found if it.id not in kept and it.status == "created"]
        return []


Creator = Callable[[sdk.SyncSandboxClient, str, sdk.NetworkPolicy | None], sdk.SyncSandbox]
"""Makes one with that name and policy."""


class OwnRemote(Remote):
    private = True

    def __init__(
        self,
        account: Account,
        create: Creator,
        rules: sdk.NetworkPolicy | None,
        folders: list[str],
        source: str | None,
    ) -> None:
        """Without `rules`, it is a fork that inherits them. `source` is a snapshot's id."""
        name = new_name()
        try:
            super().__init__(account, lambda client: create(client, name, rules))
        except SandboxUnavailable as error:
            if (status_of(error) or 500) >= 500:  # it may have been made all the same
                with suppress(SandboxUnavailable):
                    Remote(account, lambda client: client.get_sandbox(name=name)).destroy()
            raise
        self._source = source
        self.kept_snapshots = {source} if source else set()
        self._create = create
        if rules is not None:
            self.remember(rules)
        self.id = make_id("vercel", self.box.name)
        self._folders = folders
        self._stays = False
        try:
            self._make_folders()
        except BaseException:
            self.close()
            raise

    def _make_folders(self) -> None:
        """Its user is not root, but may use sudo."""
        run = partial(self.box.run_process, "sh", capture_output=True)
        said = patiently(partial(run, ["-c", _MAKE_FOLDERS, "sh", *self._folders])).stdout
        if owner := (said or "").strip():
            script = ["-c", 'mkdir -p "$@" && chown "$0" "$@"', owner, *self._folders]
            patiently(partial(run, script, sudo=True, check=True))

    def sibling(self) -> Transport:
        if self.rules is None:
            return super().sibling()
        twin = OwnRemote(self.account, self._create, self.rules, self._folders, self._source)
        twin.renews = self.renews
        return twin

    def detach(self) -> None:
        self._stays = True

    def close(self) -> None:
        if self._stays:
            super().close()
        else:
            with suppress(SandboxUnavailable):  # then its lifetime stops it
                self.destroy()
