"""What unzip and zipinfo share: finding the archive, and choosing among its entries."""

from __future__ import annotations

from collections.abc import Callable
from stat import S_IFREG
from zipfile import ZipFile, ZipInfo

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.dates import strftime, zone_of
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.paths import base_name, directory_name
from anyshell.virtual.lib.streams import Output

from .zipfiles import DAMAGE, name_matcher, name_of, open_zip, time_of

WARNING, NOT_FOUND, BAD_USAGE, NO_MATCH = 1, 9, 10, 11
_NOT_A_ZIP = """\
  End-of-central-directory signature not found.  Either this file is not
  a zipfile, or it constitutes one disk of a multi-part archive.  In the
  latter case the central directory and zipfile comment will be found on
  the last disk(s) of this archive.
"""


class Reading:
    """One archive, and those of its entries that the operands and -x choose."""

    def __init__(
        self, process: Process, options: Options, output: Output, path: str, archive: ZipFile
    ) -> None:
        self.process = process
        self.options = options
        self.output = output
        self.path = path
        self.archive = archive
        self.zone = zone_of(process.env)
        split = next(
            (at for at, (key, _) in enumerate(options.ordered) if key == "x"), len(options.ordered)
        )
        wanted, unwanted = (
            [word for key, word in part if not key]
            for part in (options.ordered[:split], options.ordered[split:])
        )
        self.wanted = wanted[1:]
        self.narrowed = bool(self.wanted or unwanted)
        includes, excludes = (
            name_matcher(each, "C" in options) for each in (self.wanted, unwanted)
        )
        self.entries: list[tuple[str, ZipInfo]] = []
        matched: set[str] = set()
        for entry in archive.infolist():
            name = name_of(entry)
            chosen, refused = includes(name), excludes(name)
            matched.update(chosen, refused)
            if (chosen or not self.wanted) and not refused:
                self.entries.append((name, entry))
        self._unmatched = [("", each) for each in self.wanted if each not in matched]
        self._unmatched += [("excluded ", each) for each in unwanted if each not in matched]

    def time(self, entry: ZipInfo, layout: str) -> str:
        return strftime(layout, self.zone.local(time_of(entry, self.zone)))

    def complain(self, text: str) -> None:
        self.output.flush()
        self.process.write_error(text)

    def report_unmatched(self) -> int:
        for kind, pattern in self._unmatched:
            self.complain(f"caution: {kind}filename not matched:  {pattern}\n")
        return NO_MATCH if not self.entries or any(not kind for kind, _ in self._unmatched) else 0


def each_archive(process: Process, options: Options, act: Callable[[Reading], int]) -> int:
    if not options.operands:
        raise UsageError("missing archive")
    given = options.operands[0]
    paths = [
        path for path in (given, f"{given}.zip", f"{given}.ZIP") if process.kind(path) == S_IFREG
    ][:1]
    if not paths and process.is_dir(directory_name(given)):
        matches, start = name_matcher([base_name(given)]), given.removesuffix(base_name(given))
        paths = [
            start + name
            for name in process.listdir(start or ".")
            if matches(name) and process.kind(start + name) == S_IFREG
        ]
    if not paths:
        process.write_error(
            f"{process.name}:  cannot find or open {given}, {given}.zip or {given}.ZIP.\n"
        )
        return NOT_FOUND
    status = 0
    with Output(process) as output:
        for path in paths:
            if path != paths[0] and not options.keys() & {"q", "p"}:
                output.print("")
            with process.open(path) as file:
                try:
                    archive = open_zip(file, "r")
                except DAMAGE:
                    output.print(f"Archive:  {path}")
                    output.flush()
                    indent = " " * (len(process.name) + 3)
                    process.write_error(
                        f"{_NOT_A_ZIP}{process.name}:  cannot find zipfile directory "
                        f"in one of {path} or\n"
                        f"{indent}{path}.zip, and cannot find {path}.ZIP, period.\n"
                    )
                    status = NOT_FOUND
                    continue
                status = max(status, act(Reading(process, options, output, path, archive)))
    if len(paths) > 1 and not status and "q" not in options:
        process.write_error(f"\n{len(paths)} archives were successfully processed.\n")
    return status
