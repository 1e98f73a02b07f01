"""Times each command on a large input beside the GNU program. See docs/performance.md."""

import argparse
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import contextmanager
from hashlib import md5
from math import exp, log
from pathlib import Path
from statistics import mean
from time import perf_counter, process_time

import inputs
from contenders import write_files

import anyshell

_SECONDS_EACH = 0.25
_ENVIRONMENT = {"LANG": "C.UTF-8", "TZ": "UTC", "PATH": "/usr/bin:/bin"}
_PROSE = "the of a Harbour über señal Fähre naïve Ærø λιμάνι Якорь 港口 tide and wharf"
_DERIVE = r"""
cat tree/*/* > source.py
cut -d' ' -f4 service.log | sort -u | sed -n 's/user=//; 1~9p' > users.txt
cut -d' ' -f1,4 service.log | sort > sorted-a.txt
sed '0~7d' sorted-a.txt > sorted-b.txt
awk -F, 'NR > 1 {print "k" $1 "\t" $3}' trips.csv | sort > keyed-a.txt
awk -F, 'NR % 3 == 0 {print "k" $1 "\t" $4}' trips.csv | sort > keyed-b.txt
sed '0~400s/took/needed/' service.log > edited.log
diff -u service.log edited.log > edits.patch
sed '1000,1400{H;d}; 3000,3100{H;d}; 6000G' service.log > moved.log
gzip -k service.log; tar cf tree.tar tree; zip -qr tree.zip tree
"""


def read_scripts(only):
    """Each wanted script's group, its text, and whether it is a streaming filter."""
    group = ""
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            group = heading[1]
        elif line and line[0] != "#":
            script = line.removeprefix("~")
            if not only or any(word == group or script.startswith(word) for word in only):
                yield group, script, script != line


def on_host(*argv, **options):
    """Runs a program, and returns the CPU seconds that it and its children took."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(argv, **quiet, **options)
    return spent() - before


def real_bash(script, folder):
    return on_host("bash", "-c", script, cwd=folder, env=_ENVIRONMENT)


def in_memory(script, box):
    before = process_time()
    box.run(script, timeout=120)
    return process_time() - before


@contextmanager
def workplaces(scale):
    """A host folder and a sandbox that hold the same files."""
    rng, words = random.Random(1), _PROSE.split()
    lines = range(int(100_000 * scale))
    files = inputs.inputs(scale)
    files["prose.txt"] = "".join(" ".join(rng.choices(words, k=10)) + "\n" for _ in lines)
    files["numbers.txt"] = "".join(f"{rng.randrange(10**7)}\n" for _ in lines)
    files |= {f"many/{number}": "" for number in lines}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, files)
        (folder / "blob.bin").write_bytes(rng.randbytes(int(1_000_000 * scale)))
        real_bash(_DERIVE, folder)
        derived = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
        with anyshell.open("memory", files=files | derived) as box:
            del files, derived
            yield folder, box


def least(*runs):
    """The least seconds that each function reports. They take turns, to share the load alike."""
    rounds = []
    while len(rounds) < 2 or (sum(map(sum, rounds)) < _SECONDS_EACH and len(rounds) < 7):
        rounds.append([run() for run in runs])
    return [min(times) for times in zip(*rounds, strict=True)]


def compare(script, folder, box):
    """Our seconds and GNU's, or None if the output differs."""
    saved = f"{{ {script}\n}} > out"
    times = least(lambda: in_memory(saved, box), lambda: real_bash(saved, folder))
    expected = md5((folder / "out").read_bytes()).hexdigest()
    return times if box.run("md5sum out; rm out").stdout.startswith(expected) else None


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|")


def as_code(script):
    return "`" + script.replace("|", "\\|") + "`"


def ratio_row(script, times):
    if times is None:
        row(as_code(script), "wrong", "", "")
    else:
        row(as_code(script), *(f"{it * 1000:.1f}" for it in times), f"{times[0] / times[1]:.2f}x")


def ratios(scripts, scale):
    heading("script (CPU ms)", "anyshell", "GNU", "anyshell / GNU")
    groups = {}
    with workplaces(scale) as (folder, box):
        for group, script, _ in scripts:
            ratio_row(script, times := compare(script, folder, box))
            if times:
                groups.setdefault(group, []).append(times[0] / times[1])
    heading("group", "scripts", "geometric mean", "worst", "over 5x")
    for group, found in {**groups, "all": [it for each in groups.values() for it in each]}.items():
        average, slow = exp(mean(map(log, found))), sum(it > 5 for it in found)
        row(group, str(len(found)), f"{average:.2f}x", f"{max(found):.1f}x", str(slow))


def mounted_search():
    heading("10,000 files in a mounted folder (CPU ms)", "anyshell", "GNU", "anyshell / GNU")
    tree = {name: text for name, text in inputs.inputs().items() if name.startswith("tree/")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for copy in range(10):
            write_files(folder / "host" / str(copy), tree)
        with anyshell.open("memory", mounts={"/workspace/host": folder / "host"}) as box:
            for search in ("grep -rn XXX host", "grep -rli obsolete host", "find host -name '*7*'"):
                script = f"{search} | sort"
                ratio_row(script, compare(script, folder, box))


def start_up():
    def python(*arguments):
        return on_host(sys.executable, *arguments, env=env, check=True)

    def new_sandbox():
        began = perf_counter()
        boxes.append(anyshell.open("memory"))
        boxes[-1].run("echo hi")
        return perf_counter() - began

    env = {name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    first = "import anyshell; anyshell.open('memory').run('echo hi')"
    starts = [("-c", "pass"), ("-c", first), ("-m", "anyshell", "run", "echo hi")]
    bare, imported, command_line = (min(python(*words) for _ in range(9)) for words in starts)
    boxes = []
    opening = min(new_sandbox() for _ in range(200))
    tracemalloc.start()
    for _ in range(100):
        new_sandbox()
    size = tracemalloc.get_traced_memory()[0] / 100
    tracemalloc.stop()
    heading("start-up", "CPU time and memory")
    row("`import anyshell` and a first command", f"{(imported - bare) * 1000:.0f} ms")
    row("`anyshell run 'echo hi'`, with Python's own start", f"{command_line * 1000:.0f} ms")
    row("a new sandbox and its first `echo`", f"{opening * 1000:.2f} ms, {size / 1000:.0f} kB")


def costs(scripts, scale):
    """Each script's seconds, and for a streaming filter the most bytes that it held."""
    with workplaces(scale) as (_, box):
        for _, script, streams in scripts:
            quiet = f"{{ {script}\n}} | wc -c"
            seconds, peak = least(lambda quiet=quiet: in_memory(quiet, box))[0], 0
            if streams:
                tracemalloc.start()
                in_memory(quiet, box)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            yield seconds, peak


def growth(scripts, scale):
    """Lists the scripts that grow too fast, and returns how many there are."""
    heading("grows too fast at ten times the input", "time", "peak MB, before and after")
    small, faults = list(costs(scripts, scale / 5)), 0
    for (_, script, _), before, after in zip(
        scripts, small, costs(scripts, scale * 2), strict=True
    ):
        # Sorting grows a little faster than its input, and caches serve a small input better.
        if after[0] > 20 * before[0] + 0.01 or after[1] > 2 * before[1] + 4e6:
            faults += 1
            peaks = f"{before[1] / 1e6:.1f}, {after[1] / 1e6:.1f}"
            row(as_code(script), f"{after[0] / before[0]:.0f}x", peaks)
    print(f"\n{faults} of {len(scripts)} scripts grow too fast.")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="groups, starts of scripts, mount or start-up")
    parser.add_argument("--scale", type=float, default=1, help="1 is a log of 100,000 lines")
    parser.add_argument("--growth", action="store_true", help="check time and memory at 10x")
    options = parser.parse_args()
    scripts = list(read_scripts(options.only))
    if options.growth:
        sys.exit(bool(growth(scripts, options.scale)))
    if scripts:
        ratios(scripts, options.scale)
    for name, measure in (("mount", mounted_search), ("start-up", start_up)):
        if not options.only or name in options.only:
            measure()


if __name__ == "__main__":
    main()
