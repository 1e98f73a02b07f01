"""Finds the patches in a text, and reads their hunks."""

import re
from collections.abc import Callable, Iterator
from typing import NoReturn

from anyshell.linediff.names import QUOTED, read_name
from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.limits import check_budget
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import decode
from anyshell.virtual.lib.text.lines import lines_of

from .model import ABSENT, ADDED, EMPTY, KEPT, REMOVED, Hunk, Line, Patch, Target

_RANGE = rb"([0-9]{1,18})(?:,([0-9]{1,18}))?"
_UNIFIED = re.compile(rb"@@ -%s ?\+%s ?@(?:@( .*))?" % (_RANGE, _RANGE))
_NORMAL = re.compile(rb"%s([acd])%s[ \t]*\r?$" % (_RANGE, _RANGE))
_CUT_SHORT = "patch unexpectedly ends in middle of line"
_STARS = b"********"
_EPOCH = rb"\s*(1970-01-01|1969-12-31) (\d\d):(\d\d):00(?:\.0+)?(?: ([-+]\d\d):?(\d\d))?\s*"
_GIT_LINE = (
    rb"(?:(old|new|deleted file|new file) mode ([0-7]{6})|(rename|copy) (?:from|to) |index )"
)


def _is_epoch(stamp: bytes) -> bool:
    if found := re.fullmatch(_EPOCH, stamp):
        day, hour, minute, zone_hour, zone_minute = found.groups(b"0")
        minutes = int(hour) * 60 + int(minute) - 1440 * day.startswith(b"1969")
        sign = -1 if zone_hour.startswith(b"-") else 1
        return minutes == int(zone_hour) * 60 + sign * int(zone_minute)
    return stamp.split() == b"Thu Jan 1 00:00:00 1970".split()


class PatchReader:
    def __init__(self, data: bytes, options: Options, say: Callable[[str], None]) -> None:
        self._lines = lines_of(data)
        self._say = say
        self._strip = int(options["strip"]) if "strip" in options else None
        self._style = options.last("unified", "context", "normal") or ""
        self._binary = "binary" in options
        self._file_is_given = bool(options.operands)
        self._position = 0
        self._patch = Patch()

    @property
    def has_more(self) -> bool:
        return self._position < len(self._lines)

    def _stripped(self, name: str) -> str | None:
        parts = re.split(r"/+", name)
        if self._strip is None:
            return parts[-1] or None
        if self._strip >= len(parts):
            return None
        return re.split(r"/+", name, maxsplit=self._strip)[-1] or None if self._strip else name

    def _read_target(self, target: Target, text: bytes) -> None:
        text = text.lstrip().rstrip(b"\r\n")
        # A name may hold spaces if a tab ends it.
        found = re.match(QUOTED + (rb"|[^\t]*?(?=\s*\t)" if b"\t" in text else rb"|\S*"), text)
        assert found
        name, target.stamp = read_name(found[0]), text[found.end() :]
        target.is_nothing = name == "/dev/null" or _is_epoch(target.stamp)
        if name == "/dev/null":
            target.name, target.stamp = None, b""
        else:
            target.name = self._stripped(name)

    def next_patch(self) -> Patch | None:
        """Reads up to the first hunk of the next patch."""
        patch = self._patch = Patch()
        starred, lines, start = Target(), self._lines, self._position
        extended = False  # a git header that stands for a change even with no hunks
        has_header = self._file_is_given
        for position in range(start, len(lines)):
            check_budget()
            line = lines[position].lstrip(b" \tX")
            following = lines[position + 1].lstrip(b" \tX") if position + 1 < len(lines) else b""
            if not line.endswith(b"\n"):
                self._say(_CUT_SHORT)
                break
            if has_header and (style := self._starts_hunk(line, following)):
                indent = lines[position][: -len(line)].expandtabs()
                patch.style, patch.indent = style, len(indent)
                if style == "context":
                    patch.old, patch.new = starred, patch.old
                if style != "unified":
                    patch.strips_cr = following.endswith(b"\r\n") and line.endswith(b"\r\n")
                self._note_empty_sides(line, following)
                break
            if line.startswith(b"diff --git ") and extended:
                break
            has_header |= line.startswith((b"--- ", b"+++ ", b"*** ", b"Index:", b"diff --git "))
            if line.startswith((b"--- ", b"+++ ", b"*** ")):
                target = {b"-": patch.old, b"+": patch.new, b"*": starred}[line[:1]]
                self._read_target(target, line[4:])
                patch.strips_cr = line.endswith(b"\r\n")
            elif line.startswith(b"Index:"):
                patch.index_name = self._stripped(read_name(line[6:].strip()))
            else:
                extended |= self._read_git_line(line)
        else:
            position = len(lines)
        if not patch.style and not extended:
            return None
        patch.strips_cr &= not self._binary
        patch.preamble, patch.first_line = lines[start:position], position + bool(patch.style)
        patch.style = patch.style or "unified"
        self._position = position
        return patch

    def _starts_hunk(self, line: bytes, following: bytes) -> str:
        if line.startswith(b"@@ -"):
            style = "unified"
        elif line.startswith(_STARS) and following.startswith(b"*** "):
            style = "context"
        elif following.startswith((b"< ", b"> ")) and _NORMAL.match(line):
            style = "normal"
        else:
            return ""
        return style if self._style in ("", style) else ""

    def _note_empty_sides(self, line: bytes, following: bytes) -> None:
        patch = self._patch
        if patch.style == "unified":
            empty = line.startswith((b"@@ -0,", b"@@ -0 ")), bool(re.match(rb"@@ \S+ \+0\b", line))
        elif patch.style == "context":
            rest = self._lines[self._position :]
            second = next((text for text in rest if re.match(rb"--- [0-9,]+ -", text)), b"")
            empty = following.startswith(b"*** 0 "), second.startswith(b"--- 0 ")
        else:
            return
        for target, is_empty in zip((patch.old, patch.new), empty, strict=True):
            if is_empty:
                target.absence = ABSENT if target.is_nothing else max(EMPTY, target.absence)

    def _read_git_line(self, line: bytes) -> bool:
        patch = self._patch
        if line.startswith(b"diff --git "):
            patch.is_git = True
            names = re.findall(QUOTED + rb"|\S+", line[11:])
            if len(names) == 2:
                patch.old.name, patch.new.name = (self._stripped(read_name(n)) for n in names)
            return False
        if patch.is_git and line.startswith(b"GIT binary patch"):
            patch.is_binary = True
            return True
        found = re.match(_GIT_LINE, line) if patch.is_git else None
        if not found:
            return False
        if found[3]:
            patch.action = decode(found[3])
        elif found[1]:
            target = patch.new if found[1].startswith(b"new") else patch.old
            target.mode = int(found[2], 8)
            if found[1].endswith(b"file"):
                (patch.old if target is patch.new else patch.new).absence = ABSENT
        elif hashes := re.match(rb"index (\w+)\.\.(\w+)", line):
            for target, digest in zip((patch.old, patch.new), hashes.groups(), strict=True):
                if b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391".startswith(digest):
                    target.absence = max(EMPTY, target.absence)
        return True

    # Hunks

    def _peek(self) -> bytes:
        """The next line without the patch's indentation. A line that is cut short is no line."""
        if not self.has_more:
            return b""
        line = self._lines[self._position]
        if not line.endswith(b"\n"):
            return line if line.startswith(b"\\") else b""
        column = taken = 0
        while column < self._patch.indent and line[taken] in b" \tX":
            column = (column + 8) // 8 * 8 if line[taken] == 9 else column + 1
            taken += 1
        if self._patch.strips_cr and line.endswith(b"\r\n"):
            return line[taken:-2] + b"\n"
        return line[taken:]

    def _take(self) -> bytes:
        check_budget()
        line = self._peek()
        if not line and self.has_more:
            self._say(_CUT_SHORT)
            self._lines.pop()
        self._position += bool(line)
        return line

    def _text(self, text: bytes) -> bytes:
        """A line's text, less its newline if a note follows to say that it has none."""
        if self._peek().startswith(b"\\"):
            self._position += 1
            return text.removesuffix(b"\n")
        return text

    def _malformed(self, line: bytes) -> NoReturn:
        raise Failure(f"**** malformed patch at line {self._position}: {decode(line)}", 2)

    def hunks(self) -> Iterator[Hunk]:
        style = self._patch.style
        while True:
            line = self._peek()
            if style == "unified" and line.startswith(b"@@ -"):
                yield self._unified()
            elif style == "context" and line.startswith(_STARS):
                yield self._context()
            elif style == "normal" and _NORMAL.match(line):
                yield self._normal()
            else:
                return

    def _unified(self) -> Hunk:
        line = self._take()
        found = _UNIFIED.match(line)
        if not found:
            self._malformed(line)
        old_first, old_count, new_first, new_count = map(int, found.groups(b"1")[:4])
        starts = old_first - (old_count > 0), new_first - (new_count > 0)
        lines: list[Line] = []
        while old_count or new_count:
            line = self._take()
            if not line and new_count > 3:
                raise Failure("**** unexpected end of file in patch", 2)
            line = line or b" \n"  # editors and mailers drop blank lines at the end
            mark, text = (KEPT, line) if line[0] in b"\t\n" else (line[:1], line[1:])
            mark = KEPT if mark == b"=" else mark
            old_count -= mark != ADDED
            new_count -= mark != REMOVED
            if mark not in (KEPT, REMOVED, ADDED) or old_count < 0 or new_count < 0:
                self._malformed(line)
            lines.append((mark, self._text(text)))
        if all(mark == KEPT for mark, _ in lines):
            self._malformed(line)
        return Hunk(*starts, lines, found[5] or b"")

    def _normal(self) -> Hunk:
        found = _NORMAL.match(self._take())
        assert found
        old_first, old_last, letter, new_first, new_last = found.groups()
        old_start, new_start = int(old_first) - (letter != b"a"), int(new_first) - (letter != b"d")
        lines = self._marked_lines(b"<", REMOVED, int(old_last or old_first) - old_start)
        if letter == b"c" and not self._take().startswith(b"---"):
            raise Failure(f"**** '---' expected at line {self._position} of patch", 2)
        lines += self._marked_lines(b">", ADDED, int(new_last or new_first) - new_start)
        return Hunk(old_start, new_start, lines)

    def _marked_lines(self, written: bytes, mark: bytes, count: int) -> list[Line]:
        lines = []
        for _ in range(count):
            line = self._take()
            if not line:
                raise Failure(f"**** unexpected end of file in patch at line {self._position}", 2)
            if line[:1] != written or line[1] not in b" \t":
                expected = f"'{decode(written)}' followed by space or tab expected"
                raise Failure(f"**** {expected} at line {self._position} of patch", 2)
            lines.append((mark, self._text(line[2:])))
        return lines

    def _context(self) -> Hunk:
        heading = self._take().lstrip(b"*").rstrip(b"\n")
        old_first, old = self._context_side(rb"\*\*\*", b"-")
        new_first, new = self._context_side(b"---", b"+")
        # A side with no changes is left out.
        old = old or [line for line in new if line[0] == KEPT]
        new = new or [line for line in old if line[0] == KEPT]
        starts = old_first - bool(old), new_first - bool(new)
        lines: list[Line] = []
        old.reverse()
        new.reverse()
        while old or new:
            if old and old[-1][0] != KEPT:
                lines.append((REMOVED, old.pop()[1]))
            elif new and new[-1][0] != KEPT:
                lines.append((ADDED, new.pop()[1]))
            elif old and new:
                lines.append(old.pop())
                new.pop()
            else:
                raise Failure(f"**** context mangled in hunk at line {self._position}", 2)
        return Hunk(*starts, lines, heading)

    def _context_side(self, opener: bytes, mark: bytes) -> tuple[int, list[Line]]:
        line = self._take()
        found = re.match(rb"%s %s" % (opener, _RANGE), line)
        if not found:
            self._malformed(line)
        first, lines = int(found[1]), list[Line]()
        count = int(found[2] or first) - first + 1 if first else 0
        while len(lines) < count and re.match(rb"[%s! ][ \t\n]|\n" % mark, line := self._peek()):
            self._position += 1
            lines.append((line[:1].strip() or KEPT, self._text(line[2:] or b"\n")))
        if 0 < len(lines) < count:
            self._malformed(self._take())
        return first, lines
