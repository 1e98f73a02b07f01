from __future__ import annotations

import os
from stat import S_IFREG

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, command


@command(
    "which [-a] PROGRAM...",
    "Print the path of each PROGRAM, as found along PATH.",
    {"-a": "print every match, not only the first"},
    usage_status=2,
    stop_at_operand=True,
    version="(debianutils) 5.7",
)
def which(process: Process, options: Options) -> int:
    status = 0 if options.operands else 1
    directories = process.env.get("PATH", "").split(":")
    for name in options.operands:
        paths = [name] if "/" in name else [f"{each or '.'}/{name}" for each in directories]
        found = [
            path
            for path in paths
            if process.kind(path) == S_IFREG and process.access(path, os.X_OK)
        ]
        if found:
            process.print("\n".join(found if "a" in options else found[:1]))
        else:
            status = 1
    return status
