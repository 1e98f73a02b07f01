"""Starts `subprocess`'s children as processes of the sandbox."""

import os
from typing import Any

from ..host import ask
from ..system import USER

__all__ = ["fork_exec"]


def fork_exec(*arguments: Any) -> Any:
    argv, candidates, close_others, kept, directory, environment = arguments[:6]
    stdin, _, _, stdout, _, stderr, _, error_pipe = arguments[6:14]
    group, _, user, mask, before_exec = arguments[17:22]
    if before_exec not in (None, os.setsid):
        raise NotImplementedError("preexec_fn is not supported in this in-memory sandbox")
    if not {group, user} <= {None, USER}:
        raise PermissionError(1, os.strerror(1))
    words = [os.fsdecode(word) for word in argv]
    entries = [os.fsdecode(entry) for entry in environment or ()]
    if any("\0" in text for text in (*words, *entries)):
        raise ValueError("embedded null byte")
    if directory is not None and not os.path.isdir(directory):
        os.listdir(directory)  # raises the error, which must name the directory
    redirections = [(number, number) for number in kept if number != error_pipe]
    redirections += [pair for pair in enumerate((stdin, stdout, stderr)) if pair[1] != -1]
    paths = [os.fsdecode(path) for path in candidates]
    return ask(
        "spawn",
        paths,
        words,
        None if environment is None else dict(entry.split("=", 1) for entry in entries),
        None if directory is None else os.fsdecode(directory),
        redirections,
        close_others,
        mask,
        about=words[0] if len(paths) != 1 else paths[0],
    )
