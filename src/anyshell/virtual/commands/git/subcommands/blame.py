"""blame and annotate."""

from __future__ import annotations

import re
from posixpath import join
from time import time

from anyshell.gitformat import NO_OBJECT, Commit
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.streams import decode, encode

from ..core.ancestry import excluded_by
from ..core.arguments import Arguments, subcommand
from ..core.dates import date_style, rough_date
from ..core.errors import Fatal, Stop
from ..core.pathspec import in_repository
from ..core.revisions import peel, require, tips_of
from ..core.session import Git
from ..core.staging import ABSENT, Staging, edit_tree, item_at
from ..core.worktree import Worktree
from ..diffs.settings import DiffSettings
from ..history.people import Mailmap
from ..history.ranges import line_ranges
from ..history.tracing import Run, Trace, Version

_OPTIONS = """-L= -w,--ignore-all-space -M[=] -C[=] -s -e,--show-email -l -t -b -c -f,--show-name
-n,--show-number -p,--porcelain --line-porcelain --date= --root --abbrev[=] --first-parent
--since,--after= --contents= --minimal --no-progress --ignore-rev= --ignore-revs-file="""
_DATE_WIDTHS = {
    "relative": 22,
    "short": 10,
    "unix": 10,
    "raw": 16,
    "rfc": 31,
    "default": 30,
    "local": 30,
    "human": 16,
}


def _uncommitted(git: Git, given: Arguments, path: str) -> Version:
    """The file in the working tree, in a commit that is never stored."""
    head, staging = git.head, git.the(Staging)
    if not head:
        raise Fatal("no such ref: HEAD")
    if item_at(git, git.tree_of(head), path)[0] >> 12 not in (8, 10) and path not in staging.index:
        raise Fatal(f"no such path '{path}' in HEAD")
    item = git.the(Worktree).item(path, git.objects.hold)
    if "contents" in given:
        item = item[0] or 0o100644, git.objects.hold("blob", git.read_input(given["contents"]))
    if item == ABSENT:
        raise Fatal(f"Cannot lstat '{path}': No such file or directory")
    nobody = git.person("committer")._replace(
        name="Not Committed Yet", email="not.committed.yet", time=int(time())
    )
    is_known = item_at(git, git.tree_of(head), path) != ABSENT
    tree = (
        git.tree_of(head) if is_known else edit_tree(git, staging.tree(), {path: item}, store=False)
    )
    parents = [head, *(git.state("MERGE_HEAD") or "").split()]
    data = Commit.format(tree, parents, nobody, nobody, f"Version of {path} from {path}\n")
    return Version(git.objects.hold("commit", data), path, item)


def _ignored(git: Git, given: Arguments) -> set[str]:
    found: set[str] = set()
    for name in git.config.all("blame.ignorerevsfile") + given.all("ignore-revs-file"):
        if not name:
            found.clear()
        elif (data := git.files.read(join(git.top or git.cwd, name))) is None:
            raise Fatal(f"could not open object name list: {name}")
        else:
            found.update(re.findall(r"(?m)^[ \t]*([0-9a-f]{40})", decode(data)))
    complaint = "cannot find revision {} to ignore"
    return found | {require(git, name, "commit", complaint) for name in given.all("ignore-rev")}


def _coalesced(found: list[tuple[Run, Version]]) -> list[tuple[Run, Version]]:
    runs: list[tuple[Run, Version]] = []
    for (final, start, count), version in found:
        if runs and runs[-1][1] == version:
            before = runs[-1][0]
            if before[0] + before[2] == final and before[1] + before[2] == start:
                final, start, count = before[0], before[1], runs.pop()[0][2] + count
        runs.append(((final, start, count), version))
    return runs


def _write_porcelain(
    git: Git, given: Arguments, trace: Trace, lines: list[bytes], unsaved: str
) -> None:
    runs, described = _coalesced(trace.found), set()
    paths: dict[str, set[str]] = {}
    for _, version in runs:
        paths.setdefault(version.commit, set()).add(version.path)
    for (final, start, count), version in runs:
        commit, details, place = git.objects.commit(version.commit), "", ""
        for role, (name, email, when, zone) in zip(
            ("author", "committer"),
            map(git.the(Mailmap), (commit.author, commit.committer)),
            strict=True,
        ):
            details += (
                f"{role} {name}\n{role}-mail <{email}>\n{role}-time {when}\n{role}-tz {zone}\n"
            )
        details += "summary " + commit.message.lstrip("\n").partition("\n")[0] + "\n"
        details += "boundary\n" * (commit.oid in trace.boundaries)
        if older := trace.previous.get(version):
            place = f"previous {older.commit} {git.quoted(older.path)}\n"
        place += f"filename {git.quoted(version.path)}\n"
        for step in range(count):
            oid = NO_OBJECT if commit.oid == unsaved else commit.oid
            git.say(f"{oid} {start + step + 1} {final + step + 1}" + f" {count}" * (not step))
            if "line-porcelain" in given or commit.oid not in described:
                git.say(details + place, "")
            elif not step and len(paths[commit.oid]) > 1:
                git.say(place, "")
            described.add(commit.oid)
            git.write(b"\t" + lines[final + step])


def _write_columns(
    git: Git, given: Arguments, trace: Trace, lines: list[bytes], path: str, unsaved: str
) -> None:
    versions = {version for _, version in trace.found}
    style = "raw" if "t" in given else given.get("date", git.config.get("blame.date", "iso"))
    date, date_width = (
        date_style(style, git.env),
        _DATE_WIDTHS.get(style.removesuffix("-local"), 0) * ("t" not in given),
    )
    authors = {it: git.the(Mailmap)(git.objects.commit(it.commit).author) for it in versions}
    by_email = given.flag("show-email", git.config.flag("blame.showemail"))
    names = {it: f"<{who.email}>" if by_email else who.name for it, who in authors.items()}
    length = given.number("abbrev", 0) or max(len(git.short(it.commit)) for it in versions)
    length = 40 if "l" in given or "no-abbrev" in given else min(40, max(4, length) + 1)
    name_width, path_width = (
        max(map(display_width, names.values())),
        max(len(it.path) for it in versions),
    )
    shows_path = "show-name" in given or any(it.path != path for it in versions)
    final_width, own_width = (
        len(str(max(run[n] + run[2] for run, _ in trace.found))) for n in (0, 1)
    )
    starts, middles = {}, {}
    for version in versions:
        oid = NO_OBJECT if version.commit == unsaved else version.commit
        if version.commit in trace.boundaries:
            oid = " " * 40 if "b" in given else "^" * ("c" not in given) + oid
        name, when = names[version], date(authors[version]).ljust(date_width)
        if "c" in given:
            starts[version], middles[version] = (
                encode(oid[:length]),
                encode(f"\t({name:>10}\t{when:>10}\t"),
            )
            continue
        starts[version] = encode(oid[:length] + f" {version.path:{path_width}}" * shows_path)
        middles[version] = encode(
            f" ({name}{' ' * (name_width - display_width(name))} {when:>10} "
            if "s" not in given
            else " "
        )
    row = b"%d)%b" if "c" in given else b"%%%dd) %%b" % final_width
    for (final, start, count), version in trace.found:
        head, middle = starts[version], middles[version]
        for step in range(count):
            own = b" %*d" % (own_width, start + step + 1) if "show-number" in given else b""
            git.write(head + own + middle + row % (final + step + 1, lines[final + step]))


def _blame(git: Git, given: Arguments) -> None:
    words = given.operands
    if not words:
        raise Stop(f"usage: git {blame.usage}", 129)
    is_first = len(words) == 2 and (
        given.dashes == 0
        or (
            given.dashes is None
            and tips_of(git, words[1])
            and not git.process.exists(git.absolute(words[1]))
        )
    )
    path, tips = in_repository(git, words.pop(0 if is_first else -1)), []
    for word in words:
        if (found := tips_of(git, word)) is None:
            raise Fatal(f"bad revision '{word}'")
        tips += [tip._replace(oid=peel(git, tip.oid, "commit") or tip.oid) for tip in found]
    wanted = [tip for tip in tips if not tip.excluded] or (
        [] if git.top else tips_of(git, "HEAD") or []
    )
    if wanted[1:]:
        raise Fatal(f"More than one commit to dig from {wanted[1].name} and {wanted[0].name}?")
    if wanted:
        start = Version(wanted[0].oid, path, item_at(git, git.tree_of(wanted[0].oid), path))
        if start.item[0] >> 12 not in (8, 10):
            raise Fatal(f"no such path {path} in {wanted[0].name}")
    else:
        start = _uncommitted(git, given, path)
    hidden = excluded_by(git, [start.commit], [tip.oid for tip in tips if tip.excluded])
    since = rough_date(given["since"], git.env) if "since" in given else -1
    moves, copies = (
        given.number("M", 20) * given.any("M", "C"),
        given.number("C", 40) * ("C" in given),
    )
    settings = DiffSettings(git, Arguments.of(*given.keys() & {"ignore-all-space", "minimal"}))
    settings.given = given
    trace = Trace(git, settings, hidden, since, moves, copies)
    trace.ignored = _ignored(git, given)
    lines = trace.lines(start)
    trace.run(
        start, line_ranges(git, given.all("L"), path, lines) or [(0, len(lines))] * bool(lines)
    )
    if lines:
        lines, unsaved = (
            [*lines[:-1], lines[-1].removesuffix(b"\n") + b"\n"],
            "" if wanted else start.commit,
        )
        if given.any("porcelain", "line-porcelain"):
            _write_porcelain(git, given, trace, lines, unsaved)
        else:
            _write_columns(git, given, trace, lines, path, unsaved)


blame = subcommand("blame [<options>] [<rev>] [--] <file>", _OPTIONS)(_blame)


@subcommand("annotate [<options>] [<rev>] [--] <file>", _OPTIONS)
def annotate(git: Git, given: Arguments) -> None:
    given["c"] = ""
    _blame(git, given)
