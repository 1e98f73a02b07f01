"""The `patch` command."""

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import quote_if_needed
from anyshell.virtual.lib.streams import read_operand

from .application import Application
from .files import Files
from .reader import PatchReader

_STYLE_NAMES = {"unified": "a unified", "context": "a new-style context", "normal": "a normal"}


@command(
    "patch [OPTION]... [FILE [PATCHFILE]]",
    "Apply the output of diff, read from standard input or PATCHFILE.",
    {
        "-p --strip=NUM": "drop the first NUM folders from the names in the patch",
        "-i --input=PATCHFILE": "read the patch from PATCHFILE",
        "-d --directory=DIR": "work in DIR",
        "-o --output=FILE": "write the result to FILE, or standard output for -",
        "-r --reject-file=FILE": "write the hunks that fail to FILE, or nowhere for -",
        "--reject-format=FORMAT": "write them as context or unified",
        "-R --reverse": "undo the patch",
        "-N --forward": "skip a patch that seems to be applied already",
        "-t --batch": "undo a patch that seems to be applied already",
        "-f --force": "never suspect that a patch is applied already",
        "-F --fuzz=NUM": "let up to NUM lines of context differ at each end of a hunk (2)",
        "-l --ignore-whitespace": "take all runs of blanks as equal",
        "-u --unified": "read only the unified format",
        "-c --context": "read only the context format",
        "-n --normal": "read only diff's default format",
        "-E --remove-empty-files": "remove files that end up empty",
        "-b --backup": "keep each original as FILE.orig",
        "--backup-if-mismatch": "keep it only if the patch did not fit exactly (the default)",
        "--no-backup-if-mismatch": "do not keep it even then",
        "-V --version-control=STYLE": "name backups in the simple, numbered or existing style",
        "-B --prefix=PREFIX": "name a backup by putting PREFIX before the file's path",
        "-Y --basename-prefix=PREFIX": "the same, before its last name",
        "-z --suffix=SUFFIX": "name a backup by putting SUFFIX after the file's name",
        "--dry-run": "change nothing; say what would happen",
        "-s --quiet --silent": "print only errors",
        "--verbose": "say more",
        "--binary": "keep the carriage returns of a patch that has CRLF line ends",
        "--read-only=BEHAVIOUR": "ignore, warn or fail when a file is read-only",
        "--follow-symlinks": "read a file through a symbolic link",
        "-g --get=NUM": "only 0: never get files from a version control system",
        "-v --version": "show the version",
        "-e --ed": None,
        "-D --ifdef=NAME": None,
        "--merge[=STYLE]": None,
        "-Z --set-utc": None,
        "-T --set-time": None,
        "--posix": None,
        "--quoting-style=STYLE": None,
    },
    usage_status=2,
    banner="GNU patch 2.7.6",
    differences="There is no terminal, so each question takes its default answer.",
)
def patch(process: Process, options: Options) -> int:
    if len(options.operands) > 2:
        hint = "patch: Try 'patch --help' for more information."
        raise Failure(f"{options.operands[2]}: extra operand\n{hint}", 2)
    for key, what in (("strip", "strip count"), ("fuzz", "fuzz factor")):
        text = options.get(key, "0")
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            problem = "is negative" if text[1:].isdigit() and text[0] == "-" else "is not a number"
            raise Failure(f"**** {what} {text} {problem}", 2)
    if options.get("get", "0") != "0":
        process.report("getting files from version control is not supported in this sandbox")
        return 2
    source = options.operands[1] if len(options.operands) > 1 else options.get("input", "-")
    doing = "change to directory"
    try:
        for folder in options.all("directory"):
            process.chdir(folder)
        doing = "open patch file"
        data = read_operand(process, source)
        doing = "create file"
        return _apply_all(process, options, data)
    except OSError as error:
        if error.filename is None:
            raise
        name = quote_if_needed(error.filename)
        raise Failure(f"**** Can't {doing} {name} : {error.strerror}", 2) from None


def _apply_all(process: Process, options: Options, data: bytes) -> int:
    reader = PatchReader(data, options, process.print)
    files, verbose = Files(process, options), "verbose" in options
    status, count = 0, 0
    while found := reader.next_patch():
        if verbose:
            start = "The next patch looks" if count else "Looks"
            process.print(f"Hmm...  {start} like {_STYLE_NAMES[found.style]} diff to me...")
        count += 1
        if not Application(process, options, files, found).run(reader.hunks()):
            status = 1
    if data and not count:
        raise Failure("**** Only garbage was found in the patch input.", 2)
    if verbose:
        process.print("Hmm...  Ignoring the trailing garbage.\n" * reader.has_more + "done")
    return status
