"""The differential tester: runs scripts in memory and in real bash, and says where they differ."""

import operator
import shlex
from itertools import takewhile
from typing import NamedTuple

from tests.oracle import ours, real

_MARK = b"\0next\0"
_PRINT_MARK = r"printf '\0next\0'; printf '\0next\0' >&2"
# Archives hold times and their compressor's choices, so only their names are compared.
_LIST_FILES = r"""{
  chmod u+rx /workspace; cd /workspace; find . -printf '%p %M %l\n' | sort
  find . -type f ! -regex '.*\.\(t?gz\|tar\|zip\|bz2\|xz\)' -exec md5sum {} + | sort -k2
} 2>/dev/null"""
_LEAVE_REMOVABLE = "chmod -R u+rwx /workspace 2>/dev/null"


class Result(NamedTuple):
    stdout: bytes
    status: bytes
    stderr: bytes
    files: bytes


class Difference(NamedTuple):
    script: str
    ours: Result
    real: Result

    def __str__(self):
        lines = [self.script]
        for part, got, want in zip(Result._fields, self.ours, self.real, strict=True):
            if got != want:
                same = takewhile(bool, map(operator.eq, got, want))
                start = max(0, sum(same) - 50)
                lines.append(f"  {part} ours: {got[start : start + 170]!r}")
                lines.append(f"  {part} real: {want[start : start + 170]!r}")
        return "\n".join(lines)


def _driver(scripts, setup, list_files):
    steps = [
        f"bash -c {shlex.quote(script)} bash </dev/null; "
        rf"printf '\0next\0%s\0next\0' $?; {_LIST_FILES if list_files else ':'}; {_PRINT_MARK}"
        for script in scripts
    ]
    return "\n".join([setup, *steps, _LEAVE_REMOVABLE])


def _results(outcome, count):
    printed, errors = outcome.stdout.split(_MARK), outcome.stderr.split(_MARK)
    results = [
        Result(printed[3 * n], printed[3 * n + 1], errors[n], printed[3 * n + 2])
        for n in range(min(len(errors) - 1, (len(printed) - 1) // 3))
    ]
    unfinished = Result(printed[-1], b"did not finish", errors[-1], b"")
    return results + [unfinished] * (count - len(results))


def _differences_in_one_sandbox(scripts, files, driver, stderr, needs):
    # Standard input carries the scripts, since an argument may hold only 128 kB.
    call = 'eval "$(cat)"', files, driver, 100
    got = _results(ours(*call), len(scripts))

    def differing(outcome):
        rows = zip(scripts, got, _results(outcome, len(scripts)), strict=True)
        return [
            Difference(script, mine, want)
            for script, mine, want in rows
            if (mine if stderr else mine._replace(stderr=want.stderr)) != want
        ]

    return differing(
        real(*call, needs=needs, agrees=lambda it: not differing(it), title=scripts[0])
    )


def differences(scripts, files, setup="", *, stderr=True, share=None, needs=()):
    """Each script whose output, status, changed files or error messages are not the real ones.

    A script starts among `files`, after `setup` has run. Scripts may `share` a sandbox, that many
    at a time, which is faster but leaves the files uncompared.
    """
    scripts, found = list(scripts), []
    for start in range(0, len(scripts), share or 1):
        group = scripts[start : start + (share or 1)]
        driver = _driver(group, setup, list_files=share is None)
        found += _differences_in_one_sandbox(group, files, driver, stderr, needs)
    return found


def assert_all_same(scripts, files, setup="", **options):
    scripts = list(scripts)
    assert scripts
    found = differences(scripts, files, setup, **options)
    assert not found, f"{len(found)} of {len(scripts)} differ:\n" + "\n".join(map(str, found[:25]))
