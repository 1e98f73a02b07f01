from __future__ import annotations

from anyshell.virtual import patterns
from anyshell.virtual.kernel import USER_ID, Failure, Process
from anyshell.virtual.lib.attributes import owner_number
from anyshell.virtual.lib.launching import signal_number
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.processes import command_line, everyone, parent_id, short_name

_VERSION = "from procps-ng 4.0.2"
_SELECTION = {
    "-c --count": "print how many match",
    "-f --full": "match the whole command line, not the name",
    "-i --ignore-case": "match in any case",
    "-n --newest": "take only the newest",
    "-o --oldest": "take only the oldest",
    "-P --parent=PIDS": "take only children of these",
    "-u -U --euid --uid=USERS": "take only processes of these users",
    "-x --exact": "match the whole name",
    "-F --pidfile=FILE": "take only the process whose ID is in FILE",
}


@command(
    "pgrep [OPTION]... PATTERN",
    "Print the IDs of the processes whose names match the extended regular expression.",
    {
        **_SELECTION,
        "-a --list-full": "print the command lines too",
        "-d --delimiter=TEXT": "put TEXT between them, not a newline",
        "-l --list-name": "print the names too",
        "-v --inverse": "take those that do not match",
    },
    usage_status=2,
    version=_VERSION,
)
def pgrep(process: Process, options: Options) -> int:
    found = _matching(process, options)
    label = (
        command_line if "list-full" in options else short_name if "list-name" in options else None
    )
    if "count" in options:
        process.print(str(len(found)))
    elif found:
        lines = [f"{each.pid} {label(each)}" if label else str(each.pid) for each in found]
        process.print(options.get("delimiter", "\n").join(lines))
    return 0 if found else 1


def _name_signal(words: list[str]) -> list[str]:
    return [
        f"--signal={word[1:]}" if word[:1] == "-" and signal_number(word[1:]) is not None else word
        for word in words
    ]


@command(
    "pkill [-SIGNAL] [OPTION]... PATTERN",
    "Signal the processes whose names match the extended regular expression.",
    {**_SELECTION, "-e --echo": "name each process", "--signal=SIGNAL": "send SIGNAL, not TERM"},
    usage_status=2,
    rewrite=_name_signal,
    version=_VERSION,
)
def pkill(process: Process, options: Options) -> int:
    number = signal_number(options.get("signal", "TERM"))
    if number is None:
        raise UsageError(f'Unknown signal "{options["signal"]}".')
    found = _matching(process, options)
    for each in found:
        if "echo" in options:
            process.print(f"{short_name(each)} killed (pid {each.pid})")
        each.signal(number)
    process.check()
    if "count" in options:
        process.print(str(len(found)))
    return 0 if found else 1


@command(
    "pidof [OPTION]... NAME...",
    "Print the IDs of the processes that run these programs, newest first.",
    {"-s": "print only one", "-q": "print nothing", "-x": "take scripts too"},
    version="(sysvinit) 3.06",
)
def pidof(process: Process, options: Options) -> int:
    names = {name.rpartition("/")[2] for name in options.operands}
    found = [
        str(each.pid)
        for each in reversed(_others(process))
        if each.name in names or ("x" in options and short_name(each) in names)
    ]
    if found and "q" not in options:
        process.print(" ".join(found[:1] if "s" in options else found))
    return 0 if found else 1


def _others(process: Process) -> list[Process]:
    return [each for each in everyone(process) if each is not process]


def _matching(process: Process, options: Options) -> list[Process]:
    if len(options.operands) > 1:
        raise UsageError("only one pattern can be provided")
    if not options.operands and not options.keys() & {
        "parent",
        "euid",
        "newest",
        "oldest",
        "pidfile",
    }:
        raise UsageError("no matching criteria specified")
    flags = patterns.IGNORE_CASE * ("ignore-case" in options) | patterns.WHOLE * (
        "exact" in options
    )
    try:
        regex = patterns.compile_regex("".join(options.operands), patterns.ERE, flags)
        only = process.read_file(options["pidfile"]).strip() if "pidfile" in options else None
    except patterns.PatternError as error:
        raise Failure(f"regex error: {error}", 2) from None
    except OSError:
        raise Failure("pidfile not valid") from None
    subject = command_line if "full" in options else short_name
    is_ours = USER_ID in map(owner_number, options.get("euid", str(USER_ID)).split(","))

    def matches(each: Process) -> bool:
        is_child = "parent" not in options or str(parent_id(each)) in options["parent"].split(",")
        return (
            is_ours and is_child and only in (None, b"%d" % each.pid) and regex.test(subject(each))
        )

    found = [each for each in _others(process) if matches(each) != ("inverse" in options)]
    return found[-1:] if "newest" in options else found[:1] if "oldest" in options else found
