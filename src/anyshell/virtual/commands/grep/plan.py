"""What grep's options and patterns ask for, worked out before any file is opened."""

from __future__ import annotations

from collections.abc import Callable

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.streams import decode, read_operand
from anyshell.virtual.lib.text.selection import UNLIMITED, Query
from anyshell.virtual.patterns.lines import line_finder

from .output import Layout, Palette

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
_READS_MORE = frozenset({"file", "exclude-from", "color"})  # they depend on files or variables
_CACHE_SIZE = 128
_CACHED_LENGTH = 1024

NameFilter = Callable[[str, bool], bool]

_cache: dict[tuple[object, ...], Plan] = {}


def plan_for(process: Process, options: Options, pattern: str | None) -> Plan:
    """The plan is kept, because loops and `find -exec` run one grep over and over."""
    given = [option for option in options.ordered if option[0]]
    key = (process.argv[0], pattern, patterns.locale_flags(process.env), *given)
    plan = _cache.get(key)
    if plan is None:
        plan = Plan(process, options, pattern)
        size = sum([len(value) for _, value in given], len(pattern or ""))
        if size <= _CACHED_LENGTH and _READS_MORE.isdisjoint(options):
            if len(_cache) >= _CACHE_SIZE:
                _cache.clear()
            _cache[key] = plan
    return plan


class Plan:
    def __init__(self, process: Process, options: Options, pattern: str | None) -> None:
        texts = _given_patterns(process, options) if pattern is None else pattern.split("\n")
        regex = _compile(process, options, texts)
        self.warnings = list(regex.warnings)
        if "unix-byte-offsets" in options:
            self.warnings.append("--unix-byte-offsets (-u) is obsolete")
        self.quiet = "quiet" in options
        self.silent = "no-messages" in options
        self.follows = "dereference-recursive" in options
        self.line_buffered = "line-buffered" in options
        self.label = options.get("label", "(standard input)")
        self.delimiter = b"\0" if "null-data" in options else b"\n"
        self.binary = "binary"
        self.directories = "recurse" if process.name == "rgrep" else "read"
        self.devices = self.listing = self.naming = ""
        self.wants_file: NameFilter | None = None
        self.wants_directory: NameFilter | None = None
        self._read_rival_options(process, options)
        self.sniffs = self.binary != "text" and self.delimiter == b"\n"
        self.counting = "count" in options and not self.listing and not self.quiet
        self.prints_lines = shown = not (self.counting or self.listing or self.quiet)
        limit = _integer(options["max-count"]) if "max-count" in options else UNLIMITED
        if limit is None:
            raise Failure("invalid max count", 2)
        before, after = _context(options, "before-context"), _context(options, "after-context")
        grouped = shown and (before is not None or after is not None)
        self.query = Query(
            line_finder(regex, self.delimiter),
            "invert-match" in options,
            limit if limit >= 0 else UNLIMITED,
            before or 0 if grouped else 0,
            after or 0 if grouped else 0,
            shown and (grouped or "line-number" in options),
            shown and "byte-offset" in options,
            grouped=grouped,
            only_matches=shown and "only-matching" in options and self.delimiter == b"\n",
        )
        when = options.get("color", "").lower()
        if when not in _COLOUR_WHEN:
            raise UsageError(f"invalid argument ‘{when}’ for ‘--color’")
        palette = Palette(process, _COLOUR_WHEN[when])
        text_only = self.binary != "text" and not regex.flags & patterns.C_LOCALE
        self.layout = Layout(options, regex, palette, grouped, text_only)
        self.in_bulk = (
            self.query.limit == UNLIMITED
            and self.delimiter == b"\n"
            and (self.layout.plain or not shown)
        )
        """Whether small files can be searched many at a time."""
        matches_all = texts == [""] and not regex.flags & (patterns.WORD | patterns.WHOLE)
        selects_none = not limit or (matches_all if self.query.invert else not texts)
        self.hopeless = selects_none and self.listing != "files-without-match"

    def _read_rival_options(self, process: Process, options: Options) -> None:
        """Reads the options whose order matters."""
        files: list[tuple[str, bool]] = []
        directories: list[tuple[str, bool]] = []
        for key, value in options.ordered:
            if key in ("recursive", "dereference-recursive"):
                self.directories = "recurse"
            elif key in ("files-with-matches", "files-without-match"):
                self.listing = "" if self.quiet else key
            elif key in ("with-filename", "no-filename"):
                self.naming = key
            elif key in ("include", "exclude"):
                files.append((value, key == "include"))
            elif key == "exclude-from":
                files += [(glob, False) for glob in _read_list(process, value) if glob]
            elif key == "exclude-dir":
                directories.append((value.rstrip("/") or value, False))
            elif key in ("text", "I", "binary-files"):
                self.binary = {"text": "text", "I": "without-match"}.get(key, value)
                if self.binary not in ("binary", "text", "without-match"):
                    raise Failure("unknown binary-files type", 2)
            elif key == "directories":
                self.directories = options.choice(key, _DIRECTORY_ACTIONS, "read")
            elif key == "devices":
                if value not in ("read", "skip"):
                    raise Failure("unknown devices method", 2)
                self.devices = value
        self.wants_file = _name_filter(files)
        self.wants_directory = _name_filter(directories)


def _read_list(process: Process, name: str) -> list[str]:
    try:
        data = read_operand(process, name)
    except OSError as error:
        raise Failure(f"{name}: {error.strerror}", 2) from None
    process.reserve(data.count(b"\n") * 128)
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
    if patterns.BARE_CLASS in regex.warnings:
        raise Failure(patterns.BARE_CLASS, 2)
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
