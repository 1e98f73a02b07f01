"""Fills a folder of the cache with the interpreter."""

import sys

from .steps import build_interpreter

if __name__ == "__main__":
    build_interpreter(sys.argv[1])
