"""The files on which the text filters are compared with the real programs."""

from tests.oracle import comparing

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


def assert_all_same(scripts, files=FILES):
    """`scripts` is a list, or text with one on each line."""
    comparing.assert_all_same(
        scripts.strip().split("\n") if isinstance(scripts, str) else scripts, files, share=1000
    )
