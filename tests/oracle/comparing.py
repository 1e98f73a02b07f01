"""The differential tester: runs scripts in memory and in real bash, and says where they differ."""

import operator
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import NamedTuple

from tests.oracle import TRIES, may_race, ours, real, require_real

_MARK = b"\0next\0"
_PRINT_MARK = r"printf '\0next\0'; printf '\0next\0' >&2"
# Archives hold times and their compressor's choices, so only their names are compared.
_LIST_FILES = r"""{
  chmod u+rx /workspace; cd /workspace; find . -printf '%p %M %l\n' | sort
  find . -type f ! -regex '.*\.\(t?gz\|tar\|zip\|bz2\|xz\)' -exec md5sum {} + | sort -k2
} 2>/dev/null"""
_LEAVE_REMOVABLE = "chmod -R u+rwx /workspace 2>/dev/null"
_WALKS_DIRECTORIES = re.compile(r"\b(find|rg|du|tar|zip|grep.* -\w*[rR]\w*|(cp|rm|chmod) -\w*v)")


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


def _results(run, scripts, files, setup, list_files):
    # Standard input carries the scripts, since an argument may hold only 128 kB.
    steps = [
        f"bash -c {shlex.quote(script)} bash </dev/null; "
        rf"printf '\0next\0%s\0next\0' $?; {_LIST_FILES if list_files else ':'}; {_PRINT_MARK}"
        for script in scripts
    ]
    driver = "\n".join([setup, *steps, _LEAVE_REMOVABLE])
    outcome = run('eval "$(cat)"', files, driver, timeout=min(100, 20 + len(scripts)))
    printed, errors = outcome.stdout.split(_MARK), outcome.stderr.split(_MARK)
    results = [
        Result(printed[3 * n], printed[3 * n + 1], errors[n], printed[3 * n + 2])
        for n in range(min(len(errors) - 1, (len(printed) - 1) // 3))
    ]
    unfinished = Result(printed[-1], b"did not finish", errors[-1], b"")
    return results + [unfinished] * (len(scripts) - len(results))


def _agree(script, got, want, stderr, any_order):
    if not stderr:
        got = got._replace(stderr=want.stderr)
    if any_order and _WALKS_DIRECTORIES.search(script):
        got, want = ([sorted(part.splitlines(True)) for part in side] for side in (got, want))
    return got == want


def differences(scripts, files, setup="", *, stderr=True, any_order=False, share=1):
    """Each script whose output, status, changed files or error messages are not the real ones.

    A script starts among `files`, after `setup` has run. Scripts may `share` a sandbox, that many
    at a time, which is faster but leaves the files uncompared. With `any_order`, a script that
    walks directories may print its lines in another order, as real directories have no fixed one.
    """
    scripts = list(scripts)
    groups = [scripts[start : start + share] for start in range(0, len(scripts), share)]
    found = []
    with ThreadPoolExecutor(1) as background:
        wanted = background.map(lambda g: _results(real, g, files, setup, share == 1), groups)
        for group, results in zip(groups, wanted, strict=True):
            rows = zip(group, _results(ours, group, files, setup, share == 1), results, strict=True)
            found += [Difference(*row) for row in rows if not _agree(*row, stderr, any_order)]
    return found


def assert_all_same(scripts, files, setup="", *, needs=(), **options):
    require_real(*needs)
    scripts = list(scripts)
    assert scripts
    found = differences(scripts, files, setup, **options)
    for _ in range(TRIES - 1):
        if found and all(may_race(it.script) for it in found):
            again = {it.script for it in differences(scripts, files, setup, **options)}
            found = [it for it in found if it.script in again]
    assert not found, f"{len(found)} of {len(scripts)} differ:\n" + "\n".join(map(str, found[:25]))
