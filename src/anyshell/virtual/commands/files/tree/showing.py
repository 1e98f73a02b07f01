"""The text and JSON forms of a tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from stat import S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, filemode
from time import time_ns

from anyshell.virtual.kernel import Process, Stat
from anyshell.virtual.lib.attributes import owner_name
from anyshell.virtual.lib.characters import is_printable
from anyshell.virtual.lib.dates import NANOSECONDS, strftime, zone_of
from anyshell.virtual.lib.files.colors import Palette
from anyshell.virtual.lib.files.quoting_styles import hide_controls
from anyshell.virtual.lib.options import Options

from .reading import Item

_HALF_A_YEAR = 6 * 31 * 86_400 * NANOSECONDS
_JSON_KINDS = {S_IFDIR: "directory", S_IFREG: "file", S_IFLNK: "link", S_IFIFO: "fifo"}
# A branch, the last branch, and what stands under each.
_UNICODE = ("├── ", "└── ", "│\xa0\xa0 ", "    ")
_ASCII = ("|-- ", "`-- ", "|   ", "    ")


def flattened(top: Item) -> Iterator[tuple[Item, int, bool]]:
    """Each item in the order shown, with its depth and whether it is the last of its directory."""
    pending = [(top, 0, True)]
    while pending:
        item, depth, _ = entry = pending.pop()
        yield entry
        pending += [(child, depth + 1, not n) for n, child in enumerate(reversed(item.children))]


class Printer:
    def __init__(self, process: Process, options: Options) -> None:
        self._options = options
        self._zone = zone_of(process.env)
        environment = process.env.get
        locale = environment("LC_ALL") or environment("LC_CTYPE") or environment("LANG", "")
        charset = options.get("charset") or environment("TREE_CHARSET") or locale
        self._lines = _UNICODE if charset.lower().endswith(("utf-8", "utf8")) else _ASCII
        if "i" in options:
            self._lines = ("",) * 4
        has_palette = environment("TERM") and "C" in options
        colors = {"LS_COLORS": f"fi=00:{environment('LS_COLORS', '')}"}
        self._palette = Palette(colors, resets_first=False) if has_palette else None
        sized = options.keys() & {"s", "h", "si", "du"}
        columns: dict[str, tuple[object, Callable[[Item], str]]] = {
            "inode": ("inodes" in options, lambda item: f"{item.status.st_ino:7}"),
            "dev": ("device" in options, lambda item: f"{item.status.st_dev:3}"),
            "prot": ("p" in options, lambda item: filemode(item.status.st_mode)),
            "user": ("u" in options, lambda item: f"{owner_name(item.status.st_uid):8}"),
            "group": ("g" in options, lambda item: f"{owner_name(item.status.st_gid):8}"),
            "size": (sized, lambda item: self.size(item.size)),
            "time": ("D" in options or "timefmt" in options, self._time),
        }
        self._columns = {name: show for name, (wanted, show) in columns.items() if wanted}

    def size(self, size: int) -> str:
        if "h" not in self._options and "si" not in self._options:
            return f"{size:11}"
        base, units = (1000, "kMGTPE") if "si" in self._options else (1024, "KMGTPE")
        if size < base:
            return f"{size:4}"
        while size >= base * base:
            size, units = size // base, units[1:]
        return f"{size / base:3.{int(size < 10 * base)}f}{units[0]}"

    def _time(self, item: Item) -> str:
        time = item.status.st_ctime_ns if "c" in self._options else item.status.st_mtime_ns
        usual = "%b %e %R" if 0 <= time_ns() - time <= _HALF_A_YEAR else "%b %e  %Y"
        return strftime(self._options.get("timefmt", usual), self._zone.local_ns(time), libc=True)

    def _name(self, name: str) -> str:
        options = self._options
        if "q" in options:
            name = hide_controls(name)
        elif "N" not in options and not is_printable(name):
            name = "".join(
                each if is_printable(each) else f"\\{ord(each) & 0xFF:03o}" for each in name
            )
        return f'"{name}"' if "Q" in options else name

    def _mark(self, status: Stat) -> str:
        if "F" not in self._options:
            return ""
        if status.kind == S_IFREG:
            return "*" if status.st_mode & 0o111 else ""
        return {S_IFDIR: "" if "d" in self._options else "/", S_IFIFO: "|"}.get(status.kind, "")

    def text(self, top: Item) -> Iterator[str]:
        branch, last_branch, under, under_last = self._lines
        indents, full = [""], "f" in self._options
        for item, depth, last in flattened(top):
            lead = ""
            if depth:
                del indents[depth:]
                lead = indents[-1] + (last_branch if last else branch)
                indents.append(indents[-1] + (under_last if last else under))
            if self._columns:
                facts = f"[{' '.join(show(item) for show in self._columns.values())}]  "
                lead = facts + lead if "metafirst" in self._options else lead + facts
            link = "" if item.link is None else f" -> {self._name(item.link)}"
            note = f"  [{item.note}]" if item.note else ""
            name = self._name(item.path if full else item.name)
            if self._palette:
                name = self._palette.paint(name, item.name, item.status)
            yield f"{lead}{name}{link}{self._mark(item.target)}{note}"

    def json(self, top: Item) -> Iterator[str]:
        from json import dumps

        step = "" if "i" in self._options else "  "
        closers: list[str] = []
        for item, depth, last in flattened(top):
            while len(closers) > depth:
                yield closers.pop()
            fields = {"type": _JSON_KINDS.get(item.status.kind, "char")}
            fields["name"] = item.path if "f" in self._options else item.name
            if item.link is not None:
                fields["target"] = item.link
            facts: dict[str, object] = {}
            for name, show in self._columns.items():
                if name == "prot":
                    facts["mode"] = f"{item.status.st_mode & 0o7777:04o}"
                text = show(item).strip()
                human = name == "size" and self._options.keys() & {"h", "si"}
                facts[name] = int(text) if name in ("inode", "dev", "size") and not human else text
            if item.note:
                facts["contents"] = [{"error": item.note}]
            indent, comma = step * (depth + 1), "" if last else ","
            line = indent + dumps(fields | facts, ensure_ascii=False, separators=(",", ":"))
            if item.children:
                closers.append(f"{indent}]}}{comma}")
            yield f'{line[:-1]},"contents":[' if item.children else line + comma
        yield from reversed(closers)
