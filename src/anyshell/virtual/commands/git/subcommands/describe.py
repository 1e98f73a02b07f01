"""describe, name-rev and shortlog."""

from __future__ import annotations

import re
from collections.abc import Iterator

from anyshell.gitformat import Person
from anyshell.virtual.lib.streams import decode, encode

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Unsupported
from ..core.messages import subject_of, trailers_of
from ..core.pathspec import Pathspec
from ..core.revisions import require, resolve, tips_of
from ..core.session import Git
from ..core.worktree import Worktree
from ..diffs.pairs import staged_changes
from ..history.describing import described, paths_to
from ..history.people import Mailmap
from ..history.pretty import Shown, Style
from ..history.templates import Template, wrapped
from ..history.walking import WALK_OPTIONS, Walk, chosen_tips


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
        elif name := paths_to(git, given, oid, "match", "all" not in given).get(oid):
            git.say(name if "all" in given else name.removeprefix("tags/"))
        elif "always" in given:
            git.say(git.short(oid))
        else:
            raise Fatal(f"cannot describe '{oid}'")


@subcommand(
    "name-rev [<options>] <commit>...",
    "--name-only --tags --refs= --exclude= --always --no-undefined",
)
def name_rev(git: Git, given: Arguments) -> None:
    for word in given.operands:
        if not (oid := resolve(git, word, "commit")):
            git.warn(f"Could not get sha1 for {word}. Skipping.")
            continue
        name = paths_to(git, given, oid, "refs", "tags" in given).get(oid, "")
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
    who, in_message = "", False
    for line in decode(git.read_input("-")).split("\n"):
        if line.startswith(f"{role}: "):
            who, in_message = line[len(role) + 2 :], False
        elif who and line and in_message:
            yield Person.parse(who), line
            who = ""
        in_message |= not line


def _from_walk(git: Git, given: Arguments) -> Iterator[tuple[Person, str]]:
    groups = given.all("group") + ["committer"] * ("c" in given) or ["author"]
    tips, paths = chosen_tips(git, given)
    template = Template(Style(git, given)) if given.any("format", "pretty") else None
    for commit in Walk(git, given, tips, Pathspec.of(git, paths)).commits():
        people: dict[tuple[str, str], Person] = {}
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
