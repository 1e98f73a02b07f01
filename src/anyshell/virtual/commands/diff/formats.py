"""The output formats that show changes one after another: normal, unified, context, ed, RCS."""

from collections.abc import Iterator

from anyshell.linediff.compare import Change
from anyshell.linediff.hunks import NO_NEWLINE, Hunk, group, marked, unified_body, unified_heading
from anyshell.linediff.ranges import line_range

from .settings import Settings

_COLOUR_OF_MARK = {b"<": "de", b"-": "de", b">": "ad", b"+": "ad"}


def change_letter(change: Change) -> bytes:
    if change.old_start == change.old_end:
        return b"a"
    return b"d" if change.new_start == change.new_end else b"c"


def ed_text(lines: list[bytes]) -> bytes:
    """Lines for ed's insert mode, and its end. A lone dot goes in doubled and is then mended."""
    mend = b"..\n.\ns/.//\n"
    text = b"".join([mend + b"a\n" if line == b".\n" else line for line in lines])
    return text[:-2] if lines[-1] == b".\n" else text + b".\n"


class Report:
    """The differences between two files."""

    def __init__(
        self, settings: Settings, old: list[bytes], new: list[bytes], changes: list[Change]
    ) -> None:
        self.settings = settings
        self.old, self.new, self.changes = old, new, changes
        self.trivial = set(filter(self._is_trivial, changes)) if settings.ignores_changes else set()
        self.significant = [change for change in changes if change not in self.trivial]
        options = settings.options
        self._tab = "initial-tab" in options
        self._expands = "expand-tabs" in options
        self._trims = "suppress-blank-empty" in options
        self._function = b""
        self._searched = 0

    def _is_trivial(self, change: Change) -> bool:
        lines = self.old[slice(*change[:2])] + self.new[slice(*change[2:])]
        return all(map(self.settings.is_ignorable, lines))

    def paint(self, colour: str, text: bytes) -> bytes:
        colours = self.settings.colours
        return colours[colour] + text + colours["rs"] if colours and colour else text

    def _lines(self, mark: bytes, lines: list[bytes], colour: str | None = None) -> bytes:
        if self.settings.style != "unified":
            prefix = mark + (b"\t" if self._tab else b" ")
        else:
            prefix = mark.strip() + b"\t" if self._tab else mark
        if not (self._expands or self._trims or self.settings.colours):
            return marked(prefix, lines)
        colour = _COLOUR_OF_MARK.get(mark, "") if colour is None else colour
        parts = []
        for line in self._shown(lines):
            start = mark.strip() if self._trims and line == b"\n" else prefix
            parts.append(self.paint(colour, start + line.removesuffix(b"\n")))
            parts.append(b"\n" if line.endswith(b"\n") else NO_NEWLINE)
        return b"".join(parts)

    def _shown(self, lines: list[bytes]) -> list[bytes]:
        return list(map(self.settings.expand_tabs, lines)) if self._expands else lines

    def normal(self) -> Iterator[bytes]:
        for change in self.significant:
            letter = change_letter(change)
            yield (
                self.paint("ln", line_range(*change[:2]) + letter + line_range(*change[2:])) + b"\n"
            )
            yield self._lines(b"<", self.old[change.old_start : change.old_end])
            yield b"---\n" * (letter == b"c")
            yield self._lines(b">", self.new[change.new_start : change.new_end])

    def _hunks(self) -> Iterator[Hunk]:
        return group(self.changes, len(self.old), self.settings.context, self.trivial)

    def _function_before(self, hunk: Hunk) -> bytes:
        if regex := self.settings.function_line:
            for line in reversed(self.old[self._searched : hunk.old_start]):
                if regex.test(line.removesuffix(b"\n")):
                    self._function = b" " + line.lstrip()[:40].rstrip()
                    break
            self._searched = hunk.old_start
        return self._function

    def unified(self) -> Iterator[bytes]:
        for hunk in self._hunks():
            yield self.paint("ln", unified_heading(hunk)) + self._function_before(hunk) + b"\n"
            yield unified_body(hunk, self.old, self.new, self._lines)

    def context(self) -> Iterator[bytes]:
        for hunk in self._hunks():
            yield b"***************%s\n" % self._function_before(hunk)
            yield (
                self.paint("ln", b"*** %s ****" % line_range(hunk.old_start, hunk.old_end)) + b"\n"
            )
            yield from self._context_side(hunk, 0, b"-", "de")
            yield (
                self.paint("ln", b"--- %s ----" % line_range(hunk.new_start, hunk.new_end)) + b"\n"
            )
            yield from self._context_side(hunk, 2, b"+", "ad")

    def _context_side(self, hunk: Hunk, side: int, mark: bytes, colour: str) -> Iterator[bytes]:
        """`side` is where this file's range is in a change."""
        if all(change[side] == change[side + 1] for change in hunk.changes):
            return
        lines = self.new if side else self.old
        position, last = (hunk.new_start, hunk.new_end) if side else (hunk.old_start, hunk.old_end)
        for change in hunk.changes:
            start, end = change[side : side + 2]
            yield self._lines(b" ", lines[position:start], colour)
            yield self._lines(
                b"!" if change_letter(change) == b"c" else mark, lines[start:end], colour
            )
            position = end
        yield self._lines(b" ", lines[position:last], colour)

    def ed(self) -> Iterator[bytes]:
        for change in reversed(self.significant):
            yield b"%s%s\n" % (line_range(*change[:2]), change_letter(change))
            if added := self._shown(self.new[change.new_start : change.new_end]):
                yield ed_text(added)

    def forward_ed(self) -> Iterator[bytes]:
        for change in self.significant:
            yield b"%s%s\n" % (change_letter(change), line_range(*change[:2], b" "))
            if added := self._shown(self.new[change.new_start : change.new_end]):
                yield b"".join(added) + b".\n"

    def rcs(self) -> Iterator[bytes]:
        for old_start, old_end, new_start, new_end in self.significant:
            if old_end > old_start:
                yield b"d%d %d\n" % (old_start + 1, old_end - old_start)
            if new_end > new_start:
                yield b"a%d %d\n" % (old_end, new_end - new_start)
                yield from self._shown(self.new[new_start:new_end])
