from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import repeat
from stat import S_IFLNK

from anyshell.virtual.kernel import Failure, Process, Stat
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.columns import once_each, woven
from anyshell.virtual.lib.files.blocks import chosen_block_size, formatter, inherited_block_size
from anyshell.virtual.lib.files.reporting import explained
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote, quote_if_needed
from anyshell.virtual.lib.sizes import InvalidSize, parse_size
from anyshell.virtual.lib.streams import Output, decode, open_operand, read_operand
from anyshell.virtual.lib.walking import Step, Walk

_TIMES = {"": 8, "atime": 7, "access": 7, "use": 7, "ctime": 9, "status": 9}
_ONE_BY_ONE = frozenset(
    {"inodes", "threshold", "time", "exclude", "exclude-from", "one-file-system"}
)
"""With any of these options, each file is looked at alone."""
_TIME_STYLES = {
    "full-iso": "%Y-%m-%d %H:%M:%S.%N %z",
    "long-iso": "%Y-%m-%d %H:%M",
    "iso": "%Y-%m-%d",
}


@command(
    "du [OPTION]... [FILE]...",
    "Show the disk use of each FILE and of the directories below it.",
    {
        "-0 --null": "end each line with NUL",
        "-a --all": "show files too",
        "--apparent-size": "count lengths, not blocks",
        "-B --block-size=SIZE": "count in units of SIZE",
        "-b --bytes": "as --apparent-size --block-size=1",
        "-c --total": "add a line with the total",
        "-D -H --dereference-args": "follow links that are operands",
        "-d --max-depth=N": "show only what lies at most N levels down",
        "--files0-from=FILE": "take the operands from FILE, each ended by NUL",
        "-h --human-readable": "show sizes such as 1.5K and 23M",
        "--inodes": "count files, not bytes",
        "-k": "count in KiB",
        "-L --dereference": "follow every link",
        "-l --count-links": "count a file once for each of its names",
        "-m": "count in MiB",
        "-P --no-dereference": "follow no link (the default)",
        "-S --separate-dirs": "leave subdirectories out of a directory's size",
        "--si": "as -h, in powers of 1000",
        "-s --summarize": "show only the operands",
        "-t --threshold=SIZE": "leave out what is below SIZE, or above it if it is negative",
        "--time[=WORD]": "show the latest mtime, or atime or ctime",
        "--time-style=STYLE": "full-iso, long-iso, iso or +FORMAT",
        "-X --exclude-from=FILE": "leave out what matches a pattern in FILE",
        "--exclude=PATTERN": "leave out what matches PATTERN",
        "-x --one-file-system": "stay on one mount",
    },
    differences="files take blocks of 4 KiB as on ext4, and have no holes.",
)
def du(process: Process, options: Options) -> int:
    with Output(process) as output:
        counter = _Counter(process, options, output)
        for path in _operands(process, options):
            counter.count(path)
        if "total" in options:
            counter.show(counter.total, "total")
    return counter.status


def _operands(process: Process, options: Options) -> list[str]:
    source = options.get("files0-from")
    if source is None:
        return options.operands or ["."]
    if options.operands:
        raise UsageError(
            f"extra operand {curly_quote(options.operands[0])}\n"
            "file operands cannot be combined with --files0-from"
        )
    with explained("cannot open {} for reading", source), open_operand(process, source) as file:
        names = decode(file.read_all())
    return names.removesuffix("\0").split("\0") if names else []


class _Sum:
    __slots__ = ("own", "size", "time")

    def __init__(self, size: int = 0, time: int = 0) -> None:
        self.size = self.own = size
        self.time = time


class _Counter:
    def __init__(self, process: Process, options: Options, output: Output) -> None:
        self._process = process
        self._options = options
        self._output = output
        self._max_depth = _max_depth(process, options)
        self._threshold = _threshold(options.get("threshold", "0"))
        unit = chosen_block_size(options) or inherited_block_size(process.env, "du") or "1024"
        self._format = formatter("1" if "inodes" in options and unit[-1].isdigit() else unit)
        self._time_field = options.choice("time", _TIMES, 8)
        self._excluded = _exclusions(process, options)
        self._is_plain = _ONE_BY_ONE.isdisjoint(options)
        self._seen: set[tuple[int, int]] = set()
        self.total = _Sum()
        self.status = 0

    def _measure(self) -> Callable[[Stat], int]:
        if "inodes" in self._options:
            return lambda status: 1
        if "apparent-size" in self._options or "bytes" in self._options:
            return lambda status: status.st_size
        return lambda status: status.st_blocks * 512

    def count(self, path: str) -> None:
        if not path:
            self._complain("invalid zero-length file name")
            return
        options, measure, seen = self._options, self._measure(), self._seen
        links = options.last("dereference-args", "dereference", "no-dereference")
        path = path.rstrip("/") + "/" if path.endswith("/") else path
        walk = Walk(
            self._process,
            path,
            follow_top=links == "dereference-args",
            follow=links == "dereference",
        )
        once, shows_files = "count-links" not in options, "all" in options
        sums, device = [self.total], 0
        for step, here in self._steps(walk, sums) if self._is_plain else walk:
            if step is Step.FILE or step is Step.ENTER:
                status = self._stat(here)
                if status is not None and not walk.depth:
                    device = status.st_dev
                if (
                    status is None
                    or (once and status[1:3] in seen)
                    or (status.st_dev != device and "one-file-system" in options)
                ):
                    walk.skip()
                    continue
                seen.add(status[1:3])
                sums.append(_Sum(measure(status), status[self._time_field]))
                if step is Step.ENTER:
                    continue
            elif step is Step.UNREADABLE:
                self._complain(f"cannot read directory {quote(here.path)}: {walk.error.strerror}")
            elif step is not Step.LEAVE:
                if step is Step.INACCESSIBLE and not self._excluded(here.path):
                    reason = "" if here.kind == S_IFLNK else f": {walk.error.strerror}"
                    self._complain(f"cannot access {quote(here.path)}{reason}")
                continue
            done, above = sums.pop(), sums[-1]
            above.size += done.size
            above.time = max(above.time, done.time)
            if step is Step.FILE:
                above.own += done.size
            if walk.depth <= self._max_depth and (
                step is not Step.FILE or shows_files or not walk.depth
            ):
                self._show_if_wanted(done, here.path)

    def _steps(self, walk: Walk, sums: list[_Sum]) -> Iterator[tuple[Step, Location]]:
        """Those of the walk, less the files that can be counted many at a time on the way."""
        for step, here in walk.in_runs():
            if step is not Step.FILES:
                yield step, here
            elif not self._add_all(walk.files, sums[-1], walk.depth):
                yield from zip(repeat(Step.FILE), walk.files)

    def _add_all(self, files: Locations, above: _Sum, depth: int) -> bool:
        """False if a file has been seen before or cannot be read."""
        options = self._options
        try:
            identities = set(zip(files.column("st_ino"), files.column("st_dev"), strict=True))
        except OSError:
            return False
        if len(identities) < len(files) or not self._seen.isdisjoint(identities):
            return False
        self._seen |= identities
        if "apparent-size" in options or "bytes" in options:
            sizes = files.column("st_size")
        else:
            sizes = [blocks * 512 for blocks in files.column("st_blocks")]
        above.size += sum(sizes)
        above.own += sum(sizes)
        if "all" in options and depth <= self._max_depth:
            end = "\0" if "null" in options else "\n"
            columns = [once_each(self._format, sizes), "\t", files.paths, end]
            self._output.print("".join(woven(columns, len(files), str)), "")
        return True

    def _stat(self, here: Location) -> Stat | None:
        try:
            return None if self._excluded(here.path) else here.stat()
        except OSError as error:
            self._complain(f"cannot access {quote(here.path)}: {error.strerror}")
            return None

    def _show_if_wanted(self, found: _Sum, path: str) -> None:
        if "separate-dirs" in self._options:
            found.size = found.own
        if found.size >= self._threshold >= 0 or found.size <= -self._threshold > 0:
            self.show(found, path)

    def show(self, found: _Sum, path: str) -> None:
        if "time" in self._options:
            path = f"{self._show_time(found.time)}\t{path}"
        self._output.print(
            f"{self._format(found.size)}\t{path}", "\0" if "null" in self._options else "\n"
        )

    def _show_time(self, nanoseconds: int) -> str:
        from anyshell.virtual.lib.dates import strftime, zone_of

        style = self._options.get("time-style", "")
        layout = style[1:]
        if not style.startswith("+"):
            layout = self._options.choice("time-style", _TIME_STYLES, _TIME_STYLES["long-iso"])
        return strftime(layout, zone_of(self._process.env).local_ns(nanoseconds))

    def _complain(self, message: str) -> None:
        self._output.flush()
        self._process.error(message)
        self.status = 1


def _max_depth(process: Process, options: Options) -> float:
    text = options.get("max-depth")
    if text is not None and not (text.isascii() and text.isdigit()):
        raise UsageError(f"invalid maximum depth {curly_quote(text)}")
    if "summarize" not in options:
        return float(text or "inf")
    if "all" in options:
        raise UsageError("cannot both summarize and show all entries")
    if text is not None:
        if text.strip("0"):
            raise UsageError(f"warning: summarizing conflicts with --max-depth={text}")
        process.error("warning: summarizing is the same as using --max-depth=0")
    return 0


def _threshold(text: str) -> int:
    try:
        size = parse_size(text.removeprefix("-"), "kKmMGTPEZY")
    except InvalidSize as error:
        raise Failure(error.about("--threshold", text)) from None
    return -size if text.startswith("-") else size


def _exclusions(process: Process, options: Options) -> Callable[[str], bool]:
    patterns = options.all("exclude")
    for source in options.all("exclude-from"):
        try:
            patterns += filter(
                None, map(str.rstrip, decode(read_operand(process, source)).split("\n"))
            )
        except OSError as error:
            raise UsageError(f"{quote_if_needed(source)}: {error.strerror}") from None
    return _matcher_of_tails(patterns)


def _matcher_of_tails(patterns: list[str]) -> Callable[[str], bool]:
    """Whether a path, or any part of it that follows a slash, matches one of `patterns`."""
    if not patterns:
        return lambda path: False
    from anyshell.virtual.patterns import compile_glob

    globs = [compile_glob(start + pattern).match for pattern in patterns for start in ("", "*/")]
    return lambda path: any(matches(path) for matches in globs)
