"""pip, venv and a local server in memory, beside the real programs, by turns.

    python3.14 -m pip download -d wheels flask django pytest setuptools hatchling editables
    python bench/packages.py /path/to/python3.14 wheels

Each figure is the best wall time of three. Neither side uses a network or compiles ahead.
"""

import argparse
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import anyshell

PROJECT = '[project]\nname = "{0}"\nversion = "1"\n[build-system]\nrequires = ["{1}"]\n'
FILES = {
    "one/pyproject.toml": PROJECT.format("one", "setuptools"),
    "one/one.py": "",
    "two/pyproject.toml": PROJECT.format("two", "hatchling") + 'build-backend = "hatchling.build"',
    "two/two/__init__.py": "",
}
GET = "from urllib.request import *; [urlopen('$URL').read() for _ in range(200)]"
SERVE = """v/bin/python -m http.server -b 127.0.0.1 $PORT >/dev/null 2>&1 & trap "kill $!" EXIT
until curl -so /dev/null $URL; do sleep 0.01; done"""
STEPS = {
    "python -m venv": "rm -rf v; $PYTHON -m venv v",
    "pip install flask pytest": "v/bin/pip install -q --no-compile flask pytest",
    "pip install django": "v/bin/pip install -q --no-compile django",
    "pip install -e, setuptools": "v/bin/pip install -qe one",
    "pip install -e, hatchling": "v/bin/pip install -qe two",
    "pip list": "v/bin/pip list",
    "start a server, 200 curls": f"{SERVE}\nfor _ in {{1..200}}; do curl -s $URL; done",
    "start a server, 200 urlopens": f'{SERVE}\nv/bin/python -c "{GET}"',
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("python")
    parser.add_argument("wheels", type=os.path.abspath)
    arguments = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"PORT": str(port), "URL": f"http://127.0.0.1:{port}/one/pyproject.toml"}
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": arguments.wheels}
    real_env = env | {"PATH": os.environ["PATH"], "PYTHON": arguments.python}
    mounts = {arguments.wheels: arguments.wheels}
    times = {name: ([], []) for name in STEPS}
    with (
        tempfile.TemporaryDirectory() as folder,
        anyshell.open(files=FILES, mounts=mounts, env=env | {"PYTHON": "python"}) as box,
    ):
        for name, text in FILES.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        for name, script in [*STEPS.items()] * 3:
            began = time.perf_counter()
            result = box.run(script, timeout=300)
            assert result.exit_code == 0, result.stderr
            middle = time.perf_counter()
            command = ["bash", "-c", script]
            subprocess.run(command, cwd=folder, env=real_env, check=True, capture_output=True)
            times[name][0].append(middle - began)
            times[name][1].append(time.perf_counter() - middle)
    print(f"{'':32}{'memory':>10}{'real':>10}{'ratio':>8}")
    for name, sides in times.items():
        ours, real = map(min, sides)
        print(f"{name:32}{ours * 1000:8.0f}ms{real * 1000:8.0f}ms{real / ours:7.1f}x")


if __name__ == "__main__":
    main()
