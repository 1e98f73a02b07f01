"""Reads a patch: Git's own, or a plain unified diff."""

from __future__ import annotations

import re
import zlib
from base64 import b85decode
from collections.abc import Callable
from dataclasses import dataclass, field

from anyshell.linediff import lines_of
from anyshell.linediff.names import QUOTED, read_name

from ..core.errors import Stop
from ..diffs.patches import BINARY_LENGTHS

_HUNK = re.compile(rb"@@ -([0-9]{1,9})(?:,([0-9]{1,9}))? \+([0-9]{1,9})(?:,([0-9]{1,9}))? @@")
_HEADER = re.compile(
    rb"(---|\+\+\+|(?:old|new|deleted file|new file) mode|(?:copy|rename) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.*?)\r?\n?$"
)
_STAMP = re.compile(rb"(?<![\t ])[\t ]++\d{4}-\d\d-\d\d \d\d:\d\d:\d\d.*|\t.*")
_EPOCH = re.compile(rb"\t(1970-01-01 00|1969-12-31 \d\d):00:00")


@dataclass
class Fragment:
    old_start: int
    new_start: int
    line_number: int
    written: bytes = b""
    lines: list[tuple[bytes, bytes]] = field(default_factory=list)
    """Each with its mark: a space, `-` or `+`."""

    def side(self, without: bytes) -> list[bytes]:
        return [text for mark, text in self.lines if mark != without]


@dataclass
class FilePatch:
    """A path is empty on the side where the file does not exist."""

    old_path: str = ""
    path: str = ""
    old_mode: int = 0
    mode: int = 0
    old_oid: str = ""
    oid: str = ""
    moves: str = ""
    """Either "rename" or "copy", if it is one."""
    score: int = 0
    is_git: bool = False
    is_binary: bool = False
    binary: list[tuple[bytes, bytes]] = field(default_factory=list)
    """The word "literal" or "delta" and the data: forwards, and then backwards."""
    fragments: list[Fragment] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path or self.old_path

    def reverse(self) -> None:
        self.old_path, self.path = self.path, self.old_path
        self.old_mode, self.mode = self.mode, self.old_mode
        self.old_oid, self.oid = self.oid, self.old_oid
        self.binary = self.binary[1:]
        for it in self.fragments:
            it.old_start, it.new_start = it.new_start, it.old_start
            it.lines = [({b"-": b"+", b"+": b"-"}.get(mark, mark), text) for mark, text in it.lines]


class PatchReader:
    """`strip` is `-p`. With `recount`, the sizes in the hunks' headers are not believed."""

    def __init__(
        self, data: bytes, strip: int | None, recount: bool, admit: Callable[[int], None]
    ) -> None:
        self._lines = [*lines_of(data), b"", b"", b""]
        self._at = 0
        self._strip, self._recount, self._admit = strip, recount, admit

    def read(self) -> list[FilePatch]:
        found, lines = [], self._lines
        while line := lines[self._at]:
            self._admit(0)
            patch = None
            if line.startswith(b"diff --git "):
                patch = self._git_header()
            elif (
                line[:4] == b"--- "
                and lines[self._at + 1][:4] == b"+++ "
                and lines[self._at + 2][:4] == b"@@ -"
            ):
                patch = self._plain_header()
            elif _HUNK.match(line):
                text = line.decode(errors="replace").rstrip("\n")
                raise Stop(
                    f"error: patch fragment without header at line {self._at + 1}: {text}", 128
                )
            else:
                self._at += 1
            if patch:
                self._body(patch)
                found.append(patch)
        return found

    def _name(self, written: bytes, strip: int) -> str:
        name = read_name(written if written[:1] == b'"' else _STAMP.sub(b"", written))
        return "" if name == "/dev/null" else "/".join(re.split("/+", name)[strip:])

    def _plain_header(self) -> FilePatch:
        written = [line[4:].rstrip(b"\r\n") for line in self._lines[self._at : self._at + 2]]
        self._at += 2
        strip = self._strip
        if strip is None:
            strip = int(any("/" in self._name(it, 0) for it in written[1:] if it[:5] != b"/dev/"))
            strip = strip or int(written[1][:5] == b"/dev/" and "/" in self._name(written[0], 0))
        old, new = (self._name(it, strip) for it in written)
        if not (name := old if old and (new.startswith(old) or not new) else new):
            raise Stop(f"error: unable to find filename in patch at line {self._at - 1}", 128)
        absent = [it.startswith(b"/dev/null") or _EPOCH.search(it) for it in written]
        return FilePatch("" if absent[0] else name, "" if absent[1] else name)

    def _git_header(self) -> FilePatch | None:
        strip, start = 1 if self._strip is None else self._strip, self._at
        both = self._lines[start][11:].rstrip(b"\r\n")
        cuts = [it.end() for it in [re.match(QUOTED, both)] if it]
        halves = (
            (self._name(both[:cut], strip), self._name(both[cut + 1 :], strip))
            for cut in cuts or [it.start() for it in re.finditer(b" ", both[:8192])]
        )
        name = next((old for old, new in halves if old == new), "")
        patch = FilePatch(name, name, is_git=True)
        self._at += 1
        while found := _HEADER.match(self._lines[self._at]):
            key, value = found[1].decode(), found[2]
            self._at += 1
            if key.endswith("mode") and not re.fullmatch(rb"[0-7]{1,6}\s*", value):
                raise Stop(
                    f"error: invalid mode on line {self._at}: {value.decode('latin-1')}", 128
                )
            if key in ("---", "+++") and not patch.moves:
                setattr(patch, "old_path" if key == "---" else "path", self._name(value, strip))
            elif key in ("old mode", "deleted file mode"):
                patch.old_mode, patch.path = int(value, 8), patch.path * (key == "old mode")
            elif key in ("new mode", "new file mode"):
                patch.mode, patch.old_path = int(value, 8), patch.old_path * (key == "new mode")
            elif key.endswith((" from", " to")):
                patch.moves, _, end = key.partition(" ")
                setattr(
                    patch,
                    "path" if end == "to" else "old_path",
                    self._name(value, max(0, strip - 1)),
                )
            elif key == "similarity index" and value[:-1].isdigit():
                patch.score = int(value[:-1][:3])
            elif ids := re.fullmatch(rb"([0-9a-f]+)\.\.([0-9a-f]+)(?: ([0-7]{6}))?", value):
                patch.old_oid, patch.oid = ids[1].decode(), ids[2].decode()
                if ids[3]:
                    patch.old_mode = patch.mode = int(ids[3], 8)
        if self._at == start + 1:
            return None
        if not patch.name:
            raise Stop(
                f"error: git diff header lacks filename information when removing {strip} leading "
                f"pathname component{'s' * (strip != 1)} (line {self._at + 1})",
                128,
            )
        return patch

    def _corrupt(self, what: str = "patch") -> Stop:
        return Stop(f"error: corrupt {what} at line {self._at + 1}", 128)

    def _body(self, patch: FilePatch) -> None:
        lines = self._lines
        while lines[self._at].startswith(b"@@ -"):
            patch.fragments.append(self._fragment())
        if patch.fragments:
            return
        if lines[self._at].startswith((b"Binary files ", b"GIT binary patch")):
            patch.is_binary = True
            self._at += 1
            while found := re.fullmatch(rb"(literal|delta) ([0-9]{1,15})\n", lines[self._at]):
                self._at += 1
                patch.binary.append((found[1], self._inflated(int(found[2]))))
        elif patch.old_path and patch.path and not patch.moves and patch.old_mode == patch.mode:
            raise Stop(f"error: patch with only garbage at line {self._at + 1}", 128)

    def _inflated(self, size: int) -> bytes:
        self._admit(size)
        rows = []
        try:
            while line := self._lines[self._at].rstrip():
                rows.append(b85decode(line[1:])[: BINARY_LENGTHS.index(line[0])])
                self._at += 1
            data = zlib.decompressobj().decompress(b"".join(rows), size + 1)
        except (ValueError, zlib.error):
            raise self._corrupt("binary patch") from None
        if len(data) != size:
            raise self._corrupt("binary patch")
        self._at += bool(self._lines[self._at])
        return data

    def _fragment(self) -> Fragment:
        lines = self._lines
        if not (found := _HUNK.match(lines[self._at])):
            raise self._corrupt()
        old_start, old, new_start, new = map(int, found.groups(b"1"))
        self._at += 1
        fragment = Fragment(old_start, new_start, self._at)
        if self._recount:
            end = self._at
            while lines[end][:1] in (b" ", b"-", b"+", b"\n", b"\\"):
                if lines[end][:4] == b"--- " and lines[end + 1][:4] == b"+++ ":
                    break
                end += 1
            marks = [line[:1] for line in lines[self._at : end] if line[:1] != b"\\"]
            old, new = len(marks) - marks.count(b"+"), len(marks) - marks.count(b"-")
        while old or new:
            line = lines[self._at]
            mark, text = (b" ", line) if line == b"\n" else (line[:1], line[1:])
            old, new = old - (mark != b"+"), new - (mark != b"-")
            if mark not in (b" ", b"-", b"+") or not line.endswith(b"\n") or min(old, new) < 0:
                raise self._corrupt()
            self._at += 1
            if lines[self._at].startswith(b"\\ "):
                text = text[:-1]
                self._at += 1
            fragment.lines.append((mark, text))
        if all(mark == b" " for mark, _ in fragment.lines):
            raise self._corrupt()
        fragment.written = b"".join(lines[fragment.line_number - 1 : self._at])
        return fragment
