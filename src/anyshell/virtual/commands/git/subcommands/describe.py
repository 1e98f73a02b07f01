"""describe, name-rev and shortlog."""

from __future__ import annotations

import re
from collections.abc import Iterator

from anyshell.gitformat import Person
from anyshell.gitignore import name_matcher
from anyshell.virtual.lib.streams import decode, encode

from ..core.ancestry import Queue, between
from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Unsupported
from ..core.messages import subject_of, trailers_of
from ..core.pathspec import Pathspec
from ..core.revisions import peel, require, resolve, tips_of
from ..core.session import Git
from ..core.worktree import Worktree
from ..diffs.pairs import staged_changes
from ..history.people import Mailmap
from ..history.pretty import Shown, Style
from ..history.templates import Template, wrapped
from ..history.walking import WALK_OPTIONS, Walk, chosen_tips

_NEVER = Person("", "", 0, "+0000")


def _is_wanted(given: Arguments, key: str, *names: str) -> bool:
    def matches(globs: list[str]) -> bool:
        return any(name_matcher(glob)(name) for glob in globs for name in names)

    return (key not in given or matches(given.all(key))) and not matches(given.all("exclude"))


def _names(git: Git, given: Arguments) -> dict[str, tuple[tuple[int, int], str]]:
    """For each commit, the rank and name of its best ref. An annotated tag ranks 2."""
    found: dict[str, tuple[tuple[int, int], str]] = {}
    for ref, oid in git.refs.all("refs/" if "all" in given else "refs/tags/").items():
        if _is_wanted(given, "match", ref.split("/", 2)[-1]):
            end = git.refs.peeled(oid) or git.objects.peel(oid)[1]
            rank = 2 if end != oid else int(ref.startswith("refs/tags/")), 0
            if end != oid and end in found and found[end][0][0] == 2:
                rival = git.objects.tag(
                    git.refs.get(f"refs/tags/{found[end][1].removeprefix('tags/')}") or oid
                )
                rank = (
                    2,
                    int(
                        (git.objects.tag(oid).tagger or _NEVER).time > (rival.tagger or _NEVER).time
                    )
                    + found[end][0][1],
                )
            if end not in found or rank > found[end][0]:
                found[end] = rank, ref.removeprefix("refs/" if "all" in given else "refs/tags/")
    return found


def _nearest(git: Git, given: Arguments, oid: str, names: dict[str, str]) -> tuple[int, str] | None:
    """How many commits lie after the closest name, and that name."""
    queue, candidates = Queue(git, [oid]), list[str]()
    covered: set[str] = set()
    while queue and len(candidates) < given.number("candidates", 10):
        git.check()
        commit = queue.pop()
        parents = commit.parents[: 1 if "first-parent" in given else None]
        if commit.oid in names and commit.oid not in covered:
            candidates.append(commit.oid)
        if commit.oid in names or commit.oid in covered:
            covered.update(parents)
        queue.add(parents)
        if candidates and all(it.oid in covered for it in queue.waiting()):
            break
    if "first-parent" in given and candidates:
        return len(queue.seen - covered) - 1, names[candidates[0]]
    ranked = [(len(between(git, [it], [oid])), names[it]) for it in candidates]
    return min(ranked, key=lambda each: each[0], default=None)


def described(git: Git, given: Arguments, oid: str) -> str:
    known, length = _names(git, given), given.number("abbrev", git.abbreviation)
    names = {
        at: name for at, (rank, name) in known.items() if rank[0] == 2 or given.any("tags", "all")
    }
    if not (known or "always" in given):
        raise Fatal("No names found, cannot describe anything.")
    if oid in names and "long" not in given:
        return names[oid]
    if oid not in names and ("exact-match" in given or given.get("candidates") == "0"):
        raise Fatal(f"no tag exactly matches '{oid}'")
    if found := _nearest(git, given, oid, names) if names else None:
        return f"{found[1]}-{found[0]}-g{git.short(oid, length)}" if length else found[1]
    if "always" in given:
        return git.short(oid, length or 40)
    if len(names) < len(known):
        raise Fatal(
            f"No annotated tags can describe '{oid}'.\nHowever, there were "
            "unannotated tags: try --tags."
        )
    raise Fatal(f"No tags can describe '{oid}'.\nTry --always, or create some tags.")


@subcommand(
    "describe [<options>] [<commit-ish>...]",
    "--tags --all --always --long --abbrev[=] --exact-match --candidates= --match= "
    "--exclude= --first-parent --contains --dirty[=]",
)
def describe(git: Git, given: Arguments) -> None:
    mark = ""
    if "dirty" in given and (
        staged_changes(git, git.tree_of(git.head)) or git.the(Worktree).changes()
    ):
        mark = given["dirty"] or "-dirty"
    for word in given.operands or ["HEAD"]:
        oid = require(git, word, "commit", "Not a valid object name {}")
        if "contains" not in given:
            git.say(described(git, given, oid) + mark)
        elif name := _paths_to(git, given, oid, "match", "all" not in given).get(oid):
            git.say(name if "all" in given else name.removeprefix("tags/"))
        elif "always" in given:
            git.say(git.short(oid))
        else:
            raise Fatal(f"cannot describe '{oid}'")


def _paths_to(git: Git, given: Arguments, target: str, key: str, only_tags: bool) -> dict[str, str]:
    """Names such as `v1~2^2`. The oldest tag is preferred, and then the way with fewest merges."""
    tips = []
    for ref, oid in git.refs.all("refs/tags/" if only_tags else "refs/").items():
        if _is_wanted(given, key, ref, ref.split("/", 2)[-1]) and (end := peel(git, oid, "commit")):
            tagger = git.objects.tag(oid).tagger if end != oid else None
            when = tagger.time if tagger else git.objects.commit(end).time
            name = ref.removeprefix("refs/").removeprefix("heads/")
            tips.append((not ref.startswith("refs/tags/"), when, name, end, end != oid))
    oldest = git.objects.commit(target).time - 86400
    best: dict[str, tuple[tuple[int, ...], str, int]] = {}
    for is_branch, when, name, tip, is_annotated in sorted(tips):
        pending = [(tip, name + "^0" * is_annotated, 0, 0)]
        while pending:
            git.check()
            oid, base, steps, distance = pending.pop()
            commit, rank = (
                git.objects.commit(oid),
                (1, distance, when) if is_branch else (0, when, distance),
            )
            if commit.time < oldest or (oid in best and best[oid][0] <= rank):
                continue
            best[oid] = rank, base, steps
            base = base.removesuffix("^0")
            for number, parent in reversed(list(enumerate(commit.parents, 1))):
                side = f"{base}{f'~{steps}' * bool(steps)}^{number}", 0, distance + (1 << 16)
                pending.append((parent, *(side if number > 1 else (base, steps + 1, distance + 1))))
    return {oid: base + f"~{steps}" * bool(steps) for oid, (_, base, steps) in best.items()}


@subcommand(
    "name-rev [<options>] <commit>...",
    "--name-only --tags --refs= --exclude= --always --no-undefined",
)
def name_rev(git: Git, given: Arguments) -> None:
    for word in given.operands:
        if not (oid := resolve(git, word, "commit")):
            git.warn(f"Could not get sha1 for {word}. Skipping.")
            continue
        name = _paths_to(git, given, oid, "refs", "tags" in given).get(oid, "")
        if resolve(git, word) != oid:
            name = name.removesuffix("^0")
        if not name and "no-undefined" in given and "always" not in given:
            raise Fatal(f"cannot describe '{oid}'")
        name = name.removeprefix("tags/" * ("tags" in given and "name-only" in given))
        git.say(
            f"{word} " * ("name-only" not in given)
            + (name or (git.short(oid) if "no-undefined" in given else "undefined"))
        )


def _from_input(git: Git, given: Arguments) -> Iterator[tuple[Person, str]]:
    role = "Commit" if "committer" in given else "Author"
    for who, subject in re.findall(
        rf"(?m)^{role}: (.*)\n(?:.+\n)*\n+(.*)", decode(git.read_input("-"))
    ):
        yield Person.parse(who), subject


def _from_walk(git: Git, given: Arguments) -> Iterator[tuple[Person, str]]:
    groups = given.all("group") + ["committer"] * ("c" in given) or ["author"]
    tips, paths = chosen_tips(git, given)
    template = Template(Style(git, given)) if given.any("format", "pretty") else None
    for commit in Walk(git, given, tips, Pathspec.of(git, paths)).commits():
        people = {}
        for group in groups:
            if group in ("author", "committer"):
                found = [getattr(commit, group)]
            elif group.startswith("trailer:"):
                found = [
                    Person.parse(it)
                    for key, it in trailers_of(commit.message)
                    if key.lower() == group[8:].lower()
                ]
            else:
                raise Unsupported(f"shortlog --group={group}")
            people |= {person[:2]: person for person in found}
        subject = (
            ""
            if "summary" in given
            else template(Shown(commit, commit.parents))
            if template
            else subject_of(commit.message)
        )
        yield from ((person, subject) for person in people.values())


@subcommand(
    "shortlog [<options>] [<revision-range>] [[--] <path>...]",
    WALK_OPTIONS.replace("-n,", "")
    + "-n,--numbered -s,--summary -e,--email -c -w[=] --group= --format= --pretty[=] --date=",
    numeric="max-count",
)
def shortlog(git: Git, given: Arguments) -> None:
    has_revisions = given.operands[: given.dashes] and tips_of(git, given.operands[0])
    walks = has_revisions or given.any("all", "branches", "tags", "remotes", "glob")
    subjects: dict[str, list[str]] = {}
    for person, subject in (_from_walk if walks else _from_input)(git, given):
        name, email, *_ = git.the(Mailmap)(person)
        subjects.setdefault(name + f" <{email}>" * ("email" in given and bool(email)), []).append(
            subject
        )
    names = sorted(
        subjects, key=lambda it: (-len(subjects[it]) * ("numbered" in given), encode(it))
    )
    sizes = [int(it) for it in re.findall("[0-9]{1,4}", given.get("w", ""))][:3]
    for name in names:
        if "summary" in given:
            git.say(f"{len(subjects[name]):6}\t{name}")
            continue
        git.say(f"{name} ({len(subjects[name])}):")
        for subject in reversed(subjects[name]):
            subject = re.sub(r"^\s*(\[PATCH[^]]*\]\s*)?", "", subject) or "<none>"
            git.say(
                wrapped(subject, *sizes, *[76, 6, 9][len(sizes) :])
                if "w" in given
                else f"      {subject}"
            )
        git.say("")
