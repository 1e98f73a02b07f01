"""`anyshell prepare`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from anyshell.runtimes.memory import MemorySandbox


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Run it while building an image, so that the first call does not wait."
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="as in python_packages")
    parser.add_argument("--javascript", action="store_true", help="build QuickJS too")


def main(arguments: Namespace) -> int:
    MemorySandbox.prepare(arguments.packages, javascript=arguments.javascript)
    return 0
