"""Finds a project's files, in indexes (the Simple Repository API) and in plain folders."""

from __future__ import annotations

import hashlib
import html
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from anyshell.virtual.lib.http import Request, Response, TransferError, basic_login

from ..layout import VERSION as PYTHON
from . import VERSION
from .metadata import canonical
from .session import PipError, Session, path_of, without_login

USUAL_INDEX = "https://pypi.org/simple"
ARCHIVES = (".whl", ".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz", ".tar")
_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html; q=0.1, */*; q=0.01"
_ANCHOR = re.compile(r"<a\s([^<]{0,4096})", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""(?<![\w-])([\w-]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?|>.*""", re.DOTALL
)
_PURE, _WITH_EXTENSIONS, _SOURCE = range(3)


class Link(NamedTuple):
    url: str
    requires_python: str = ""
    is_yanked: bool = False

    @property
    def filename(self) -> str:
        return posixpath.basename(path_of(self.url))

    @property
    def hash(self) -> str:
        """As `sha256:DIGEST`, if the index gave one."""
        found = re.search(r"[#&](sha\d+|md5)=(\w+)", self.url)
        return f"{found[1]}:{found[2]}" if found else ""


@lru_cache(maxsize=256)
def suits_python(requires: str) -> bool:
    try:
        return SpecifierSet(requires).contains(PYTHON, prereleases=True)
    except InvalidSpecifier:
        return True


def has_hash(content: bytes, wanted: str) -> bool:
    name, _, digest = wanted.partition(":")
    is_known = name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
    return is_known and hashlib.new(name, content).hexdigest() == digest.lower()


def _identify(filename: str, project: str) -> tuple[str, tuple[int, bool, bool]] | None:
    """The version, and the rank among its files.

    A wheel for real Linux will do if its compiled modules are optional, and saves a build.
    """
    if filename.endswith(".whl"):
        parts = filename.removesuffix(".whl").split("-")
        if (
            len(parts) < 5
            or canonical(parts[0]) != project
            or not re.search("[cp][py]3", parts[-3])
        ):
            return None
        if parts[-1] != "any" and "linux" not in parts[-1]:
            return None
        kind = _PURE if parts[-1] == "any" else _WITH_EXTENSIONS
        return parts[1], (kind, parts[-2] not in ("cp314", "abi3"), "x86_64" not in parts[-1])
    suffix = next((it for it in ARCHIVES if filename.endswith(it)), None)
    stem = filename.removesuffix(suffix or "")
    for dash in (found.start() for found in re.finditer("-", stem) if suffix):
        if canonical(stem[:dash]) == project:
            return stem[dash + 1 :], (_SOURCE, False, False)
    return None


class Index:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._pages: dict[str, list[Link]] = {}
        self._versions: dict[str, dict[Version, list[Link]]] = {}
        self.trouble = ""
        """Why an index could not be asked."""

    def indexes(self) -> list[str]:
        options = self._session.options
        urls = [options.get("index-url", USUAL_INDEX), *options.all("extra-index-url")]
        return [] if "no-index" in options else urls

    def announce(self) -> None:
        if self.indexes() not in ([], [USUAL_INDEX]):
            shown = (without_login(url, "****@") for url in self.indexes())
            self._session.say(f"Looking in indexes: {', '.join(shown)}")
        if places := self._session.options.all("find-links"):
            self._session.say(f"Looking in links: {', '.join(places)}")

    def _get(self, url: str, accept: str = "*/*") -> tuple[str, Response]:
        from anyshell.virtual.lib.net.files import netrc_login
        from anyshell.virtual.lib.net.own import Trust
        from anyshell.virtual.lib.net.transfers import Manner, fetch

        process, options = self._session.process, self._session.options
        url = url.partition("#")[0]
        for index in self.indexes():  # its files need the login that its pages do
            origin = "/".join(index.split("/")[:3]) + "/"
            if url.startswith(plain := without_login(origin)):
                url = origin + url.removeprefix(plain)
        if url == without_login(url) and (login := netrc_login(process, url)):
            url = url.replace("://", f"://{login}@", 1)
        headers = [("User-Agent", f"pip/{VERSION}"), ("Accept", accept)]
        is_page = accept != "*/*"
        headers.append(("Accept-Encoding", "gzip" if is_page else "identity"))
        trust = Trust(process.read_file(options["cert"]).decode() if "cert" in options else "")
        if any(f"//{host}" in without_login(url) for host in options.all("trusted-host")):
            trust = Trust(None)
        if (parts := urlsplit(url)).username:
            headers.append(basic_login(unquote(f"{parts.username}:{parts.password or ''}")))
        url, manner = without_login(url), Manner(redirects=20, trust=trust)
        return fetch(process, Request("GET", url, headers, decompress=is_page), manner)

    def download(self, url: str) -> bytes:
        if url.startswith("file:"):
            return self._session.process.read_file(path_of(url))
        try:
            response = self._get(url)[1]
        except TransferError as error:
            message = f"Could not download {without_login(url)}"
            if error.by_policy:
                raise PipError(message, str(error)) from None
            raise PipError(f"{message}: {error}") from None
        if response.status != 200:
            raise PipError(f"HTTP error {response.status} while getting {without_login(url)}")
        return response.body

    def _page(self, url: str) -> list[Link]:
        if url not in self._pages:
            self._pages[url] = [
                *(self._local(url) if url.startswith("file:") else self._remote(url))
            ]
        return self._pages[url]

    def _local(self, url: str) -> Iterable[Link]:
        process, path = self._session.process, path_of(url)
        if process.is_dir(path) and not process.exists(f"{path}/index.html"):
            return (Link(self._session.url_of(f"{path}/{name}")) for name in process.listdir(path))
        if process.is_dir(path):
            url, path = f"{url.rstrip('/')}/index.html", f"{path}/index.html"
        if not process.exists(path):
            return ()
        return _anchors(url, process.read_file(path)) if path.endswith(".html") else [Link(url)]

    def _remote(self, url: str) -> Iterable[Link]:
        if url.endswith(ARCHIVES):
            return [Link(url)]
        try:
            base, response = self._get(url, _ACCEPT)
            if response.status not in (200, 404):
                raise TransferError(22, f"HTTP error {response.status}")
            if response.status == 404:
                return ()
            is_json = "json" in (response.header("content-type") or "")
            return [*(_listed if is_json else _anchors)(base, response.body)]
        except (TransferError, ValueError, LookupError, TypeError, AttributeError) as error:
            why = str(error) if isinstance(error, TransferError) else "it is not an index's page"
            self._session.warn(f"Could not fetch {without_login(url)}: {why}")
            if isinstance(error, TransferError) and error.by_policy:
                self.trouble = why
            return ()

    def _rules_out(self, key: str, project: str) -> bool:
        names = ",".join(self._session.options.all(key)).split(",")
        return ":all:" in names or project in map(canonical, names)

    def versions(self, project: str) -> dict[Version, list[Link]]:
        """The newest first, each with its usable files, the best first."""
        if project not in self._versions:
            places = self._session.options.all("find-links")
            pages = [self._session.url_of(place) for place in places]
            pages += (f"{self._session.url_of(it).rstrip('/')}/{project}/" for it in self.indexes())
            unwanted = [_PURE, _WITH_EXTENSIONS] * self._rules_out("no-binary", project)
            unwanted += [_SOURCE] * self._rules_out("only-binary", project)
            ranked: dict[str, list[tuple[tuple[int, bool, bool], Link]]] = {}
            for link in (link for page in pages for link in self._page(page)):
                self._session.process.check()
                found = _identify(link.filename, project)
                if found and found[1][0] not in unwanted and suits_python(link.requires_python):
                    ranked.setdefault(found[0], []).append((found[1], link))
            versions: dict[Version, list[Link]] = {}
            for text, links in ranked.items():
                try:
                    known = versions.setdefault(Version(text), [])
                except InvalidVersion:
                    continue
                known += (link for _, link in sorted(links, key=lambda it: it[0]))
            order = sorted(versions, reverse=True)
            if "prefer-binary" in self._session.options:
                order.sort(key=lambda it: not versions[it][0].filename.endswith(".whl"))
            self._versions[project] = {version: versions[version] for version in order}
        return self._versions[project]


def _joined(base: str, url: str) -> str:
    return url if url.startswith(("https://", "http://")) else urljoin(base, url)


def _anchors(base: str, page: bytes) -> Iterator[Link]:
    for tag in _ANCHOR.findall(page.decode(errors="replace")):
        found = {key.lower(): html.unescape(it.strip("\"'")) for key, it in _ATTRIBUTE.findall(tag)}
        if "href" in found:
            python = unquote(found.get("data-requires-python", ""))
            yield Link(_joined(base, found["href"]), python, "data-yanked" in found)


def _listed(base: str, page: bytes) -> Iterator[Link]:
    for file in json.loads(page)["files"]:
        digest = file.get("hashes", {}).get("sha256")
        url = _joined(base, file["url"]).partition("#")[0] + f"#sha256={digest}" * bool(digest)
        yield Link(url, str(file.get("requires-python") or ""), bool(file.get("yanked")))
