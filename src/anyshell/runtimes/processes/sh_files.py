"""The contract's file methods as scripts for the tools of GNU, busybox or BSD."""

from __future__ import annotations

import errno
import io
import os
import posixpath
import re
import tarfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from stat import S_ISDIR
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import TYPE_CHECKING

from anyshell.sandbox import tar_tree
from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.results import FileInfo
from anyshell.sandbox.session import quote
from anyshell.sandbox.trees import UNLISTED, TreeEntry, below, check_relative, is_within

from .driver import Driver, Launch, file_info
from .scripts import READ_SCRIPT, as_line

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK = 1 << 20
_REFUSED = 77
_ERRORS = {
    "No such file or directory": errno.ENOENT,
    "Not a directory": errno.ENOTDIR,
    "Is a directory": errno.EISDIR,
    "Permission denied": errno.EACCES,
    "Operation not permitted": errno.EPERM,
    "File exists": errno.EEXIST,
    "Read-only file system": errno.EROFS,
    "No space left on device": errno.ENOSPC,
    "quota exceeded": errno.EDQUOT,
    "Too many levels of symbolic links": errno.ELOOP,
    "Symbolic link loop": errno.ELOOP,
    "name too long": errno.ENAMETOOLONG,
    "resource busy": errno.EBUSY,
    "Not a regular file": errno.EINVAL,
}
# `facts` prints the mode, size and time of its arguments, each followed by its name and a slash.
_PRELUDE = r"""
export LC_ALL=C PATH=/usr/bin:/bin:$PATH; unset CDPATH TAR_OPTIONS
fail() { echo "$1" >&2; exit 1; }
if [ -d /System/Library ] || [ ! -d /proc/self ]; then facts='-f%Xp %z %m %l %N/'
else facts='-c%f %s %Y %h %n/'; fi
regular() { [ -f "$1" ] && return; stat -L "$1" >/dev/null || exit
  [ -d "$1" ] && fail 'Is a directory'; fail 'Not a regular file'; }
folder() { [ -d "$1" ] && return; stat -L "$1" >/dev/null || exit; fail 'Not a directory'; }
parents() { [ -d "$1" ] && return; [ -e "${1%/}" ] && fail 'Not a directory'
  mkdir -p "$1" || exit; }
resolve() { real=$(readlink -f "$1" && echo .) || real=$1..; real=${real%??}; }
"""
_WRITE = r"""
if [ -e "$path" ]; then regular "$path"; [ -w "$path" ] || true >>"$path" || exit
else case $path in */) fail 'Is a directory';; esac; parents "${path%/*}/"; fi
resolve "$path"
new=${real%/*}/$name
[ -w "${real%/*}/" ] || [ ! -e "$real" ] || new=$scratch/$name
trap 'rm -f "$new"' EXIT
cat >"$new" || exit
[ $(wc -c <"$new") -eq $size ] || fail 'The data was cut short'
if [ -e "$real" ]; then
  set -- $(stat "$facts" "$real")
  # A new file cannot stand in for one with other names or another owner.
  if [ $4 -gt 1 ] || [ ! -O "$real" ] || [ ! -w "${real%/*}/" ]; then cat "$new" >"$real"; exit; fi
  chmod $(printf %o $((0x$1 & 4095))) "$new"
fi
mv -f "$new" "$real"
"""
_REMOVE = rf"""
[ -L "$path" ] || stat "$path" >/dev/null || exit
if [ -d "$path" ] && [ ! -L "$path" ]; then
  resolve "$workdir"
  for above in "$real" "$workdir"; do
    while :; do
      [ "$path" -ef "${{above:-/}}" ] && exit {_REFUSED}
      [ -n "$above" ] || break
      above=${{above%/*}}
    done
  done
  resolve "$path"
  rm -rf "$real" 2>/dev/null || {{ chmod -R u+rwx "$real" 2>/dev/null; rm -rf "$real"; }}
else rm -f "$path"; fi
"""
# No path holds two slashes in a row, so they end a record.
_SCAN = r"""
echo "$(date +%s) $(id -u)"
cd "$path" 2>/dev/null || { [ -e "$path" ] && fail 'Permission denied'; exit 0; }
case $facts in -f*) facts='-f%Xp %z %m %c %i %l %N//';; *) facts='-c%f %s %Y %Z %i %h %n//';; esac
find . -mindepth 1 -exec stat "$facts" {} + || :
"""
_READ_PATHS = r"""
set --
if cd "$path" 2>/dev/null; then
  for it in @NAMES@; do
    if [ -L "$it" ] || { [ -f "$it" ] && [ -r "$it" ]; }; then set -- "$@" "$it"; fi
  done
fi
if [ $# = 0 ]; then head -c 1024 /dev/zero; else COPYFILE_DISABLE=1 tar -cf - "$@"; fi
"""
_PATHS_AT_ONCE = 500
_STAMP = re.compile(rb"(?s)([0-9a-fA-F]+) (\d+) (-?\d+) (-?\d+) (\d+) (\d+) \./(.*?)//\n")
_FACTS = re.compile(rb"([0-9a-fA-F]+) (\d+) (-?\d+) \d+ (?:\./([^/]*)/\n)?")


class _Readable(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readinto(self, buffer: WriteableBuffer) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        target = memoryview(buffer)
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _error(complaint: bytes, path: str) -> OSError:
    """The tools name an error only in words, after any file name."""
    lines = complaint.decode(errors="replace").strip().splitlines()
    for line in lines:
        for words, number in _ERRORS.items():
            if line.endswith(words):
                return OSError(
                    number, words if number == errno.EINVAL else os.strerror(number), path
                )
    return OSError(errno.EIO, " ".join(lines) or "The operation failed", path)


def _info(path: str, facts: re.Match[bytes] | None) -> FileInfo:
    if facts is None:
        raise OSError(errno.EIO, "The sandbox's stat gave no answer", path)
    return file_info(path, int(facts[1], 16), int(facts[2]), int(facts[3]))


class ShFiles(Driver):
    def _output(
        self, script: str, path: str, data: Iterable[bytes] = (), **variables: object
    ) -> Generator[bytes]:
        variables |= {"path": path, "workdir": self.facts.workdir}
        values = "".join(f"{name}={quote(str(value))}\n" for name, value in variables.items())
        # Complaints are held until the end, so that they never hold up the input.
        body = '{ said=$(exec 2>&1 >&5 5>&-; main); } 5>&1; status=$?; echo "$said" >&2'
        whole = f"{_PRELUDE}{values}main() {{ {script}\n}}\n{body}; exit $status"
        program = self.start(
            Launch(["/bin/sh", "-c", READ_SCRIPT], self.new_mark(), "/", input=True)
        )
        try:
            for chunk in chain([as_line(whole)], data):
                raise_if_cancelled()
                if not program.write(chunk):
                    break
            program.close_input()
            complaint = b""
            while (event := program.next(0.1)) is None or event.kind != "ended":
                raise_if_cancelled()
                if event and event.kind == "stdout":
                    yield event.data
                elif event:
                    complaint = (complaint + event.data)[:4000]
        finally:
            program.release()
        if event.number == _REFUSED:
            raise ValueError(f"refusing to remove {path}: it holds the working directory")
        if event.number:
            raise _error(complaint, path)

    def _run(
        self, script: str, path: str, data: Iterable[bytes] = (), **variables: object
    ) -> bytes:
        return b"".join(self._output(script, path, data, **variables))

    def read(self, path: str) -> Iterator[bytes]:
        chunks = self._output('regular "$path"; cat "$path"', path)
        return chain([next(chunks, b"")], chunks)

    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None:
        """The script must know the size first, to tell the end from a dropped connection."""
        with SpooledTemporaryFile(8 * _CHUNK) as file:
            for chunk in chunks:
                file.write(chunk)
            size, name = file.tell(), f".anyshell-{os.urandom(8).hex()}"
            file.seek(0)
            pieces = iter(partial(file.read, _CHUNK), b"")
            self._run(_WRITE, path, pieces, size=size, name=name, scratch=self.facts.scratch_dir)

    def stat(self, path: str, follow: bool) -> FileInfo:
        return _info(path, _FACTS.match(self._run(f'stat {"-L" * follow} "$facts" "$path"', path)))

    def list_dir(self, path: str) -> list[FileInfo]:
        script = """folder "$path"; cd "$path" 2>/dev/null && [ -r . ] || fail 'Permission denied'
            find . -mindepth 1 -maxdepth 1 -exec stat "$facts" {} + || :"""
        rows = _FACTS.finditer(self._run(script, path))
        return [_info(below(path, os.fsdecode(row[4] or b"")), row) for row in rows]

    def make_dir(self, path: str) -> None:
        self._run('mkdir -p "$path"', path)

    def remove(self, path: str) -> None:
        self._run(_REMOVE, path.rstrip("/") or "/")

    def read_tree(self, path: str, skip: Sequence[str] = ()) -> Iterator[TreeEntry]:
        found = self.stat(path, True)
        if found.is_dir:
            left_out = "".join(f"--exclude={quote(f'./{it}')} " for it in skip)
            return self._unpack(f'cd "$path" && COPYFILE_DISABLE=1 tar -cf - {left_out}.', path)
        mtime = int(found.mtime) * 10**9
        return iter([TreeEntry("", "file", found.mode, mtime, found.size, chunks=self.read(path))])

    def scan(
        self, root: str, since_ns: int, skip: Sequence[str]
    ) -> tuple[int, dict[str, tuple[int, ...]]]:
        now, _, listing = self._run(_SCAN, root).partition(b"\n")
        stamps: dict[str, tuple[int, ...]] = {}
        for mode, *numbers, name in _STAMP.findall(listing):
            size, mtime, ctime, inode, links = map(int, numbers)
            path, kind = check_relative(os.fsdecode(name)), int(mode, 16)
            if S_ISDIR(kind):
                size = 0 if kind & 0o500 == 0o500 or now.endswith(b" 0") else UNLISTED
            if ctime >= since_ns // 10**9 and not any(is_within(path, it) for it in skip):
                stamps[path] = kind, size, mtime * 10**9, ctime * 10**9, inode, links
        return int(now.split()[0]) * 10**9, stamps

    def read_paths(self, root: str, paths: list[str]) -> Iterator[TreeEntry]:
        for start in range(0, len(paths), _PATHS_AT_ONCE):
            names = " ".join(quote(f"./{it}") for it in paths[start : start + _PATHS_AT_ONCE])
            yield from self._unpack(_READ_PATHS.replace("@NAMES@", names), root)

    def _unpack(self, script: str, path: str) -> Iterator[TreeEntry]:
        with closing(self._output(script, path)) as chunks:
            try:
                yield from tar_tree.unpack(_Readable(chunks))  # type: ignore[arg-type]
            except tarfile.TarError as error:
                raise OSError(errno.EIO, f"The sandbox's tar failed ({error})", path) from None
            for _ in chunks:  # its failure comes last
                pass

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        entries = iter(entries)
        if (root := next(entries, None)) is None:
            return
        if root.kind != "directory":
            parent, name = posixpath.split(path)
            script = """parents "$parent"; [ -d "$path" ] && fail 'Is a directory'; cd "$parent" """
            self._extract(script, path, tar_tree.pack([root], f"./{name}"), parent=parent)
            return
        # tar may write through a link that stands where a folder goes, so those are removed first.
        folders = {"": None}
        locking = ""  # busybox's tar would lock a read-only folder before it has filled it
        with TemporaryFile() as archive:
            for entry in entries:
                raise_if_cancelled()
                if check_relative(entry.path).rpartition("/")[0] not in folders:
                    raise ValueError(f"the path {entry.path!r} is not in a folder of the tree")
                if entry.kind == "directory":
                    folders[entry.path] = None
                    if entry.mode & 0o700 != 0o700:
                        command = f"chmod {entry.mode & 0o1777:o} {quote(f'./{entry.path}')}"
                        locking = f" && {command}{locking}"
                        entry = entry._replace(mode=entry.mode | 0o700)
                archive.writelines(tar_tree.pack([entry]))
            archive.seek(0)
            names = " ".join(quote(f"./{folder}") for folder in folders if folder)
            mode = root.mode & 0o1777 | 0o700
            script = f"""
                [ -e "$path" ] || {{ parents "$path"; chmod {mode:o} "$path"; }}
                folder "$path"; cd "$path" || exit
                for name in {names}; do [ ! -L "$name" ] || rm "$name" || exit; done"""
            self._extract(script, path, iter(partial(archive.read, _CHUNK), b""), locking)

    def _extract(
        self, script: str, path: str, members: Iterable[bytes], then: str = "", **variables: str
    ) -> None:
        archive = chain(members, [tar_tree.END])
        self._run(
            f"{script} || exit\ntar -xpof - && cat >/dev/null{then}", path, archive, **variables
        )
