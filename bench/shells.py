"""Times anyshell beside each in-memory peer and real bash. See docs/performance.md."""

import argparse
import runpy
import sys
from contextlib import ExitStack
from itertools import count
from math import exp, log
from pathlib import Path
from statistics import mean, median

import chart
import contenders

_repeat = count()
_SECONDS_EACH = 0.3


def measure(shells, command):
    """Median seconds by shell, or None where the output is not real bash's.

    The shells take turns, so a change in the machine's load falls on all of them.
    """

    def once(run):
        try:
            return run(f"{command}\n# {next(_repeat)}")  # new text, so no parse cache helps
        except Exception:
            return None, 0

    expected = once(shells["bash"])[0]
    firsts = {name: once(run) for name, run in shells.items()}
    times = {name: [] for name, (output, _) in firsts.items() if output == expected}
    for name, taken in times.items():
        if name != "anyshell" and firsts[name][1] > _SECONDS_EACH:
            taken.append(firsts[name][1])  # once is enough for what is this slow
    for turn in range(5):
        for name, taken in list(times.items()):
            began = len(taken)
            while len(taken) - began < 100 and sum(taken) < max(
                1e-9, _SECONDS_EACH * (turn + 1) / 5
            ):
                output, seconds = once(shells[name])
                if output != expected:
                    del times[name]
                    break
                taken.append(seconds)
    return {name: median(times[name]) if name in times else None for name in shells}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="kinds or workloads; all by default")
    parser.add_argument("--workloads", default=Path(__file__).with_name("inputs.py"))
    parser.add_argument("--peers", default=",".join(contenders.PEERS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy")
    parser.add_argument("--chart", type=Path, help="draw the ratios in this SVG file")
    options = parser.parse_args()
    source = runpy.run_path(str(options.workloads))
    files = source["inputs"](options.scale, options.seed)
    if options.cpu:
        contenders.clock = contenders.cpu_seconds
    with ExitStack() as stack:
        shells = {"anyshell": stack.enter_context(contenders.ours(files))}
        for name in filter(None, options.peers.split(",")):
            try:
                shells[name] = stack.enter_context(contenders.PEERS[name](files))
            except ImportError as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
        shells["bash"] = stack.enter_context(contenders.real_bash(files))
        print(f"| workload (ms) | {' | '.join(shells)} | fastest peer / anyshell |")
        print("|---" + "|--:" * (len(shells) + 1) + "|")
        ratios = {}
        for kind, commands in source["WORKLOADS"].items():
            for name, command in commands.items():
                if not options.only or {kind, name} & {*options.only}:
                    ratios[kind, name] = report(f"{kind}: {name}", measure(shells, command))
    ratios = {key: ratio for key, ratio in ratios.items() if ratio}
    groups = [[kind] for kind in source["WORKLOADS"]] + [["repo", "data", "scripts"]]
    print("\n| kind | geometric mean | least |\n|---|--:|--:|")
    for kinds in groups:
        if found := [ratio for (kind, _), ratio in ratios.items() if kind in kinds]:
            print(f"| {', '.join(kinds)} | {exp(mean(map(log, found))):.2f}x | {min(found):.2f}x |")
    if options.chart:
        options.chart.write_text(chart.draw(ratios), encoding="utf-8")


def report(title, times):
    peers = [times[name] for name in contenders.PEERS if times.get(name)]
    ratio = min(peers) / times["anyshell"] if peers and times["anyshell"] else None
    cells = [
        "wrong" if it is None else f"{it * 1000:.{3 if it < 0.001 else 1}f}"
        for it in times.values()
    ]
    print(f"| {title} | {' | '.join(cells)} | {f'{ratio:.2f}x' if ratio else '-'} |", flush=True)
    return ratio


if __name__ == "__main__":
    main()
