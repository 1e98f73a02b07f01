"""The `diff` and `sdiff` commands."""

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import quote_if_needed
from anyshell.virtual.lib.streams import Output

from .files import TROUBLE, Comparison
from .settings import Settings

VERSION = "(GNU diffutils) 3.8"
_COMPARING: dict[str, str | None] = {
    "-i --ignore-case": "take upper and lower case as equal",
    "-E --ignore-tab-expansion": "take a tab and the spaces that it stands for as equal",
    "-Z --ignore-trailing-space": "ignore white space at the ends of lines",
    "-b --ignore-space-change": "take all runs of white space as equal",
    "-B --ignore-blank-lines": "ignore changes made only of blank lines",
    "-I --ignore-matching-lines=RE": "ignore changes made only of lines that match RE",
    "-a --text": "compare even binary files line by line",
    "--strip-trailing-cr": "read CRLF as LF",
    "-d --minimal": "find the fewest changes, as is always done",
    "-H --speed-large-files": "use a method that suits large files, as is always done",
    "-t --expand-tabs": "print tabs as spaces",
    "--tabsize=NUM": "put tab stops NUM columns apart",
}


@command(
    "diff [OPTION]... FILE1 FILE2",
    "Show the lines that differ between two files, or between the files of two directories.",
    {
        "--normal": "list each change with < and > (the default)",
        "-q --brief": "say only whether files differ",
        "-s --report-identical-files": "also say when files are the same",
        "-u --unified[=NUM]": "the unified format, with NUM lines of context (3)",
        "-U=NUM": "as --unified=NUM",
        "-c --context[=NUM]": "the context format, with NUM lines of context (3)",
        "-C=NUM": "as --context=NUM",
        "-e --ed": "write a script for ed",
        "-f --forward-ed": "as -e, but from the top down",
        "-n --rcs": "the format of RCS",
        "-y --side-by-side": "show the files in two columns",
        "-W --width=NUM": "make both columns together NUM wide (130)",
        "--left-column": "show common lines on the left only",
        "--suppress-common-lines": "leave common lines out of the columns",
        "-p --show-c-function": "name the function that each hunk is in",
        "-F --show-function-line=RE": "show the last line before each hunk that matches RE",
        "-L --label=LABEL": "show LABEL for a file's name and time; give it twice for both",
        "-T --initial-tab": "put a tab after each line's mark",
        "--suppress-blank-empty": "put no space after the mark of an empty line",
        "-r --recursive": "compare subdirectories too",
        "--no-dereference": "compare symbolic links themselves",
        "-N --new-file": "take a missing file as an empty one",
        "-P --unidirectional-new-file": "as -N, for the first operand only",
        "--ignore-file-name-case": "pair up names whatever their case",
        "--no-ignore-file-name-case": "pair up only equal names",
        "-x --exclude=GLOB": "skip names that match GLOB",
        "-X --exclude-from=FILE": "skip names that match a glob in FILE",
        "-S --starting-file=NAME": "skip the names before NAME",
        "--from-file=FILE": "compare FILE with each operand",
        "--to-file=FILE": "compare each operand with FILE",
        "-w --ignore-all-space": "ignore white space altogether",
        **_COMPARING,
        "-D --ifdef=NAME": "merge the files, with #ifdef NAME around the changes",
        "--line-format=FORMAT": "merge the files, printing each line by FORMAT",
        "--old-line-format=FORMAT": "the same for lines only in the first file",
        "--new-line-format=FORMAT": "the same for lines only in the second file",
        "--unchanged-line-format=FORMAT": "the same for common lines",
        "--old-group-format=FORMAT": "print each run of removed lines by FORMAT",
        "--new-group-format=FORMAT": "the same for added lines",
        "--changed-group-format=FORMAT": "the same for replaced lines",
        "--unchanged-group-format=FORMAT": "the same for common lines",
        "--horizon-lines=NUM": "let changes move NUM lines into the common start and end",
        "--color[=WHEN]": "colour the output if WHEN is always",
        "--palette=COLOURS": "the colours to use, as in ad=32:de=31",
        "--binary": "read and write bytes as they are, as is the default",
        "-v --version": "show the version",
        "-l --paginate": None,
    },
    usage_status=TROUBLE,
    numeric="lines",
    differences="The diff is always a shortest one, as with GNU's `-d`. Among equally short ones, "
    "the choice now and then differs.",
    version=VERSION,
)
def diff(process: Process, options: Options) -> int:
    try:
        return _run(process, options)
    except UsageError as error:
        name = process.name
        raise Failure(f"{error}\n{name}: Try '{name} --help' for more information.", 2) from None


@command(
    "sdiff [OPTION]... FILE1 FILE2",
    "Show two files side by side, with their differences marked.",
    {
        "-w --width=NUM": "make both columns together NUM wide (130)",
        "-l --left-column": "show common lines on the left only",
        "-s --suppress-common-lines": "leave common lines out",
        "-W --ignore-all-space": "ignore white space altogether",
        **_COMPARING,
        "-o --output=FILE": None,
    },
    usage_status=TROUBLE,
    version=VERSION,
)
def sdiff(process: Process, options: Options) -> int:
    options["side-by-side"] = ""
    return diff.body(process, options)


def check_operand_count(process: Process, operands: list[str], least: int, most: int) -> None:
    if len(operands) < least:
        raise UsageError(f"missing operand after '{process.argv[-1]}'")
    if len(operands) > most:
        raise UsageError(f"extra operand '{operands[most]}'")


def _run(process: Process, options: Options) -> int:
    settings, operands = Settings(process, options), options.operands
    if "from-file" in options and "to-file" in options:
        raise Failure("--from-file and --to-file both specified", TROUBLE)
    if "from-file" in options:
        pairs = [(options["from-file"], operand) for operand in operands]
    elif "to-file" in options:
        pairs = [(operand, options["to-file"]) for operand in operands]
    else:
        check_operand_count(process, operands, 2, 2)
        pairs = [(operands[0], operands[1])]
    with Output(process) as output:
        try:
            comparison = Comparison(process, settings, output, _switches(process, operands))
        except OSError as error:
            raise Failure(f"{error.filename}: {error.strerror}", TROUBLE) from None
        return max([comparison.operands(*pair) for pair in pairs], default=0)


def _switches(process: Process, operands: list[str]) -> str:
    """The options as they were typed, for the line that starts each file of a directory."""
    words = process.argv[:0:-1]
    for operand in operands:
        words.remove(operand)
    return "".join(f" {quote_if_needed(word)}" for word in reversed(words))
