"""rg's command line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import repeat
from stat import S_IFDIR, S_IFIFO, S_IFREG

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Output, decode, located

from .contents import Unreadable
from .filetypes import definitions
from .printer import Printer
from .search import Searcher
from .settings import OPPOSITES, compile_patterns, given_patterns, number, settle
from .walk import Walker

_OPTIONS: dict[str, str | None] = {
    "-e --regexp=PATTERN": "look for PATTERN; may be repeated",
    "-f --file=FILE": "each line of FILE is a pattern",
    "-F --fixed-strings": "patterns are plain text",
    "-P --pcre2": "patterns are Perl's, with look-around and back-references",
    "--engine=ENGINE": "default, pcre2, or auto to use pcre2 where a pattern needs it",
    "--auto-hybrid-regex": "the same as --engine=auto",
    "-i --ignore-case": "treat capital and small letters alike",
    "-s --case-sensitive": "tell capital from small letters (the default)",
    "-S --smart-case": "ignore case unless a pattern has a capital",
    "-w --word-regexp": "match whole words only",
    "-x --line-regexp": "match whole lines only",
    "-v --invert-match": "select the lines that do not match",
    "-m --max-count=NUM": "leave a file after NUM selected lines",
    "-U --multiline": "let a match span lines",
    "--multiline-dotall": "with -U, let . match a newline",
    "--crlf": "let $ match before a carriage return",
    "--null-data": "lines end in a zero byte",
    "--no-unicode": "take each byte as a character",
    "--no-pcre2-unicode": "the same as --no-unicode",
    "-a --text": "treat no file as binary",
    "--binary": "say when a binary file matches, instead of skipping it",
    "-E --encoding=ENCODING": "read files in ENCODING; none turns off looking for a BOM",
    "-z --search-zip": "search inside gzip, bzip2 and xz files",
    "--pre=COMMAND": "search what COMMAND prints for each file",
    "--pre-glob=GLOB": "run the --pre command only for these files",
    "-g --glob=GLOB": "search only these files or, after a !, skip them",
    "--iglob=GLOB": "as -g, ignoring case",
    "--glob-case-insensitive": "let every -g ignore case",
    "-t --type=TYPE": "search only files of TYPE",
    "-T --type-not=TYPE": "skip files of TYPE",
    "--type-add=TYPE:GLOB": "add a glob to a type",
    "--type-clear=TYPE": "forget a type's globs",
    "--type-list": "print the types",
    "-. --hidden": "also search names that begin with a period",
    "-L --follow": "follow symbolic links",
    "--max-depth --maxdepth=NUM": "go at most NUM directories deep",
    "--max-filesize=SIZE": "skip files larger than SIZE, which may end in K, M or G",
    "--one-file-system": "stay out of other mounts",
    "-u --unrestricted": "--no-ignore; twice, also --hidden; three times, also --binary",
    "--ignore-file=FILE": "also read ignore rules from FILE",
    "--ignore-file-case-insensitive": "let ignore rules ignore case",
    "--no-ignore": "read no ignore file but those of --ignore-file",
    "--no-ignore-dot": "do not read .ignore",
    "--no-ignore-exclude": "do not read .git/info/exclude",
    "--no-ignore-files": "do not read the files of --ignore-file",
    "--no-ignore-global": "do not read ~/.config/git/ignore",
    "--no-ignore-parent": "do not read ignore files above the paths",
    "--no-ignore-vcs": "do not read git's ignore files",
    "--no-require-git": "read git's ignore files outside a repository too",
    "-A --after-context=NUM": "also print NUM lines after each match",
    "-B --before-context=NUM": "also print NUM lines before each match",
    "-C --context=NUM": "both of those",
    "--passthru --passthrough": "print every line",
    "--context-separator=TEXT": "print TEXT between groups of lines",
    "--field-context-separator=TEXT": "print TEXT after each prefix of a context line",
    "--field-match-separator=TEXT": "print TEXT after each prefix of a matching line",
    "-n --line-number": "put the line number before each line",
    "-N --no-line-number": "print no line numbers",
    "--column": "also print the column of the first match",
    "-b --byte-offset": "put the byte offset before each line",
    "-H --with-filename": "put the file's name before each line",
    "-I --no-filename": "never name the file",
    "--heading": "name each file once, above its lines",
    "-0 --null": "put a zero byte after each file name",
    "--path-separator=BYTE": "print BYTE in place of each slash of a name",
    "-o --only-matching": "print each match alone",
    "-r --replace=TEXT": "print TEXT, in which $1 or $name is a group, in place of each match",
    "--trim": "drop the white space that begins each line",
    "-M --max-columns=NUM": "leave out lines longer than NUM bytes",
    "--max-columns-preview": "with -M, show how such a line begins",
    "--vimgrep": "print a line for each match, with its line and column",
    "--color=WHEN": "highlight: always, ansi, never or auto",
    "--colors=SPEC": "set a colour, as in match:fg:blue",
    "-p --pretty": "the same as --color=always --heading -n",
    "--sort=BY": "order files by path, modified, accessed, created or none",
    "--sortr=BY": "as --sort, backwards",
    "--sort-files": "the same as --sort=path, which is the order anyway",
    "-c --count": "print only how many lines of each file match",
    "--count-matches": "print only how many matches each file has",
    "--include-zero": "with those two, also name files that have none",
    "-l --files-with-matches": "print only the names of files that match",
    "--files-without-match": "print only the names of files that do not",
    "--files": "print the files that would be searched",
    "--json": "print JSON Lines",
    "--stats": "end with figures about the search",
    "-q --quiet": "print nothing, and stop at the first match",
    "--no-messages": "say nothing of files that cannot be read",
    "--no-ignore-messages": "say nothing of faults in ignore files",
    "--no-config": "do not read the file that RIPGREP_CONFIG_PATH names",
    "--line-buffered": "write output as soon as it is known",
    "--block-buffered": "gather output (the default)",
    "-j --threads=NUM": "tunes speed only; one thread is used",
    "--no-mmap": "tunes speed only",
    "--dfa-size-limit=SIZE": "tunes speed only",
    "--regex-size-limit=SIZE": "tunes speed only",
    "--debug": None,
    "--trace": None,
    "--pcre2-version": None,
    "-h --help": "print this help",
    "-V --version": "print the version",
}
_OPTIONS |= {
    f"--{name}": f"undo --{other}" for name, other in OPPOSITES.items() if name != "no-line-number"
}


@command(
    "rg [OPTIONS] PATTERN [PATH]...",
    "Search each PATH (by default, the working directory), skipping ignored and hidden files.",
    _OPTIONS,
    usage_status=2,
    banner="ripgrep 13.0.0",
    differences="Files are searched in order of name. -t knows the hundred commonest types."
    " Faults of usage are worded as GNU's are."
    " Empty matches, and -w around a pattern that is not a word, can differ under -o and -r.",
)
def rg(process: Process, options: Options) -> int:
    if process.env.get("RIPGREP_CONFIG_PATH") and "no-config" not in options:
        options = rg.parse(process, _configured(process) + process.argv[1:])
    settle(options, process.env)
    with Output(process) as output:
        try:
            return _Run(process, options, output).status()
        except Failure as failure:
            output.flush()
            process.write_error(failure.message + "\n")  # rg does not put its name first
            return 2


def _configured(process: Process) -> list[str]:
    path = process.env["RIPGREP_CONFIG_PATH"]
    try:
        lines = map(str.strip, decode(process.read_file(path)).split("\n"))
    except OSError as error:
        process.write_error(f"{path}: {error.strerror} (os error {error.errno})\n")
        return []
    return [line for line in lines if line and not line.startswith("#")]


class _Run:
    def __init__(self, process: Process, options: Options, output: Output) -> None:
        self._process = process
        self._options = options
        self._output = output
        self._failed = False

    def _fail(self, message: str) -> None:
        self._failed = True
        if "no-messages" not in self._options:
            self._output.flush()
            self._process.write_error(message + "\n")

    def status(self) -> int:
        options, paths = self._options, self._options.operands
        number(options, "threads", 0)
        if "type-list" in options:
            for name, globs in sorted(definitions(options).items()):
                self._output.print(f"{name}: {', '.join(sorted(globs))}")
            return 0
        if "files" in options:
            found = self._list(paths)
        elif "regexp" in options or "file" in options:
            found = self._search(given_patterns(self._process, options), paths)
        elif paths:
            found = self._search(paths[:1], paths[1:])
        else:
            raise Failure(
                "error: The following required arguments were not provided:\n    <PATTERN>\n\n"
                f"USAGE:\n    {rg.usage}\n\nFor more information try --help\n"
            )
        return 0 if found and ("quiet" in options or not self._failed) else 1 + self._failed

    def _files(self, paths: list[str]) -> Iterator[tuple[Locations | str, bool]]:
        """Regular files in runs, or another by its name, and whether they are operands."""
        walker = Walker(self._process, self._options, self._fail)
        for run in located(self._process, paths or ["./"]):
            try:
                is_directory = (
                    isinstance(run, str) and run != "-" and self._process.stat(run).kind == S_IFDIR
                )
            except OSError as error:
                self._fail(f"{run}: {error.strerror} (os error {error.errno})")
                continue
            if isinstance(run, str) and is_directory:
                yield from zip(walker.files(run, 0 if paths else 2), repeat(False))
            else:
                yield run, True

    def _list(self, paths: list[str]) -> bool:
        nothing = patterns.compile_regex("x", patterns.FIXED)
        printer = Printer(self._process, self._output, self._options, nothing, False)
        found = False
        for run, _ in self._files(paths):
            if "quiet" in self._options:
                return True
            if isinstance(run, str):
                printer.file_names(["<stdin>" if run == "-" else run])
            else:
                printer.file_names(run.paths if paths else [path[2:] for path in run.paths])
            found = True
        return found

    def _search(self, texts: list[str], paths: list[str]) -> bool:
        process, options = self._process, self._options
        if not texts:
            return False
        searcher = Searcher(process, self._output, options, compile_patterns(options, texts))
        piped = 0 in process.fds and process.stdin.kind in (S_IFREG, S_IFIFO)
        if not paths and piped and "-" not in options.all("file"):
            paths = ["-"]
        named = "no-filename" not in options and (
            "with-filename" in options or len(paths) != 1 or process.is_dir(paths[0])
        )
        written = process.fds.get(1)
        own_output = written.stat()[1:3] if written and written.kind == S_IFREG else None
        stops = "quiet" in options and "stats" not in options
        found = searched = False
        hidden = 0 if paths else 2

        def alone(explicit: bool, source: Location | str) -> bool:
            name = source if isinstance(source, str) else source.path[hidden:]
            is_stdin = source == "-"
            if not (file := self._open(name, source)):
                return False
            with file:
                try:
                    shown = "<stdin>" if is_stdin else name
                    return searcher.search(file, shown, named, explicit, is_stdin)
                except Unreadable as fault:
                    self._fail(f"{name}: {fault}")
                    return False

        for run, explicit in self._files(paths):
            if isinstance(run, str):
                outcomes: Iterable[bool] = [alone(explicit, run)]
            else:
                if own_output and not explicit and run.includes(own_output):
                    run = run.where([here.stat()[1:3] != own_output for here in run])
                outcomes = searcher.search_many(run, hidden, named, partial(alone, explicit))
            searched |= bool(run)
            found |= any(outcomes if stops else list(outcomes))
            if found and stops:
                break
        if not paths and not searched:
            self._fail(
                "No files were searched, which means ripgrep probably applied a filter you didn't"
                " expect.\nRunning with --debug will show why files are being skipped."
            )
        searcher.finish()
        return found

    def _open(self, name: str, source: Location | str) -> OpenFile | None:
        try:
            if isinstance(source, Location):
                return source.open()
            return self._process.stdin.share() if name == "-" else self._process.open(name)
        except OSError as error:
            self._fail(f"{name}: {error.strerror} (os error {error.errno})")
            return None
