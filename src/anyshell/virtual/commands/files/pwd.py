from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command


@command(
    "pwd [OPTION]...",
    "Print the working directory.",
    {"-L --logical": "use $PWD, links and all", "-P --physical": "resolve links (the default)"},
)
def pwd(process: Process, options: Options) -> int:
    if options.operands:
        process.error("ignoring non-option arguments")
    here = process.try_stat(".")
    if here is None:
        raise Failure("couldn't find directory entry in ‘..’ with matching i-node")
    path = process.cwd
    if options.last("logical", "physical") == "logical":
        claimed = process.env.get("PWD", "")
        plain = claimed.startswith("/") and {".", ".."}.isdisjoint(claimed.split("/"))
        if plain and process.try_stat(claimed) == here:
            path = claimed
    process.print(path)
    return 0
