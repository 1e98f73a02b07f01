from __future__ import annotations

from collections.abc import Callable

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.files.blocks import (
    chosen_block_size,
    formatter,
    inherited_block_size,
    is_scaled,
)
from anyshell.virtual.lib.files.reporting import for_each
from anyshell.virtual.lib.files.volumes import Volume, volume_of
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote_if_needed
from anyshell.virtual.lib.sizes import human_size, parse_size

# Each has its heading, its least width, and whether it is a number.
_FIELDS = {
    "source": ("Filesystem", 14, False),
    "fstype": ("Type", 4, False),
    "itotal": ("Inodes", 5, True),
    "iused": ("IUsed", 5, True),
    "iavail": ("IFree", 5, True),
    "ipcent": ("IUse%", 4, True),
    "size": ("Size", 5, True),
    "used": ("Used", 5, True),
    "avail": ("Avail", 5, True),
    "pcent": ("Use%", 4, True),
    "file": ("File", 0, False),
    "target": ("Mounted on", 0, False),
}


@command(
    "df [OPTION]... [FILE]...",
    "Show how full the filesystem is.",
    {
        "-a --all": "show every filesystem",
        "-B --block-size=SIZE": "count in units of SIZE",
        "-h --human-readable": "show sizes such as 1.5K and 23M",
        "-H --si": "as -h, in powers of 1000",
        "-i --inodes": "count files, not bytes",
        "-k": "count in KiB",
        "-m": "count in MiB",
        "-l --local": "show only local filesystems",
        "--no-sync": "do not sync first",
        "--output[=FIELDS]": "show these: " + ",".join(_FIELDS),
        "-P --portability": "use the headings of POSIX",
        "--sync": "sync first",
        "--total": "add a line of totals",
        "-t --type=TYPE": "show only filesystems of TYPE",
        "-T --print-type": "show each filesystem's type",
        "-x --exclude-type=TYPE": "leave out filesystems of TYPE",
    },
    differences="there is one filesystem, mounts and all, whose size is the disk limit.",
)
def df(process: Process, options: Options) -> int:
    unit = chosen_block_size(options) or inherited_block_size(process.env, "df") or "1024"
    show, fields = formatter(unit), _chosen_fields(options)
    count = show if is_scaled(unit) else str
    found: list[tuple[str, Volume]] = []

    def look_up(path: str) -> None:
        try:
            volume = volume_of(process, path)
        except OSError as error:
            raise Failure(f"{quote_if_needed(path)}: {error.strerror}") from None
        wanted = volume.kind in (options.all("type") or [volume.kind])
        if wanted and volume.kind not in options.all("exclude-type"):
            found.append((path if options.operands else "-", volume))

    status = for_each(process, options.operands or ["/"], look_up)
    if not found and status:
        return status
    if not found:
        raise Failure("no file systems processed")
    if "total" in options:
        size, used = (sum(getattr(each, name) for _, each in found) for name in ("size", "used"))
        found.append(
            ("-", Volume("total", "-", "-" if "source" in fields else "total", size, used))
        )
    rows = [_headings(options, unit), *(_row(path, each, show, count) for path, each in found)]
    columns = []
    for field in fields:
        _, least, is_number = _FIELDS[field]
        width = max(least, *(len(row[field]) for row in rows))
        columns.append([(str.rjust if is_number else str.ljust)(row[field], width) for row in rows])
    process.print("\n".join(" ".join(cells).rstrip() for cells in zip(*columns, strict=True)))
    return status


def _chosen_fields(options: Options) -> list[str]:
    if "output" in options:
        fields = ",".join(options.all("output")).split(",") if options["output"] else list(_FIELDS)
        for field in fields:
            if field not in _FIELDS:
                raise UsageError(f"option --output: field {curly_quote(field)} unknown")
        return fields
    usage = "itotal iused iavail ipcent" if "inodes" in options else "size used avail pcent"
    return ["source", *["fstype"] * ("print-type" in options), *usage.split(), "target"]


def _headings(options: Options, unit: str) -> dict[str, str]:
    headings = {field: heading for field, (heading, _, _) in _FIELDS.items()}
    if not is_scaled(unit):
        size = parse_size(unit.removeprefix("'"), "eEgGkKmMpPtTyYzZ")
        decimal = size % 1000 == 0 and size % 1024 != 0
        name = human_size(size, 1000 if decimal else 1024).replace(".0", "")
        headings["size"] = f"{name}{'B' * (decimal or size < 1024)}-blocks"
        if "output" not in options:
            headings["avail"] = "Available"
        if "portability" in options:
            headings |= {"size": f"{size}-blocks", "pcent": "Capacity"}
    return headings


def _row(
    path: str, volume: Volume, show: Callable[[int], str], count: Callable[[int], str]
) -> dict[str, str]:
    percent = f"{-(-volume.used * 100 // max(volume.size, 1))}%"
    files = map(count, (volume.inodes, volume.inodes - volume.free_inodes, volume.free_inodes))
    sizes = map(show, (volume.size, volume.used, volume.available))
    cells = (volume.source, volume.kind, *files, percent, *sizes, percent, path, volume.target)
    return dict(zip(_FIELDS, cells, strict=True))
