"""Scripts ask a program what it is and what it takes."""

import re
from importlib import import_module

import pytest

from anyshell.virtual import image
from anyshell.virtual.lib import originals
from anyshell.virtual.lib.options import Command
from tests.oracle import assert_same, ours, real

FAMILY = (
    "awk cat cp cut date df diff du file grep gzip head install ln ls mv patch pgrep readlink rg rm"
    " sed sort stat tail tar tr tree uniq wc who xargs xz column flock hostname iconv"
)


def declared(name):
    module, _, function = image.PROGRAMS[name].partition(":")
    command = getattr(import_module(module), function)
    assert isinstance(command, Command)
    return command


@pytest.mark.parametrize("name", FAMILY.split())
def test_every_real_option_is_declared_or_known_to_be_lacking(name):
    command = declared(name)
    assert originals.are_all_known(name, command.banner)
    lines = map(str.strip, real(f"{name} --help 2>&1", needs=[name]).stdout.decode().splitlines())
    starts = " ".join(re.split(r"\s{2,}(?!-)", line)[0] for line in lines if line.startswith("-"))
    options = set(re.findall(r"(?<![\w-])(--[a-z][\w-]*|-[A-Za-z](?![\w-]))", starts))
    known = {*command._index(), *originals.LACKING.get(name, "").split(), "-h", "-V", "-v"}
    assert options and options - known - {"-M"} == set()  # cut's help has a range "-M"


@pytest.mark.parametrize(
    "script",
    [
        "for p in patch rg file shasum sed grep tar find sort; do $p --version | head -1; done",
        "awk --version | cut -c1-13 | head -1; rev -V | head -1; file -v | head -1",
        "for p in date awk tar find xargs cmp bash; do $p --help | grep -c -m1 GNU; done",
        "stat -f %z x 2>/dev/null || echo no; date -v-1d 2>/dev/null || echo no",
        "sed --bsd p 2>/dev/null; echo $?; ls --no 2>/dev/null; echo $?; grep -j 2>&-; echo $?",
    ],
)
def test_a_probe_gets_the_real_answer(script):
    assert_same(script, needs=["patch", "rg", "file", "gawk"])


def test_an_option_that_only_we_lack_is_heard_even_when_silenced():
    assert b"'--label' is not supported" in ours("tar --label=x -cf a . 2>/dev/null").stderr
