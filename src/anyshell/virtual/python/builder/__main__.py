"""Fills a folder of the cache: `interpreter FOLDER`, or `packages FOLDER INTERPRETER`."""

import sys

from .steps import build_interpreter, compile_packages

if __name__ == "__main__":
    if sys.argv[1] == "interpreter":
        build_interpreter(sys.argv[2])
    else:
        compile_packages(*sys.argv[2:])
