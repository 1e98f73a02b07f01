"""The plumbing for the index and for the rules about paths."""

from __future__ import annotations

import re
from posixpath import join

from anyshell.gitformat import EXECUTABLE, REGULAR, IndexEntry
from anyshell.gitformat.index import ASSUME_UNCHANGED, SKIP_WORKTREE, in_order
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments, subcommand
from ..core.attributes import Attributes, looks_binary
from ..core.errors import Fatal, Stop, Unsupported
from ..core.ignores import Ignores
from ..core.pathspec import EVERYTHING, Pathspec, in_repository
from ..core.revisions import require
from ..core.scanning import Untracked
from ..core.session import Git
from ..core.staging import ABSENT, Staging, edit_tree, folders_of
from ..core.worktree import Worktree
from ..diffs.pairs import tree_changes
from ..merging.switching import reset_files, reset_index, switch_trees
from .objects import filled


def _endings(data: bytes | None) -> str:
    if data is None or looks_binary(data):
        return "" if data is None else "-text"
    pairs = data.count(b"\r\n")
    return ("none", "crlf", "lf", "mixed")[bool(pairs) + 2 * (data.count(b"\n") > pairs)]


def _endings_line(git: Git, path: str, entry: IndexEntry | None) -> str:
    found = git.the(Attributes).of(path)
    text, eol = found.get("text"), found.get("eol")
    wanted = (
        "-text" if text is False else "text=auto" if text == "auto" else "text" * bool(text or eol)
    )
    wanted += f" eol={eol}" * bool(eol and text is not False)
    stored = git.objects.blob(entry.oid) if entry and entry.mode >> 12 == 8 else None
    present = None if entry and entry.mode >> 12 != 8 else git.files.read(git.root + path)
    return f"i/{_endings(stored):5} w/{_endings(present):5} attr/{wanted:17}\t"


@subcommand(
    "ls-files [<options>] [<file>...]",
    """-c,--cached -d,--deleted -m,--modified -o,--others -i,--ignored -s,--stage -u,--unmerged -z
    -t
    -v --directory --no-empty-directory --exclude-standard -x,--exclude= -X,--exclude-from= --eol
    --error-unmatch --full-name --abbrev[=] --deduplicate --format=""",
)
def ls_files(git: Git, given: Arguments) -> int:
    index, pathspec = git.the(Staging).index, Pathspec.of(git, given.operands or ["."])
    if "ignored" in given and not given.any("others", "cached"):
        raise Fatal("ls-files -i must be used with either -o or -c")
    rules = given.all("exclude") + [
        it for name in given.all("exclude-from") for it in decode(git.read_input(name)).split("\n")
    ]
    ignores = Ignores(git, standard="exclude-standard" in given, extra=rules)
    rows: list[tuple[str, str, int, IndexEntry | None]] = []
    if "others" in given:
        folds = "directory" in given
        found = Untracked(
            git,
            pathspec,
            ignores,
            collapse=folds,
            with_ignored="ignored" in given,
            with_empty=folds and "no-empty-directory" not in given,
        )
        rows += [
            ("?", path, 0, None) for path in (found.ignored if "ignored" in given else found.paths)
        ]
    lists_all = given.any("cached", "stage", "unmerged") or not given.any(
        "others", "deleted", "modified"
    )
    changes = git.the(Worktree).changes(pathspec) if given.any("deleted", "modified") else {}
    for path in pathspec.select(index.paths()):
        if "ignored" in given and not ignores.ignores(path):
            continue
        for stage, entry in index.conflicts.get(path, {}).items() or [(0, index.entries[path])]:
            if lists_all and (stage or "unmerged" not in given):
                tag = "M" if stage else "S" if entry.flags & SKIP_WORKTREE else "H"
                rows.append(
                    (
                        tag.lower() if "v" in given and entry.flags & ASSUME_UNCHANGED else tag,
                        path,
                        stage,
                        entry,
                    )
                )
            if "deleted" in given and changes.get(path) == ABSENT:
                rows.append(("R", path, stage, entry))
            if "modified" in given and (stage or path in changes):
                rows.append(("C", path, stage, entry))
    if "deduplicate" in given and not given.any("stage", "unmerged", "t"):
        rows = list({row[1]: row for row in rows}.values())
    length, is_bare = (
        given.number("abbrev", 0 if "abbrev" in given else 40),
        not given.any("t", "v", "eol"),
    )
    usual = "%(objectmode) %(objectname) %(stage)\t" * given.any("stage", "unmerged") + "%(path)"
    pieces = re.split(r"%\((.*?)\)", given.get("format", usual))
    lines = []
    for tag, path, stage, listed in rows:
        name = path if "full-name" in given else git.relative(path)
        line = name if "z" in given else git.quoted(name)
        if not is_bare and "eol" in given:
            line = _endings_line(git, path, listed) + line
        if listed and pieces != ["", "path", ""]:
            values = {
                "objectmode": f"{listed.mode:06o}",
                "objectname": git.short(listed.oid, length),
            }
            line = filled(pieces, values | {"stage": str(stage), "path": line})
        lines.append(line if is_bare or not given.any("t", "v") else f"{tag} {line}")
    git.say(("\0" if "z" in given else "\n").join([*lines, ""]), "")
    if "error-unmatch" in given and (missing := pathspec.unmatched([row[1] for row in rows])):
        raise Stop(
            f"error: pathspec '{missing[0].word}' did not match any file(s) known to "
            "git\nDid you forget to 'git add'?"
        )
    return 0


def _named_paths(git: Git, given: Arguments, words: list[str]) -> list[str]:
    if "stdin" in given:
        return list(filter(None, decode(git.read_input("-")).split("\0" if "z" in given else "\n")))
    return words


@subcommand(
    "check-ignore [<options>] <pathname>...",
    "-q,--quiet -v,--verbose -n,--non-matching --no-index --stdin -z",
)
def check_ignore(git: Git, given: Arguments) -> int:
    words, count = _named_paths(git, given, given.operands), 0
    if not (words or "stdin" in given):
        raise Fatal("no path specified")
    tracked = [] if "no-index" in given else git.the(Staging).index.paths()
    known = {*tracked, *(folder[:-1] for folder in folders_of(tracked))}
    for word in words:
        path, found = in_repository(git, word), None
        if path not in known:
            found = git.the(Ignores).deciding(
                path, word.endswith("/") or git.process.is_dir(git.root + path)
            )
        if found and found[2].keeps and "verbose" not in given:
            found = None
        count += bool(found)
        if "quiet" not in given and (found or "non-matching" in given):
            fields = (
                [found[1], str(found[2].number), "!" * found[2].keeps + found[2].glob]
                if found
                else [""] * 3
            )
            fields *= "verbose" in given
            if "z" in given:
                git.say("\0".join([*fields, word]), "\0")
            else:
                git.say(":".join(fields) + "\t" * bool(fields) + git.quoted(word))
    return int(not count)


@subcommand("check-attr [-a | <attr>...] [--] <pathname>...", "-a,--all --stdin")
def check_attr(git: Git, given: Arguments) -> None:
    words = given.operands
    cut = 0 if "all" in given else given.dashes or (len(words) if "stdin" in given else 1)
    for word in _named_paths(git, given, words[cut:]):
        found = git.the(Attributes).of(in_repository(git, word))
        first = [name for name in ("binary", "diff", "merge", "text") if name in found]
        for name in words[:cut] or [
            it for it in dict.fromkeys([*first, *found]) if found[it] is not None
        ]:
            value = found.get(name)
            git.say(f"{git.quoted(word)}: {name}: {_STATES.get(value, value)}")


_STATES: dict[object, object] = {True: "set", False: "unset", None: "unspecified"}


def _update(git: Git, given: Arguments, path: str) -> None:
    staging = git.the(Staging)
    entry = staging.index.entries.get(path)
    marks = [
        (key, flag)
        for key, flag in (("assume-unchanged", ASSUME_UNCHANGED), ("skip-worktree", SKIP_WORKTREE))
        if given.any(key, f"no-{key}")
    ]
    for key, flag in marks:
        if entry is None:
            raise Fatal(f"Unable to mark file {path}")
        staging.index.set(path, entry._replace(flags=entry.flags & ~flag | flag * (key in given)))
    if marks:
        return
    if "force-remove" in given:
        staging.index.remove(path)
        return
    is_there = git.the(Worktree).item(path) != ABSENT
    if ("add" not in given and path not in staging.index) if is_there else "remove" not in given:
        problem = (
            "cannot add to the index - missing --add option?"
            if is_there
            else "does not exist and --remove not passed"
        )
        raise Stop(f"error: {path}: {problem}\nfatal: Unable to process path {path}", 128)
    git.the(Worktree).stage(path)
    if "chmod" in given and is_there:
        staging.put(
            path, (EXECUTABLE if given["chmod"] == "+x" else REGULAR, staging.item(path)[1])
        )


@subcommand(
    "update-index [<options>] [--] [<file>...]",
    "--add --remove --force-remove --refresh --really-refresh -q --chmod= "
    "--assume-unchanged --skip-worktree --cacheinfo= --stdin -z",
)
def update_index(git: Git, given: Arguments) -> int:
    staging, words, stale = git.the(Staging), given.operands, []
    for text in given.all("cacheinfo"):
        fields = text.split(",", 2) if "," in text else [text, *words[:2]]
        words = words if "," in text else words[2:]
        if (
            len(fields) != 3
            or fields[0] not in ("100644", "100755", "120000", "160000")
            or not re.fullmatch("[0-9a-f]{40}", fields[1])
        ):
            raise Stop("error: option 'cacheinfo' expects <mode>,<sha1>,<path>", 129)
        staging.put(fields[2], (int(fields[0], 8), fields[1]))
    for word in _named_paths(git, given, words):
        _update(git, given, in_repository(git, word))
    if given.any("refresh", "really-refresh"):
        stale = in_order([*git.the(Worktree).changes(), *staging.index.conflicts]) * (
            "q" not in given
        )
    for path in stale:
        git.say(f"{path}: needs {'merge' if path in staging.index.conflicts else 'update'}")
    staging.save()
    return int(bool(stale))


@subcommand(
    "read-tree [--empty | [--reset | -m] [-u] [--prefix=<prefix>] <tree-ish>]",
    "--empty --reset -m -u --prefix=",
)
def read_tree(git: Git, given: Arguments) -> None:
    trees = [require(git, it, "tree", "Not a valid object name {}") for it in given.operands]
    if trees[1:]:
        raise Unsupported("read-tree with more than one tree")
    staging, tree = git.the(Staging), trees[0] if trees else git.tree_of(None)
    if "prefix" in given:
        files = tree_changes(git, git.tree_of(None), tree)
        tree = edit_tree(
            git, staging.write_tree(), {join(given["prefix"], it.path): it.new for it in files}
        )
    if "u" not in given:
        reset_index(git, tree, EVERYTHING)
    elif "reset" in given:
        reset_files(git, tree, EVERYTHING)
    else:
        switch_trees(git, staging.tree(), tree, "merge")
    staging.save()
