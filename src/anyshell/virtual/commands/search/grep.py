"""grep, and its other names: egrep, fgrep and rgrep."""

from __future__ import annotations

from collections.abc import Callable
from stat import S_IFDIR, S_IFLNK, S_IFREG

from ... import patterns
from ...kernel import Entry, Failure, OpenFile, Process
from ...options import Options, UsageError, command
from ...patterns.lines import find_byte, line_finder
from ...streams import Output, blocks, decode
from .grep_output import Palette, Printer
from .selection import UNLIMITED, Query, Selection

_DIALECTS = {
    "basic-regexp": patterns.BRE,
    "extended-regexp": patterns.ERE,
    "fixed-strings": patterns.FIXED,
    "perl-regexp": patterns.PCRE,
}
_IMPLIED = {"egrep": "extended-regexp", "fgrep": "fixed-strings"}
_DIRECTORY_ACTIONS = {"read": "read", "recurse": "recurse", "skip": "skip"}
_COLOUR_WHEN = dict.fromkeys(("always", "yes", "force"), True) | dict.fromkeys(
    ("", "never", "no", "none", "auto", "tty", "if-tty"), False
)
_UNKNOWN_SIZE = 1 << 62

NameFilter = Callable[[str, bool], bool]


@command(
    "grep [OPTION]... PATTERNS [FILE]...",
    "Print the lines of each FILE that match one of the PATTERNS.",
    {
        "-E --extended-regexp": "PATTERNS are extended regular expressions",
        "-F --fixed-strings --fixed-regexp": "PATTERNS are plain text",
        "-G --basic-regexp": "PATTERNS are basic regular expressions (the default)",
        "-P --perl-regexp": "PATTERNS are Perl regular expressions",
        "-e --regexp=PATTERNS": "look for PATTERNS; may be repeated",
        "-f --file=FILE": "take patterns from FILE, one on each line",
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
        "-L --files-without-match": "print only the names of files with no selected line",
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
    usage_status=2,
    numeric="context",
    version="(GNU grep) 3.8",
    differences="A range such as [à-ü] goes by code point, where GNU refuses it in this locale.",
)
def grep(process: Process, options: Options) -> int:
    operands = options.operands
    if "regexp" in options or "file" in options:
        texts = _given_patterns(process, options)
    elif operands:
        texts, operands = operands[0].split("\n"), operands[1:]
    else:
        process.write_error(
            "Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.\n"
        )
        return 2
    if "unix-byte-offsets" in options:
        process.error("warning: --unix-byte-offsets (-u) is obsolete")
    with Output(process) as output:
        search = _Search(process, options, _compile(process, options, texts), output)
        whole = "word-regexp" in options or "line-regexp" in options
        hopeless = texts == [""] and not whole if "invert-match" in options else not texts
        if (hopeless or not search.limit) and search.listing != "files-without-match":
            return 1
        return search.run(operands)


def _read_list(process: Process, name: str) -> list[str]:
    try:
        data = process.stdin.read_all() if name == "-" else process.read_file(name)
    except OSError as error:
        raise Failure(f"{name}: {error.strerror}", 2) from None
    return decode(data).removesuffix("\n").split("\n") if data else []


def _given_patterns(process: Process, options: Options) -> list[str]:
    texts: list[str] = []
    for key, value in options.ordered:
        if key == "regexp":
            texts += value.split("\n")
        elif key == "file":
            texts += _read_list(process, value)
    return list(dict.fromkeys(texts))


def _compile(process: Process, options: Options, texts: list[str]) -> patterns.Regex:
    chosen = _DIALECTS.keys() & options.keys()
    if implied := _IMPLIED.get(process.name):
        chosen.add(implied)
    if len(chosen) > 1:
        raise Failure("conflicting matchers specified", 2)
    dialect = _DIALECTS[chosen.pop()] if chosen else patterns.BRE
    if dialect == patterns.PCRE and len(texts) > 1:
        raise Failure("the -P option only supports a single pattern", 2)
    flags = patterns.FORGIVING | patterns.locale_flags(process.env)
    if "null-data" not in options:
        flags |= patterns.LINES
    if "ignore-case" in options and options.last("ignore-case", "no-ignore-case") == "ignore-case":
        flags |= patterns.IGNORE_CASE
    if "line-regexp" in options:
        flags |= patterns.WHOLE
    elif "word-regexp" in options:
        flags |= patterns.WORD
    try:
        regex = patterns.compile_regex(tuple(texts), dialect, flags)
    except patterns.PatternError as error:
        raise Failure(error.message, 2) from None
    for warning in regex.warnings:
        if warning == patterns.BARE_CLASS:
            raise Failure(warning, 2)
        process.error(f"warning: {warning}")
    return regex


def _integer(text: str) -> int | None:
    digits = text.lstrip().removeprefix("+").removeprefix("-")
    if not (digits.isascii() and digits.isdigit()):
        return None
    size = min(int(digits[:30]), UNLIMITED)
    return -size if "-" in text else size


def _context(options: Options, key: str) -> int | None:
    text = options.get(key, options.get("context"))
    if text is None:
        return None
    lines = _integer(text)
    if lines is None or lines < 0:
        raise Failure(f"{text}: invalid context length argument", 2)
    return lines


def _name_filter(rules: list[tuple[str, bool]]) -> NameFilter | None:
    """Whether to search a name. The last rule that fits decides; each is (glob, wanted)."""
    if not rules:
        return None
    tests = [(patterns.compile_glob(glob).match, wanted) for glob, wanted in reversed(rules)]
    otherwise = not rules[0][1]

    def wants(name: str, operand: bool) -> bool:
        for matches, wanted in tests:
            if matches(name):
                return wanted
            if operand and any(matches(name[i + 1 :]) for i, c in enumerate(name) if c == "/"):
                return wanted
        return otherwise

    return wants


class _Search:
    def __init__(
        self, process: Process, options: Options, regex: patterns.Regex, output: Output
    ) -> None:
        self._process = process
        self._options = options
        self._output = output
        self._quiet = "quiet" in options
        self._matched = self._failed = False
        self._named = False
        self._delimiter = b"\0" if "null-data" in options else b"\n"
        self._binary = "binary"
        self._directories = "recurse" if process.name == "rgrep" else "read"
        self.listing = ""
        self._naming = ""
        self._wants_file: NameFilter | None = None
        self._wants_directory: NameFilter | None = None
        if options:
            self._read_rival_options()
        self._counting = "count" in options and not self.listing and not self._quiet
        self._prints_lines = not (self._counting or self.listing or self._quiet)
        limit = _integer(options["max-count"]) if "max-count" in options else UNLIMITED
        if limit is None:
            raise Failure("invalid max count", 2)
        self.limit = limit if limit >= 0 else UNLIMITED
        before, after = _context(options, "before-context"), _context(options, "after-context")
        grouped = self._prints_lines and (before is not None or after is not None)
        self._query = Query(
            line_finder(regex, self._delimiter),
            "invert-match" in options,
            self.limit,
            before or 0 if grouped else 0,
            after or 0 if grouped else 0,
            self._prints_lines and (grouped or "line-number" in options),
            self._prints_lines and "byte-offset" in options,
        )
        when = options.get("color", "").lower()
        if when not in _COLOUR_WHEN:
            raise UsageError(f"invalid argument ‘{when}’ for ‘--color’")
        self._printer = Printer(
            output,
            options,
            regex,
            Palette(process, _COLOUR_WHEN[when]),
            grouped=grouped,
            text_only=self._binary != "text" and not regex.flags & patterns.C_LOCALE,
        )
        written = process.fds.get(1)
        self._output_file = None
        if written and written.seekable and self._prints_lines and self.limit > 1:
            self._output_file = written.stat()[1:3]

    def _read_rival_options(self) -> None:
        """Reads the options whose order matters."""
        files: list[tuple[str, bool]] = []
        directories: list[tuple[str, bool]] = []
        for key, value in self._options.ordered:
            if key in ("recursive", "dereference-recursive"):
                self._directories = "recurse"
            elif key in ("files-with-matches", "files-without-match"):
                self.listing = "" if self._quiet else key
            elif key in ("with-filename", "no-filename"):
                self._naming = key
            elif key in ("include", "exclude"):
                files.append((value, key == "include"))
            elif key == "exclude-from":
                files += [(glob, False) for glob in _read_list(self._process, value) if glob]
            elif key == "exclude-dir":
                directories.append((value.rstrip("/") or value, False))
            elif key in ("text", "I", "binary-files"):
                self._binary = {"text": "text", "I": "without-match"}.get(key, value)
                if self._binary not in ("binary", "text", "without-match"):
                    raise Failure("unknown binary-files type", 2)
            elif key == "directories":
                self._directories = self._options.choice(key, _DIRECTORY_ACTIONS, "read")
            elif key == "devices" and value not in ("read", "skip"):
                raise Failure("unknown devices method", 2)
        self._wants_file = _name_filter(files)
        self._wants_directory = _name_filter(directories)

    def run(self, operands: list[str]) -> int:
        self._named = self._naming == "with-filename" or (not self._naming and len(operands) > 1)
        if not operands and self._directories == "recurse":
            self._walk(".", 2)
        else:
            for name in operands or ("-",):
                self._operand(name)
                if self._quiet and self._matched:
                    break
        if self._quiet and self._matched:
            return 0
        return 2 if self._failed else int(not self._matched)

    def _say(self, message: str) -> None:
        self._output.flush()
        self._process.error(message)

    def _complain(self, name: str, reason: str | None) -> None:
        self._failed = True
        if "no-messages" not in self._options:
            self._say(f"{name}: {reason}")

    def _operand(self, name: str) -> None:
        process = self._process
        if name == "-":
            self._search(process.stdin, self._options.get("label", "(standard input)"), True)
            return
        try:
            if self._options.get("devices") == "skip" and process.stat(name).kind not in (
                S_IFREG,
                S_IFDIR,
            ):
                return
            file = process.open(name)
        except OSError as error:
            self._complain(name, error.strerror)
            return
        with file:
            is_directory = file.kind == S_IFDIR
            wants = self._wants_directory if is_directory else self._wants_file
            if wants and not wants(name, True):
                return
            if not is_directory or self._directories == "read":
                self._search(file, name)
            elif self._directories == "recurse":
                self._walk(name.rstrip("/") + "/" if name.endswith("//") else name, 0)

    def _walk(self, top: str, hidden: int) -> None:
        """Searches a tree. The first `hidden` characters of each path are not shown."""
        process, wants_file = self._process, self._wants_file
        follow = "dereference-recursive" in self._options
        devices = self._options.get("devices", "read" if follow else "skip") == "read"
        self._named = self._naming != "no-filename"
        try:
            stack = [iter(process.scandir(top))]
            above = [process.stat(top)[1:3]] if follow else []
        except OSError as error:
            self._complain(top, error.strerror)
            return
        while stack:
            for entry in stack[-1]:
                kind = entry.kind
                try:
                    if kind == S_IFLNK:
                        if not follow:
                            continue
                        kind = process.stat(entry.path).kind
                    if kind == S_IFDIR:
                        if self._enters(entry, hidden, above):
                            stack.append(iter(entry.scandir()))
                            above += [process.stat(entry.path)[1:3]] if follow else []
                            break
                        continue
                    if wants_file and not wants_file(entry.name, False):
                        continue
                    if kind != S_IFREG and not devices:
                        continue
                    file = entry.open()
                except OSError as error:
                    self._complain(entry.path[hidden:], error.strerror)
                    continue
                try:
                    self._search(file, entry.path[hidden:])
                finally:
                    file.close()
                if self._quiet and self._matched:
                    return
            else:
                stack.pop()
                del above[len(stack) :]

    def _enters(self, entry: Entry, hidden: int, above: list[tuple[int, int]]) -> bool:
        self._process.check()
        if self._wants_directory and not self._wants_directory(entry.name, False):
            return False
        if above and self._process.stat(entry.path)[1:3] in above:
            if "no-messages" not in self._options:
                self._say(f"{entry.path[hidden:]}: warning: recursive directory loop")
            return False
        return True

    def _search(self, file: OpenFile, name: str, is_stdin: bool = False) -> None:
        if self._output_file and file.seekable and file.stat()[1:3] == self._output_file:
            self._complain(name, "input file is also the output")
            return
        count = 0
        if file.kind == S_IFDIR:
            self._complain(name, "Is a directory")
        elif self.limit:
            count = self._select(file, name, is_stdin)
        if count:
            self._matched = True
        if self._counting:
            self._printer.total(name if self._named else None, count)
        elif self.listing and bool(count) == (self.listing == "files-with-matches"):
            self._printer.file_name(name)

    def _select(self, file: OpenFile, name: str, is_stdin: bool) -> int:
        """Prints what one input has to show, and returns how many lines it selected."""
        query, printer = self._query, self._printer
        sniffs = self._binary != "text" and self._delimiter == b"\n"
        start = file.seek(0, 1) if is_stdin and file.seekable else -1
        selection: Selection | None = None
        skipped: list[bytes] = []
        binary = announce = False
        for block in blocks(self._process, file, self._delimiter):
            if selection is None:
                # Most files of a tree are one block with no match, and need no further thought.
                if not (skipped or query.invert) and query.finder.absent(block):
                    skipped.append(block)
                    continue
                selection = Selection(query)
                for earlier in skipped:
                    selection.feed(earlier)
                    binary = sniffs and find_byte(earlier, b"\0") >= 0
                if self._prints_lines:
                    size = _UNKNOWN_SIZE
                    if "initial-tab" in self._options and file.seekable:
                        size = file.stat().st_size
                    printer.begin(name if self._named else None, size)
            if binary or (sniffs and find_byte(block, b"\0") >= 0):
                if self._binary == "without-match":
                    return 0
                binary = True
                block = block.replace(b"\0", b"\n")
            if not self._counting and (binary or not self._prints_lines):
                if query.selects_any(block):
                    selection.count += 1
                    announce = self._prints_lines
                    break
                continue
            if self._counting:
                selection.tally(block)
            elif rows := selection.feed(block):
                printer.rows(rows)
                if not file.seekable or "line-buffered" in self._options:
                    self._output.flush()
            if selection.finished:
                if start >= 0:
                    file.seek(start + selection.end)
                break
        if selection is None:
            return 0
        if announce or (printer.withheld and self._binary == "binary"):
            printer.note_match()
            self._say(f"{name}: binary file matches")
        return selection.count
