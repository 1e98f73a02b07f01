"""Runs the scripts that docs/performance.md names, and puts what they print into the page."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "performance.md"
_FIGURES = re.compile(r"(<!-- figures of (?P<command>.*?) -->\n)(?s:.*?)(<!-- end -->)")


def figures(command):
    script, *arguments = map(os.path.expandvars, shlex.split(command))
    if unset := [word for word in arguments if word.startswith("$")]:
        print(f"{command}: left as it is, since {unset[0]} is not set")
        return None
    began = perf_counter()
    done = subprocess.run(
        [sys.executable, ROOT / "bench" / script, *arguments], stdout=subprocess.PIPE, text=True
    )
    print(f"{command}: {perf_counter() - began:.0f} s, exit status {done.returncode}")
    text = done.stdout.strip("\n")
    if done.returncode or not text:
        return None
    return text if "|--" in text else f"```text\n{text}\n```"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run only the commands that hold one of these")
    only = parser.parse_args().only or [""]
    for command in [found["command"] for found in _FIGURES.finditer(PAGE.read_text("utf-8"))]:
        if any(word in command for word in only) and (text := figures(command)):
            page = PAGE.read_text("utf-8")
            old = next(it for it in _FIGURES.finditer(page) if it["command"] == command)
            PAGE.write_text(page.replace(old[0], f"{old[1]}\n{text}\n\n{old[3]}"), "utf-8")


if __name__ == "__main__":
    main()
