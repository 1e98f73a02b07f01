from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Command, Options, command

from .listing import Listing
from .settings import Settings

_OPTIONS = {
    "-a --all": "show names that start with a dot",
    "-A --almost-all": "as -a, but without . and ..",
    "--author": "with -l, show each file's author, who is its owner",
    "-b --escape": "show odd characters as C escapes",
    "--block-size=SIZE": "count sizes in units of SIZE, such as M",
    "-B --ignore-backups": "leave out names that end in ~",
    "-c": "use the time of the last change of attributes",
    "-C": "list down columns",
    "--color[=WHEN]": "colour the names always, never, or on a terminal (auto)",
    "-d --directory": "list directories themselves, not what they hold",
    "-D --dired": None,
    "-f": "as -aU, and undo -l, -s and --color",
    "-F --classify[=WHEN]": "mark each name with one of */=@|",
    "--file-type": "as -F, but without *",
    "--format=WORD": "across, commas, long, single-column or vertical",
    "--full-time": "as -l --time-style=full-iso",
    "-g": "as -l, without the owner",
    "--group-directories-first": "put directories before files",
    "-G --no-group": "with -l, leave out the group",
    "-h --human-readable": "show sizes such as 1.5K and 23M",
    "--si": "as -h, in powers of 1000",
    "-H --dereference-command-line": "follow links that are operands",
    "--dereference-command-line-symlink-to-dir": "follow such links only to directories",
    "--hide=PATTERN": "leave out matching names, unless -a or -A is given",
    "--hyperlink[=WHEN]": None,
    "--indicator-style=WORD": "none, slash, file-type or classify",
    "-i --inode": "show inode numbers",
    "-I --ignore=PATTERN": "leave out matching names",
    "-k --kibibytes": "count disk use in KiB, whatever BLOCK_SIZE says",
    "-l": "show mode, links, owners, size and time",
    "-L --dereference": "describe what links lead to",
    "-m": "fill lines with names and commas",
    "-n --numeric-uid-gid": "as -l, with owners as numbers",
    "-N --literal": "never quote names",
    "-o": "as -l, without the group",
    "-p": "mark directories with /",
    "-q --hide-control-chars": "show ? for characters that do not print",
    "--show-control-chars": "print them as they are (the default)",
    "-Q --quote-name": "put names in double quotes",
    "--quoting-style=WORD": "literal, shell[-escape][-always], c, c-maybe, escape or locale",
    "-r --reverse": "reverse the order",
    "-R --recursive": "list the directories below too",
    "-s --size": "show the disk use of each file",
    "-S": "order by size, largest first",
    "--sort=WORD": "none, size, time, version, extension or width",
    "--time=WORD": "use atime, ctime or birth",
    "--time-style=STYLE": "full-iso, long-iso, iso, locale or +FORMAT",
    "-t": "order by time, newest first",
    "-T --tabsize=COLS": "assume tab stops every COLS",
    "-u": "use the time of the last access",
    "-U": "do not order the names",
    "-v": "order numbers within names by value",
    "-w --width=COLS": "fill lines of COLS; 0 means no limit",
    "-x": "list across columns",
    "-X": "order by extension",
    "-Z --context": None,
    "--zero": "end each line with NUL",
    "-1": "list one name a line",
}


def _declare(name: str, summary: str, layout: str) -> Command:
    def run(process: Process, options: Options) -> int:
        listing = Listing(process, Settings(options, process.env, layout))
        listing.run(options.operands or ["."])
        return listing.status

    differences = "reading a file leaves its access time alone, and its birth is its last change."
    usage = f"{name} [OPTION]... [FILE]..."
    return command(usage, summary, _OPTIONS, usage_status=2, differences=differences)(run)


ls = _declare("ls", "List each FILE, or what it holds if it is a directory.", "single-column")
dir_ = _declare("dir", "As ls -C -b.", "vertical")
vdir = _declare("vdir", "As ls -l -b.", "long")
