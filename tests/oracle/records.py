"""What the real programs answered, kept in `records/` with a file for each test module.

A line has the hash of a script with its files and input, the script's start, and its outcome.
This is also the pytest plugin behind `--oracle`.
"""

import base64
import fcntl
import functools
import hashlib
import json
import lzma
import os
from pathlib import Path

import pytest

from .reference import Outcome, as_bytes

FOLDER = Path(__file__).with_name("records")
_LONGEST_PLAIN = 600
mode = "recorded"


def _file_of(test_id):
    module = test_id.partition("::")[0].removeprefix("tests/").removesuffix(".py")
    return FOLDER / f"{module.replace('/', '.')}.jsonl"


def _current_file():
    return _file_of(os.environ.get("PYTEST_CURRENT_TEST", ""))


def key_of(script, files, stdin):
    contents = sorted((name, as_bytes(content)) for name, content in (files or {}).items())
    return hashlib.sha256(ascii((script, contents, as_bytes(stdin))).encode()).hexdigest()[:16]


def _packed(data):
    if len(data) > _LONGEST_PLAIN:
        return {"xz": base64.b64encode(lzma.compress(data)).decode()}
    return data.decode("utf-8", "surrogateescape")


def _unpacked(field):
    if isinstance(field, dict):
        return lzma.decompress(base64.b64decode(field["xz"]))
    return as_bytes(field)


@functools.cache
def _lines(path):
    lines = path.read_text("ascii").splitlines() if path.exists() else []
    return {line[2:18]: line for line in lines}


def find(key):
    if line := _lines(_current_file()).get(key):
        _, _, stdout, stderr, exit_code = json.loads(line)
        return Outcome(_unpacked(stdout), _unpacked(stderr), exit_code)
    return None


def add(key, title, outcome):
    row = [key, title[:40], _packed(outcome.stdout), _packed(outcome.stderr), outcome.exit_code]
    with _current_file().with_suffix(".new").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(json.dumps(row), file=file)


def pytest_addoption(parser):
    parser.addoption(
        "--oracle",
        choices=["recorded", "live", "record"],
        default="recorded",
        help="compare with the real programs' recorded results (the default), run just the "
        "recorded modules against the programs themselves, or record the results afresh",
    )


def pytest_configure(config):
    global mode
    mode = config.getoption("oracle")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if mode == "live":
        items[:] = [item for item in items if _file_of(item.nodeid).exists()]


def pytest_sessionfinish(session):
    config = session.config
    if mode != "record" or hasattr(config, "workerinput"):
        return
    partly = config.option.keyword or config.option.lf or any("::" in arg for arg in config.args)
    for new in FOLDER.glob("*.new"):
        path = new.with_suffix(".jsonl")
        lines = (_lines(path) if partly else {}) | _lines(new)
        path.write_text("".join(f"{lines[key]}\n" for key in sorted(lines)))
        new.unlink()
