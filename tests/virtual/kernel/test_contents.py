"""Large files: in blocks, on the host's disk, or still the mount's."""

import hashlib
import os
import random
import tempfile
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import anyshell
from anyshell import Limits
from anyshell.virtual.image import boot
from anyshell.virtual.kernel import Budget, Process, scratch
from anyshell.virtual.kernel.contents import BLOCK
from anyshell.virtual.kernel.host import HostStore

MIB = 1 << 20
_NOISE = random.Random(0).randbytes(5 * BLOCK)

near_a_seam = st.builds(
    lambda block, off: max(0, block * BLOCK + off),
    st.integers(0, 4),
    st.sampled_from([-9, 0, 1, 999]),
)
steps = st.lists(
    st.tuples(
        st.sampled_from(["write", "append", "truncate", "read", "put_away", "fork", "replace"]),
        near_a_seam,
        near_a_seam,
    ),
    max_size=12,
)


@given(steps, near_a_seam, st.sampled_from([MIB, 256 * MIB]))
def test_changes_agree_with_a_bytearray_and_forks_stay_as_they_were(steps, size, most_held):
    kernel, model, forks = boot(Budget(memory=5 * most_held), {}, {}), bytearray(_NOISE[:size]), []
    with tempfile.NamedTemporaryFile() as original:
        original.write(model)
        original.flush()
        kernel.files.mount("/f", HostStore(original.name, copy_on_write=True, read_only=False))
        calls, used = Process(kernel, ["test"], {}, "/"), kernel.files.used
        with calls.open("/f", os.O_RDWR) as file:
            for step, at, length in steps:
                data = _NOISE[7 : 7 + length]
                if step in ("write", "append") and data:
                    at = file.seek(at) if step == "write" else file.seek(0, os.SEEK_END)
                    file.write(data)
                    model[:] = model[:at].ljust(at, b"\0") + data + model[at + length :]
                elif step == "truncate":
                    file.truncate(at)
                    model[:] = model[:at].ljust(at, b"\0")
                elif step == "replace":
                    file.replace(data)
                    model[:] = data
                elif step == "read":
                    file.seek(at)
                    assert file.read(length) in (model[at : at + n] for n in sizes(at, length))
                elif step == "put_away":
                    kernel.files.put_away()
                elif step == "fork":
                    forks.append((Process(kernel.fork(), ["test"], {}, "/"), bytes(model)))
            assert kernel.files.used - used <= file.stat().st_size == len(model)
            for reader, expected in [*forks, (calls, model)]:
                assert reader.read_file("/f") == expected
            file.truncate(0)
        assert kernel.files.used == used


def sizes(at, length):
    """A read may stop at the end of a block."""
    return length, min(length, BLOCK - at % BLOCK), min(length, BLOCK)


def test_a_mounted_file_is_moved_and_extended_without_a_copy(tmp_path):
    (tmp_path / "big").write_bytes(b"start")
    os.truncate(tmp_path / "big", 600 * MIB)
    with anyshell.open(mounts={"/workspace": tmp_path}, limits=Limits(disk=MIB)) as box:
        box.run("mkdir d; mv big d; mv d e; chmod 600 e/big; ln e/big l; cp l m; echo end >> e/big")
        (tmp_path / "big").unlink()
        result = box.run("head -c 5 l; tail -c 4 l; stat -c '%s %a' e/big")
    assert (result.stdout, result.stderr) == (f"startend\n{600 * MIB + 4} 600\n", "")


@pytest.mark.parametrize("new", [b"short", _NOISE[::-1], _NOISE + b"more"], ids=len)
def test_a_moved_file_is_as_it_was_or_an_error_whatever_the_host_writes(tmp_path, new):
    (tmp_path / "big").write_bytes(_NOISE)
    os.utime(tmp_path / "big", (0, 0))
    with anyshell.open(mounts={"/workspace": tmp_path}) as box:
        box.run("mv big moved")
        (tmp_path / "big").write_bytes(new)
        result = box.run("cat moved")
    if new.startswith(_NOISE):
        assert result.stdout_bytes == _NOISE
    else:
        assert (result.exit_code, result.stdout_bytes) == (1, b"") and "rewritten" in result.stderr


@pytest.mark.parametrize("has_other_names", [False, True])
def test_swapped_files_stay_swapped_after_they_are_applied(tmp_path, has_other_names):
    (root := tmp_path / "root").mkdir()
    for name, data in (("a", _NOISE), ("b", _NOISE[::-1])):
        (root / name).write_bytes(data)
        if has_other_names:
            os.link(root / name, tmp_path / name)
    with anyshell.open(mounts={"/workspace": root}) as box:
        box.run("mv a t; mv b a; mv t b")
        box.changes().apply()
        assert box.read_bytes("b") == (root / "b").read_bytes() == _NOISE
        assert box.read_bytes("a") == (root / "a").read_bytes() == _NOISE[::-1]


@pytest.mark.parametrize("in_process", [False, True])
def test_files_past_the_memory_limit_fit_and_stay_whole(in_process):
    data = _NOISE * 30
    with anyshell.open(limits=Limits(memory=48 * MIB), in_process=in_process) as box:
        box.write_bytes("a", data)
        with box.fork() as twin:
            result = box.run("cat a a > b; split -b 50000 b part; rm b; cat part* | md5sum; : > a")
            assert twin.read_bytes("a") == data
    assert (result.stdout[:32], result.stderr) == (hashlib.md5(data * 2).hexdigest(), "")


def test_sort_and_tac_take_more_than_fits_in_memory_and_give_the_space_back():
    with anyshell.open(limits=Limits(memory=40 * MIB, disk=200 * MIB)) as box:
        box.run("seq -f %0300.0f 200000 > f")
        used = box.run("df .").stdout
        for script in ("tac f | sort", "cat f | tac | tac", "sort -r -o f f; sort -o f f; cat f"):
            result = box.run(f"{{ {script}; }} | cmp - <(seq -f %0300.0f 200000)")
            assert (result.exit_code, result.stderr) == (0, ""), script
        box.run("sort f | head -1")
        assert box.run("df .").stdout == used


def test_removed_files_that_are_still_open_cannot_fill_the_hosts_disk():
    with anyshell.open(limits=Limits(memory=32 * MIB, disk=20 * MIB)) as box:
        result = box.run(
            "for i in {1..20}; do exec {fd}> f; yes | head -c 15M >&$fd || exit; rm f; done"
        )
    assert result.exit_code and "limit" in result.stderr


def test_without_a_temporary_folder_files_stay_in_memory_up_to_a_point(monkeypatch):
    monkeypatch.setattr(scratch, "_arena", type(None))
    with (
        patch("tempfile.tempdir", "/no/such/folder"),
        anyshell.open(limits=Limits(memory=50 * MIB), in_process=True) as box,
    ):
        assert box.run("yes | head -c 15M > f; tac f | wc -c").stdout == f"{15 * MIB}\n"
        assert "temporary files" in box.run("yes | head -c 30M > g").stderr
