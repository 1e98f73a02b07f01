"""For programs that import pip. The real work is the `pip` command's."""

import subprocess
import sys

__all__ = ["__version__", "main"]
__version__ = "25.3"


def main(args: list[str] | None = None) -> int:
    return subprocess.call([sys.executable, "-m", "pip", *(sys.argv[1:] if args is None else args)])


# The scripts in a mounted virtual environment import it from there.
for _name in ("pip._internal", "pip._internal.cli", "pip._internal.cli.main"):
    sys.modules[_name] = sys.modules[__name__]
