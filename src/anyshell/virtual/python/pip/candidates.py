"""The versions that could meet a requirement, and how each becomes a wheel."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from packaging.version import InvalidVersion, Version

from ..compatibility import NEEDS_NATIVE_CODE
from ..layout import VERSION as PYTHON
from .index import Index, Link, has_hash, suits_python
from .metadata import Installed, Metadata, canonical
from .requirements import Wish
from .session import PipError, Session, path_of, without_login
from .wheels import Wheel


@dataclass(eq=False)
class Candidate:
    name: str
    version: Version
    installed: Installed | None = None
    wheel: Wheel | None = None
    origin: dict[str, Any] = field(default_factory=dict)
    """What direct_url.json is to say."""
    file: tuple[str, bytes] | None = None
    """The name and content of what was fetched."""

    @classmethod
    def present(cls, package: Installed) -> Candidate:
        return cls(canonical(package.metadata.name), _version(package.metadata), package)

    @property
    def metadata(self) -> Metadata:
        source = self.installed or self.wheel
        assert source is not None
        return source.metadata


def _version(metadata: Metadata) -> Version:
    try:
        return Version(metadata.version)
    except InvalidVersion:
        raise PipError(f"{metadata.name} has an invalid version: {metadata.version!r}") from None


def _size(content: bytes) -> str:
    size = len(content)
    return f"{size / 1e6:.1f} MB" if size > 1e6 else f"{size / 1e3:.{int(size < 1e4)}f} kB"


class Fetcher:
    def __init__(self, session: Session, index: Index) -> None:
        self._session = session
        self._index = index

    def linked(self, link: Link, wish: Wish, hashes: Iterable[str]) -> Candidate:
        session, is_local = self._session, link.url.startswith("file:")
        if is_local:
            shown = path_of(link.url).replace(f"{session.process.cwd}/", "./", 1)
            session.say(f"Processing {shown}" + f" (from {wish.source})" * bool(wish.source))
        else:
            session.say(f"Collecting {wish}")
        content = self._index.download(link.url)
        if not is_local:
            session.say(f"  Downloading {link.filename} ({_size(content)})")
        for expected in ([*hashes], [*filter(None, [link.hash])]):
            if expected and not any(has_hash(content, it) for it in expected):
                raise PipError(
                    "THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE OR INDEX."
                    f"\n    {wish}:\n        Expected {expected[0].replace(':', ' ')}"
                    f"\n             Got        {sha256(content).hexdigest()}"
                )
        if link.filename.endswith(".whl"):
            wheel = Wheel(session.process, link.filename, content)
        else:
            from .building import build_archive

            wheel = build_archive(session, link.filename, content)
        candidate = self._of(wheel, wish)
        candidate.file = link.filename, content
        return candidate

    def direct(self, wish: Wish) -> Candidate:
        """For a path or URL."""
        session, url = self._session, wish.url
        origin: dict[str, Any] = {"url": without_login(url.partition("#")[0])}
        is_folder = url.startswith("file:") and session.process.is_dir(path_of(url))
        if is_folder:
            from .building import build_folder

            session.say(f"Obtaining {url}" if wish.is_editable else f"Processing {path_of(url)}")
            wheel = build_folder(session, path_of(url), editable=wish.is_editable)
            candidate = self._of(wheel, wish)
            origin["dir_info"] = {"editable": True} if wish.is_editable else {}
        elif wish.is_editable or "+" in url.partition(":")[0]:
            advice = (
                "get the project into a folder, with git clone or curl, and install that folder"
            )
            raise PipError(f"{without_login(wish.text)} cannot be installed", advice)
        else:
            candidate = self.linked(Link(url), wish, wish.hashes)
            assert candidate.file is not None
            digest = sha256(candidate.file[1]).hexdigest()
            origin["archive_info"] = {"hash": f"sha256={digest}", "hashes": {"sha256": digest}}
        if not self.suits(candidate):
            needed = candidate.metadata.get("requires-python")
            raise PipError(
                f"Package {candidate.name!r} requires a different Python: "
                f"{PYTHON} not in {needed!r}"
            )
        candidate.origin = origin
        return candidate

    def suits(self, candidate: Candidate) -> bool:
        is_ignored = "ignore-requires-python" in self._session.options
        return is_ignored or suits_python(candidate.metadata.get("requires-python"))

    def _of(self, wheel: Wheel, wish: Wish) -> Candidate:
        name = canonical(wheel.metadata.name)
        if wish.name not in ("", name):
            raise PipError(f"Requested {wish} has inconsistent name: its metadata has {name!r}")
        if wheel.needs_native_code():
            advice = NEEDS_NATIVE_CODE.format(wheel.metadata.name)
            others = {} if wish.url else self._index.versions(name)
            for version in wish.specifier.filter(others):
                if others[version][0].filename.endswith("-none-any.whl"):
                    advice += f". {name}=={version} is pure Python"
                    break
            raise PipError(f"Cannot install {wish}", advice)
        return Candidate(name, _version(wheel.metadata), wheel=wheel)
