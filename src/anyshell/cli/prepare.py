"""`anyshell prepare`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..runtimes.memory import MemorySandbox


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Run it while building an image, so that the first call does not wait."


def main(arguments: Namespace) -> int:
    MemorySandbox.prepare()
    return 0
