"""Fetching by the smart protocol of gitprotocol-http(5) and gitprotocol-pack(5)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from anyshell.gitformat import NO_OBJECT, is_valid_ref
from anyshell.gitformat.packs import index_pack
from anyshell.virtual.lib.http import Headers, Request, TransferError
from anyshell.virtual.lib.net.transfers import Manner, fetch
from anyshell.virtual.lib.streams import decode, encode

from ..core.ancestry import ancestors
from ..core.errors import Fatal, Stop, Unsupported
from ..core.revisions import peel
from ..core.session import VERSION, Git
from .peers import without_login

_SERVICE = "git-upload-pack"
_MOST_OFFERED = 256
_ADVERTISED = re.compile(r"([0-9a-f]{40}) ([^\0\n]+)(?:\0(.*))?\n?")


def _packet(text: str) -> bytes:
    return b"%04x%b\n" % (len(encode(text)) + 5, encode(text))


def _packets(git: Git, data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        git.check()
        if not re.fullmatch(rb"[0-9a-fA-F]{4}", data[at : at + 4]):
            raise Fatal("protocol error: bad line length character")
        size = max(4, int(data[at : at + 4], 16))
        if at + size > len(data):
            raise Fatal("the remote end hung up unexpectedly")
        if (payload := data[at + 4 : at + size]).startswith(b"ERR "):
            raise Fatal(f"remote error: {decode(payload[4:]).strip()}")
        yield payload
        at += size


class HttpPeer:
    def __init__(self, git: Git, url: str) -> None:
        self._url = url.rstrip("/")
        self.refs: dict[str, str] = {}
        self._offers: list[str] = []
        self._shallow: set[str] = set()
        for line in map(
            decode, _packets(git, self._ask(git, f"info/refs?service={_SERVICE}", None))
        ):
            if found := _ADVERTISED.fullmatch(line):
                self._offers += (found[3] or "").split()
                is_ref = found[2] == "HEAD" or (
                    found[2].startswith("refs/") and is_valid_ref(found[2].removesuffix("^{}"))
                )
                if found[1] != NO_OBJECT and is_ref:
                    self.refs[found[2]] = found[1]
            elif re.fullmatch(r"shallow [0-9a-f]{40}\n?", line):
                self._shallow.add(line[8:48])
        if "object-format=sha256" in self._offers:
            raise Unsupported("a repository with SHA-256 ids")
        heads = (it[12:] for it in self._offers if it.startswith("symref=HEAD:refs/heads/"))
        self.head = next(filter(is_valid_ref, heads), None)

    def _ask(self, git: Git, path: str, body: bytes | None) -> bytes:
        shown = f"{without_login(self._url)}/"
        headers: Headers = [("User-Agent", f"git/{VERSION}"), ("Accept", "*/*")]
        for line in git.config.all("http.extraheader"):
            headers.append((line.partition(":")[0], line.partition(":")[2].strip()))
        if body:
            headers.append(("Content-Type", f"application/x-{_SERVICE}-request"))
        request = Request(
            "POST" if body else "GET", f"{self._url}/{path}", headers, body, decompress=True
        )
        try:
            url, response = fetch(git.process, request, Manner(redirects=None if body else 20))
        except TransferError as error:
            (git.report if error.by_policy else git.warn)(
                f"fatal: unable to access '{shown}': {error}"
            )
            raise Stop("", 128) from None
        if response.status == 401:
            raise Fatal(f"Authentication failed for '{shown}'")
        if response.status == 404:
            raise Fatal(f"repository '{shown}' not found")
        if response.status != 200:
            raise Fatal(
                f"unable to access '{shown}': The requested URL returned error: {response.status}"
            )
        if _SERVICE not in (response.header("content-type") or ""):
            raise Unsupported(f"'{shown}', a server without Git's smart protocol,")
        if without_login(url) != without_login(request.url):
            self._url = url.removesuffix(f"/{path}")
        return response.body

    def send(self, git: Git, wanted: list[str], depth: int) -> set[str]:
        if "side-band-64k" not in self._offers:
            raise Unsupported("a server without side-band-64k")
        asked = [
            it
            for it in ("side-band-64k", "ofs-delta", "no-progress", "include-tag")
            if it in self._offers
        ]
        lines = [f"want {oid}" for oid in dict.fromkeys(wanted)]
        lines[0] += " " + " ".join(asked)
        lines += [f"shallow {oid}" for oid in sorted(git.objects.shallow)] + [
            f"deepen {depth}"
        ] * bool(depth)
        tips = list(filter(None, (peel(git, oid, "commit") for oid in git.refs.all().values())))
        known = [oid for oid in self.refs.values() if oid in tips]
        known += [commit.oid for commit in islice(ancestors(git, tips), _MOST_OFFERED)]
        offers = [*(f"have {oid}" for oid in dict.fromkeys(known)), "done"]
        body = b"".join([*map(_packet, lines), b"0000", *map(_packet, offers)])
        parts, shallow = [], self._shallow.copy()
        for payload in _packets(git, self._ask(git, _SERVICE, body)):
            if payload[:1] == b"\1":
                parts.append(payload[1:])
            elif payload[:1] == b"\3":
                raise Fatal(f"remote error: {decode(payload[1:]).strip()}")
            elif found := re.fullmatch(rb"(un)?shallow ([0-9a-f]{40})\n?", payload):
                (git.objects.shallow.discard if found[1] else shallow.add)(found[2].decode())
        pack = b"".join(parts)
        parts.clear()
        index = index_pack(pack, git.admit)
        if int.from_bytes(pack[8:12]):
            git.objects.add_pack(pack, index)
        return {oid for oid in shallow if oid in git.objects}
