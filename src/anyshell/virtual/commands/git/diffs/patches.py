"""One file's part of a patch."""

from __future__ import annotations

import re
import zlib
from base64 import b85encode
from collections.abc import Iterator

from anyshell.virtual.lib.streams import encode

from ..core.attributes import Attributes
from ..core.colors import painted
from ..core.errors import Unsupported
from ..core.session import Git
from ..core.staging import ABSENT
from .hunks import Texts
from .pairs import Pair, pair_of
from .settings import DiffSettings

BINARY_LENGTHS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
"""The letter that starts a line of a binary patch, by the number of bytes on it."""


def _literal(data: bytes) -> bytes:
    packed = zlib.compress(data, 1)
    rows = (packed[at : at + 52] for at in range(0, len(packed), 52))
    lines = (b"%c%b\n" % (BINARY_LENGTHS[len(row)], b85encode(row, pad=True)) for row in rows)
    return b"literal %d\n%b\n" % (len(data), b"".join(lines))


def header_lines(lines: list[str], color: bool) -> bytes:
    if color:
        lines = [painted(it.rstrip("\t"), "bold") + "\t" * it.endswith("\t") for it in lines]
    return encode("\n".join(lines) + "\n")


def _refuse_drivers(git: Git, path: str, settings: DiffSettings) -> None:
    driver = git.the(Attributes).of(path).get("diff")
    for key, option in (
        (f"diff.{driver}.textconv", "no-textconv"),
        ("diff.external", "no-ext-diff"),
    ):
        if git.config.get(key) and not settings.given.any(option, "binary"):
            raise Unsupported(f"the setting {key} (pass --{option})")


def patch_of(git: Git, pair: Pair, settings: DiffSettings) -> Iterator[bytes]:
    status, old_path, path, old, new, score = pair
    if status == "U":
        yield encode(f"* Unmerged path {path}\n")
        return
    if status == "T":
        yield from patch_of(git, pair_of(path, old, ABSENT), settings)
        yield from patch_of(git, pair_of(path, ABSENT, new), settings)
        return
    given = settings.given
    old_name = git.quoted(settings.prefixes[0] + old_path.removeprefix("/"))
    new_name = git.quoted(settings.prefixes[1] + path.removeprefix("/"))
    lines = [f"diff --git {old_name} {new_name}"]
    if status == "A":
        lines.append(f"new file mode {new[0]:06o}")
    elif status == "D":
        lines.append(f"deleted file mode {old[0]:06o}")
    elif old[0] != new[0]:
        lines += f"old mode {old[0]:06o}", f"new mode {new[0]:06o}"
    if status in "RC":
        verb = "rename" if status == "R" else "copy"
        lines.append(f"similarity index {score}%")
        lines += f"{verb} from {git.quoted(old_path)}", f"{verb} to {git.quoted(path)}"
    must_show = len(lines) > 1
    if old[1] == new[1]:
        yield header_lines(lines, settings.color) * must_show
        return
    _refuse_drivers(git, path, settings)
    texts = Texts(git, pair, settings)
    in_full = "full-index" in given or ("binary" in given and texts.is_binary)
    ids = (git.short(oid[:40], 40 if in_full else settings.abbreviation) for _, oid in (old, new))
    if old[1] != new[1][:40]:
        lines.append(f"index {'..'.join(ids)}" + f" {old[0]:06o}" * (old[0] == new[0]))
    old_name, new_name = old_name if old[0] else "/dev/null", new_name if new[0] else "/dev/null"
    if status == "D" and "irreversible-delete" in given:
        yield header_lines(lines, settings.color)
    elif texts.is_binary:
        yield header_lines(lines, settings.color)
        if "binary" in given:
            yield b"GIT binary patch\n" + _literal(texts.new_data) + _literal(texts.old_data)
        else:
            yield encode(f"Binary files {old_name} and {new_name} differ\n")
    elif texts.changes:
        for mark, name in (("---", old_name), ("+++", new_name)):
            lines.append(f"{mark} {name}" + "\t" * (" " in name))
        yield header_lines(lines, settings.color)
        yield from texts.written_hunks()
    elif must_show:
        yield header_lines(lines, settings.color)


def whitespace_faults(line: bytes) -> str:
    text = line.removesuffix(b"\n")
    faults = ["trailing whitespace"] if text[-1:].isspace() else []
    if re.match(rb"\t* [ \t]*\t", text.rstrip()):
        faults.append("space before tab in indent")
    return ", ".join(faults)


def blank_lines_at_end(lines: list[bytes]) -> int:
    return next(
        (n for n, line in enumerate(reversed(lines)) if line.strip()), max(0, len(lines) - 1)
    )


def complaints(git: Git, pair: Pair, settings: DiffSettings) -> Iterator[bytes]:
    """What `--check` has to say about the added lines."""
    texts, path = Texts(git, pair, settings), encode(pair.path)
    if texts.is_binary:
        return
    allows_return = "cr-at-eol" in git.config.get("core.whitespace")
    for change in texts.changes:
        for number in range(change.new_start, change.new_end):
            line = texts.new[number]
            if re.match(rb"(<{7}|={7}|>{7}|\|{7})\s", line):
                yield b"%b:%d: leftover conflict marker\n" % (path, number + 1)
            if faults := whitespace_faults(line.replace(b"\r\n", b"\n") if allows_return else line):
                shown = line.removesuffix(b"\n")
                yield b"%b:%d: %b.\n+%b\n" % (path, number + 1, faults.encode(), shown)
    if (blank := blank_lines_at_end(texts.new)) > blank_lines_at_end(texts.old):
        yield b"%b:%d: new blank line at EOF.\n" % (path, len(texts.new) - blank + 1)
