"""Compares many short scripts with the real programs in one jail, to save time."""

from tests.oracle import ours, real, require_real

_MARK = "@@ next @@"


def in_subshell(script, number):
    return f"(\n{script}\n)"


def assert_batch_same(scripts, files=None, *, prelude="", wrap=in_subshell, needs=()):
    """The output, errors and status of each script agree. `wrap` makes one command of a script."""
    require_real(*needs)
    batch = prelude + "".join(
        f"{wrap(script, number)} </dev/null\necho \"[$?]{_MARK}\"; echo '{_MARK}' >&2\n"
        for number, script in enumerate(scripts)
    )
    sides = []
    for run in (ours, real):
        # The real side's folder can be removed only if it is left writable.
        command = "bash ./.batch; chmod -R u+rwx . 2>/dev/null"
        outcome = run(command, {**(files or {}), ".batch": batch}, timeout=100)
        streams = (stream.split(_MARK.encode() + b"\n") for stream in outcome[:2])
        sides.append(list(zip(*streams, strict=True))[:-1])
    report = [
        f"{script}\n  ours {_near(got, want)}\n  real {_near(want, got)}"
        for script, got, want in zip(scripts, *sides, strict=True)
        if got != want
    ]
    assert not report, f"{len(report)} of {len(scripts)} differ:\n" + "\n".join(report[:25])


def _near(outcome, other):
    """The parts of an outcome around its first difference from the other."""
    excerpts = []
    for one, two in zip(outcome, other, strict=True):
        if one != two:
            at = next(
                (n for n, (a, b) in enumerate(zip(one, two, strict=False)) if a != b), len(one)
            )
            excerpts.append(one[max(0, at - 40) : at + 80])
    return excerpts
