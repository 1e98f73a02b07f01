"""Trees as tar streams, for snapshots and for runtimes whose far side has `tar`."""

from __future__ import annotations

import tarfile
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import IO

from .trees import TreeEntry, check_relative

_CHUNK = 1 << 20
_TYPES = {
    "file": tarfile.REGTYPE,
    "directory": tarfile.DIRTYPE,
    "symlink": tarfile.SYMTYPE,
    "hardlink": tarfile.LNKTYPE,
}
END = bytes(2 * tarfile.BLOCKSIZE)


def pack(entries: Iterable[TreeEntry], root: str = ".") -> Iterator[bytes]:
    """The entries as members named `root` and `root/...`. Follow the last tree with `END`."""
    for entry in entries:
        member = tarfile.TarInfo(f"{root}/{entry.path}" if entry.path else root)
        member.type = _TYPES[entry.kind]
        member.mode = entry.mode
        member.size = entry.size if entry.kind == "file" else 0
        member.linkname = f"{root}/{entry.target}" if entry.kind == "hardlink" else entry.target
        member.mtime, fraction = divmod(entry.mtime_ns, 10**9)
        if fraction:
            member.pax_headers = {"mtime": f"{Decimal(entry.mtime_ns).scaleb(-9):f}"}
        yield member.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")
        if entry.kind == "file":
            size = 0
            for chunk in entry.chunks:
                size += len(chunk)
                yield chunk
            if size != entry.size:
                raise OSError(f"{entry.path} changed size while it was read")
            yield bytes(-size % tarfile.BLOCKSIZE)


def entry_of(archive: tarfile.TarFile, member: tarfile.TarInfo, root: str) -> TreeEntry | None:
    """A member below `root` as an entry, or `None` for a pipe or device."""

    def relative(name: str) -> str:
        if name != root and not name.startswith(root + "/"):
            raise ValueError(f"the path {name!r} leaves its folder")
        return check_relative(name[len(root) + 1 :])

    path = relative(member.name)
    mode = member.mode & 0o7777
    mtime = int(Decimal(member.pax_headers.get("mtime", member.mtime)).scaleb(9))
    if member.isdir():
        return TreeEntry(path, "directory", mode, mtime)
    if member.issym():
        return TreeEntry(path, "symlink", mode, mtime, target=member.linkname)
    if member.islnk():
        return TreeEntry(path, "hardlink", mode, mtime, target=relative(member.linkname))
    if member.isreg():
        return TreeEntry(path, "file", mode, mtime, member.size, chunks=_content(archive, member))
    return None


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    file = archive.extractfile(member)
    assert file is not None
    while chunk := file.read(_CHUNK):
        yield chunk


def unpack(stream: IO[bytes], root: str = ".") -> Iterator[TreeEntry]:
    """The entries of a tar stream whose members are named `root` and `root/...`."""
    with tarfile.open(fileobj=stream, mode="r|", encoding="utf-8", bufsize=1 << 16) as archive:
        for member in archive:
            if entry := entry_of(archive, member, root):
                yield entry
