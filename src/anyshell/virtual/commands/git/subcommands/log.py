"""log, show, whatchanged and reflog."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from anyshell.gitformat import NO_OBJECT, TREE, Commit
from anyshell.virtual.lib.options import OPERAND

from ..core.arguments import Arguments, subcommand
from ..core.colors import painted
from ..core.dates import rough_date
from ..core.errors import Fatal, Stop, Unsupported
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.revisions import Tip, ref_named
from ..core.session import Git
from ..history.labels import Decorations
from ..history.lines import write_line_log
from ..history.logging import LOG_OPTIONS, Diff, Log
from ..history.pretty import Logged, Shown, Style
from ..history.walking import Walk, chosen_tips, commit_filter


def mark_of(walk: Walk, given: Arguments, oid: str) -> str:
    mark = walk.marks.get(oid, "")
    if not (mark or "left-right" in given or "cherry" in given or "cherry-mark" in given):
        return ""
    if mark == "-" or (mark == "=" and given.any("cherry", "cherry-mark")):
        return mark
    if "left-right" in given:
        return mark or ">"
    return "+" * given.any("cherry", "cherry-mark")


def write_log(git: Git, given: Arguments, tips: list[Tip], pathspec: Pathspec, log: Log) -> None:
    decorated = git.the(Decorations).refs if "simplify-by-decoration" in given else ()
    if "%S" in log.style.template:
        given["source"] = ""
    walk = Walk(git, given, tips, EVERYTHING if log.follows else pathspec, decorated)
    if log.graph and "reverse" in given:
        raise Fatal("options '--reverse' and '--graph' cannot be used together")
    diffs: list[Diff] = []
    skipped = False

    def keep(commit: Commit) -> bool:
        nonlocal skipped
        diffs[:] = log.diffs(commit)
        is_kept = bool(diffs) or not log.needs_diff
        if log.graph:
            mark = mark_of(walk, given, commit.oid)
            mark = {"-": "o", "+": "*", "": "*"}.get(mark, mark)
            log.graph.advance(commit.oid, walk.drawn_parents(commit), mark, after_gap=skipped)
            skipped = not is_kept
        return is_kept

    for commit in walk.commits(keep):
        oid = commit.oid
        known = mark_of(walk, given, oid), walk.sources.get(oid, ""), None
        log.write(
            Shown(commit, walk.parents(commit), *known, (*walk.children.get(oid, ()),)), diffs
        )


def _logged(git: Git, tip: Tip) -> Iterator[Logged]:
    name, start = tip.name, 0
    if found := re.fullmatch(r"(.*)@\{([0-9]{1,8})\}", name):
        name, start = found[1] or git.refs.follow("HEAD")[0], int(found[2])
    ref = ref_named(git, name)
    entries = git.refs.log(ref)[::-1] if ref else []
    shown = name if ref is None or ref == "HEAD" or ref.startswith("refs/") else ref
    for number, entry in islice(enumerate(entries), start, None):
        if entry.new != NO_OBJECT and entry.new in git.objects:
            yield Logged(shown, number, entry)


def write_reflog(git: Git, given: Arguments, tips: list[Tip], pathspec: Pathspec, log: Log) -> None:
    if log.graph or "reverse" in given:
        raise Fatal("cannot combine --walk-reflogs with history-limiting options")
    entries = [logged for tip in tips for logged in _logged(git, tip)]
    if len(tips) > 1:
        entries.sort(key=lambda logged: -logged.entry.who.time)
    passes = commit_filter(git, given)
    since = rough_date(given["since"], git.env) if "since" in given else 0
    commits = (
        (git.objects.commit(it.entry.new), it) for it in entries if it.entry.who.time >= since
    )
    walk = Walk(git, given, [], pathspec)
    wanted = (each for each in commits if passes(each[0]) and walk.matters(each[0]))
    skip, most = max(0, given.number("skip", 0)), given.number("max-count", -1)
    for commit, logged in islice(wanted, skip, skip + most if most >= 0 else None):
        if (diffs := log.diffs(commit)) or not log.needs_diff:
            log.write(Shown(commit, commit.parents, logged=logged), diffs)


def _run(git: Git, given: Arguments, usual: str = "", *, needs_diff: bool = False) -> None:
    tips, paths = chosen_tips(git, given)
    pathspec = Pathspec.of(git, paths)
    if git.config.flag("log.follow") and len(paths) == 1 and "no-follow" not in given:
        given["follow"] = ""
    log = Log(git, given, pathspec, Style(git, given, usual))
    log.needs_diff |= needs_diff
    if "L" in given:
        write_line_log(git, given, tips, log)
    else:
        (write_reflog if "walk-reflogs" in given else write_log)(git, given, tips, pathspec, log)


_RANGE = "[<options>] [<revision-range>] [[--] <path>...]"


@subcommand(f"log {_RANGE}", LOG_OPTIONS, numeric="max-count", usage_status=128)
def log(git: Git, given: Arguments) -> None:
    _run(git, given)


@subcommand(f"whatchanged {_RANGE}", LOG_OPTIONS, numeric="max-count", usage_status=128)
def whatchanged(git: Git, given: Arguments) -> None:
    if not given.any("patch", "stat", "numstat", "shortstat", "summary"):
        given.ordered.append(("raw", ""))
    _run(git, given, needs_diff=True)


def _show_tag(git: Git, oid: str, log: Log) -> str:
    tag, style = git.objects.tag(oid), log.style
    git.say("\n" * log.has_shown + painted(f"tag {tag.name}", "yellow", style.color))
    if tag.tagger and style.kind != "oneline":
        gap = "    " * (style.kind == "fuller")
        git.say(f"Tagger: {gap}{tag.tagger.name} <{tag.tagger.email}>")
        if style.kind in ("medium", "fuller"):
            git.say(f"{'TaggerDate:' if gap else 'Date:  '} {style.date(tag.tagger)}")
    git.say("\n" + tag.message, "")
    log.has_shown = True
    return tag.target


@subcommand("show [<options>] <object>...", LOG_OPTIONS, numeric="max-count", usage_status=128)
def show(git: Git, given: Arguments) -> None:
    tips, paths = chosen_tips(git, given)
    pathspec = Pathspec.of(git, paths)
    log = Log(git, given, pathspec, Style(git, given), shows=True)
    if "max-count" in given or any(tip.excluded for tip in tips):
        write_log(git, given, tips, pathspec, log)
        return
    given["no-walk"] = "unsorted"
    seen = set()
    for tip in tips:
        oid = tip.oid
        git.objects.peel(oid)
        while (kind := git.objects.kind(oid)) == "tag":
            oid = _show_tag(git, oid, log)
        if kind == "blob":
            git.write(git.objects.blob(oid))
        elif kind == "tree":
            git.say("\n" * log.has_shown + f"tree {tip.name}\n")
            for name, (mode, _) in git.objects.tree(oid).items():
                git.say(name + "/" * (mode == TREE))
            log.has_shown = True
        elif oid not in seen:
            seen.add(oid)
            write_log(git, given, [tip._replace(oid=oid)], pathspec, log)


def drop_logged(git: Git, ref: str, number: int) -> None:
    """Removes an entry from a ref's log, counting from the newest."""
    entries = git.refs.log(ref)
    at = len(entries) - 1 - number
    dropped = entries.pop(at)
    if at < len(entries):
        entries[at] = entries[at]._replace(old=dropped.old)
    git.refs.write_log(ref, entries)


@subcommand(
    "reflog [show | exists | delete | expire] [<options>] [<ref>]",
    f"{LOG_OPTIONS} --expire= --expire-unreachable=",
    numeric="max-count",
)
def reflog(git: Git, given: Arguments) -> int:
    action = given.operands[0] if given.operands and given.dashes != 0 else ""
    if action in ("show", "exists", "delete", "expire"):
        del given.operands[0]
        given.ordered.remove((OPERAND, action))
        given.dashes = given.dashes and given.dashes - 1
    if action == "exists":
        return int(not git.files.exists(git.refs.log_path("".join(given.operands[:1]))))
    if action == "delete":
        for word in given.operands:
            found = re.fullmatch(r"(.+)@\{([0-9]{1,8})\}", word)
            ref = found and ref_named(git, found[1])
            if not (found and ref and int(found[2]) < len(git.refs.log(ref))):
                raise Stop(f"error: not a reflog: {word}", 255)
            drop_logged(git, ref, int(found[2]))
    elif action == "expire":
        if "expire" not in given:
            raise Unsupported("reflog expire without --expire")
        limit = rough_date(given["expire"], git.env)
        named = (
            ["HEAD", *git.refs.all()]
            if "all" in given
            else [ref_named(git, it) for it in given.operands]
        )
        for ref in filter(None, named):
            if entries := git.refs.log(ref):
                git.refs.write_log(ref, [it for it in entries if it.who.time > limit])
    else:
        given["walk-reflogs"] = ""
        _run(git, given, "oneline")
    return 0
