from __future__ import annotations

import re

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.archives.unpacking import start_unpacking
from anyshell.virtual.lib.options import Options, UsageError, command

_TAKES_NEXT = re.compile(
    r"-[^-ABCDXdefm]*[ABCDXdefm]|--(regexp|file|max-count|(after-|before-)?context|label|binary-files)"
)
_GIVES_PATTERN = re.compile(r"-[^-ABCDXdefm]*[ef]|--(regexp|file)(=|$)")
_UNSUPPORTED = re.compile(r"-[^-ABCDXdefm]*[drRzZ]|--(dir|rec|incl|excl|null|deref)")
_DECOMPRESSORS = {"z": "gzip", "b": "bzip2", "x": "xz"}
_TROUBLE = 2


@command(
    "zgrep [OPTION]... PATTERN [FILE]...",
    "As grep, on files that may be compressed.",
    raw=True,
    usage_status=_TROUBLE,
    version="(gzip) 1.12",
)
def zgrep(process: Process, options: Options) -> int:
    flags = {"zegrep": ["-E"], "zfgrep": ["-F"]}.get(process.name, [])
    operands: list[str] = []
    has_pattern = False
    words = iter(options.operands)
    for word in words:
        if word == "--":
            operands += words
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        elif _UNSUPPORTED.match(word):
            process.report(f"{word}: option not supported")
            return _TROUBLE
        else:
            has_pattern |= bool(_GIVES_PATTERN.match(word))
            flags += [word, next(words, "")] if _TAKES_NEXT.fullmatch(word) else [word]
    if not has_pattern:
        if not operands:
            raise UsageError("missing pattern")
        flags += ["-e", operands.pop(0)]
    naming = ["-H"] * (len(operands) > 1)
    statuses = {
        _search(process, name, ["grep", *naming, *[f"--label={name}"] * (name != "-"), *flags])
        for name in operands or ["-"]
    }
    return _TROUBLE if max(statuses) > 1 else min(statuses)


def _search(process: Process, name: str, grep: list[str]) -> int:
    reading, unpacker = start_unpacking(process, _DECOMPRESSORS[process.name[0]], name)
    with reading:
        status = process.execute(grep, path="/usr/bin/grep", fds={0: reading})
    return _TROUBLE if process.wait(unpacker) == 1 else status
