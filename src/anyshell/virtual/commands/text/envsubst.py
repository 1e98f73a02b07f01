"""envsubst"""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Output, blocks, decode

_REFERENCE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


@command(
    "envsubst [OPTION] [SHELL-FORMAT]",
    "Replace $NAME and ${NAME} in standard input by their values in the environment. With a\n"
    "SHELL-FORMAT, only the names that it mentions.",
    {"-v --variables": "print the names in SHELL-FORMAT instead"},
    version="(GNU gettext-runtime) 0.21",
)
def envsubst(process: Process, options: Options) -> int:
    if len(options.operands) > 1:
        raise Failure("too many arguments")
    names = [bare or braced for bare, braced in _REFERENCE.findall("".join(options.operands))]
    with Output(process) as output:
        if "variables" in options:
            if not options.operands:
                raise Failure("missing arguments")
            output.print("".join(f"{name}\n" for name in names), "")
            return 0
        for block in blocks(process, process.stdin):
            text, done = decode(block), 0
            for found in _REFERENCE.finditer(text):
                name = found[1] or found[2]
                if name in names or not options.operands:
                    output.print(text[done : found.start()], process.env.get(name, ""))
                    done = found.end()
            output.print(text[done:], "")
            output.flush()
    return 0
