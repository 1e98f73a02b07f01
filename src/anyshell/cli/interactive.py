"""Plain `anyshell`: a shell for a person, with history and completion."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.session import Session
from anyshell.syntax import is_complete

from .terminal import run_attached
from .workspace import add_outcome_arguments, add_sandbox_arguments, workspace


def add_arguments(parser: ArgumentParser) -> None:
    add_sandbox_arguments(parser)
    add_outcome_arguments(parser)


class _Completer(Completer):
    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self._programs = sorted(set(box.run("compgen -c").stdout.split()))
        self.directory = box.workdir

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        typed = re.split(r"(?<!\\)[\s;|&<>()=]", text)[-1]
        before = text[: len(text) - len(typed)].rstrip()
        if "/" not in typed and before[-1:] in ("", ";", "|", "&", "("):
            names = [name + " " for name in self._programs if name.startswith(typed)]
            yield from (Completion(name, -len(typed)) for name in names)
            return
        folder, start = os.path.split(re.sub(r"\\(.)", r"\1", typed))
        with suppress(OSError):
            for entry in self._box.list_dir(os.path.join(self.directory, folder)):
                if entry.name.startswith(start) and (start or entry.name[0] != "."):
                    word = re.sub(r"[^\w.+-]", r"\\\g<0>", entry.name) + "/" * entry.is_dir
                    yield Completion(word, -len(typed.rpartition("/")[2]))


def _history() -> History:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    path = Path(state) / "anyshell" / "history"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


def _converse(box: Sandbox, session: Session) -> int:
    completer = _Completer(box)
    reader = PromptSession[str](
        history=_history(), completer=completer, complete_while_typing=False
    )
    status = 0
    while True:
        try:
            # The second half puts `$?` back.
            asked = session.run(f'printf "\\0%s\\0" "$PWD"; (exit {status}) && :')
            early, directory, late = [*asked.stdout.rsplit("\0", 2), "", ""][:3]
            print(early + late + asked.stderr, end="")  # from background jobs
            completer.directory = directory or box.workdir
            text = reader.prompt(f"{box.runtime}:{completer.directory}$ ")
            while not is_complete(text):
                text += "\n" + reader.prompt("> ")
            if leaving := re.fullmatch(r"\s*(?:exit|logout)(?:\s+(\d+))?\s*", text):
                return int(leaving[1] or status) & 255
            status = run_attached(session, text) if text.strip() else status
        except KeyboardInterrupt:
            status = 130
        except EOFError:
            return status


def main(arguments: Namespace) -> int:
    with workspace(arguments) as box:
        if not sys.stdin.isatty():
            return run_attached(box.session(), os.fsdecode(sys.stdin.buffer.read()))
        print(f"anyshell on the {box.runtime} runtime. Ctrl-D leaves.")
        return _converse(box, box.session())
