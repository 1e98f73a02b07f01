"""find's tests. Each builder takes the parser's state, the test's name and its argument."""

from __future__ import annotations

import operator
import os
import re
import stat
from collections.abc import Callable
from errno import ELOOP
from functools import partial

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure, Stat
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.quoting import curly_quote

from .walk import DAY, Search, Test

KINDS = {
    "f": stat.S_IFREG,
    "d": stat.S_IFDIR,
    "l": stat.S_IFLNK,
    "p": stat.S_IFIFO,
    "c": stat.S_IFCHR,
    "b": stat.S_IFBLK,
    "s": stat.S_IFSOCK,
}
FILESYSTEM_TYPE = "tmpfs"
REGEX_TYPES = {
    "findutils-default": patterns.EMACS,
    "ed": patterns.BRE,
    "emacs": patterns.EMACS,
    "gnu-awk": patterns.ERE,
    "grep": patterns.BRE,
    "posix-awk": patterns.ERE,
    "awk": patterns.ERE,
    "posix-basic": patterns.BRE,
    "posix-egrep": patterns.ERE,
    "egrep": patterns.ERE,
    "posix-extended": patterns.ERE,
    "posix-minimal-basic": patterns.BRE,
    "sed": patterns.BRE,
}
_UNITS = {"b": 512, "c": 1, "w": 2, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_COMPARISONS = {"+": operator.gt, "-": operator.lt, "": operator.eq}
_TIMES = {letter: f"st_{letter}time_ns" for letter in "acm"}
_FIELDS = {"-links": "st_nlink", "-inum": "st_ino", "-uid": "st_uid", "-gid": "st_gid"}
_ACCESS = {"-readable": os.R_OK, "-writable": os.W_OK, "-executable": os.X_OK}


class Context:
    """The options that affect only the tests after them."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.regex_type = "findutils-default"
        self.day_start = search.now - DAY
        self.warns = False


def _invalid(name: str, argument: str) -> Failure:
    return Failure(f"invalid argument `{argument}' to `{name}'")


def _by_field(field: str, test: Callable[[int], object]) -> Test:
    return lambda files: files.where(list(map(test, files.column(field))))


def _by_path(test: Callable[[str], object]) -> Test:
    return lambda files: files.where(list(map(test, files.paths)))


def _by_file(test: Callable[[Location], object]) -> Test:
    return lambda files: files.where(list(map(test, files)))


def _glob(context: Context, name: str, pattern: str) -> Test:
    folds = name.startswith("-i")
    match = patterns.compile_glob(pattern, patterns.IGNORE_CASE if folds else 0).match
    if name in ("-name", "-iname"):
        if context.warns and "/" in pattern and pattern != "/":
            context.search.say(
                f"warning: {name} sees only a file's last name, so a pattern with a ‘/’ never"
                " matches; -path sees the whole path"
            )
        return lambda files: files.where(list(map(match, files.names)))
    if name.endswith("lname"):
        return _by_file(lambda here: here.kind == stat.S_IFLNK and match(here.read_link()))
    if pattern.endswith("/") and not any(map(match, context.search.process.argv[1:2])):
        context.search.say(
            f"warning: {name} {pattern} will not match anything because it ends with /."
        )
    return _by_path(match)


def _regex(context: Context, name: str, pattern: str) -> Test:
    flags = patterns.WHOLE | (patterns.IGNORE_CASE if name == "-iregex" else 0)
    kind, source = context.regex_type, pattern
    if kind not in ("posix-extended", "posix-basic", "ed", "sed"):
        flags |= patterns.FORGIVING
    if kind == "awk":
        source = re.sub(r"(?<!\\)\{", r"\\{", pattern)
    elif kind == "posix-minimal-basic":
        source = re.sub(r"(?<!\\)\\([+?|])", r"\1", pattern)
    try:
        test = patterns.compile_regex(source, REGEX_TYPES[kind], flags).test
    except patterns.PatternError as error:
        raise Failure(f"failed to compile regular expression '{pattern}': {error}") from None
    return _by_path(test)


def _type(context: Context, name: str, letters: str) -> Test:
    if not letters:
        raise Failure(f"Arguments to {name} should contain at least one letter")
    kinds: set[int] = set()
    for index, letter in enumerate(letters):
        if index % 2:
            if letter != ",":
                raise Failure(f"Must separate multiple arguments to {name} using: ','")
        elif letter not in KINDS:
            raise Failure(f"Unknown argument to {name}: {letter}")
        elif KINDS[letter] in kinds:
            raise Failure(f"Duplicate file type '{letter}' in the argument list to {name}.")
        else:
            kinds.add(KINDS[letter])
    if letters.endswith(","):
        raise Failure(
            f"Last file type in list argument to {name} is missing, i.e., list is ending on: ','"
        )
    if name == "-type":
        return lambda files: files.where([kind in kinds for kind in files.kinds])
    search = context.search

    def other_view(here: Location) -> bool:
        try:
            return search.process.stat(here.path, not search.follows_at(here.path)).kind in kinds
        except OSError as error:
            if error.errno == ELOOP:
                raise
            return here.kind in kinds

    return _by_file(other_view)


def _comparison(text: str) -> tuple[Callable[[int, int], bool], int] | None:
    found = re.fullmatch(r"([-+]?)\s*\+?([0-9]{1,20})", text)
    return (_COMPARISONS[found[1]], int(found[2])) if found else None


def _number(context: Context, name: str, text: str) -> Test:
    if not (parsed := _comparison(text)):
        raise _invalid(name, text)
    compare, number = parsed
    return _by_field(_FIELDS[name], lambda value: compare(value, number))


def _size(context: Context, name: str, text: str) -> Test:
    if not text:
        raise Failure("invalid null argument to -size")
    suffix = "b" if text[-1] in "0123456789" else text[-1]
    if suffix not in _UNITS:
        raise Failure(f"invalid -size type `{suffix}'")
    if not (parsed := _comparison(text.removesuffix(suffix))):
        raise Failure(f"Invalid argument `{text}' to -size")
    (compare, number), unit = parsed, _UNITS[suffix]
    return _by_field("st_size", lambda size: compare(-(-size // unit), number))


def _age(context: Context, name: str, text: str) -> Test:
    found = re.fullmatch(r"([-+]?)\+?((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)", text)
    if not found or len(text) > 100:
        raise _invalid(name, text)
    sign = found[1]
    if name == "-used":
        unit, origin = DAY, 0
    elif name.endswith("min"):
        unit, origin = 60 * 10**9, context.day_start + DAY
    else:
        unit, origin = DAY, context.day_start + (DAY - 10**9 if sign == "-" else 0)
    edge = origin - int(float(found[2]) * unit)

    def fits(moment: int) -> bool:
        return (
            moment > edge if sign == "-" else moment < edge if sign else 0 < moment - edge <= unit
        )

    if name == "-used":
        return _by_file(
            lambda here: (
                (gap := here.stat().st_ctime_ns - here.stat().st_atime_ns) <= 0 and fits(gap)
            )
        )
    return _by_field(_TIMES[name[1]], fits)


def _reference(context: Context, path: str) -> Stat:
    process = context.search.process
    try:
        return (context.search.follow != "P" and process.try_stat(path)) or process.lstat(path)
    except OSError as error:
        raise Failure(f"{curly_quote(path)}: {error.strerror}") from None


def _newer(context: Context, name: str, argument: str) -> Test:
    own, other = tuple({"-newer": "mm", "-anewer": "am", "-cnewer": "cm"}.get(name, name[-2:]))
    if other == "t":
        from anyshell.virtual.lib.dates import zone_of
        from anyshell.virtual.lib.dates.parsing import parse_date

        search = context.search
        edge = parse_date(argument, zone_of(search.process.env), search.now)
        if edge is None:
            shown = curly_quote(argument)
            raise Failure(f"I cannot figure out how to interpret {shown} as a date or time")
    else:
        edge = getattr(_reference(context, argument), _TIMES[other])
    return _by_field(_TIMES[own], partial(operator.lt, edge))


def _same_file(context: Context, name: str, path: str) -> Test:
    identity = _reference(context, path)[1:3]
    return _by_file(lambda here: here.stat()[1:3] == identity)


def _permissions(context: Context, name: str, text: str) -> Test:
    from anyshell.virtual.lib.attributes import parse_mode

    style = text[:1] if text.startswith(("-", "/")) else ""
    change = parse_mode(text[len(style) :])
    if change is None or re.match(r"\+[0-7]", text):
        raise Failure(f"invalid mode {curly_quote(text)}")
    masks = (change.apply(0), change.apply(stat.S_IFDIR))
    if style == "/" and not any(masks):
        context.search.say(f"warning: -perm {text} names no permission, so it matches every file")

    def test(st_mode: int) -> bool:
        mode, mask = st_mode & 0o7777, masks[stat.S_ISDIR(st_mode)]
        if style == "/":
            return bool(mode & mask) or not mask
        return (mode & mask if style else mode) == mask

    return _by_field("st_mode", test)


def _owner(context: Context, name: str, owner: str) -> Test:
    from anyshell.virtual.lib.attributes import owner_number

    number = owner_number(owner)
    if number is None:
        if name == "-user":
            unknown = f"{curly_quote(owner)} is not the name of a known user"
            raise Failure(unknown if owner else "The argument to -user should not be empty")
        unknown = f"{curly_quote(owner)} is not the name of an existing group"
        raise Failure(
            unknown if owner else "argument to -group is empty, but should be a group name"
        )
    return _number(context, "-uid" if name == "-user" else "-gid", str(number))


def _ownerless(context: Context, name: str, _: str) -> Test:
    from anyshell.virtual.lib.attributes import owner_exists

    field = "st_uid" if name == "-nouser" else "st_gid"
    return _by_field(field, lambda number: not owner_exists(number))


def _empty(context: Context, name: str, _: str) -> Test:
    def test(files: Locations) -> Locations:
        rows = enumerate(zip(files.kinds, files.column("st_size"), strict=True))
        return files.where(
            [
                not files[at].children()
                if kind == stat.S_IFDIR
                else kind == stat.S_IFREG and not size
                for at, (kind, size) in rows
            ]
        )

    return test


def _accessible(context: Context, name: str, _: str) -> Test:
    access, wanted = context.search.process.access, _ACCESS[name]
    return _by_path(lambda path: access(path, wanted))


def _constant(context: Context, name: str, argument: str) -> Test:
    answer = argument == FILESYSTEM_TYPE if name == "-fstype" else name == "-true"
    return lambda files: files if answer else files.between(0, 0)


Builder = Callable[[Context, str, str], Test]


def _table(builders: dict[str, Builder]) -> dict[str, Builder]:
    return {f"-{name}": builder for names, builder in builders.items() for name in names.split()}


WITH_ARGUMENT = _table(
    {
        "name iname path ipath wholename iwholename lname ilname": _glob,
        "regex iregex": _regex,
        "type xtype": _type,
        "links inum uid gid": _number,
        "size": _size,
        "atime ctime mtime amin cmin mmin used": _age,
        "newer anewer cnewer": _newer,
        " ".join(f"newer{own}{other}" for own in "acm" for other in "acmt"): _newer,
        "samefile": _same_file,
        "perm": _permissions,
        "user group": _owner,
        "fstype": _constant,
    }
)
WITHOUT_ARGUMENT = _table(
    {
        "nouser nogroup": _ownerless,
        "empty": _empty,
        "readable writable executable": _accessible,
        "true false": _constant,
    }
)
BY_LISTING = frozenset(
    [
        "-name",
        "-iname",
        "-path",
        "-ipath",
        "-wholename",
        "-iwholename",
        "-regex",
        "-iregex",
        "-type",
    ]
)
"""The tests that the directory's listing answers, whatever happens to the file later."""
