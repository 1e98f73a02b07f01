"""A commit as text, in the built-in formats of `--pretty`."""

from __future__ import annotations

import re
from typing import NamedTuple

from anyshell.gitformat import Commit, LogEntry, Person
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments
from ..core.colors import painted, wants_color
from ..core.dates import date_style
from ..core.errors import Fatal, Unsupported
from ..core.messages import subject_of
from ..core.session import Git
from .labels import Decorations, Notes
from .people import Mailmap

PRETTY_OPTIONS = """
--pretty[=] --format= --oneline --abbrev-commit --date= --relative-date --decorate[=] --source
--mailmap,--use-mailmap --notes --expand-tabs --decorate-refs= --decorate-refs-exclude=
"""
_BUILT_IN = ("oneline", "short", "medium", "full", "fuller", "raw", "email")


class Logged(NamedTuple):
    """An entry of a ref's log."""

    ref: str
    number: int
    entry: LogEntry


class Shown(NamedTuple):
    """A commit, and what the walk that found it knows."""

    commit: Commit
    parents: list[str]
    mark: str = ""
    source: str = ""
    logged: Logged | None = None
    children: tuple[str, ...] = ()
    against: str = ""
    """The parent whose diff follows, where each gets its own."""


class Style:
    """The options that say how commits are written."""

    def __init__(self, git: Git, given: Arguments, usual: str = "") -> None:
        self.git, self.given, config = git, given, git.config
        key = given.last("pretty", "format", "oneline")
        name = usual or config.get("format.pretty", "medium")
        if key:
            name = (
                "oneline"
                if key == "oneline"
                else given[key] or ("medium" if key == "pretty" else "")
            )
        self.is_given = bool(key or usual)
        name = name if name in _BUILT_IN or "%" in name else config.get(f"pretty.{name}", name)
        self.date_name = given.get("date", "relative" * ("relative-date" in given))
        self.dated = bool(self.date_name)
        if name == "reference":
            name, self.date_name = "%C(auto)%h (%s, %ad)", self.date_name or "short"
        self.date = date_style(self.date_name or config.get("log.date", "default"), git.env)
        self.kind, self.template = name, ""
        if name not in _BUILT_IN:
            if name.startswith(("format:", "tformat:")):
                self.kind, _, self.template = name.partition(":")
            elif "%" in name or not name:
                self.kind, self.template = "tformat", name
            elif name == "mboxrd":
                raise Unsupported("--pretty=mboxrd")
            else:
                raise Fatal(f"invalid --pretty format: {name}")
        self.is_template = self.kind in ("format", "tformat")
        self.terminates = self.kind in ("oneline", "tformat")
        self.length = 40 if "no-abbrev" in given else given.number("abbrev", 0)
        usually = "oneline" in given or bool(usual) or config.flag("log.abbrevcommit")
        self.id_length = self.length if given.flag("abbrev-commit", usually) else 40
        wanted = given.get(
            "decorate", "" if "no-decorate" in given else config.get("log.decorate", "no")
        )
        self.decorates = "no-decorate" not in given and wanted not in ("no", "auto", "false")
        if given.any("decorate-refs", "decorate-refs-exclude"):
            git.the(Decorations).limit(
                given.all("decorate-refs"), given.all("decorate-refs-exclude")
            )
        self.full_names = wanted == "full"
        self.color = wants_color(git, given, "diff") or "color-words" in given
        self.shows_notes = given.flag("notes", not self.is_given)
        self._maps = given.flag("mailmap", config.flag("log.mailmap", True))

    def selector(self, logged: Logged, *, short: bool = False) -> str:
        ref = logged.ref.removeprefix("refs/").removeprefix("heads/") if short else logged.ref
        return f"{ref}@{{{self.date(logged.entry.who) if self.dated else logged.number}}}"

    def heading(self, shown: Shown) -> str:
        """From "commit" to the decorations, with what follows a log entry's id."""
        git, given, oid = self.git, self.given, shown.commit.oid
        ids = [oid, *shown.parents * ("parents" in given), *shown.children]
        text = " ".join(git.short(each, self.id_length) for each in ids)
        if shown.mark and "graph" not in given:
            text = f"{shown.mark} {text}"
        if shown.against:
            text += f" (from {git.short(shown.against, self.id_length)})"
        text = painted("commit " * (self.kind != "oneline") + text, "yellow", self.color)
        if "source" in given:
            text += f"\t{shown.source}"
        if self.decorates:
            text += git.the(Decorations).of(oid, full=self.full_names, color=self.color)
        return text

    def _person(self, person: Person) -> str:
        person = self.git.the(Mailmap)(person) if self._maps else person
        return f"{person.name} <{person.email}>"

    def body(self, shown: Shown) -> str:
        """All that follows the heading."""
        git, kind, commit, logged = self.git, self.kind, shown.commit, shown.logged
        if kind == "oneline":
            return (
                f"{self.selector(logged)}: {logged.entry.message}"
                if logged
                else subject_of(commit.message)
            )
        lines = []
        if logged:
            who = logged.entry.who
            lines.append(f"Reflog: {self.selector(logged)} ({who.name} <{who.email}>)")
            lines.append(f"Reflog message: {logged.entry.message}")
        if kind == "raw":
            lines.append(decode(commit.data.partition(b"\n\n")[0]).rstrip("\n"))
        else:
            if len(shown.parents) > 1:
                lines.append(
                    "Merge: " + " ".join(git.short(it, self.length) for it in shown.parents)
                )
            author, gap = commit.author, "    " * (kind == "fuller")
            lines.append(f"Author: {gap}{self._person(author)}")
            if kind in ("medium", "fuller"):
                lines.append(f"{'AuthorDate:' if gap else 'Date:  '} {self.date(author)}")
            if kind in ("full", "fuller"):
                lines.append(f"Commit: {gap}{self._person(commit.committer)}")
            if gap:
                lines.append(f"CommitDate: {self.date(commit.committer)}")
        message = "\n".join([line.rstrip(" \t\r") for line in commit.message.split("\n")]).strip(
            "\n"
        )
        if kind == "short":
            message = message.partition("\n\n")[0]
        if "\t" in message and self.given.flag("expand-tabs", kind not in ("short", "raw")):
            message = message.expandtabs()
        if message:
            lines.append("\n    " + message.replace("\n", "\n    "))
        if self.shows_notes and (note := git.the(Notes).of(commit.oid)):
            lines.append("\nNotes:\n" + re.sub("(?m)^", "    ", note.rstrip("\n")))
        return "\n".join(lines) + "\n"
