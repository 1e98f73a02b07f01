"""Compiles redirections, which edit the process's table of descriptors."""

from __future__ import annotations

import os
from collections.abc import Callable
from stat import S_IFREG

from anyshell.syntax.parser import parse_document
from anyshell.syntax.tree import ParseError, Redirect, Word
from anyshell.virtual.kernel import APPEND, WRITE, OpenFile, Process
from anyshell.virtual.lib.limits import check_budget

from .arguments import fields_of
from .faults import Abort, Refused
from .shell import Shell
from .words import text_of

Saved = list[tuple[int, OpenFile | None]]
"""What each changed descriptor held, in the order of the changes."""
Redirector = Callable[["Shell", Saved], bool]

_FLAGS = {
    "<": os.O_RDONLY,
    ">": WRITE,
    ">|": WRITE,
    ">&": WRITE,
    "&>": WRITE,
    ">>": APPEND,
    "&>>": APPEND,
    "<>": os.O_RDWR | os.O_CREAT,
}
_FIRST_NAMED = 10
_MAX_DESCRIPTORS = 1024


class _Failed(Exception):
    pass


def restore(process: Process, saved: Saved) -> None:
    while saved:
        process.set_fd(*saved.pop())


def keep(saved: Saved) -> None:
    """Makes the redirections last."""
    while saved:
        if file := saved.pop()[1]:
            file.close()


def _replace(process: Process, saved: Saved, number: int, file: OpenFile | None) -> None:
    saved.append((number, process.fds.pop(number, None)))
    if file is not None:
        process.fds[number] = file


def _number(text: str) -> int | None:
    return int(text) if text.isdigit() and text.isascii() and len(text) < 10 else None


def _place(sh: Shell, saved: Saved, where: int | str, file: OpenFile | None) -> None:
    """Puts `file` at a descriptor, or at a free one whose number goes into a variable."""
    process = sh.process
    if isinstance(where, int):
        _replace(process, saved, where, file)
    elif file is None:
        number = _number(sh.get_reference(where) or "")
        if number is None:
            raise _Failed(f"{where}: ambiguous redirect")
        process.set_fd(number, None)
    else:
        free = (n for n in range(_FIRST_NAMED, _MAX_DESCRIPTORS) if n not in process.fds)
        try:
            if (number := next(free, None)) is None:
                raise _Failed("redirection error: cannot duplicate fd: Too many open files")
            sh.assign_reference(where, str(number))
        except (Refused, _Failed):
            file.close()
            raise
        _replace(process, saved if "varredir_close" in sh.options else [], number, file)


def _open(sh: Shell, path: str, operator: str) -> OpenFile:
    process = sh.process
    protects = "noclobber" in sh.options and operator in (">", "&>", ">&")
    if protects and process.kind(path) == S_IFREG:
        raise _Failed(f"{path}: cannot overwrite existing file")
    try:
        if path.startswith(("/dev/tcp/", "/dev/udp/")) and path.count("/") == 4:
            from anyshell.virtual.lib.net.routes import open_device

            return open_device(process, path)
        return process.open(path, _FLAGS[operator])
    except OSError as error:
        reason = "No such device or address" if path == "/dev/tty" else error.strerror
        raise _Failed(f"{path}: {reason}") from None


def _document(redirect: Redirect, line: int) -> Callable[[Shell], str]:
    if redirect.operator == "<<<":
        text = text_of(redirect.target)
        return lambda sh: text(sh) + "\n"
    document = redirect.document
    if not redirect.expands or not any(char in document for char in "$`\\"):
        return lambda sh: document
    try:
        return text_of(parse_document(document, line, poll=check_budget))
    except ParseError as error:
        message = error.message

    def fail(sh: Shell) -> str:
        raise _Failed(message)

    return fail


def _target_fields(target: Word) -> Callable[[Shell], list[str]]:
    """In POSIX mode the word is neither split nor taken as a pattern."""
    fields, text = fields_of(target), text_of(target)
    return lambda sh: [text(sh)] if "posix" in sh.options else fields(sh)


def _compile(redirect: Redirect, line: int) -> Callable[[Shell, Saved], None]:
    operator, descriptor = redirect.operator, redirect.descriptor
    where = (0 if operator[0] == "<" else 1) if descriptor is None else descriptor
    if operator.startswith("<<"):
        document = _document(redirect, line)

        def feed(sh: Shell, saved: Saved) -> None:
            try:
                data = document(sh).encode("utf-8", "surrogateescape")
            except Abort:
                raise Refused from None
            _place(sh, saved, where, sh.process.input_from(data))

        return feed
    source, constant = redirect.target.text, redirect.target.value
    fields = _target_fields(redirect.target) if constant is None else lambda sh: [constant]
    duplicates = operator[-1] == "&"

    def apply(sh: Shell, saved: Saved) -> None:
        process, targets = sh.process, fields(sh)
        if len(targets) != 1:
            raise _Failed(f"{source}: ambiguous redirect")
        target = targets[0]
        if duplicates:
            if target == "-":
                _place(sh, saved, where, None)
                return
            number = _number(target.removesuffix("-"))
            if number is not None:
                if number == where:
                    return
                if number not in process.fds:
                    raise _Failed(f"{source.removesuffix('-')}: Bad file descriptor")
                was_open = where in process.fds
                _place(sh, saved, where, process.fds[number].share())
                if target[-1] == "-" and was_open:
                    _replace(process, saved, number, None)
                elif target[-1] == "-":  # bash does not undo this move
                    process.set_fd(number, None)
                return
            if operator != ">&" or where != 1:
                raise _Failed(f"{target}: ambiguous redirect")
        file = _open(sh, target, operator)
        _place(sh, saved, where, file)
        if "&" in operator:
            _replace(process, saved, 2, file.share())

    return apply


def compile_redirections(redirects: list[Redirect], line: int) -> Redirector:
    """The closure says whether all went well. Either way, `restore` or `keep` must follow."""
    steps = [_compile(redirect, line) for redirect in redirects]

    def redirect(sh: Shell, saved: Saved) -> bool:
        try:
            for step in steps:
                step(sh, saved)
        except _Failed as failure:
            sh.error(str(failure))
            return False
        except Refused:
            return False
        return True

    return redirect
