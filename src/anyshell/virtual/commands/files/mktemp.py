from __future__ import annotations

import os
from errno import EEXIST

from anyshell.virtual.kernel import WRITE, Failure, Process, os_error
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.paths import join
from anyshell.virtual.lib.quoting import curly_quote

_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_ATTEMPTS = 10_000


@command(
    "mktemp [OPTION]... [TEMPLATE]",
    "Make a file with a new name and print it. The last XXX... in TEMPLATE become random.",
    {
        "-d --directory": "make a directory",
        "-u --dry-run": "make nothing",
        "-q --quiet": "say nothing if it cannot be made",
        "--suffix=SUFFIX": "add SUFFIX to TEMPLATE",
        "-p=DIR": "take TEMPLATE as a name in DIR",
        "--tmpdir[=DIR]": "as -p; by default in $TMPDIR or /tmp",
        "-t": "take TEMPLATE as a name in $TMPDIR, else in the DIR of -p, else in /tmp",
    },
)
def mktemp(process: Process, options: Options) -> int:
    if len(options.operands) > 1:
        raise UsageError("too many templates")
    template = options.operands[0] if options.operands else "tmp.XXXXXXXXXX"
    if "suffix" in options:
        if not template.endswith("X"):
            raise Failure(f"with --suffix, template {curly_quote(template)} must end in X")
        stem, suffix = template, options["suffix"]
    else:
        end = template.rfind("X") + 1 or len(template)
        stem, suffix = template[:end], template[end:]
    if "/" in suffix:
        raise Failure(f"invalid suffix {curly_quote(suffix)}, contains directory separator")
    count = len(stem) - len(stem.rstrip("X"))
    if count < 3:
        raise Failure(f"too few X's in template {curly_quote(stem + suffix)}")
    stem = _placed(process, options, stem, suffix)
    try:
        process.print(_create(process, options, stem[:-count], count, suffix))
    except OSError as error:
        if "quiet" not in options:
            what = "directory" if "directory" in options else "file"
            name = curly_quote(stem + suffix)
            process.error(f"failed to create {what} via template {name}: {error.strerror}")
        return 1
    return 0


def _placed(process: Process, options: Options, stem: str, suffix: str) -> str:
    key = options.last("p", "tmpdir")
    given, usual, name = key and options[key], process.env.get("TMPDIR"), curly_quote(stem + suffix)
    if "t" in options:
        if "/" in stem:
            raise Failure(f"invalid template, {name}, contains directory separator")
        return join(usual or given or "/tmp", stem)
    if key is None and options.operands:
        return stem
    if stem.startswith("/"):
        raise Failure(f"invalid template, {name}; with --tmpdir, it may not be absolute")
    return join(given or usual or "/tmp", stem)


def _create(process: Process, options: Options, prefix: str, count: int, suffix: str) -> str:
    for _ in range(_ATTEMPTS):
        path = prefix + "".join([_LETTERS[byte % 62] for byte in os.urandom(count)]) + suffix
        if process.exists(path, follow=False):
            continue
        if "dry-run" in options:
            pass
        elif "directory" in options:
            process.mkdir(path, 0o700)
        else:
            process.open(path, WRITE | os.O_EXCL, 0o600).close()
        return path
    raise os_error(EEXIST)
