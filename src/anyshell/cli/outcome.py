"""What becomes of a sandbox's changes on the command line: `--state`, `--diff` and `--apply`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from anyshell.errors import Conflict
from anyshell.sandbox.base import Sandbox

if TYPE_CHECKING:
    from anyshell.sandbox.workspace.changes import Changes


def _say(message: str) -> None:
    print(f"anyshell: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """What a sandbox wrote must not be able to hide anything behind terminal escapes."""
    return "".join(it if it.isprintable() or it in "\t\n" else repr(it)[1:-1] for it in text)


@contextmanager
def exclusively(state: str | None) -> Iterator[None]:
    """Runs on one `--state` file take turns, so that each starts from the last one's work."""
    if not state:
        yield
        return
    from anyshell.sandbox.locks import FileLock

    lock = FileLock(f"{os.path.realpath(state)}.lock")
    if not lock.acquire(wait=False):
        _say(f"waiting for another process that uses {state}")
        lock.acquire(wait=True)
    try:
        yield
    finally:
        lock.release()


class Outcome:
    """Make it before anything runs. With `copied`, `--dir` was uploaded and not mounted."""

    def __init__(self, box: Sandbox, arguments: Namespace, *, copied: bool = False) -> None:
        self._box, self._arguments = box, arguments
        self._start = box.checkpoint() if copied else None

    def resume(self) -> None:
        """Takes up `--state`. Files that the host has changed since conflict only on applying."""
        state, has_dir = self._arguments.state, self._arguments.dir is not None
        if not (state and os.path.exists(state)):
            return
        from anyshell.sandbox.workspace.snapshots import opened

        with opened(state, os.path.getsize(state)) as snapshot:
            if (snapshot.base is not None) != has_dir:
                advice = "it was saved without --dir" if has_dir else "it needs its --dir"
                raise ValueError(f"--state {state}: {advice}")
            self._box._restore(snapshot, carry_on=True)

    def save(self) -> None:
        """Writes `--state`, if there is one. It may be called at any time."""
        if state := self._arguments.state:
            self._box.snapshot(state, changes_only=self._arguments.dir is not None)

    def conclude(self) -> None:
        arguments = self._arguments
        self.save()
        if arguments.dir is None and not arguments.diff:
            return
        changes = self._box.changes(self._start, ignored=arguments.ignored)
        if arguments.diff:
            _show(changes)
        count = len(changes) or len(changes.with_directories)
        what = f"{count} change{'s' * (count != 1)}"
        if changes and arguments.apply:
            branches = self._apply(changes)
            self.save()
            _say(f"{what} applied to {arguments.dir}")
            if branches:
                _say(f"the new commits are on {', '.join(branches)}")
        elif changes:
            if changes.branches:
                what += f", and commits on {', '.join(changes.branches)},"
            if arguments.state:
                _say(
                    f"{what} kept in {arguments.state}"
                    + "; --apply writes them" * bool(arguments.dir)
                )
            elif arguments.dir is not None:
                hint = "" if arguments.diff else "--diff shows them, "
                _say(f"{what} discarded; {hint}--apply writes them to {arguments.dir}")
        if arguments.apply or arguments.diff:
            for note in changes.left_out():
                _say(note)

    def _apply(self, changes: Changes) -> list[str]:
        """The sandbox is about to close, so work that cannot be applied is kept all the same."""
        from warnings import catch_warnings

        try:
            with catch_warnings(action="ignore"):
                applied = changes.apply(self._arguments.dir)
        except (Conflict, OSError):
            if not self._arguments.state:
                self._rescue(changes)
            raise
        for problem in applied.problems:
            _say(problem)
        if applied.problems and not self._arguments.state:
            self._keep_as_state()
        return applied.branches

    def _rescue(self, changes: Changes) -> None:
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile(prefix="anyshell-", suffix=".patch", delete=False) as file:
            file.writelines(changes.patch_lines())
        _say(f"the changes are kept for `git apply` in {file.name}")
        if changes.branches:
            self._keep_as_state()

    def _keep_as_state(self) -> None:
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile(prefix="anyshell-", suffix=".tar", delete=False) as file:
            self._box.snapshot(file, changes_only=self._start is None)
        _say(f"the commits are kept for --state in {file.name}")


def _show(changes: Changes) -> None:
    """A patch for `git apply` into a pipe, and a coloured diff on a terminal."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(changes.patch_lines())
    else:
        in_header = False
        for line in str(changes).split("\n")[:-1]:
            in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
            style = "1" if in_header else {"+": "32", "-": "31", "@": "36"}.get(line[:1])
            shown = printable(line)
            print(f"\033[{style}m{shown}\033[m" if style and not os.getenv("NO_COLOR") else shown)
    sys.stdout.flush()
