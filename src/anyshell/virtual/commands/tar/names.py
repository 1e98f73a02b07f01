"""The names that tar is given, with the options whose place among them matters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from anyshell.virtual import patterns
from anyshell.virtual.lib.escapes import Dialect, unescape
from anyshell.virtual.lib.options import UsageError
from anyshell.virtual.lib.paths import ancestors
from anyshell.virtual.lib.quoting import c_escaped
from anyshell.virtual.lib.streams import decode, read_operand
from anyshell.virtual.lib.substitutions import delimited, expand

from .job import Job, fatal

Matcher = Callable[[str], object]

_ESCAPES = Dialect(rb"[0-7]{1,3}", b"\\abfnrtv")
_SWITCHES = (
    "null",
    "unquote",
    "anchored",
    "wildcards",
    "wildcards-match-slash",
    "ignore-case",
    "recursion",
    "verbatim-files-from",
)
_LIST_SWITCHES = {"null", "unquote", "verbatim-files-from"}
"""These bear on reading names, not on matching them."""
_FAMILIES = {
    "exclude-vcs": "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules "
    ".arch-ids {arch} .bzr .bzrignore .bzrtags .hg .hgignore .hgtags _darcs",
    "exclude-backups": ".#* *~ #*#",
}


class Name(NamedTuple):
    text: str
    directories: tuple[str, ...]
    """Those of the -C options before it."""
    switches: dict[str, bool]


class Names:
    """Iterating gives the names, and brings `is_excluded` and `directories` up to each."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._start = job.process.cwd
        self._switches: dict[str, bool] = {}
        self._exclusions: list[Matcher] = []
        self.directories: tuple[str, ...] = ()
        self.unused: list[str] = []
        """The options since the last name."""

    @property
    def excludes_any(self) -> bool:
        return bool(self._exclusions)

    def is_excluded(self, name: str) -> bool:
        return bool(self._exclusions) and any(matches(name) for matches in self._exclusions)

    def __iter__(self) -> Iterator[Name]:
        for key, value in self._job.options.ordered:
            if key in ("", "add-file"):
                yield self._name(value, verbatim=False)
            elif key == "files-from":
                yield from self._listed(value)
            else:
                self._apply(key, value)

    def _apply(self, key: str, value: str) -> None:
        if key.removeprefix("no-") in _SWITCHES:
            self._switches = {**self._switches, key.removeprefix("no-"): not key.startswith("no-")}
        elif key == "directory":
            self.directories += (value,)
        elif key == "exclude" or key == "exclude-from" or key in _FAMILIES:
            texts = (
                self._lines(value)
                if key == "exclude-from"
                else _FAMILIES.get(key, "").split() or [value]
            )
            self._exclusions += [matcher(text, self._switches, excluding=True) for text in texts]
        else:
            return
        option = "-C" if key == "directory" else f"--{key}"
        self.unused.append(f"{option} ‘{value}’" if value else option)

    def _name(self, text: str, verbatim: bool) -> Name:
        self.unused = []
        if not verbatim and self._switches.get("unquote", True):
            text = unescape(text, _ESCAPES)[0]
        return Name(text, self.directories, self._switches)

    def _lines(self, source: str) -> list[str]:
        path = source if source == "-" or source[:1] == "/" else f"{self._start}/{source}"
        try:
            text = decode(read_operand(self._job.process, path))
        except OSError as error:
            raise fatal(f"{c_escaped(source)}: Cannot stat: {error.strerror}") from None
        return list(
            filter(None, text.split("\0" if "\0" in text or self._switches.get("null") else "\n"))
        )

    def _listed(self, source: str) -> Iterator[Name]:
        verbatim = self._switches.get("null") or self._switches.get("verbatim-files-from")
        self.unused = []
        for line in self._lines(source):
            if not verbatim and (change := re.fullmatch(r"(?:-C\s*|--directory=)(.+)", line)):
                self._apply("directory", change[1])
            else:
                yield self._name(line, bool(verbatim))


def matcher(text: str, switches: dict[str, bool], *, excluding: bool) -> Matcher:
    """Exclusions are by default patterns that match anywhere, and members plain whole names."""
    pattern = text if switches.get("wildcards", excluding) else patterns.escape_glob(text)
    flags = patterns.LEADING_DIR * switches.get("recursion", True)
    flags |= patterns.IGNORE_CASE * switches.get("ignore-case", False)
    flags |= patterns.PATHNAME * (not switches.get("wildcards-match-slash", True))
    matches = patterns.compile_glob(pattern, flags).match
    if switches.get("anchored", not excluding):
        return matches

    def matches_a_tail(name: str) -> bool:
        while name and not matches(name):
            name = name.partition("/")[2]
        return bool(name)

    return matches_a_tail


class Selection:
    """Which members of an archive the names choose."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._names = Names(job)
        self._wanted = list(self._names)
        self._plain: dict[str, list[Name]] = {}
        self._patterns: list[tuple[Name, Matcher]] = []
        for name in self._wanted:
            text = name.text.rstrip("/") or "/"
            if name.switches.keys() <= _LIST_SWITCHES:
                self._plain.setdefault(text, []).append(name)
            else:
                self._patterns.append((name, matcher(text, name.switches, excluding=False)))
        self._found: set[str] = set()
        self.is_all = not (self._wanted or self._names.excludes_any)

    def directories_for(self, member_name: str) -> tuple[str, ...] | None:
        """The -C options that apply to a member, or `None` if it is not wanted."""
        if self.is_all:
            return self._names.directories
        names = [name for name, matches in self._patterns if matches(member_name)]
        for path in [member_name, *ancestors(member_name)] if self._plain else ():
            names += self._plain.get(path, ())
        self._found.update(name.text for name in names)
        if (self._wanted and not names) or self._names.is_excluded(member_name):
            return None
        return names[0].directories if names else self._names.directories

    def report_missing(self) -> None:
        missing = [name for name in self._wanted if name.text not in self._found]
        if any(
            "wildcards" not in name.switches and re.search(r"[*?[]", name.text) for name in missing
        ):
            self._job.warn("Pattern matching characters used in file names")
            self._job.warn(
                "Use --wildcards to enable pattern matching, "
                "or --no-wildcards to suppress this warning"
            )
        for name in missing:
            self._job.fail(name.text, "Not found in archive")


class Transformer:
    """`--transform`. A scope is "r" for a member's name, "s" or "h" for the target of a link."""

    def __init__(self, expressions: list[str]) -> None:
        self._rules: list[tuple[patterns.Regex, list[str], str]] = []
        defaults = ""
        for text in expressions:
            while text:
                if text.startswith("flags="):
                    defaults, _, text = text.removeprefix("flags=").partition(";")
                else:
                    text = self._add(text, defaults)

    def _add(self, text: str, defaults: str) -> str:
        try:
            if text[0] != "s":
                raise ValueError
            pattern, rest = delimited(text[1:])
            template, rest = delimited(text[1] + rest)
            flags, _, rest = rest.partition(";")
            if unknown := flags.strip("gixrRsShH0123456789"):
                raise UsageError(f"Unknown flag in transform expression: {unknown[0]}")
            dialect = patterns.ERE if "x" in flags else patterns.BRE
            regex = patterns.compile_regex(pattern, dialect, patterns.IGNORE_CASE * ("i" in flags))
        except (ValueError, patterns.PatternError):
            raise UsageError("Invalid transform expression") from None
        tokens = [
            "$&" if token == "&" else token for token in re.findall(r"\\.|.", template, re.DOTALL)
        ]
        self._rules.append((regex, tokens, defaults + flags))
        return rest

    def __call__(self, name: str, scope: str = "r") -> str:
        for regex, tokens, flags in self._rules:
            if flags.rfind(scope.upper()) <= flags.rfind(scope):
                skip = max(int(re.sub(r"\D", "", flags)[:9] or 1) - 1, 0)
                name = regex.substitute(
                    partial(expand, tokens, name=""), name, "g" not in flags, skip
                )[0]
        return name
