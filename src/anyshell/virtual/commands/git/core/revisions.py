"""The ways to name an object that gitrevisions(7) lists."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from anyshell.gitformat import NO_OBJECT
from anyshell.virtual.patterns import ERE, compile_regex

from .ancestry import ancestors, merge_bases
from .arguments import Arguments
from .dates import rough_date
from .errors import Fatal
from .names import full_names, upstream_of
from .pathspec import in_repository
from .session import Git
from .staging import ABSENT, Staging, item_at

_BEFORE_COLON = re.compile(r"(?:[^:{]|\{[^}]*\})*+:")
_BASE = re.compile(r"(?:[^~^{]|\{[^}]*\})*+")
_STEP = re.compile(r"\^\{([^}]*)\}|([~^])([0-9]{0,9})")
_AT = re.compile(r"(.*?)@\{([^}]*)\}")
_HEX = re.compile(r"(?:.+-g)?([0-9a-fA-F]{4,40})")
_SEPARATE = (
    "Use '--' to separate paths from revisions, like this:\n"
    "'git <command> [<revision>...] -- [<file>...]'"
)


def peel(git: Git, oid: str | None, kind: str) -> str | None:
    """The object of a kind that a tag or commit leads to. "" stands for any but a tag."""
    if oid is None or kind == "object":
        return oid if oid and oid in git.objects else None
    if oid not in git.objects:
        return None
    if kind == "tag":
        return oid if git.objects.kind(oid) == kind else None
    found, oid = git.objects.peel(oid)
    if (found, kind) == ("commit", "tree"):
        return git.tree_of(oid)
    return oid if kind in ("", found) else None


def previous_checkout(git: Git, steps: int) -> str | None:
    moves = (
        re.match(r"checkout: moving from (\S+) to ", entry.message)
        for entry in reversed(git.refs.log("HEAD"))
    )
    left = [move[1] for move in moves if move]
    return left[steps - 1] if 0 < steps <= len(left) else None


def expand_name(git: Git, name: str) -> str:
    """Spells out `@`, `@{-1}` and `@{upstream}`."""
    if name == "@":
        return "HEAD"
    if found := _AT.fullmatch(name):
        branch, selector = found[1], found[2].lower()
        if not branch and re.fullmatch("-[0-9]{1,9}", selector):
            return previous_checkout(git, -int(selector)) or name
        if selector in ("u", "upstream", "push"):
            branch = git.branch if branch in ("", "@", "HEAD") else branch
            if branch is None:
                raise Fatal("HEAD does not point to a branch")
            if upstream := upstream_of(git, branch):
                return upstream
            if not git.refs.get(f"refs/heads/{branch}"):
                raise Fatal(f"no such branch: '{branch}'")
            raise Fatal(f"no upstream configured for branch '{branch}'")
    return name


def ref_named(git: Git, name: str) -> str | None:
    return next(full_names(git, expand_name(git, name)), None)


def _from_log(git: Git, name: str, selector: str) -> str | None:
    ref = ref_named(git, name) if name else git.refs.follow("HEAD")[0]
    entries = git.refs.log(ref) if ref else []
    if not entries:
        return None
    if selector.isascii() and selector.isdigit() and len(selector) < 9:
        values = [entry.new for entry in reversed(entries)] + [entries[0].old]
        if int(selector) >= len(values) or values[int(selector)] == NO_OBJECT:
            raise Fatal(f"log for '{name or git.branch}' only has {len(entries)} entries")
        return values[int(selector)]
    when = rough_date(selector, git.env)
    first = entries[0].new if entries[0].old == NO_OBJECT else entries[0].old
    return next((entry.new for entry in reversed(entries) if entry.who.time <= when), first)


def _base(git: Git, name: str, kind: str) -> str | None:
    digits = _HEX.fullmatch(name)
    if digits and len(name) == len(digits[1]) == 40:
        return name.lower()
    if ref := ref_named(git, name):
        return git.refs.get(ref)
    if digits:
        found = git.objects.ids(digits[1].lower())
        if len(found) > 1 and kind:
            found = {oid for oid in found if peel(git, oid, kind)}
        if len(found) > 1:
            git.warn(f"error: short object ID {digits[1]} is ambiguous")
        return found.pop() if len(found) == 1 else None
    if (expanded := expand_name(git, name)) != name:
        return _base(git, expanded, kind)
    at = _AT.fullmatch(name)
    return _from_log(git, at[1], at[2]) if at and not at[2].startswith("-") else None


def _search(git: Git, tips: Iterable[str | None], pattern: str) -> str | None:
    negated = pattern.startswith("!-")
    regex = compile_regex(pattern[2:] if negated else pattern.removeprefix("!"), ERE)
    commits = ancestors(git, filter(None, (peel(git, tip, "commit") for tip in tips)))
    return next((it.oid for it in commits if bool(regex.search(it.message)) != negated), None)


def split_path(git: Git, text: str) -> tuple[str, str] | None:
    """The two parts of `REVISION:PATH`."""
    found = _BEFORE_COLON.match(text)
    if found is None or text.startswith(":/"):
        return None
    revision, path = found[0][:-1], text[found.end() :]
    if not revision and re.match("[0-3]:", path):
        revision, path = f":{path[0]}", path[2:]
    return revision, in_repository(git, path) if re.match(r"\.\.?/", path) else path


def resolve(git: Git, text: str, kind: str = "") -> str | None:
    """The id that `text` names, if any. With a `kind`, the object of that kind it leads to."""
    oid: str | None
    if text.startswith(":/"):
        oid = _search(git, [git.head, *git.refs.all().values()], text[2:])
    elif parts := split_path(git, text):
        revision, path = parts
        if revision in ("", ":0"):
            item = git.the(Staging).item(path)
        elif revision[0] == ":":
            entry = git.the(Staging).index.conflicts.get(path, {}).get(int(revision[1]))
            item = entry.item if entry else ABSENT
        else:
            tree = resolve(git, revision, "tree")
            item = item_at(git, tree, path) if tree else ABSENT
        oid = None if item == ABSENT else item[1]
    else:
        at = _BASE.match(text).end()  # type: ignore[union-attr]
        oid = _base(git, text[:at], "commit" if at < len(text) else kind) if at else None
        while oid and at < len(text):
            if not (step := _STEP.match(text, at)):
                return None
            oid, at = _step(git, oid, step), step.end()
    return peel(git, oid, kind) if kind else oid


def _step(git: Git, start: str, step: re.Match[str]) -> str | None:
    if step[1] is not None:
        return (
            _search(git, [start], step[1][1:]) if step[1][:1] == "/" else peel(git, start, step[1])
        )
    oid, number = peel(git, start, "commit"), int(step[3] or 1)
    for place in (0 for _ in range(number)) if step[2] == "~" else [number - 1] * bool(number):
        git.check()
        parents = git.objects.commit(oid).parents if oid else []
        if place >= len(parents):
            return None
        oid = parents[place]
    return oid


def unknown(git: Git, word: str) -> Fatal:
    """The error for a word that names neither a revision nor a file."""
    if parts := split_path(git, word):
        revision, path = parts
        on_disk = git.process.exists(git.absolute(path), False)
        if revision[:1] in ("", ":"):
            if on_disk:
                return Fatal(f"path '{path}' exists on disk, but not in the index")
            return Fatal(f"path '{path}' does not exist (neither on disk nor in the index)")
        if not resolve(git, revision, "tree"):
            return Fatal(f"invalid object name '{revision}'.")
        if git.prefix and resolve(git, f"{revision}:{git.prefix}{path}"):
            return Fatal(
                f"path '{git.prefix}{path}' exists, but not '{path}'\n"
                f"hint: Did you mean '{revision}:{git.prefix}{path}' aka '{revision}:./{path}'?"
            )
        problem = "exists on disk, but not in" if on_disk else "does not exist in"
        return Fatal(f"path '{path}' {problem} '{revision}'")
    return Fatal(
        f"ambiguous argument '{word}': unknown revision or path not in the working tree.\n"
        + _SEPARATE
    )


def require(git: Git, text: str, kind: str = "", complaint: str = "") -> str:
    """As `resolve`. In the `complaint` about a bad name, `{}` is the name."""
    oid = resolve(git, text, kind)
    if oid is None:
        raise Fatal(complaint.format(text)) if complaint else unknown(git, text)
    return oid


class Tip(NamedTuple):
    """One end of a range of commits."""

    oid: str
    name: str
    excluded: bool = False
    side: str = ""
    """`<` or `>` in `A...B`, and `=` for a merge base of the two."""


def tips_of(git: Git, word: str) -> list[Tip] | None:
    """What a revision or a range stands for, or `None` if the word is neither."""
    if found := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", word):
        first, last = found[1] or "HEAD", found[3] or "HEAD"
        kind = "commit" if found[2] == "..." else ""
        left = resolve(git, first, kind) if word != ".." else None
        if left and (right := resolve(git, last, kind)):
            if not kind:
                return [Tip(left, first, True), Tip(right, last)]
            bases = [Tip(oid, oid, True, "=") for oid in merge_bases(git, left, right)]
            return [*bases, Tip(left, first, side="<"), Tip(right, last, side=">")]
    if found := re.fullmatch(r"(.+)\^([@!]|-[0-9]{0,9})", word):
        if not (oid := resolve(git, found[1], "commit")):
            return None
        parents = git.objects.commit(oid).parents
        if found[2] == "@":
            return [Tip(parent, word) for parent in parents]
        if found[2] != "!":
            parents = parents[int(found[2][1:] or 1) - 1 :][:1]
        return [*(Tip(parent, word, True) for parent in parents), Tip(oid, found[1])]
    name = word.removeprefix("^")
    oid = resolve(git, name)
    if oid and oid not in git.objects:
        raise Fatal(f"bad object {name}")
    return [Tip(oid, name, name != word)] if oid else None


def may_be_path(git: Git, word: str) -> bool:
    return bool(re.search(r"[*?\[]|^:[(!^/]", word)) or git.process.exists(
        git.absolute(word), False
    )


def split_operands(git: Git, arguments: Arguments) -> tuple[list[list[Tip]], list[str]]:
    """The revisions that the first operands name, and the paths that follow."""
    words, dashes = arguments.operands, arguments.dashes
    revisions = []
    for at, word in enumerate(words[:dashes]):
        tips = tips_of(git, word)
        if tips is None:
            if dashes is not None or word.startswith("^"):
                raise Fatal(f"bad revision '{word}'")
            for path in words[at:]:
                if not may_be_path(git, path):
                    raise unknown(git, path)
            break
        if dashes is None and git.top and git.process.exists(git.absolute(word), False):
            raise Fatal(f"ambiguous argument '{word}': both revision and filename\n{_SEPARATE}")
        revisions.append(tips)
    return revisions, words[len(revisions) :]
