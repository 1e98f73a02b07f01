"""Our side of `guest.showing`: sending its source, and collecting the images that it saves."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cache

from anyshell.sandbox.job import OnOutput
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Result
from anyshell.tools import images
from anyshell.tools.files.base import LARGEST_FILE, first_bytes
from anyshell.tools.schema import ToolError

_ANNOUNCEMENT = re.compile(rb"\x1b\]anyshell;([0-9a-f]{16})\x07")
_MAY_SHOW = re.compile(r"\bdisplay\s*\(|\.show\s*\(|matplotlib|pylab|seaborn")


@cache
def _source(module: str) -> str:
    with open(f"{os.path.dirname(__file__)}/guest/{module}.py", encoding="utf-8") as file:
        return file.read()


def program(modules: list[str], entry: str, *arguments: object) -> str:
    """Calls a function of the guest's modules, leaving no name behind in `__main__`."""
    source = "\n".join(map(_source, modules))
    load = f"exec(compile({source!r}, '<anyshell>', 'exec'), it)"
    return f"(lambda it: {load} or it[{entry!r}](*{arguments!r}))({{'__name__': 'anyshell'}})"


def folder_in(sandbox: RestrictedSandbox) -> str:
    return f"{sandbox.scratch_dir}/.anyshell-images"


def able_to_show(sandbox: RestrictedSandbox, code: str) -> str:
    """Code with no sign of showing anything is left as it is, and so costs no more."""
    if not _MAY_SHOW.search(code):
        return code
    return program(["showing"], "run_once", folder_in(sandbox), code)


def without_announcements(on_output: OnOutput | None) -> OnOutput | None:
    if on_output is None:
        return None
    return lambda stream, data: (rest := _ANNOUNCEMENT.sub(b"", data)) and on_output(stream, rest)


def collect(sandbox: RestrictedSandbox, result: Result, into: list[images.Image]) -> Result:
    """Moves the images out of the sandbox. The result's notice says which could not be shown."""
    names = _ANNOUNCEMENT.findall(result.stderr_bytes)
    if not names:
        return result
    notices = [result.notice]
    if len(names) > images.MOST_IMAGES:
        notices.append(
            f"Only the first {images.MOST_IMAGES} of {len(names)} images are shown; save the "
            "others to files and read them."
        )
    for number, name in enumerate(names, 1):
        path = f"{folder_in(sandbox)}/{name.decode()}"
        try:
            if number <= images.MOST_IMAGES:
                content = first_bytes(sandbox.read_chunks(path), LARGEST_FILE)[0]
                into.append(images.prepare(content)[0])
        except (ToolError, OSError) as error:
            notices.append(f"Image {number} is left out: {error}.")
        with suppress(OSError):
            sandbox.remove(path)
    stderr = _ANNOUNCEMENT.sub(b"", result.stderr_bytes)
    return result._replace(stderr_bytes=stderr, notice=" ".join(filter(None, notices)))
