"""Merging two trees that came from a third."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from anyshell.gitformat import EMPTY_BLOB, EMPTY_TREE, GITLINK, TREE, Commit, Item, Person
from anyshell.linediff import lines_of
from anyshell.linediff.gitstyle import compare_as_git
from anyshell.linediff.merging import merge_lines
from anyshell.virtual.lib.streams import encode

from ..core.ancestry import merge_bases
from ..core.attributes import Attributes
from ..core.errors import Fatal, Unsupported
from ..core.session import Git
from ..core.staging import ABSENT, Staging, edit_tree, item_at
from ..diffs.pairs import staged_changes, tree_changes
from ..diffs.renames import Renames, configured_renames, with_renames
from ..diffs.settings import SPACE_KEYS
from .switching import WouldLoseWork, switch_trees

Labels = tuple[str, str, str]
"""The names of the base, our side and theirs."""
Versions = tuple[Item, Item, Item]
_NOBODY = Person("", "", 0, "+0000")


class Strategy:
    """The words of `-X`."""

    def __init__(self, git: Git, words: Iterable[str] = ()) -> None:
        self.favor, self.algorithm, self.key = "", "histogram", None
        self.renames = configured_renames(git, "merge.renames") and Renames(limit=7000)
        self.style = git.config.get("merge.conflictstyle", "merge")
        for word in words:
            name, _, value = word.partition("=")
            if word in ("ours", "theirs"):
                self.favor = word
            elif word in SPACE_KEYS:
                self.key = SPACE_KEYS[word]
            elif word in ("patience", "histogram") or name == "diff-algorithm":
                self.algorithm = value or word
            elif word in ("no-renames", "find-renames"):
                self.renames = Renames() if word == "find-renames" else None
            elif name in ("renormalize", "subtree", "find-renames", "rename-threshold"):
                raise Unsupported(f"-X {word}")
            else:
                raise Fatal(f"unknown strategy option: -X{word}")


def merge_texts(
    git: Git, texts: Iterable[bytes], labels: Labels, how: Strategy, favor: str = "", size: int = 7
) -> tuple[bytes, int]:
    compare = partial(
        compare_as_git, algorithm=how.algorithm, by_indentation=False, key=how.key, poll=git.check
    )
    base, ours, theirs = map(lines_of, texts)
    names = encode(labels[0]), encode(labels[1]), encode(labels[2])
    favor = favor or how.favor
    return merge_lines(
        base, ours, theirs, compare, names, style=how.style, favor=favor, marker_size=size
    )


class Merged(NamedTuple):
    tree: str
    """As it is checked out, with markers in the files that have conflicts."""
    conflicts: dict[str, Versions]
    messages: list[str]


class _Merge:
    def __init__(
        self, git: Git, trees: list[str], labels: Labels, how: Strategy, depth: int
    ) -> None:
        self._git, self._trees, self._labels, self._how, self._depth = (
            git,
            trees,
            labels,
            how,
            depth,
        )
        self._result: dict[str, Item] = {}
        self._conflicts: dict[str, Versions] = {}
        self._messages: list[tuple[str, str]] = []

    def _at(self, side: int, path: str) -> Item:
        item = item_at(self._git, self._trees[side], path)
        return ABSENT if item[0] == TREE else item

    def _say(self, path: str, message: str) -> None:
        self._messages.append((path, message))

    def run(self) -> Merged:
        git, trees = self._git, self._trees
        ours, theirs = (tree_changes(git, trees[0], tree) for tree in trees[1:])
        touched = [{pair.path for pair in pairs} for pairs in (ours, theirs)]
        files = {path: [self._at(n, path) for n in range(3)] for path in touched[0] & touched[1]}
        for _, _, path, old, new, _ in theirs:
            files.setdefault(path, [old, old, new])
        renames: list[dict[str, str]] = [{}, {}]
        for side, pairs in enumerate((ours, theirs)):
            added = {it.path.rpartition("/")[0] for it in (theirs, ours)[side] if it.status == "A"}
            gone = (it.path for it in pairs if it.status == "D")
            if any(it in touched[1 - side] or it.rpartition("/")[0] in added for it in gone):
                real = [pair for pair in pairs if EMPTY_BLOB not in (pair.old[1], pair.new[1])]
                found = with_renames(git, real, self._how.renames)
                renames[side] = {it.old_path: it.path for it in found if it.status == "R"}
        names = self._follow_renames(files, renames)
        for side, pairs in ((1, ours), (2, theirs)):
            self._follow_folders(
                files, renames[2 - side], [it.path for it in pairs if it.status == "A"], side
            )
        for path, (base, left, right) in files.items():
            git.check()
            self._settle(path, (base, left, right), names.get(path))
        self._move_files_from_folders([it.path for it in (*ours, *theirs) if it.status == "A"])
        tree = edit_tree(git, trees[1], self._result)
        self._messages.sort(key=lambda each: encode(each[0]))
        return Merged(tree, self._conflicts, [message for _, message in self._messages])

    def _follow_renames(
        self, files: dict[str, list[Item]], renames: list[dict[str, str]]
    ) -> dict[str, Labels]:
        """Gathers a renamed file's versions under its new name, and gives its three paths."""
        names: dict[str, Labels] = {}
        labels = self._labels
        for old in sorted({*renames[0], *renames[1]}):
            paths = old, renames[0].get(old, old), renames[1].get(old, old)
            base, left, right = versions = [self._at(n, paths[n]) for n in range(3)]
            side = 1 if paths[1] != old else 2
            new, other = paths[side], 3 - side
            files[old] = [ABSENT] * 3
            self._result[old] = ABSENT
            if len(set(paths)) == 3:
                item = self._merge_contents(old, (base, left, right), paths, 1)[0]
                self._say(
                    old,
                    f"CONFLICT (rename/rename): {old} renamed to {paths[1]} in {labels[1]} "
                    f"and to {paths[2]} in {labels[2]}.",
                )
                self._conflicts[old] = base, ABSENT, ABSENT
                self._conflicts[paths[1]] = ABSENT, item, ABSENT
                self._conflicts[paths[2]] = ABSENT, ABSENT, item
                files[paths[1]] = files[paths[2]] = [item] * 3
                self._result[paths[1]] = self._result[paths[2]] = item
                continue
            rival = self._at(other, new) if paths[other] == old else ABSENT
            if versions[other] == ABSENT:
                self._say(
                    new,
                    f"CONFLICT (rename/delete): {old} renamed to {new} in {labels[side]}, "
                    f"but deleted in {labels[other]}.",
                )
                if rival == ABSENT:
                    self._conflicts[new] = base, left, right
                    self._result[new] = versions[side]
            elif rival != ABSENT:
                versions[side] = self._merge_contents(old, (base, left, right), paths, 1)[0]
            if rival != ABSENT:
                versions[0], versions[other] = ABSENT, rival
            elif paths[1] != paths[2]:
                names[new] = paths
            files[new] = versions
        return names

    def _follow_folders(
        self, files: dict[str, list[Item]], renames: dict[str, str], added: list[str], side: int
    ) -> None:
        """A file that one side added to a folder goes where the other side moved the folder."""
        setting = self._git.config.get("merge.directoryrenames", "conflict")
        votes: dict[str, Counter[str]] = {}
        for old, new in renames.items() if setting != "false" and not self._depth else ():
            while "/" in old:
                old, new = old.rpartition("/")[0], new.rpartition("/")[0]
                votes.setdefault(old, Counter())[new] += 1
                if old.rpartition("/")[2] != new.rpartition("/")[2]:
                    break
        for path in added if votes else ():
            folder = path.rpartition("/")[0]
            if folder not in votes or item_at(self._git, self._trees[3 - side], folder)[0] == TREE:
                continue
            ranked = votes[folder].most_common(2)
            new = (ranked[0][0] + path[len(folder) :]).removeprefix("/")
            is_tied = len(ranked) > 1 and ranked[0][1] == ranked[1][1]
            if is_tied or self._at(1, new) != ABSENT or self._at(2, new) != ABSENT:
                continue
            item = self._at(side, path)
            versions = files.pop(path, None) or [ABSENT, item, ABSENT]
            self._result[path], self._result[new] = ABSENT, versions[side]
            what = (
                f"{path} added in {self._labels[side]} inside a directory that was renamed in "
                f"{self._labels[3 - side]}"
            )
            if setting == "true":
                self._say(new, f"Path updated: {what}; moving it to {new}.")
            else:
                advice = f"suggesting it should perhaps be moved to {new}."
                self._say(new, f"CONFLICT (file location): {what}, {advice}")
                self._conflicts[new] = versions[0], versions[1], versions[2]

    def _settle(self, path: str, versions: Versions, paths: Labels | None) -> None:
        base, ours, theirs = versions
        labels, result = self._labels, self._result
        if theirs in (base, ours):
            result.setdefault(path, ours)
        elif ours == base:
            result.setdefault(path, theirs)
        elif ABSENT in (ours, theirs):
            kept = 1 if theirs == ABSENT else 2
            result[path] = base if self._depth else versions[kept]
            self._conflicts[path] = versions
            self._say(
                path,
                f"CONFLICT (modify/delete): {path} deleted in {labels[3 - kept]} and modified in "
                f"{labels[kept]}.  Version {labels[kept]} of {path} left in tree.",
            )
        elif ours[0] >> 12 != theirs[0] >> 12:
            moved = 1 if ours[0] >> 12 == 8 else 2
            other = self._spare_name(path, moved)
            result[path], result[other] = versions[3 - moved], versions[moved]
            for name, side in ((other, moved), (path, 3 - moved)):
                stages = [
                    base if base[0] >> 12 == versions[side][0] >> 12 else ABSENT,
                    ABSENT,
                    ABSENT,
                ]
                stages[side] = versions[side]
                self._conflicts[name] = stages[0], stages[1], stages[2]
            self._say(
                path,
                f"CONFLICT (distinct types): {path} had different types on each side; "
                "renamed one of them so each can be recorded somewhere.",
            )
        else:
            result[path], is_clean = self._merge_contents(path, versions, paths)
            if not is_clean:
                kind = "submodule" if ours[0] == GITLINK else "content" if base[0] else "add/add"
                self._say(path, f"CONFLICT ({kind}): Merge conflict in {path}")
                self._conflicts[path] = versions

    def _merge_contents(
        self, path: str, versions: Versions, paths: Labels | None, extra: int = 0
    ) -> tuple[Item, bool]:
        git, how = self._git, self._how
        base, ours, theirs = versions
        mode = theirs[0] if ours[0] == base[0] else ours[0]
        is_clean = base[0] in (ours[0], theirs[0]) or ours[0] == theirs[0]
        if theirs[1] in (base[1], ours[1]) or ours[1] == base[1]:
            return (mode, theirs[1] if ours[1] == base[1] else ours[1]), is_clean
        favored = {"ours": ours, "theirs": theirs}.get(how.favor)
        if mode >> 12 != 8 or ours[0] >> 12 != theirs[0] >> 12:
            return favored or ours, favored is not None
        labels = self._labels
        if paths:
            labels = f"{labels[0]}:{paths[0]}", f"{labels[1]}:{paths[1]}", f"{labels[2]}:{paths[2]}"
        texts = [git.objects.blob(oid) if kind >> 12 == 8 else b"" for kind, oid in versions]
        driver = git.the(Attributes).of(path).get("merge")
        if git.config.get(f"merge.{driver}.driver") not in ("", "true"):
            raise Unsupported(f"the merge driver '{driver}' (for {path})")
        if git.config.get(f"merge.{driver}.driver"):
            favored, driver = ours, False
        if driver in (False, "binary") or any(b"\0" in text[:8000] for text in texts):
            if not favored:
                self._say(
                    path,
                    f"warning: Cannot merge binary files: {path} ({labels[1]} vs. {labels[2]})",
                )
            oid, conflicts = (
                (favored or (base if self._depth and base[0] else ours))[1],
                int(not favored),
            )
        else:
            favor, size = "union" * (driver == "union"), 7 + 2 * self._depth + extra
            data, conflicts = merge_texts(git, texts, labels, how, favor, size)
            oid = git.objects.write("blob", data)
        self._say(path, f"Auto-merging {path}")
        return (mode, oid), is_clean and not conflicts

    def _spare_name(self, path: str, side: int) -> str:
        name = f"{path}~{self._labels[side].replace('/', '_')}"
        while name in self._result or any(self._at(n, name) != ABSENT for n in (1, 2)):
            name += "_0"
        return name

    def _move_files_from_folders(self, added: list[str]) -> None:
        """A file gives way where the result has a folder of the same name."""
        result, folders = self._result, set()
        for path in (*added, *result):
            if result.get(path) != ABSENT:
                while (path := path.rpartition("/")[0]) and path not in folders:
                    folders.add(path)
        for path in sorted(folders):
            item = result[path] if path in result else self._at(1, path)
            if item != ABSENT:
                side = 1 if self._at(1, path) != ABSENT else 2
                name = self._spare_name(path, side)
                result[path], result[name] = ABSENT, item
                alone = (ABSENT, item, ABSENT) if side == 1 else (ABSENT, ABSENT, item)
                self._conflicts[name] = self._conflicts.pop(path, alone)
                later = [
                    text.replace(f" {path} ", f" {name} ")
                    for at, text in self._messages
                    if at == path
                ]
                self._messages = [each for each in self._messages if each[0] != path]
                self._say(
                    name,
                    f"CONFLICT (file/directory): directory in the way of {path} from "
                    f"{self._labels[side]}; moving it to {name} instead.",
                )
                self._messages += [(name, text) for text in later]


def merge_trees(
    git: Git, trees: list[str], labels: Labels, how: Strategy, depth: int = 0
) -> Merged:
    """`trees` are the base, ours and theirs."""
    return _Merge(git, trees, labels, how, depth).run()


def merge_commits(
    git: Git, ours: str, theirs: str, names: tuple[str, str], how: Strategy, depth: int = 0
) -> Merged:
    """Where they have several merge bases, those are merged first."""
    bases = merge_bases(git, ours, theirs)[::-1]
    label = (
        "merged common ancestors" if bases[1:] else git.short(bases[0]) if bases else "empty tree"
    )
    base = bases[0] if bases else None
    for other in bases[1:]:
        assert base is not None
        inner = "Temporary merge branch 1", "Temporary merge branch 2"
        tree = merge_commits(git, base, other, inner, Strategy(git), depth + 1).tree
        base = git.objects.hold("commit", Commit.format(tree, [base, other], _NOBODY, _NOBODY, ""))
    trees = [git.tree_of(base) if base else EMPTY_TREE, git.tree_of(ours), git.tree_of(theirs)]
    return merge_trees(git, trees, (label, *names), how, depth)


def require_nothing_staged(git: Git) -> None:
    if staged := staged_changes(git, git.tree_of(git.head)):
        raise WouldLoseWork(
            "error: Your local changes to the following files would be overwritten by merge:\n  "
            + " ".join(pair.path for pair in staged)
        )


def check_out_merge(git: Git, ours: str, merged: Merged, *, quiet: bool = False) -> None:
    """Moves from the tree `ours` to the result, and enters its conflicts in the index."""
    staging = git.the(Staging)
    switch_trees(git, ours, merged.tree, "merge")
    for path, versions in merged.conflicts.items():
        staging.index.set_conflict(path, (None if it == ABSENT else it for it in versions))
    staging.save()
    for message in () if quiet else merged.messages:
        git.say(message)
