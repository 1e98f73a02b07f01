from __future__ import annotations

from anyshell.virtual.kernel import WRITE, Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Output

from .reading import Item, Reader
from .showing import Printer, flattened


@command(
    "tree [OPTION]... [DIRECTORY]...",
    "Draw each DIRECTORY and all that it holds.",
    {
        "-a": "show names that start with a dot",
        "-d": "show only directories",
        "-l": "follow links to directories",
        "-f": "show whole paths",
        "-x": "stay on one mount",
        "-L=LEVEL": "go at most LEVEL deep",
        "-P=PATTERN": "show only files that match; | separates patterns",
        "-I=PATTERN": "leave out what matches",
        "--gitignore": "leave out what .gitignore files name",
        "--ignore-case": "match patterns in any case",
        "--matchdirs": "with -P, show all that a matching directory holds",
        "--metafirst": "put the facts at the start of each line",
        "--prune": "leave out empty directories",
        "--noreport": "leave out the counts at the end",
        "--charset=NAME": "draw with Unicode lines for UTF-8, else with ASCII",
        "--filelimit=N": "open no directory that holds more than N files",
        "-o=FILE": "write to FILE",
        "-q": "show ? for characters that do not print",
        "-N": "print them as they are",
        "-Q": "put names in double quotes",
        "-p": "show modes",
        "-u": "show owners",
        "-g": "show groups",
        "-s": "show sizes",
        "-h": "show sizes such as 1.5K",
        "--si": "as -h, in powers of 1000",
        "--du": "count in a directory's size all that it holds",
        "-D": "show modification times",
        "--timefmt=FORMAT": "show them in FORMAT",
        "-F": "mark each name with one of */|",
        "--inodes": "show inode numbers",
        "--device": "show device numbers",
        "-v": "order by version",
        "-t": "order by modification time",
        "-c": "order by the time of the last change",
        "-U": "do not order",
        "-r": "reverse the order",
        "--dirsfirst": "put directories first",
        "--filesfirst": "put files first",
        "--sort=WORD": "name, version, size, mtime or ctime",
        "-i": "draw no lines",
        "-n": "use no colour (the default)",
        "-C": "colour the names after LS_COLORS",
        "-J": "print JSON",
        **dict.fromkeys(("-A", "-H=BASE", "-R", "-S", "-X", "--fromfile", "--info")),
    },
    version="v2.1.0",
)
def tree(process: Process, options: Options) -> int:
    reader, printer = Reader(process, options), Printer(process, options)
    paths = [
        path.rstrip("/") or path if "f" in options else path for path in options.operands or ["."]
    ]
    tops = [(path, reader.read(path)) for path in paths]
    try:
        file = process.open(options["o"], WRITE) if "o" in options else process.fd(1).share()
    except OSError:
        raise Failure(f"invalid filename '{options['o']}'") from None
    with file, Output(process, file) as output:
        (_write_json if "J" in options else _write_text)(output, options, printer, tops)
    return 2 if reader.failed else 0


Tops = list[tuple[str, Item | None]]


def _totals(tops: Tops) -> tuple[int, int, int]:
    """Directories, files and bytes. A top directory counts only if something is shown in it."""
    counts, size = [0, 0], 0
    for _, top in tops:
        if top is not None:
            for item, depth, _ in flattened(top):
                size += item.size if depth else 0
                if depth or item.children or item.note:
                    counts[not item.is_directory] += 1
    return counts[0], counts[1], size


def _write_text(output: Output, options: Options, printer: Printer, tops: Tops) -> None:
    for path, top in tops:
        for line in printer.text(top) if top else [f"{path}  [error opening dir]"]:
            output.print(line)
    if "noreport" not in options:
        directories, files, size = _totals(tops)
        report = f"{directories} director{'y' if directories == 1 else 'ies'}"
        if "d" not in options:
            report += f", {files} file{'s' * (files != 1)}"
        if "du" in options:
            unit = "" if "h" in options or "si" in options else " bytes"
            report = f" {printer.size(size)}{unit} used in {report}"
        output.print("\n" + report)


def _write_json(output: Output, options: Options, printer: Printer, tops: Tops) -> None:
    end, indent = ("", "") if "i" in options else ("\n", "  ")
    output.print("[", end)
    for number, top in enumerate(top for _, top in tops if top):
        output.print("," * bool(number), end * bool(number))
        for line in printer.json(top):
            output.print(line, end)
    if "noreport" not in options:
        directories, files, size = _totals(tops)
        facts = f'"size":{size},' * ("du" in options) + f'"directories":{directories}'
        facts += "" if "d" in options else f',"files":{files}'
        output.print(f',{end}{indent}{{"type":"report",{facts}}}', "")
    output.print(f"{end}]")
