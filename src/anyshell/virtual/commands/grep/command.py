"""grep's command line. egrep, fgrep and rgrep are the same program."""

from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Output

from .plan import plan_for
from .search import Search


@command(
    "grep [OPTION]... PATTERNS [FILE]...",
    "Print the lines of each FILE that match one of the PATTERNS.",
    {
        "-E --extended-regexp": "use the extended syntax (ERE)",
        "-F --fixed-strings --fixed-regexp": "PATTERNS are plain text",
        "-G --basic-regexp": "use the basic syntax (BRE), as by default",
        "-P --perl-regexp": "use Perl's syntax (PCRE)",
        "-e --regexp=PATTERNS": "look for PATTERNS; may be repeated",
        "-f --file=FILE": "each line of FILE is a pattern",
        "-i -y --ignore-case": "treat capital and small letters alike",
        "--no-ignore-case": "undo -i",
        "-w --word-regexp": "match whole words only",
        "-x --line-regexp": "match whole lines only",
        "-z --null-data": "lines end in a zero byte",
        "-s --no-messages": "say nothing of files that cannot be read",
        "-v --invert-match": "select the lines that do not match",
        "-V --version": "print the version",
        "-m --max-count=NUM": "leave a file after NUM selected lines",
        "-b --byte-offset": "put the byte offset before each line",
        "-n --line-number": "put the line number before each line",
        "--line-buffered": "write output as soon as it is known",
        "-H --with-filename": "put the file's name before each line",
        "-h --no-filename": "never name the file",
        "--label=LABEL": "call standard input LABEL",
        "-o --only-matching": "print each match alone",
        "-q --quiet --silent": "print nothing, and stop at the first match",
        "--binary-files=TYPE": "treat binary files as binary, text or without-match",
        "-a --text": "the same as --binary-files=text",
        "-I": "the same as --binary-files=without-match",
        "-d --directories=ACTION": "read, recurse or skip",
        "-D --devices=ACTION": "read or skip devices and named pipes",
        "-r --recursive": "search directories",
        "-R --dereference-recursive": "search directories, following every link",
        "--include=GLOB": "search only files whose name matches GLOB",
        "--exclude=GLOB": "skip files whose name matches GLOB",
        "--exclude-from=FILE": "skip files whose name matches a glob in FILE",
        "--exclude-dir=GLOB": "skip directories whose name matches GLOB",
        "-L --files-without-match": "name the files that have no such line",
        "-l --files-with-matches": "print only the names of files with a selected line",
        "-c --count": "print only how many lines each file has selected",
        "-T --initial-tab": "line the text up on a tab stop",
        "-Z --null": "put a zero byte after each file name",
        "-B --before-context=NUM": "also print NUM lines before each selected one",
        "-A --after-context=NUM": "also print NUM lines after each selected one",
        "-C --context=NUM": "both of those; -NUM is the same",
        "--group-separator=SEP": "print SEP between groups of lines",
        "--no-group-separator": "print nothing between groups of lines",
        "--color --colour[=WHEN]": "highlight matches: always, never or auto",
        "-U --binary": "keep carriage returns, as is always done here",
        "-u --unix-byte-offsets": "obsolete",
    },
    repeats=True,
    usage_status=2,
    usage_in_hint=True,
    numeric="context",
    version="(GNU grep) 3.8",
    differences="A range such as [à-ü] goes by code point, and -P takes a look-behind of any"
    " length; GNU refuses both.",
)
def grep(process: Process, options: Options) -> int:
    operands = options.operands
    pattern = None
    if "regexp" not in options and "file" not in options:
        if not operands:
            process.write_error(f"Usage: {grep.usage}\nTry 'grep --help' for more information.\n")
            return 2
        pattern, operands = operands[0], operands[1:]
    plan = plan_for(process, options, pattern)
    for warning in plan.warnings:
        process.error(f"warning: {warning}")
    if plan.hopeless:
        return 1
    try:
        with Output(process) as output:
            return Search(process, plan, output).run(operands)
    except OSError as error:
        raise Failure(f"write error: {error.strerror}", 2) from None
