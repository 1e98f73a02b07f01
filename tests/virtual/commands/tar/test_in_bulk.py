"""tar writes and reads plain headers itself. That must agree with `tarfile`."""

import random

import pytest

import anyshell
from anyshell.virtual.commands.tar import extracting, members, storing

SETUP = """find . -type f | sort | { read a; read b; read c; read d; ln "$a" t/hard; chmod 755 "$b"
chmod 0 "$c"; ln -s nope t/link; find . -exec touch -hd 2021-02-03 {} +
touch -d 1960-01-01 "$d"; }"""
OPTIONS = ["", "-v", "-z", "--exclude=*1*", "--owner=o:7 --mode=a+x", "--mtime=2001-01-01", "-h"]
OPTIONS += ["--sort=name", "--hard-dereference", "-H pax", "-H ustar", "--numeric-owner"]
SCRIPT = """set -f; rm -rf /tmp/x; mkdir /tmp/x; tar -cf /tmp/a {} {} 2>&1; md5sum /tmp/a
tar tf /tmp/a
tar tvf /tmp/a; head -c {} /tmp/a > /tmp/b; tar tf /tmp/b 2>&1; tar xf /tmp/a -C /tmp/x 2>&1
find /tmp/x -type f -printf '%p %m %T@ %n ' -exec md5sum {{}} ';'"""


@pytest.mark.parametrize("seed", range(2))
def test_plain_headers_agree_with_tarfile(seed, monkeypatch):
    def name():
        return rng.choice(["a", "é b", "x" * 45, "y" * 49, "z" * 95]) + str(rng.randrange(4))

    rng = random.Random(seed)
    sizes = [0, 1, 511, 512, 513, 9000, 100_000, 262_144]
    files = {f"t/d{name()}/{name()}": rng.randbytes(rng.choice(sizes)) for _ in range(25)}
    scripts = [
        SCRIPT.format(option, rng.choice(["t", "t ./t", "$PWD/t"]), 256 * rng.randrange(200))
        for option in OPTIONS
    ]
    with anyshell.open("memory", files=files, in_process=True) as box:
        box.run(SETUP)
        in_bulk = [box.run(script, max_output=None).stdout for script in scripts]
        monkeypatch.setattr(members, "outline", lambda _: None)
        monkeypatch.setattr(storing, "_ONE_BY_ONE", {"create"})
        monkeypatch.setattr(extracting._Extractor, "_make_at_once", lambda *_: False)
        assert in_bulk == [box.run(script, max_output=None).stdout for script in scripts]
