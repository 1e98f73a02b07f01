from __future__ import annotations

from stat import S_IFDIR, S_IFREG

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.attributes import owner_number, parse_mode
from anyshell.virtual.lib.files.copying import Copier
from anyshell.virtual.lib.files.destinations import DESTINATION_OPTIONS, inside, split_operands
from anyshell.virtual.lib.files.making import make_ancestors, make_directory
from anyshell.virtual.lib.files.reporting import explained, for_each
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote


@command(
    "install [OPTION]... SOURCE... DEST",
    "Copy files and set their mode, or with -d make directories.",
    {
        "-c": "copy, as it always does",
        "-C --compare": "leave a destination that has the right content and mode",
        "-d --directory": "make each operand as a directory, with its parents",
        "-D": "make the directories that lead to DEST",
        "-g --group=GROUP": "set the group",
        "-m --mode=MODE": "set this mode, not 755",
        "-o --owner=OWNER": "set the owner",
        "-p --preserve-timestamps": "keep the times of each SOURCE",
        "-s --strip": None,
        "--strip-program=PROGRAM": None,
        "-v --verbose": "name what is made",
        "-Z --context[=CONTEXT]": None,
        **DESTINATION_OPTIONS,
    },
)
def install(process: Process, options: Options) -> int:
    operands = required_operands(options, "file operand")
    change = parse_mode(options.get("mode", "755"))
    if change is None:
        raise Failure(f"invalid mode {curly_quote(options['mode'])}")
    if "compare" in options and "preserve-timestamps" in options:
        raise UsageError("options --compare (-C) and --preserve-timestamps are mutually exclusive")
    owner, group = _number(options, "owner", "user"), _number(options, "group", "group")
    mode = change.apply(S_IFDIR if "directory" in options else S_IFREG)

    def announce(path: str) -> None:
        if "verbose" in options:
            process.print(f"{process.name}: creating directory {quote(path)}")

    def set_attributes(path: str) -> None:
        with explained("cannot change ownership of {}", path):
            process.chown(path, owner, group)
        with explained("cannot change permissions of {}", path):
            process.chmod(path, mode)

    def install_directory(path: str) -> None:
        make_ancestors(process, path, announce, 0o755)
        if not process.is_dir(path):
            make_directory(process, path)
            announce(path)
        set_attributes(path)

    if "directory" in options:
        return for_each(process, operands, install_directory)
    if "D" in options and "target-directory" in options:
        make_ancestors(process, options["target-directory"] + "/.", announce, 0o755)
    sources, destination, is_directory = split_operands(process, options)
    copier = Copier(process, options)
    copier.follow_operands = copier.remove_first = True
    copier.keep_times = "preserve-timestamps" in options

    def install_file(source: str) -> None:
        target = inside(destination, source) if is_directory else destination
        if "D" in options:
            make_ancestors(process, target, announce, 0o755)
        if not ("compare" in options and _is_installed(process, source, target, mode)):
            copier.copy(source, target)
            set_attributes(target)

    return for_each(process, sources, install_file)


def _number(options: Options, key: str, noun: str) -> int:
    number = owner_number(options[key]) if key in options else -1
    if number is None:
        raise Failure(f"invalid {noun} {curly_quote(options[key])}")
    return number


def _is_installed(process: Process, source: str, target: str, mode: int) -> bool:
    try:
        if process.lstat(target).st_mode != S_IFREG | mode or process.kind(source) != S_IFREG:
            return False
        return process.read_file(source) == process.read_file(target)
    except OSError:
        return False
