"""Vercel's sandboxes, as places."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from vercel.sandbox import sync as sdk

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.identity import LABEL, OURS, Listing, make_id, parse_id
from anyshell.runtimes.processes.transport import Channel, Transport

from . import policy
from .channel import VercelChannel, as_unavailable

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
        return [
            Listing(
                make_id("vercel", box.name),
                str(box.status),
                datetime.fromtimestamp((box.created_at or 0) // 1000, UTC).isoformat(),
                box.image or "",
            )
            for box in client.query_sandboxes(query=query)
            if (box.tags or {}).get(LABEL) == OURS
        ]


def remove(sandbox_id: str) -> None:
    name = parse_id(sandbox_id, "vercel")[0]
    Remote(Account(), lambda client: client.get_sandbox(name=name)).destroy()


Finder = Callable[[sdk.SyncSandboxClient], sdk.SyncSandbox]


class Remote(Transport):
    """One that exists already."""

    name = "vercel"

    def __init__(self, account: Account, find: Finder) -> None:
        self.account = account
        self._client = account.client()
        try:
            with as_unavailable():
                self.box = find(self._client)
        except BaseException:
            self._client.close()
            raise
        self.network = policy.phrase(self.box.network_policy)
        self._session: sdk.SyncSandboxRuntimeSession | None = None
        self.rules: sdk.NetworkPolicy | None = None
        """The policy now in force, if we set it. The service gives back only an outline."""

    def remember(self, rules: sdk.NetworkPolicy) -> None:
        self.rules, self.network = rules, policy.phrase(rules)

    def prepare(self) -> None:
        """Pins a session, resuming if need be, so that no later request resumes one unnoticed."""
        with as_unavailable():
            is_new = self._session is None and self.private
            self._session = (self.box.current_session if is_new else None) or self.box.session()

    def connect(self, argv: list[str]) -> Channel:
        assert self._session is not None
        return VercelChannel(self._session, argv)

    def detach(self) -> None:
        """It was there before we came."""

    def close(self) -> None:
        self._client.close()

    def destroy(self) -> None:
        with closing(self._client), as_unavailable():
            try:
                self.box.destroy()
            except sdk.SandboxApiError as error:
                if error.status_code != 404:
                    raise


Creator = Callable[[sdk.SyncSandboxClient, sdk.NetworkPolicy | None], sdk.SyncSandbox]


class OwnRemote(Remote):
    private = True

    def __init__(
        self, account: Account, create: Creator, rules: sdk.NetworkPolicy | None, folders: list[str]
    ) -> None:
        """Without `rules`, it is a fork that inherits its source's."""
        super().__init__(account, lambda client: create(client, rules))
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
        with as_unavailable():
            script = ["-c", _MAKE_FOLDERS, "sh", *self._folders]
            if owner := (
                self.box.run_process("sh", script, capture_output=True).stdout or ""
            ).strip():
                script = ["-c", 'mkdir -p "$@" && chown "$0" "$@"', owner, *self._folders]
                self.box.run_process("sh", script, sudo=True, capture_output=True, check=True)

    def sibling(self) -> Transport:
        if self.rules is None:
            return super().sibling()
        return OwnRemote(self.account, self._create, self.rules, self._folders)

    def detach(self) -> None:
        self._stays = True

    def close(self) -> None:
        if self._stays:
            super().close()
        else:
            with suppress(SandboxUnavailable):  # then its lifetime stops it
                self.destroy()
