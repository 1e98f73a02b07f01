"""yes"""

from anyshell.virtual.kernel import CHUNK, Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import encode


@command("yes [STRING]...", "Print a line of the STRINGs, or y, until stopped.")
def yes(process: Process, options: Options) -> int:
    line = encode(" ".join(options.operands or ["y"]) + "\n")
    block = line * (4096 // len(line) + 1)
    try:
        while True:
            process.write(block)
            if len(block) < CHUNK // 2:
                block *= 2
    except OSError as error:
        raise Failure(f"standard output: {error.strerror}") from None
