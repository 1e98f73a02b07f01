"""Choosing, sorting and formatting refs, by git-for-each-ref(1)."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from anyshell.gitformat import Commit, Person, Tag
from anyshell.virtual.lib.streams import decode

from ..core.ancestry import ancestors, is_ancestor
from ..core.arguments import Arguments
from ..core.colors import escape_for, wants_color
from ..core.dates import date_style
from ..core.errors import Fatal, Stop, Unsupported
from ..core.messages import file_name_of, subject_and_body
from ..core.names import holder_of, short_name, upstream_of
from ..core.programs import shell_quoted
from ..core.revisions import peel, resolve
from ..core.session import Git
from .standing import distance_text, tracking
from .templates import trailers_text

FILTERS = ("contains", "no-contains", "merged", "no-merged", "points-at")
LIST_OPTIONS = (
    "--contains= --no-contains= --merged= --no-merged= --points-at= --sort= --format= "
    "-i,--ignore-case --color[=]"
)
_ATOM = re.compile(r"%\(([^)]*)\)|%([0-9a-fA-F]{2}|%)")
_PERSON = re.compile(r"(author|committer|tagger|creator)(name|email|date)?")
_SIGNATURE = re.compile(r"(?ms)^-----BEGIN (?:PGP|SSH) SIGNATURE-----$.*")


class Ref:
    def __init__(self, git: Git, name: str, oid: str) -> None:
        self._git, self.name, self.oid = git, name, oid

    @cached_property
    def _object(self) -> Commit | Tag | None:
        objects = self._git.objects
        kind = objects.kind(self.oid)
        return (
            objects.commit(self.oid)
            if kind == "commit"
            else objects.tag(self.oid)
            if kind == "tag"
            else None
        )

    def person(self, role: str) -> Person | None:
        if isinstance(it := self._object, Commit):
            return it.author if role == "author" else None if role == "tagger" else it.committer
        return it.tagger if it and role in ("tagger", "creator") else None

    def _person_field(self, role: str, part: str | None, modifier: str) -> str:
        if (person := self.person(role)) is None:
            return ""
        if part == "date":
            return date_style(modifier or "default", self._git.env)(person)
        if part == "email":
            return {"trim": person.email, "localpart": person.email.partition("@")[0]}.get(
                modifier, f"<{person.email}>"
            )
        return person.name if part else str(person)

    def _name(self, name: str, modifier: str) -> str:
        if modifier == "short":
            return short_name(self._git, name) if name.startswith("refs/") else name
        if found := re.fullmatch(r"([lr]?)strip=(-?[0-9]{1,4})", modifier):
            parts, count = name.split("/"), int(found[2])
            return "/".join(parts[: -count or None] if found[1] == "r" else parts[count:])
        if modifier:
            raise Fatal(f"unrecognized %(refname) argument: {modifier}")
        return name

    def _upstream(self, modifier: str) -> str:
        git, branch = self._git, self.name.removeprefix("refs/heads/")
        upstream = upstream_of(git, branch) if branch != self.name else None
        if upstream and modifier.startswith("remote"):
            return git.config.get(
                f"branch.{branch}.{'remote' if modifier == 'remotename' else 'merge'}"
            )
        if upstream and "track" in modifier and (found := tracking(git, branch)):
            if "trackshort" in modifier:
                return (
                    ("<" * bool(found[1][1]) + ">" * bool(found[1][0]) or "=") if found[1] else ""
                )
            text = distance_text(found[1])
            return text if "nobracket" in modifier or not text else f"[{text}]"
        return self._name(upstream, modifier) if upstream else ""

    def _contents(self, part: str) -> str:
        message = self._object.message if self._object else ""
        unsigned = _SIGNATURE.sub("", message)
        subject, body = subject_and_body(unsigned)
        if part.startswith("lines=") and part[6:].isdigit():
            return "\n    ".join(unsigned.rstrip("\n").split("\n")[: int(part[6:15])])
        if part.startswith("trailers"):
            return trailers_text(message, part[9:])
        parts = {
            "": message,
            "subject": subject,
            "body": body,
            "signature": message[len(unsigned) :],
        }
        parts |= {"subject:sanitize": file_name_of(subject), "size": str(len(message))}
        if part not in parts:
            raise Fatal(f"unrecognized %(contents) argument: {part}")
        return parts[part]

    def _id(self, oid: str, modifier: str) -> str:
        length = modifier.partition("=")[2]
        return self._git.short(oid, int(length[:4]) if length.isdigit() else 0) if modifier else oid

    def field(self, atom: str) -> str:
        git, (name, _, modifier) = self._git, atom.partition(":")
        if name.startswith("*"):
            it = self._object
            return Ref(git, self.name, it.target).field(atom[1:]) if isinstance(it, Tag) else ""
        if found := _PERSON.fullmatch(name):
            return self._person_field(found[1], found[2], modifier)
        match name:
            case "refname":
                return self._name(self.name, modifier)
            case "objectname":
                return self._id(self.oid, modifier)
            case "objecttype":
                return git.objects.kind(self.oid)
            case "objectsize":
                return str(len(git.objects.read(self.oid)[1]))
            case "HEAD":
                return (
                    "*" if self.name[0] == "(" or git.refs.follow("HEAD")[0] == self.name else " "
                )
            case "upstream" | "push":
                return self._upstream(modifier)
            case "symref":
                target = git.refs.follow(self.name)[0]
                return self._name(target, modifier) if target != self.name else ""
            case "worktreepath":
                return holder_of(git, self.name) or ""
            case "contents" | "subject" | "body" | "trailers":
                return self._contents(modifier if name == "contents" else atom)
            case "tree" | "parent" | "numparent" if isinstance(it := self._object, Commit):
                ids = [
                    self._id(oid, modifier) for oid in ([it.tree] if name == "tree" else it.parents)
                ]
                return str(len(ids)) if name == "numparent" else " ".join(ids)
            case "object" | "type" | "tag" if isinstance(it := self._object, Tag):
                return {"object": it.target, "type": it.kind, "tag": it.name}[name]
            case "tree" | "parent" | "numparent" | "object" | "type" | "tag":
                return ""
            case "raw" | "deltabase" | "flag":
                raise Unsupported(f"the field %({name})")
        raise Fatal(f"unknown field name: {atom}")

    def formatted(self, template: str, color: bool, quote: Callable[[str], str]) -> str:
        blocks: list[tuple[str, list[str]]] = [("", [""])]
        pieces = _ATOM.split(template)
        for text, atom, code in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            opener, parts = blocks[-1]
            parts[-1] += text
            if atom is None:
                parts[-1] += "%" if code == "%" else decode(bytes.fromhex(code))
            elif atom.partition(":")[0] in ("if", "align"):
                blocks.append((atom, [""]))
            elif atom in ("then", "else"):
                parts.append("")
            elif atom == "end" and opener:
                blocks.pop()
                blocks[-1][1][-1] += (str if blocks[1:] else quote)(_closed(opener, parts))
            else:
                parts[-1] += (
                    escape_for(atom[6:]) * color
                    if atom.startswith("color:")
                    else (str if opener else quote)(self.field(atom))
                )
        if blocks[1:]:
            raise Fatal("format: %(end) atom missing")
        return blocks[0][1][0] + pieces[-1]

    def sort_key(self, key: str, folds: bool) -> Any:
        if key.startswith(("v:", "version:")):
            parts = re.split("([0-9]{1,18})", self.field(key.partition(":")[2]))
            return [
                (part + "0" * (at < len(parts) - 1), 0) if at % 2 == 0 else ("", int(part))
                for at, part in enumerate(parts)
            ]
        if (found := _PERSON.fullmatch(key.lstrip("*").partition(":")[0])) and found[2] == "date":
            return int(self.field(key.partition(":")[0] + ":unix") or 0)
        if key in ("objectsize", "numparent"):
            return int(self.field(key) or 0)
        return self.field(key).lower() if folds else self.field(key)


def _closed(opener: str, parts: list[str]) -> str:
    name, _, modifier = opener.partition(":")
    if name == "align":
        width = re.search("[0-9]{1,5}", modifier)
        side = ">" if "right" in modifier else "^" if "middle" in modifier else "<"
        return f"{parts[0]:{side}{width[0] if width else 0}}"
    test, _, value = modifier.partition("=")
    holds = (parts[0] == value) == (test == "equals") if test else bool(parts[0].strip())
    return [*parts, "", ""][1 if holds else 2]


def _containing(git: Git, targets: list[str], tips: Iterable[str]) -> set[str]:
    """The tips from which one of the targets can be reached."""
    reaches = dict.fromkeys(targets, True)
    oldest = min(git.objects.commit(oid).time for oid in targets) - 30 * 86400
    pending, entered = list(tips), set()
    while pending:
        git.check()
        commit = git.objects.commit(pending[-1])
        if commit.oid in reaches or commit.oid in entered or commit.time < oldest:
            reaches.setdefault(pending.pop(), any(map(reaches.get, commit.parents)))
        else:
            entered.add(commit.oid)
            pending += [parent for parent in commit.parents if parent not in reaches]
    return {oid for oid, found in reaches.items() if found}


def chosen_refs(
    git: Git, given: Arguments, named: dict[str, str], usual_order: str = ""
) -> list[Ref]:
    """Filtered and sorted by the options."""
    refs = [Ref(git, name, oid) for name, oid in named.items()]
    for key in FILTERS:
        if not (
            targets := [resolve(git, it, "commit" * (key != "points-at")) for it in given.all(key)]
        ):
            continue
        if None in targets:
            problem = f"malformed object name {given.all(key)[targets.index(None)]}"
            raise Fatal(problem) if "merged" in key else Stop(f"error: {problem}", 129)
        wanted = list(filter(None, targets))
        if key == "points-at":
            refs = [it for it in refs if it.oid in wanted or it.field("object") in wanted]
            continue
        tips = {it.oid: tip for it in refs if (tip := peel(git, it.oid, "commit"))}
        if "contains" in key:
            inside = _containing(git, wanted, tips.values())
        elif len(tips) > 20:
            inside = {commit.oid for commit in ancestors(git, wanted)}
        else:
            inside = {
                tip for tip in tips.values() if any(is_ancestor(git, tip, it) for it in wanted)
            }
        refs = [
            it
            for it in refs
            if it.oid in tips and (tips[it.oid] in inside) != key.startswith("no-")
        ]
    folds = "ignore-case" in given
    for key in given.all("sort") or [usual_order or "refname"]:
        refs.sort(
            key=lambda ref: ref.sort_key(key.removeprefix("-"), folds), reverse=key[:1] == "-"
        )
    return sorted(refs, key=lambda ref: ref.name[0] != "(")


def write_refs(git: Git, given: Arguments, refs: list[Ref], usual: str) -> None:
    color = wants_color(git, given, "branch")
    for ref in refs:
        git.say(
            ref.formatted(
                given.get("format", usual), color, shell_quoted if "shell" in given else str
            )
        )
