"""tsort"""

from __future__ import annotations

from collections import Counter, deque
from itertools import cycle

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import quote_if_needed
from anyshell.virtual.lib.streams import Output, decode
from anyshell.virtual.lib.text.arguments import only_input

_COST_OF_NAME = 400


@command("tsort [FILE]", "Order names so that the first of each pair comes before the second.")
def tsort(process: Process, options: Options) -> int:
    with only_input(process, options) as file:
        text = decode(file.read_all()).replace("\t", " ").replace("\n", " ")
    process.reserve(text.count(" ") * _COST_OF_NAME)
    words = list(filter(None, text.split(" ")))
    source = quote_if_needed(options.operands[0] if options.operands else "-")
    if len(words) % 2:
        raise Failure(f"{source}: input contains an odd number of tokens")
    successors: dict[str, list[str]] = {word: [] for word in sorted(set(words))}
    waiting: Counter[str] = Counter()
    for first, second in zip(words[-2::-2], words[::-2], strict=True):
        if first != second:
            successors[first].append(second)
            waiting[second] += 1
        process.check()
    status = 0
    with Output(process) as output:
        while True:
            ready = deque(name for name in successors if not waiting[name])
            while ready:
                output.print(name := ready.popleft())
                for successor in successors.pop(name):
                    waiting[successor] -= 1
                    if not waiting[successor]:
                        ready.append(successor)
            if not successors:
                return status
            loop = _find_loop(process, successors)
            successors[loop[-1]].remove(loop[0])
            waiting[loop[0]] -= 1
            output.flush()
            for line in (f"{source}: input contains a loop:", *loop):
                process.error(line)
            status = 1


def _find_loop(process: Process, successors: dict[str, list[str]]) -> list[str]:
    """Walks backwards from the first name, trying predecessors in rotation, until one recurs."""
    names = cycle(successors)
    path = [next(names)]
    visited = set()
    while True:
        name = next(names)
        if path[-1] in successors[name]:
            if name in visited:
                return path[: path.index(name, 1) - 1 : -1]
            visited.add(name)
            path.append(name)
        process.check()
