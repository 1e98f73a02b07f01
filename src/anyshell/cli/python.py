"""`anyshell python`."""

from __future__ import annotations

import os
from argparse import REMAINDER, ArgumentParser, Namespace

from anyshell.sandbox.session import quote

from .run import add_options, execute
from .workspace import workspace


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument(
        "words", nargs=REMAINDER, metavar="-c CODE | -m MODULE | FILE | -", help="as for python3"
    )


def main(arguments: Namespace) -> int:
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    with workspace(arguments, one_shot=True) as box:
        if words and os.path.isfile(words[0]) and not box.exists(words[0]):
            # The script that the user named is the one host file that the sandbox is given.
            script = f"{box.scratch_dir}/{os.path.basename(words[0])}"
            box.upload(words[0], script)
            words = [script, *words[1:]]
        return execute(box, " ".join(["python3", *map(quote, words)]), arguments)
