from __future__ import annotations

from stat import filemode
from zipfile import ZIP_DEFLATED, ZipInfo

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.archives.unzipping import BAD_USAGE, Reading, each_archive
from anyshell.virtual.lib.archives.zipfiles import UNIX, mode_of, percent_saved
from anyshell.virtual.lib.options import Options, command


@command(
    "zipinfo [OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...]",
    "List the entries of a zip archive, as ls -l would.",
    {
        "-1": "only the names",
        "-2": "only the names, and what -h and -t ask for",
        "-s": "the short form (the default)",
        "-m": "add how much each is compressed",
        "-l": "add the compressed size",
        "-h": "print the heading",
        "-t": "print the totals",
        "-T": "show times as numbers that sort",
        "-C": "match patterns in any case",
        "-x": "leave out what the patterns that follow match",
        "-v": None,
    },
    usage_status=BAD_USAGE,
    version="(Info-ZIP) 3.00",
)
def zipinfo(process: Process, options: Options) -> int:
    return each_archive(process, options, _describe)


def _describe(reading: Reading) -> int:
    options, say, entries = reading.options, reading.output.print, reading.entries
    form = options.last("1", "2", "s", "m", "l")
    framed = (
        form not in ("1", "2")
        and not reading.narrowed
        and (form or not options.keys() & {"h", "t"})
    )
    if form != "1" and (framed or "h" in options):
        size = reading.process.stat(reading.path).st_size
        say(f"Archive:  {reading.path}")
        say(f"Zip file size: {size} bytes, number of entries: {len(reading.archive.infolist())}")
    if form or framed or reading.narrowed:
        for name, entry in entries:
            say(name if form in ("1", "2") else f"{_details(reading, entry, form)} {name}")
    if form != "1" and (framed or "t" in options):
        size, packed = (
            sum(getattr(entry, field) for _, entry in entries)
            for field in ("file_size", "compress_size")
        )
        saved = 100 * (size - packed) / size if size else 0
        files = f"{len(entries)} file{'s' * (len(entries) != 1)}"
        say(f"{files}, {size} bytes uncompressed, {packed} bytes compressed:  {saved:.1f}%")
    return reading.report_unmatched()


def _details(reading: Reading, entry: ZipInfo, form: str | None) -> str:
    is_unix = entry.create_system == UNIX
    mode = filemode(mode_of(entry)) if is_unix else "drwx---   " if entry.is_dir() else "-rw----   "
    kind = ("t" if entry.internal_attr & 1 else "b") + ("x" if entry.extra else "-")
    method = (
        "def" + "NXFS"[entry.flag_bits >> 1 & 3] if entry.compress_type == ZIP_DEFLATED else "stor"
    )
    more = {
        "m": f"{percent_saved(entry.file_size, entry.compress_size):3}%",
        "l": f" {entry.compress_size:8}",
    }
    time = reading.time(entry, "%Y%m%d.%H%M%S" if "T" in reading.options else "%y-%b-%d %H:%M")
    system = f"{entry.create_version / 10:4.1f} {'unx' if is_unix else 'fat'}"
    return f"{mode} {system} {entry.file_size:8} {kind}{more.get(form or '', '')} {method} {time}"
