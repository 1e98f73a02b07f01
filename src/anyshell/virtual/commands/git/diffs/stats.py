"""`--stat` and the other summaries of a diff."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from anyshell.gitformat import EXECUTABLE, SYMLINK
from anyshell.virtual.lib.characters import display_width

from ..core.colors import painted
from ..core.dates import counted
from ..core.errors import Stop, Unsupported
from ..core.session import Git
from .hunks import Texts
from .pairs import Pair
from .renames import Likeness
from .settings import DiffSettings


class Count(NamedTuple):
    """Lines or, for a binary file, the new and the old size."""

    pair: Pair
    added: int
    removed: int
    is_binary: bool = False


def counts_of(git: Git, pairs: list[Pair], settings: DiffSettings) -> list[Count]:
    found = []
    for pair in pairs:
        texts = Texts(git, pair, settings)
        differs = pair.old[1] != pair.new[1]
        if pair.new[1] == pair.old[1] + "-dirty":
            found.append(Count(pair, 0, 0))
        elif texts.is_binary:
            sizes = len(texts.new_data) * differs, len(texts.old_data) * differs
            found.append(Count(pair, *sizes, True))
        elif pair.status != "M" or pair.old[0] != pair.new[0] or texts.changes:
            found.append(Count(pair, *texts.counts()))
    return found


def _shared_folders(one: str, other: str) -> int:
    """The length of their common start, up to its last slash."""
    same = takewhile(bool, map(eq, one, other))
    return one.rfind("/", 0, sum(same)) + 1


def name_of(git: Git, pair: Pair) -> str:
    """For a rename, as `lib/{old => new}/a.py`."""
    old, new = git.quoted(pair.old_path), git.quoted(pair.path)
    if old == new:
        return new
    if '"' in (old[0], new[0]):
        return f"{old} => {new}"
    start = _shared_folders(old, new)
    overlap = max(0, start - 1)
    end = _shared_folders(old[overlap:][::-1], new[overlap:][::-1])
    middle = f"{old[start : len(old) - end]} => {new[start : len(new) - end]}"
    return f"{old[:start]}{{{middle}}}{old[len(old) - end :]}" if start or end else middle


def _remark(pair: Pair) -> str:
    old, new = pair.old[0], pair.new[0]
    if pair.status in "AD":
        return {0: " (gone)", SYMLINK: " (new +l)", EXECUTABLE: " (new +x)"}.get(new, " (new)")
    for mode, letter in ((SYMLINK, "l"), (EXECUTABLE, "x")):
        if (old == mode) != (new == mode):
            return f" (mode {'-+'[new == mode]}{letter})"
    return ""


def total_line(counts: list[Count]) -> str:
    files = sum(it.pair.status != "U" for it in counts)
    added = sum(it.added for it in counts if not it.is_binary)
    removed = sum(it.removed for it in counts if not it.is_binary)
    line = f" {counted(files, 'file')} changed"
    if files and (added or not removed):
        line += f", {counted(added, 'insertion')}(+)"
    if files and (removed or not added):
        line += f", {counted(removed, 'deletion')}(-)"
    return line + "\n"


def numbers(git: Git, counts: list[Count], zero: bool) -> Iterator[str]:
    for pair, added, removed, is_binary in counts:
        yield "-\t-\t" if is_binary else f"{added}\t{removed}\t"
        if not zero:
            yield name_of(git, pair) + "\n"
        else:
            yield f"\0{pair.old_path}\0" * (pair.old_path != pair.path) + f"{pair.path}\0"


def _limits(git: Git, settings: DiffSettings, width: int) -> tuple[int, int, int, int]:
    """The whole width, that of names, that of bars, and the number of files. Zero is no limit."""
    given = settings.given
    if not re.fullmatch(r"([0-9]{0,6},?){0,3}", given.get("stat", "")):
        raise Stop(f"error: invalid --stat value: {given['stat']}", 129)
    whole, names, files, *_ = [int(it or 0) for it in given.get("stat", "").split(",")] + [0, 0]
    return (
        given.number("stat-width", whole) or width,
        given.number("stat-name-width", names),
        given.number("stat-graph-width", git.config.number("diff.statgraphwidth", 0)),
        given.number("stat-count", files),
    )


def table(git: Git, counts: list[Count], settings: DiffSettings, width: int) -> Iterator[str]:
    width, name_limit, bar_limit, most_files = _limits(git, settings, width)
    shown, remarks = counts[: most_files or None], "compact-summary" in settings.given
    names = [name_of(git, it.pair) + _remark(it.pair) * remarks for it in shown]
    sizes = [f"{it.removed} -> {it.added} bytes" for it in shown if it.is_binary]
    largest = max((it.added + it.removed for it in shown if not it.is_binary), default=0)
    digits = max(len(str(largest)), 3 * bool(sizes))
    name_width = min(max(map(display_width, names)), name_limit or 1 << 30)
    bar_width = max(largest, *map(len, sizes), 4 * any(it.pair.status == "U" for it in shown))
    bar_width = min(bar_width, bar_limit or bar_width)
    width = max(width, 22 + digits)
    room = width - digits - 6
    if name_width + bar_width > room:
        fair = width * 3 // 8 - digits - 6
        if bar_width > fair:
            bar_width = min(max(fair, 6), bar_limit or width)
        name_width = min(name_width, room - bar_width)
        bar_width = room - name_width

    def scaled(lines: int) -> int:
        return lines and 1 + lines * (bar_width - 1) // largest

    for name, (pair, added, removed, is_binary) in zip(names, shown, strict=True):
        if display_width(name) > name_width:
            while name and display_width(name) > name_width - 3:
                name = name[1:]
            name = "..." + name[max(0, name.find("/")) :]
        yield f" {name}{' ' * (name_width - display_width(name))} | "
        if pair.status == "U":
            yield "Unmerged\n"
        elif is_binary:
            old = painted(str(removed), "red", settings.color)
            new = painted(str(added), "green", settings.color)
            yield f"{'Bin':>{digits}}" + f" {old} -> {new} bytes" * bool(added or removed) + "\n"
        else:
            yield f"{added + removed:{digits}}" + " " * bool(added + removed)
            if largest >= bar_width and largest:
                length = max(scaled(added + removed), 2 * bool(added and removed))
                if added < removed:
                    added, removed = scaled(added), length - scaled(added)
                else:
                    added, removed = length - scaled(removed), scaled(removed)
            for bar, color in (("+" * added, "green"), ("-" * removed, "red")):
                yield bar and painted(bar, color, settings.color)
            yield "\n"
    yield " ...\n" * (len(shown) < len(counts)) + total_line(counts)


def summary(git: Git, pairs: list[Pair]) -> Iterator[str]:
    for pair in pairs:
        old, new, name = pair.old[0], pair.new[0], name_of(git, pair)
        if pair.status in "AD":
            yield f" {'create' if new else 'delete'} mode {old or new:06o} {name}\n"
            continue
        if pair.status in "RC":
            yield f" {'rename' if pair.status == 'R' else 'copy'} {name} ({pair.score}%)\n"
        if old != new:
            yield f" mode change {old:06o} => {new:06o}" + f" {name}" * (pair.status in "MT") + "\n"


def by_folder(git: Git, pairs: list[Pair], settings: DiffSettings) -> Iterator[str]:
    """`--dirstat`."""
    words = [word for word in settings.given["dirstat"].split(",") if word]
    least = next((float(it) for it in words if re.fullmatch(r"[0-9]+(\.[0-9]+)?", it)), 3.0)
    for word in words:
        if word not in ("files", "lines", "changes", "cumulative") and not word[0].isdigit():
            raise Unsupported(f"--dirstat={word}")
    if "files" in words:
        weights = {pair.path: 1 for pair in pairs if pair.old[1] != pair.new[1]}
    elif "lines" in words:
        weights = {
            pair.path: -(-(added + removed) // (64 if is_binary else 1))
            for pair, added, removed, is_binary in counts_of(git, pairs, settings)
        }
    else:
        changed = (pair for pair in pairs if pair.old[1] != pair.new[1])
        weights = {pair.path: Likeness(git).damage(pair.old, pair.new) or 1 for pair in changed}
    total = sum(weights.values())

    def report(folder: str, paths: list[str], lines: list[str]) -> int:
        below: dict[str, list[str]] = {}
        own = Counter[bool]()
        for path in paths:
            if (end := path.find("/", len(folder))) < 0:
                own[True] += weights[path]
            else:
                below.setdefault(path[: end + 1], []).append(path)
        weight = own[True] + sum(report(inner, below[inner], lines) for inner in sorted(below))
        share = weight * 1000 // total
        if folder and weight and (own or len(below) > 1) and share >= least * 10:
            lines.append(f"{share // 10:4}.{share % 10}% {folder}\n")
            return weight * ("cumulative" in words)
        return weight

    lines: list[str] = []
    if total:
        report("", list(weights), lines)
    yield from lines
