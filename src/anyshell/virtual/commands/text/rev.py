"""rev"""

from __future__ import annotations

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs, blocks
from anyshell.virtual.lib.text.arguments import UTIL_LINUX


@command("rev [FILE]...", "Reverse the characters of each line.", version=UTIL_LINUX)
def rev(process: Process, options: Options) -> int:
    messages = "cannot open {plain}: {reason}", "{plain}: 0: {reason}"
    inputs = Inputs(process, options.operands, *messages)
    for name, file in inputs:
        line = _reverse(process, file)
        if line is not None:
            problem = "Invalid or incomplete multibyte or wide character"
            process.error(f"{'stdin' if name == '-' else name}: {line}: {problem}")
            inputs.status = 1
    return inputs.status


def _reverse(process: Process, file: OpenFile) -> int | None:
    """Returns how many lines came before one that is not UTF-8, if there is such a line."""
    done = 0
    for block in blocks(process, file):
        try:
            text, valid = block.decode(), True
        except UnicodeDecodeError as error:
            text, valid = block[: block.rfind(b"\n", 0, error.start) + 1].decode(), False
        lines = text[::-1].split("\n")
        lines.reverse()
        process.write("\n".join(lines).encode())
        done += len(lines) - 1
        if not valid:
            return done
    return None
