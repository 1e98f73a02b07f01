"""Archives that expand enormously, lead out of their directory, or are damaged."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

import anyshell

MIB = 1 << 20


def run(script, files, timeout=30):
    limits = anyshell.Limits(disk=16 * MIB)
    with anyshell.open("memory", files=files, limits=limits) as box:
        return box.run(script, timeout=timeout)


def tar_of(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = (tarfile.SYMTYPE if link else tarfile.REGTYPE), link
            member.size = 0 if link else 4
            archive.addfile(member, io.BytesIO(b"evil"))
    return buffer.getvalue()


def zip_of(*entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data, mode in entries:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("program", "name", "codec"),
    [("gzip", "a.gz", gzip), ("bzip2", "a.bz2", bz2), ("xz", "a.xz", lzma)],
)
def test_a_file_that_expands_enormously_meets_a_limit_and_is_kept(program, name, codec):
    files = {name: codec.compress(bytes(8 * MIB)) * 1000}
    full = run(f"{program} -d {name}; ls", files)
    assert full.stdout == f"{name}\n"
    assert "disk limit" in full.stderr
    assert run(f"{program} -dc {name} >/dev/null", files, timeout=0.2).timed_out


def test_a_zip_that_expands_enormously_meets_the_disk_limit():
    result = run("unzip -q z.zip", {"z.zip": zip_of(("a", bytes(32 * MIB), 0o100644))})
    assert result.exit_code == 50
    assert "disk limit" in result.stderr


def test_tar_writes_nothing_outside_its_directory():
    archive = tar_of(("../up", ""), ("/tmp/abs", ""), ("out", "/tmp"), ("out/through", ""))
    result = run("mkdir x; tar xf t -C x; echo $?; ls . /tmp x/tmp; readlink x/out", {"t": archive})
    assert result.stdout == "2\n.:\nt\nx\n\n/tmp:\n\nx/tmp:\nabs\n/tmp\n"


def test_unzip_writes_nothing_outside_its_directory():
    archive = zip_of(("../up", "x", 0o100644), ("out", "/tmp", 0o120777), ("out/in", "x", 0o100644))
    result = run("unzip -q z.zip -d x; ls . /tmp x", {"z.zip": archive})
    assert result.stdout == ".:\nx\nz.zip\n\n/tmp:\n\nx:\nout\nup\n"


def test_damage_is_never_an_internal_error():
    archive = tar_of(("a" * 120, ""), ("l", "a"))
    originals = [archive[:3072], zip_of(("d/a", "text" * 99, 0o100644), ("l", "a", 0o120777))]
    originals += [codec.compress(archive) for codec in (gzip, bz2, lzma)]
    chance, files = random.Random(1), {}
    for number in range(200):
        data = bytearray(originals[number % len(originals)])
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        files[f"f{number}"] = bytes(
            data[: chance.choice([None, None, chance.randrange(len(data))])]
        )
    script = """for f in f*; do
        tar tvf $f; tar xf $f -C /tmp; unzip -o $f -d /tmp; unzip -v $f; zipinfo $f
        gzip -l $f; bzcat $f; xzcat $f; file -z $f; cp $f z.zip; zip z.zip f0
    done >/dev/null 2>&1"""
    result = run(script, files)
    assert "internal error" not in result.stderr
    assert not result.timed_out
