"""archive."""

from __future__ import annotations

import gzip
import tarfile
import zipfile
from collections.abc import Iterator
from io import BytesIO
from time import gmtime, time

from anyshell.gitformat import EXECUTABLE, GITLINK, SYMLINK, TREE
from anyshell.gitformat.store import check_depth
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments, subcommand
from ..core.attributes import Attributes
from ..core.errors import Fatal, Stop, Unsupported
from ..core.pathspec import Pathspec
from ..core.revisions import require, resolve
from ..core.session import Git
from ..core.staging import item_at

Member = tuple[str, int, bytes]
"""A path, a mode and content."""
_FORMATS = ("tar.gz", "tgz", "zip", "tar")


def _members(git: Git, tree: str, folder: str, pathspec: Pathspec) -> Iterator[Member]:
    check_depth(folder)
    attributes = git.the(Attributes)
    own = git.objects.child(tree, ".gitattributes")
    attributes.expect(
        f"{folder}.gitattributes", git.objects.blob(own[1]) if own and own[0] >> 12 == 8 else b""
    )
    for name, (mode, oid) in git.objects.tree(tree).items():
        git.check()
        path = folder + name
        found = attributes.of(path)
        if found.get("export-ignore") or (
            mode == TREE and attributes.of(f"{path}/").get("export-ignore")
        ):
            continue
        if mode == TREE:
            below = (
                list(_members(git, oid, f"{path}/", pathspec))
                if pathspec.reaches(f"{path}/")
                else []
            )
            yield from [(f"{path}/", TREE, b""), *below] if below else ()
        elif pathspec.matches(path):
            if found.get("export-subst"):
                raise Unsupported(f"the attribute 'export-subst' (for {path})")
            data = b"" if mode == GITLINK else git.objects.blob(oid)
            yield (
                path + "/" * (mode == GITLINK),
                mode,
                attributes.to_worktree(path, data) if mode >> 12 == 8 else data,
            )


def _tar(members: list[Member], when: int, commit: str | None) -> bytes:
    output = BytesIO()
    with tarfile.open(
        fileobj=output, mode="w", pax_headers={"comment": commit} if commit else {}
    ) as archive:
        for path, mode, data in members:
            info = tarfile.TarInfo(path)
            info.mtime, info.uname, info.gname, info.mode = when, "root", "root", 0o775
            if mode == SYMLINK:
                info.type, info.linkname, info.mode = tarfile.SYMTYPE, decode(data), 0o777
            elif path.endswith("/"):
                info.type = tarfile.DIRTYPE
            else:
                info.size, info.mode = len(data), 0o775 if mode == EXECUTABLE else 0o664
            archive.addfile(info, BytesIO(data))
    return output.getvalue()


def _zip(members: list[Member], when: int, commit: str | None) -> bytes:
    output = BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.comment = (commit or "").encode()
        for path, mode, data in members:
            info = zipfile.ZipInfo(path, max(gmtime(when)[:6], (1980, 1, 1, 0, 0, 0)))
            info.external_attr = (
                0o40755 if path.endswith("/") else mode | 0o777 * (mode == SYMLINK)
            ) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return output.getvalue()


@subcommand("archive [<options>] <tree-ish> [<path>...]", "--format= --prefix= -o,--output=")
def archive(git: Git, given: Arguments) -> None:
    if not given.operands:
        raise Stop(f"usage: git {archive.usage}", 129)
    name, *paths = given.operands
    form = given.get("format") or next(
        (it for it in _FORMATS if given.get("output", "").endswith(f".{it}")), "tar"
    )
    if form not in _FORMATS:
        raise Fatal(f"Unknown archive format '{form}'")
    tree, commit = (
        require(git, name, "tree", "not a valid object name: {}"),
        resolve(git, name, "commit"),
    )
    pathspec, prefix = Pathspec.of(git, paths or ["."]), given.get("prefix", "")
    if item_at(git, tree, git.prefix)[0] != TREE:
        raise Fatal("current working directory is untracked")
    members = list(_members(git, tree, "", pathspec))
    for pattern in pathspec.unmatched([member[0] for member in members]) if paths else ():
        raise Fatal(f"pathspec '{pattern.word}' did not match any files")
    cut = len(git.prefix)
    members = [(prefix + path[cut:], mode, data) for path, mode, data in members if path[cut:]]
    members[:0] = [(prefix, TREE, b"")] * prefix.endswith("/")
    data = (_zip if form == "zip" else _tar)(
        members, git.objects.commit(commit).time if commit else int(time()), commit
    )
    data = gzip.compress(data, 6, mtime=0) if "gz" in form else data
    if "output" in given:
        git.process.write_file(git.absolute(given["output"]), data)
    else:
        git.write(data)
