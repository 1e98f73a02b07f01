"""Fetching over HTTP, by gitprotocol-http(5) and gitprotocol-pack(5)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from anyshell.gitformat import NO_OBJECT, ObjectStore, is_valid_ref
from anyshell.gitformat.packs import BytesReader, index_pack
from anyshell.virtual.lib.http import Headers, Request, Response, TransferError
from anyshell.virtual.lib.net.transfers import Manner, fetch
from anyshell.virtual.lib.streams import decode, encode

from ..core.ancestry import ancestors
from ..core.errors import Fatal, Stop, Unsupported
from ..core.revisions import peel
from ..core.session import VERSION, Git
from .peers import copy_objects, without_login

_SERVICE = "git-upload-pack"
_MOST_OFFERED = 256
_ADVERTISED = re.compile(r"([0-9a-f]{40})[ \t]([^\0\n]+)(?:\0(.*))?\n?")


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


class _Site:
    """A repository's address, which a redirect may change."""

    def __init__(self, git: Git, url: str) -> None:
        self._git = git
        self._url = url.rstrip("/")
        self.shown = f"{without_login(self._url)}/"

    def ask(self, path: str, body: bytes | None = None) -> Response | None:
        """`None` if there is nothing at the path."""
        git = self._git
        headers: Headers = [("User-Agent", f"git/{VERSION}"), ("Accept", "*/*")]
        for line in git.config.all("http.extraheader"):
            headers.append((line.partition(":")[0], line.partition(":")[2].strip()))
        if body:
            headers.append(("Content-Type", f"application/x-{_SERVICE}-request"))
        request = Request(
            "POST" if body else "GET", f"{self._url}/{path}", headers, body, decompress=True
        )
        failure = f"fatal: unable to access '{self.shown}'"
        try:
            url, response = fetch(git.process, request, Manner(redirects=None if body else 20))
        except TransferError as error:
            (git.report if error.by_policy else git.warn)(f"{failure}: {error}")
            raise Stop("", 128) from None
        if response.status == 401:
            raise Fatal(f"Authentication failed for '{self.shown}'")
        if response.status == 404:
            return None
        if response.status != 200:
            raise Stop(f"{failure}: The requested URL returned error: {response.status}", 128)
        if without_login(url) != without_login(request.url) and url.endswith(f"/{path}"):
            self._url = url.removesuffix(f"/{path}")
        return response


class _PlainFiles:
    """The files of a repository on an ordinary web server."""

    def __init__(self, site: _Site) -> None:
        self._site = site

    def read(self, path: str) -> bytes | None:
        response = None if path.endswith("/alternates") else self._site.ask(path)
        return response and response.body

    def open(self, path: str) -> BytesReader:
        return BytesReader(self.read(path) or b"")

    def list(self, path: str) -> dict[str, bool]:
        stems = re.findall(r"pack-[0-9a-f]{40}", decode(self.read("objects/info/packs") or b""))
        return {stem + end: False for stem in stems for end in (".idx", ".pack")}

    def exists(self, path: str) -> bool:
        return self.read(path) is not None

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        raise Unsupported("writing over HTTP")

    def remove(self, path: str) -> None:
        raise Unsupported("writing over HTTP")


class HttpPeer:
    def __init__(self, git: Git, url: str) -> None:
        self._site = site = _Site(git, url)
        self.refs: dict[str, str] = {}
        self._offers: list[str] = []
        self._shallow: set[str] = set()
        if (response := site.ask(f"info/refs?service={_SERVICE}")) is None:
            raise Fatal(f"repository '{site.shown}' not found")
        self._is_smart = _SERVICE in (response.header("content-type") or "")
        for line in map(
            decode, _packets(git, response.body) if self._is_smart else response.body.splitlines()
        ):
            if found := _ADVERTISED.fullmatch(line):
                self._offers += (found[3] or "").split()
                name = found[2].removesuffix("^{}")
                if (
                    found[1] != NO_OBJECT
                    and name.startswith(("HEAD", "refs/"))
                    and is_valid_ref(name)
                ):
                    self.refs[found[2]] = found[1]
            elif re.fullmatch(r"shallow [0-9a-f]{40}\n?", line):
                self._shallow.add(line[8:48])
            elif not self._is_smart:
                raise Fatal(f"{site.shown}info/refs not valid: is this a git repository?")
        if "object-format=sha256" in self._offers:
            raise Unsupported("a repository with SHA-256 ids")
        heads = [it.removeprefix("symref=HEAD:") for it in self._offers]
        if not self._is_smart:
            heads = decode(_PlainFiles(site).read("HEAD") or b"").split()
        self.head = next(
            (it for it in heads if it.startswith("refs/heads/") and is_valid_ref(it)), None
        )
        if self.head in self.refs:
            self.refs = {"HEAD": self.refs[self.head], **self.refs}

    def _request(self, git: Git, wanted: list[str], depth: int) -> bytes:
        if "side-band-64k" not in self._offers:
            raise Unsupported("a server without side-band-64k")
        abilities = ("side-band-64k", "ofs-delta", "no-progress", "include-tag")
        lines = [f"want {oid}" for oid in dict.fromkeys(wanted)]
        lines[0] += "".join(f" {it}" for it in abilities if it in self._offers)
        lines += [f"shallow {oid}" for oid in sorted(git.objects.shallow)]
        lines += [f"deepen {depth}"] * bool(depth)
        tips = dict.fromkeys(
            filter(None, (peel(git, it, "commit") for it in git.refs.all().values()))
        )
        known = [oid for oid in self.refs.values() if oid in tips]
        known += [commit.oid for commit in islice(ancestors(git, tips), _MOST_OFFERED)]
        offers = [*(f"have {oid}" for oid in dict.fromkeys(known)), "done"]
        return b"".join([*map(_packet, lines), b"0000", *map(_packet, offers)])

    def send(self, git: Git, wanted: list[str], depth: int) -> set[str]:
        if not self._is_smart:
            source = ObjectStore(_PlainFiles(self._site), "objects", git.admit)
            return copy_objects(source, git.objects, wanted, depth)
        response = self._site.ask(_SERVICE, self._request(git, wanted, depth))
        parts, shallow = [], self._shallow.copy()
        for payload in _packets(git, response.body if response else b""):
            if payload[:1] == b"\1":
                parts.append(payload[1:])
            elif payload[:1] == b"\3":
                raise Fatal(f"remote error: {decode(payload[1:]).strip()}")
            elif found := re.fullmatch(rb"(un)?shallow ([0-9a-f]{40})\n?", payload):
                (git.objects.shallow.discard if found[1] else shallow.add)(found[2].decode())
        del response
        pack = b"".join(parts)
        parts.clear()
        index = index_pack(pack, git.admit)
        if int.from_bytes(pack[8:12]):
            git.objects.add_pack(pack, index)
        return {oid for oid in shallow if oid in git.objects}
