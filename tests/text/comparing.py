"""Compares many short scripts with the real programs, in one jail."""

from tests.oracle import ours, real, require_real

PROSE = (
    "The quick brown fox jumps over the lazy dog.  It was not amused (at all), said Dr. Lee; and\n"
    "then it ran away!  Nobody saw it again, or so\nthey say.\n\n"
    "  An indented opening line which goes on and on for rather a long while\n"
    "    and a second one, further in, with more words to fill\n    and a third.\n\n"
    "# a comment that is long enough to be wrapped by a narrow width\n# and its second line\n#\n"
    "\tTabbed text\twith a gap. Done\n"
)
SAVED_AS = {
    "crlf": b"b 2\r\na 10\r\n\r\na 10\r\nc\t1\r\n",
    "bom": b"\xef\xbb\xbfname,n\nzed,1\nabe,2\n",
    "latin1": b"caf\xe9 3\ngr\xf6\xdfe 1\ncaf\xe9 3\n",
    "binary": bytes(range(256)) + bytes(70) + b"\xff\xfe text here\0",
    "unended": b"b\na\na",
    "empty": b"",
    "blank": b"\n\n\n",
    "wide": "é 日本語\tx\nétoile e\u0301 a\xa0b\n😀 ß 100%\n".encode(),
}
FILES = {
    **SAVED_AS,
    "n": "".join(f"{n}\n" for n in range(1, 26)),
    "words": "pear 3 x\napple 10 y\n  Fig 2 x\napple 10 y\nApple  9 z\n\nkiwi -1.5\tq\npear 03 a\n",
    "csv": "id,name,size\n3,c,1K\n1,a,2M\n2,,512\nlone\n10,b,1.5K,extra\n",
    "left": "a 1\nb 2\nb 3\nd 4\nf\n",
    "right": "a x\nb y\nb z\nc w\nf v u\n",
    "prose": PROSE,
    "dir/inner": "x\n",
    "a b": "spaced\n",
}
_MARK = "@@ next @@"


def differences(scripts, files=FILES):
    """Each script on which the two sides disagree, with both outcomes."""
    require_real()
    batch = "".join(
        f"(\n{script}\n) </dev/null\necho \"[$?]{_MARK}\"; echo '{_MARK}' >&2\n"
        for script in scripts
    )
    sides = []
    for run in (ours, real):
        outcome = run("bash ./.batch", {**files, ".batch": batch}, timeout=100)
        streams = (stream.split(_MARK.encode() + b"\n") for stream in outcome[:2])
        sides.append(list(zip(*streams, strict=True))[:-1])
    return [row for row in zip(scripts, *sides, strict=True) if row[1] != row[2]]


def assert_all_same(scripts, files=FILES):
    """`scripts` is a list, or text with one on each line."""
    if isinstance(scripts, str):
        scripts = scripts.strip().split("\n")
    found = differences(scripts, files)
    report = [
        f"{script}\n  ours {_near(got, want)}\n  real {_near(want, got)}"
        for script, got, want in found
    ]
    assert not found, f"{len(found)} of {len(scripts)} differ:\n" + "\n".join(report[:25])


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
