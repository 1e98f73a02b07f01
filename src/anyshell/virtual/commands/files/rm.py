from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.files.removing import Remover
from anyshell.virtual.lib.files.reporting import confirm, explained
from anyshell.virtual.lib.operands import limit_operands, required_operands
from anyshell.virtual.lib.options import Options, UsageError, command

_WHEN = {"": "i", "never": "f", "no": "f", "none": "f", "once": "I", "always": "i", "yes": "i"}


@command(
    "rm [OPTION]... [FILE]...",
    "Remove each FILE.",
    {
        "-f --force": "never ask, and pass over what does not exist",
        "-i": "ask before each removal",
        "-I": "ask just once, and only for a tree or over three files",
        "--interactive[=WHEN]": "ask never, once or always",
        "--one-file-system": "leave out directories on another mount",
        "--no-preserve-root": "allow removing /",
        "--preserve-root[=all]": "refuse to remove / (the default); with all, any mount point",
        "-r -R --recursive": "remove directories and all that they hold",
        "-d --dir": "remove empty directories",
        "-v --verbose": "name what is removed",
    },
)
def rm(process: Process, options: Options) -> int:
    asking = options.last("force", "i", "I", "interactive")
    if asking == "interactive":
        asking = options.choice("interactive", _WHEN)
    remover = Remover(process, options)
    remover.asks = asking == "i"
    remover.forced = "force" in options and asking not in ("i", "I")
    operands = options.operands if remover.forced else required_operands(options)
    if asking == "I" and (len(operands) > 3 or remover.recursive):
        count = f"{len(operands)} argument{'s' * (len(operands) != 1)}"
        if not confirm(process, f"remove {count}{' recursively' * remover.recursive}"):
            return 0
    for operand in operands:
        remover.remove(operand)
    return remover.status


@command("unlink FILE", "Remove one name of a file.")
def unlink(process: Process, options: Options) -> int:
    if not options.operands:
        raise UsageError("missing operand")
    limit_operands(options.operands, 1)
    with explained("cannot unlink {}", options.operands[0]):
        process.unlink(options.operands[0])
    return 0
