"""Applies patches: all of them, or none."""

from __future__ import annotations

from collections.abc import Iterator
from stat import S_IFDIR

from anyshell.gitformat import EXECUTABLE, GITLINK, REGULAR, SYMLINK, Item, object_id
from anyshell.gitformat.packs import apply_delta
from anyshell.linediff import lines_of
from anyshell.virtual.lib.streams import encode

from ..core.arguments import Arguments
from ..core.dates import counted
from ..core.errors import Stop
from ..core.revisions import resolve
from ..core.session import Git
from ..core.staging import ABSENT, Staging, check_path
from ..core.worktree import Worktree
from ..diffs.settings import SPACE_KEYS
from .patch_reader import FilePatch, Fragment
from .trees import Strategy, Versions, merge_texts

File = tuple[int, bytes]
"""A mode and content."""


class _Misfit(Exception):
    pass


def _outwards(start: int, last: int) -> Iterator[int]:
    start = min(start, last)
    yield start
    for distance in range(1, last + 1):
        yield from (at for at in (start + distance, start - distance) if 0 <= at <= last)


class Application:
    """`given` has the options of `git apply`."""

    def __init__(self, git: Git, given: Arguments) -> None:
        self._git, self._given = git, given
        self._uses_index = given.any("index", "cached", "3way")
        self._verbose = given.any("verbose", "reject") and "quiet" not in given
        loose = given.any("ignore-whitespace", "ignore-space-change")
        self._key = SPACE_KEYS["ignore-space-change"] if loose else None
        if given.get("whitespace") in ("fix", "strip"):
            self._key = self._key or bytes.rstrip
        self._files: dict[str, File | None] = {}
        self._rejects: dict[int, list[int]] = {}
        self.conflicts: dict[str, Versions] = {}

    def _current(self, path: str) -> File | None:
        git = self._git
        if path in self._files:
            return self._files[path]
        if self._uses_index:
            mode, oid = item = git.the(Staging).item(path)
            if mode == GITLINK:
                return mode, b"Subproject commit %b\n" % oid.encode()
            if (
                mode
                and "cached" not in self._given
                and git.the(Worktree).item(path) not in (item, ABSENT)
            ):
                raise _Misfit(f"{path}: does not match index")
            return (mode, git.objects.blob(oid)) if mode else None
        worktree = git.the(Worktree)
        status = worktree.status_of(path)
        if status is None or status.kind == S_IFDIR:
            return None
        mode = (
            SYMLINK if status.kind == SYMLINK else EXECUTABLE if status.st_mode & 0o100 else REGULAR
        )
        return mode, worktree.read(path, status)

    def _place(
        self, lines: list[bytes], taken: list[bool], fragment: Fragment
    ) -> tuple[int, int, int] | None:
        """Where a hunk fits, and how many lines of context were dropped before and after it."""
        marks, key = b"".join(mark for mark, _ in fragment.lines), self._key
        leading, trailing = len(marks) - len(marks.lstrip()), len(marks) - len(marks.rstrip())
        exact = "unidiff-zero" not in self._given
        at_start, at_end = fragment.old_start <= exact, exact and not trailing
        old, haystack = fragment.side(b"+"), lines
        if key:
            old, haystack = list(map(key, old)), list(map(key, lines))
        least, head, tail = self._given.number("C", len(marks)), 0, 0
        while True:
            wanted = old[head : len(old) - tail]
            last = len(lines) - len(wanted)
            guess = 0 if at_start else last if at_end else max(0, fragment.new_start - 1) + head
            for at in () if last < 0 else [guess] if at_start or at_end else _outwards(guess, last):
                end = at + len(wanted)
                if (not wanted or haystack[at] == wanted[0]) and (at == last or not at_end):
                    self._git.check()
                    if haystack[at:end] == wanted and not any(taken[at:end]):
                        return at, head, tail
            if leading - head <= least and trailing - tail <= least:
                return None
            if at_start or at_end:
                at_start = at_end = False
            else:
                before, after = leading - head, trailing - tail
                head, tail = head + (before >= after), tail + (after >= before)

    def _patched(self, patch: FilePatch, data: bytes) -> bytes:
        git, name = self._git, patch.old_path or patch.path
        if patch.is_binary:
            if len(patch.oid) < 40:
                raise _Misfit(f"cannot apply binary patch to '{name}' without full index line")
            if patch.old_path and object_id("blob", data) != patch.old_oid:
                raise _Misfit(
                    f"the patch applies to '{name}', which does not match the current contents."
                )
            if not patch.binary:
                return git.objects.blob(patch.oid) if patch.path else b""
            kind, payload = patch.binary[0]
            return payload if kind == b"literal" else apply_delta(data, payload, git.admit)
        lines = lines_of(data)
        taken = [False] * len(lines)
        for number, fragment in enumerate(patch.fragments, 1):
            place = self._place(lines, taken, fragment)
            if place is None:
                if self._verbose:
                    wanted = b"".join(fragment.side(b"+")).decode(errors="surrogateescape")
                    git.warn(f"error: while searching for:\n{wanted}")
                git.warn(f"error: patch failed: {name}:{fragment.old_start}")
                if "reject" not in self._given:
                    raise _Misfit(f"{name}: patch does not apply")
                self._rejects.setdefault(id(patch), []).append(number)
                continue
            at, head, tail = place
            new, end = [], at
            for mark, text in fragment.lines[head : len(fragment.lines) - tail]:
                if mark != b"-":
                    new.append(text if mark == b"+" else lines[end])
                end += mark != b"+"
            lines[at:end], taken[at:end] = new, [True] * len(new)
            if self._verbose and (offset := at - head - max(0, fragment.new_start - 1)):
                shift = f"{offset} line{'s' * (offset != 1)}"
                git.warn(f"Hunk #{number} succeeded at {at + 1} (offset {shift}).")
        return b"".join(lines)

    def _merged(self, patch: FilePatch, mode: int, data: bytes) -> bytes | None:
        git = self._git
        if not (patch.old_path and patch.path and patch.fragments):
            return None
        base = resolve(git, patch.old_oid, "blob") if patch.old_oid else None
        if base is None:
            git.warn("error: repository lacks the necessary blob to perform 3-way merge.")
            git.warn("Falling back to direct application...")
            return None
        texts = [git.objects.blob(base), data, self._patched(patch, git.objects.blob(base))]
        how = Strategy(git, ["diff-algorithm=myers"])
        merged, conflicts = merge_texts(git, texts, ("base", "ours", "theirs"), how)
        if conflicts:
            first, ours, theirs = ((mode, git.objects.write("blob", text)) for text in texts)
            self.conflicts[patch.path] = first, ours, theirs
        git.warn(f"Applied patch to '{patch.path}' {'with conflicts' if conflicts else 'cleanly'}.")
        return merged

    def _check(self, patch: FilePatch, leaving: set[str]) -> None:
        where = "index" if self._uses_index else "working directory"
        old = self._current(patch.old_path) if patch.old_path else (REGULAR, b"")
        if old is None and not patch.is_git and not any(it.side(b"+") for it in patch.fragments):
            patch.old_path, old = "", (REGULAR, b"")
        if old is None:
            problem = "does not exist in index" if self._uses_index else "No such file or directory"
            raise _Misfit(f"{patch.old_path}: {problem}")
        if patch.path and patch.path != patch.old_path and patch.path not in leaving:
            if self._current(patch.path):
                raise _Misfit(f"{patch.path}: already exists in {where}")
            if "cached" not in self._given and patch.path not in self._files:
                self._check_place(patch.path, leaving)
        data = self._merged(patch, *old) if "3way" in self._given else None
        data = self._patched(patch, old[1]) if data is None else data
        if data and not patch.path:
            raise _Misfit(
                f"removal patch leaves file contents\nerror: {patch.name}: patch does not apply"
            )
        if patch.old_path and patch.moves != "copy":
            self._files[patch.old_path] = None
        if patch.path:
            mode = patch.mode if patch.mode and patch.mode != patch.old_mode else old[0]
            if mode not in (SYMLINK, GITLINK):
                mode = EXECUTABLE if mode & 0o100 else REGULAR
            self._files[patch.path] = mode, data

    def _check_place(self, path: str, leaving: set[str]) -> None:
        """Nothing that the patch does not remove may be in the way of a new file."""
        worktree, place = self._git.the(Worktree), path
        while not worktree.is_folder(place[: place.rfind("/") + 1]):
            place = place.rpartition("/")[0]
        status = worktree.status_of(place)
        if status is None or place in leaving:
            return
        if status.kind == SYMLINK and place != path:
            raise _Misfit(f"affected file '{path}' is beyond a symbolic link")
        inside = self._git.files.list(worktree.root + place)
        going = {
            it[len(place) + 1 :].partition("/")[0] for it in leaving if it.startswith(f"{place}/")
        }
        if status.kind != S_IFDIR or inside.keys() - going:
            raise _Misfit(f"{place}: already exists in working directory")

    def check(self, patches: list[FilePatch]) -> list[FilePatch]:
        """Works out the results, complains of each patch that does not fit, and gives the rest."""
        leaving = {it.old_path for it in patches if it.old_path != it.path and it.moves != "copy"}
        fitting = []
        for patch in patches:
            for path in filter(None, (patch.old_path, patch.path)):
                check_path(path)
            if self._verbose:
                self._git.warn(
                    f"Checking patch {f'{patch.old_path} => ' * bool(patch.moves)}{patch.name}..."
                )
            try:
                self._check(patch, leaving)
                fitting.append(patch)
            except _Misfit as misfit:
                self._git.warn(f"error: {misfit}")
        return fitting

    def write(self, patches: list[FilePatch]) -> int:
        git = self._git
        if self._uses_index:
            staging = git.the(Staging)
            items = {path: self._stored(file) for path, file in self._files.items()}
            if "cached" in self._given:
                for path, item in items.items():
                    staging.put(path, item)
            else:
                git.the(Worktree).check_out(items.items())
            for path, versions in self.conflicts.items():
                staging.index.set_conflict(path, versions)
                git.warn(f"U {path}")
            staging.save()
        else:
            worktree = git.the(Worktree)
            for path, file in sorted(self._files.items(), key=lambda each: bool(each[1])):
                worktree.write(path, *file) if file else worktree.remove(path)
        for patch in patches:
            if rejected := self._rejects.get(id(patch)):
                self._write_rejects(patch, rejected)
            elif self._verbose:
                git.warn(
                    "Applied patch "
                    f"{f'{patch.old_path} => ' * bool(patch.moves)}{patch.name} cleanly."
                )
        return int(bool(self.conflicts or self._rejects))

    def _stored(self, file: File | None) -> Item:
        if file and file[0] == GITLINK:
            oid = file[1].split()[-1].decode() if file[1].strip() else ""
            if len(oid) != 40 or oid.strip("0123456789abcdef"):
                raise Stop("error: corrupt patch for a submodule", 128)
            return GITLINK, oid
        return (file[0], self._git.objects.write("blob", file[1])) if file else ABSENT

    def _write_rejects(self, patch: FilePatch, rejected: list[int]) -> None:
        git, name = self._git, patch.name
        git.warn(f"Applying patch {name} with {counted(len(rejected), 'reject')}...")
        parts = [encode(f"diff a/{name} b/{name}\t(rejected hunks)\n")]
        for number, fragment in enumerate(patch.fragments, 1):
            if number in rejected:
                parts.append(fragment.written)
            git.warn(
                f"Rejected hunk #{number}."
                if number in rejected
                else f"Hunk #{number} applied cleanly."
            )
        git.the(Worktree).write(f"{name}.rej", REGULAR, b"".join(parts))
