"""Times each command on a large input beside GNU's and bashkit's. See docs/performance.md."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import ExitStack, contextmanager
from functools import partial
from hashlib import md5
from math import exp, log
from pathlib import Path
from statistics import mean, median
from time import perf_counter

import contenders
import inputs
from contenders import cpu_seconds, write_files

import anyshell

_SECONDS_EACH = 0.1
_MOST_GROWTH = 13
_FAR_BEHIND = 5
_ENVIRONMENT = {"LANG": "C.UTF-8", "TZ": "UTC", "PATH": "/usr/bin:/bin"}
_PROSE = "the of a Harbour über señal Fähre naïve Ærø λιμάνι Якорь 港口 tide and wharf"
_MOUNTED = [
    "grep -rn XXX host",
    "rg -li obsolete host",
    "find host -name '*7*'",
    "find host -type f -printf '%s %p\\n'",
]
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


def spent(work, *arguments, **options):
    """The CPU seconds that a call takes, in this process and in its children."""
    before = cpu_seconds()
    work(*arguments, **options)
    return cpu_seconds() - before


def on_host(*argv, **options):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return spent(subprocess.run, argv, **quiet, **options)


def real_bash(script, folder):
    return on_host("bash", "-c", script, cwd=folder, env=_ENVIRONMENT)


def in_memory(script, box):
    return spent(box.run, script, timeout=120)


def open_box(**options):
    box = anyshell.open("memory", **options)
    contenders.note_children()
    return box


@contextmanager
def workplace(scale, scripts, *, on_disk=True):
    """A host folder, and its files. Only `on_disk` does the folder get the many empty ones."""
    rng, words = random.Random(1), _PROSE.split()
    lines = range(int(100_000 * scale))
    files = inputs.inputs(scale)
    files["prose.txt"] = "".join(" ".join(rng.choices(words, k=10)) + "\n" for _ in lines)
    files["numbers.txt"] = "".join(f"{rng.randrange(10**7)}\n" for _ in lines)
    files["blob.bin"] = rng.randbytes(int(1_000_000 * scale))
    wants_many = any("many" in script for _, script, _ in scripts)
    many = {f"many/{number}": "" for number in lines[: len(lines) // 5 * wants_many]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, files | many if on_disk else files)
        real_bash(_DERIVE, folder)
        derived = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
        yield folder, files | many | derived


def least(run):
    """The least seconds of a few runs."""
    times = [run()]
    while len(times) < 2 or (sum(times) < _SECONDS_EACH and len(times) < 7):
        times.append(run())
    return min(times)


def into_file(script):
    return f"{{ {script}\n}} > out 2>&1"


def gnu_result(script, folder):
    """GNU's seconds, and the digest of its output."""
    seconds = real_bash(into_file(script), folder)
    if seconds < _SECONDS_EACH:
        seconds = min(seconds, real_bash(into_file(script), folder))
    return seconds, md5((folder / "out").read_bytes()).hexdigest()


def our_seconds(script, box, digest):
    """Also whether the output is GNU's."""
    seconds = least(partial(in_memory, into_file(script), box))
    return seconds, box.run("md5sum out; rm out").stdout.startswith(digest)


def peer_seconds(script, files, digest):
    """bashkit's, or None if its output differs. It gets only the files that the script names."""
    named = {name: it for name, it in files.items() if name.partition("/")[0] in script}
    try:
        with contenders.bashkit(named) as run:
            seconds = run(into_file(script))[1]
            if not run("md5sum out")[0].startswith(digest):
                return None
            return min(seconds, run(into_file(script))[1]) if seconds < _SECONDS_EACH else seconds
    except Exception:
        return None


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|")


def as_code(script, is_right=True):
    return "`" + script.replace("|", "\\|") + "`" + " (differs)" * (not is_right)


def milliseconds(seconds):
    return "wrong" if seconds is None else f"{seconds * 1000:.1f}"


def times_as_long(slow, quick):
    return f"{slow / quick:.2f}x" if slow and quick else ""


def geometric_mean(ratios):
    return f"{exp(mean(map(log, ratios))):.2f}x" if ratios else ""


def ratios(scripts, scale, cache, brief):
    """`cache` is a file that keeps the others' times from one run to the next, or None."""
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    title = f"over {_FAR_BEHIND}x GNU's time" if brief else "script"
    heading(
        f"{title} (CPU ms)", "anyshell", "GNU", "bashkit", "anyshell / GNU", "bashkit / anyshell"
    )
    groups, wrong = {}, 0
    on_disk = any(f"{scale} {script}" not in known for _, script, _ in scripts)
    with (
        workplace(scale, scripts, on_disk=on_disk) as (folder, files),
        open_box(files=files) as box,
    ):
        for group, script, _ in scripts:
            if (key := f"{scale} {script}") not in known:
                gnu, digest = gnu_result(script, folder)
                known[key] = gnu, digest, peer_seconds(script, files, digest)
                if cache:
                    cache.write_text(json.dumps(known))
            gnu, digest, peer = known[key]
            ours, is_right = our_seconds(script, box, digest)
            times, peer = map(milliseconds, (ours, gnu, peer)), peer if is_right else None
            if not brief or ours > _FAR_BEHIND * gnu or not is_right:
                shown = times_as_long(ours, gnu), times_as_long(peer, ours)
                row(as_code(script, is_right), *times, *shown)
            wrong += not is_right
            groups.setdefault(group, []).append((ours, gnu, peer))
    heading("group", "scripts", "anyshell / GNU", "worst", "bashkit is right", "bashkit / anyshell")
    for group, found in {**groups, "all": [it for each in groups.values() for it in each]}.items():
        to_gnu = [ours / gnu for ours, gnu, _ in found]
        to_peer = [peer / ours for ours, _, peer in found if peer]
        counts, worst = (str(len(found)), str(len(to_peer))), f"{max(to_gnu, default=0):.1f}x"
        row(group, counts[0], geometric_mean(to_gnu), worst, counts[1], geometric_mean(to_peer))
    print(f"\nanyshell's output differs from GNU's for {wrong} of {len(scripts)} scripts.")


def mounted_search():
    heading("10,000 files in a mounted folder (CPU ms)", "anyshell", "GNU", "anyshell / GNU")
    tree = {name: text for name, text in inputs.inputs().items() if name.startswith("tree/")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for copy in range(10):
            write_files(folder / "host" / str(copy), tree)
        with open_box(mounts={"/workspace/host": folder / "host"}) as box:
            for search in _MOUNTED:
                gnu, digest = gnu_result(script := f"{search} | sort", folder)
                ours, is_right = our_seconds(script, box, digest)
                row(
                    as_code(script, is_right),
                    milliseconds(ours),
                    milliseconds(gnu),
                    times_as_long(ours, gnu),
                )


def start_up():
    """In wall time, since a worker starts beside the application."""

    def python(*arguments):
        began = perf_counter()
        subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)
        return perf_counter() - began

    def new_sandbox():
        began = perf_counter()
        boxes.enter_context(anyshell.open("memory")).run("echo hi")
        return perf_counter() - began

    env = {name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    first = "import anyshell; anyshell.open('memory').run('echo hi')"
    starts = [("-c", "pass"), ("-c", first), ("-m", "anyshell", "run", "echo hi")]
    bare, imported, command_line = (min(python(*words) for _ in range(7)) for words in starts)
    with ExitStack() as boxes:
        opening = min(new_sandbox() for _ in range(100))
    heading("start-up", "ms")
    row("`import anyshell` and a first command", f"{(imported - bare) * 1000:.0f}")
    row("`anyshell run 'echo hi'`, with Python's own start", f"{command_line * 1000:.0f}")
    row("one more sandbox and its first `echo`", f"{opening * 1000:.2f}")


def counted(script):
    return f"{{ {script}\n}} | wc -c"


def seconds_at(scale, scripts):
    with workplace(scale, scripts, on_disk=False) as (_, files), open_box(files=files) as box:
        return [least(partial(in_memory, counted(script), box)) for _, script, _ in scripts]


def peaks_at(scale, scripts):
    """The most bytes that each script holds, which only its own process can trace."""
    with workplace(scale, scripts, on_disk=False) as (_, files):
        box = anyshell.open("memory", files=files, in_process=True)
    with box:
        for _, script, _ in scripts:
            tracemalloc.start()
            box.run(counted(script), timeout=120)
            yield tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()


def growth(scripts, scale):
    """Lists the scripts whose time grows too fast, and returns how many there are."""
    heading("at ten times the input (CPU ms)", "before", "after", "growth")
    pairs = list(zip(seconds_at(scale / 10, scripts), seconds_at(scale, scripts), strict=True))
    faults = 0
    for (_, script, _), (before, after) in zip(scripts, pairs, strict=True):
        if after > _MOST_GROWTH * before:
            faults += 1
            row(as_code(script), *map(milliseconds, (before, after)), f"{after / before:.1f}x")
    typical = median(after / before for before, after in pairs)
    print(f"\n{faults} of {len(scripts)} grow over {_MOST_GROWTH}x. The median is {typical:.1f}x.")
    return faults


def streaming(scripts, scale):
    """Lists the streaming filters whose memory grows, and returns how many there are."""
    heading("at ten times the input (peak MB)", "before", "after")
    scripts, faults = [each for each in scripts if each[2]], 0
    peaks = list(peaks_at(scale / 5, scripts)), peaks_at(scale * 2, scripts)
    for (_, script, _), before, after in zip(scripts, *peaks, strict=True):
        if after > 2 * before + 4e6:
            faults += 1
            row(as_code(script), f"{before / 1e6:.1f}", f"{after / 1e6:.1f}")
    print(f"\n{faults} of {len(scripts)} streaming filters hold more.")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="groups, starts of scripts, mount or start-up")
    parser.add_argument("--scale", type=float, default=1, help="1 is a log of 100,000 lines")
    parser.add_argument("--growth", action="store_true", help="check the time at 10x the input")
    parser.add_argument("--memory", action="store_true", help="check the memory at 10x the input")
    parser.add_argument("--brief", action="store_true", help="for the docs: few rows, and status 0")
    parser.add_argument("--cache", type=Path, help="keep GNU's and bashkit's times in this file")
    options = parser.parse_args()
    scripts = list(read_scripts(options.only))
    contenders.clock = cpu_seconds
    if options.growth or options.memory:
        faults = (growth if options.growth else streaming)(scripts, options.scale)
        sys.exit(bool(faults) and not options.brief)
    if scripts:
        ratios(scripts, options.scale, options.cache, options.brief)
    for name, measure in (("mount", mounted_search), ("start-up", start_up)):
        if not options.only or name in options.only:
            measure()


if __name__ == "__main__":
    main()
