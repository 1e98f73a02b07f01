"""Fuzzes anyshell's parsers with atheris: python scripts/fuzz.py FOLDER [TARGET...]

The targets are in tests/hardening/targets.py. FOLDER/TARGET keeps the corpus between runs, and one
input and traceback for each kind of finding. `--replay` tries those inputs again.
"""

import argparse
import faulthandler
import hashlib
import random
import re
import subprocess
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "src"
sys.path[:0] = [str(SOURCE), str(ROOT)]

from tests.hardening.mutations import mutate  # noqa: E402
from tests.hardening.targets import TARGETS  # noqa: E402


def instrument(covers):
    import atheris

    for place in covers:
        path = SOURCE / "anyshell" / place
        for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
            parts = file.relative_to(SOURCE).with_suffix("").parts
            module = import_module(".".join(parts).removesuffix(".__init__"))
            owners = [module, *(it for it in vars(module).values() if isinstance(it, type))]
            for member in {id(it): it for owner in owners for it in vars(owner).values()}.values():
                if getattr(getattr(member, "__code__", None), "co_filename", "") == str(file):
                    atheris.instrument_func(member)


def kind_of(error):
    """The exception's type, and the last place in our code that it passed."""
    frames = [it for it in traceback.extract_tb(error.__traceback__) if str(SOURCE) in it.filename]
    place = f"{Path(frames[-1].filename).stem}.{frames[-1].lineno}" if frames else "call"
    return f"{type(error).__name__}-{place}"


def work(name, folder, seconds):
    """One libFuzzer process. It notes exceptions and carries on; a crash or a hang ends it."""
    import atheris

    target = TARGETS[name]
    seeds = target.seeds()
    instrument(target.covers)

    def attempt(data):
        try:
            target.check(data)
        except Exception as error:
            finding = folder / "findings" / kind_of(error)
            if isinstance(error, TimeoutError):
                finding = finding.with_name(f"slow-{hashlib.sha1(data).hexdigest()[:8]}")
            if not finding.exists() or len(data) < finding.stat().st_size:
                finding.write_bytes(data)
                report = "".join(traceback.format_exception(error))
                Path(f"{finding}.txt").write_text(report, errors="backslashreplace")

    def mutator(data, max_size, seed):
        chance = random.Random(seed)
        if chance.random() < 0.3:
            return atheris.Mutate(data, max_size)
        base = data if chance.random() < 0.6 else chance.choice(seeds)
        return mutate(base, seeds, chance)[:max_size]

    faulthandler.enable()
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={folder}/findings/"]
    options += ["-timeout=60", "-rss_limit_mb=2000", "-max_len=16384", "-print_final_stats=1"]
    atheris.Setup([name, *options, str(folder / "corpus")], attempt, custom_mutator=mutator)
    atheris.Fuzz()


def findings_in(folder):
    return sorted(it for it in (folder / "findings").glob("*") if it.suffix != ".txt")


def supervise(name, folder, seconds):
    for part in ("corpus", "findings"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    began, before, executions = time.monotonic(), getrusage(RUSAGE_CHILDREN), 0
    while (left := round(began + seconds - time.monotonic())) > 0:
        command = [sys.executable, __file__, folder.parent, name, f"--seconds={left}", "--worker"]
        with (folder / "log").open("w+", errors="replace") as log:
            subprocess.run(command, stdout=log, stderr=log)
            log.seek(0)
            counts = re.findall(r"(?:^#|executed_units: )(\d+)", log.read(), re.MULTILINE)
        if not counts:
            sys.exit(f"{name} did not start: see {folder / 'log'}")
        executions += int(counts[-1])
    computed = sum(getrusage(RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    print(
        f"{name}: {time.monotonic() - began:.0f} s ({computed:.0f} s of CPU), "
        f"{executions} executions, {len(findings_in(folder))} findings",
        flush=True,
    )


def replay(name, folder):
    for finding in findings_in(folder):
        try:
            TARGETS[name].check(finding.read_bytes())
        except Exception as error:
            print(f"{finding}: {kind_of(error)}: {error!s:.100}\n  {finding.read_bytes()!r:.300}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--replay", action="store_true")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    for name in options.targets or TARGETS:
        if options.replay:
            replay(name, options.folder / name)
        else:
            (work if options.worker else supervise)(name, options.folder / name, options.seconds)


if __name__ == "__main__":
    main()
