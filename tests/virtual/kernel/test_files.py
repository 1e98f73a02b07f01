"""The in-memory filesystem against the host's, through the same random operations."""

import errno
import os
import stat
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import anyshell
from anyshell.virtual.image import boot
from anyshell.virtual.kernel import Budget, Process
from tests.oracle import assert_same

paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
operations = st.lists(
    st.one_of(
        st.tuples(st.sampled_from(["mkdir", "rmdir", "unlink", "write", "append"]), paths),
        st.tuples(st.sampled_from(["rename", "link", "symlink"]), paths, paths),
        st.tuples(st.just("fork")),
    ),
    min_size=5,
    max_size=30,
)


def on_host(root, name, *names):
    real = [f"{root}/{path}" for path in names]
    if name in ("write", "append"):
        with open(real[0], name[0] + "b") as file:
            file.write(name.encode())
    elif name == "symlink":
        os.symlink(names[0], real[1])
    elif name == "link":
        os.link(*real, follow_symlinks=False)
    else:
        getattr(os, name)(*real)


def in_memory(process, name, *names):
    if name in ("write", "append"):
        flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if name == "write" else os.O_APPEND)
        process.write_file(names[0], name.encode(), flags)
    else:
        getattr(process, name)(*names)


def succeeds(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return False
    return True


def listing(calls, read, folder):
    found = {}
    for name in calls.listdir(folder):
        path = f"{folder}/{name}"
        status = calls.lstat(path)
        if stat.S_ISDIR(status.st_mode):
            found[name] = listing(calls, read, path)
        else:
            content = calls.readlink(path) if stat.S_ISLNK(status.st_mode) else read(path)
            found[name] = content, status.st_nlink
    return found


def read_host(path):
    with open(path, "rb") as file:
        return file.read()


@settings(max_examples=300)
@given(operations)
def test_operations_agree_with_the_host_and_forks_stay_as_they_were(steps):
    process = Process(boot(Budget(), {}, {}), ["test"], {}, "/workspace")
    forks = []
    with tempfile.TemporaryDirectory() as root:
        for step in steps:
            if step == ("fork",):
                fork = Process(process.kernel.fork(), ["test"], {}, "/workspace")
                forks.append((fork, listing(os, read_host, root)))
            else:
                assert succeeds(in_memory, process, *step) == succeeds(on_host, root, *step), step
        for calls, expected in [*forks, (process, listing(os, read_host, root))]:
            assert listing(calls, calls.read_file, ".") == expected


@pytest.mark.parametrize(
    "script",
    [
        "ln -s a b; ln -s b a; cat a",
        "touch f; cat f/x; mkdir f; cd f",
        "mkdir -p d/e; rmdir d; mv d d/e; cat d",
        "echo x > f; chmod 0 f; cat f; echo y > f; rm -f f; ls",
        "mkdir d; chmod 500 d; touch d/f; chmod 0 d; ls d; cd d; chmod 700 d",
        "echo one > f; exec 3< f; rm f; cat <&3",
        "echo a > f; ln f g; echo b >> g; cat f; stat -c %h f",
        "mkdir d; cd d; mv ../d ../e; touch f; ls ../e",
        "head -c 3 /dev/zero | od -c; head -c 9 /dev/urandom | wc -c; cat /dev/null",
        "echo in | cat /dev/stdin; echo out > /dev/stdout; echo err > /dev/stderr",
        "echo three > f; cat /dev/fd/3 3< f; cat /dev/fd/7",
        "mkfifo p; cat p & echo through > p; wait",
        "set -o pipefail; yes | head -1; echo ${PIPESTATUS[@]}",
        "seq 30000 > f; cat f f | { while read -r n; do :; done; echo $?; }",
        "touch $(printf 'n%.0s' {1..256})",
    ],
)
def test_errors_and_special_files(script):
    assert_same(script)


def test_a_full_disk_names_the_limit_and_frees_up_again():
    with anyshell.open(limits=anyshell.Limits(disk=1 << 20), files={"keep": "safe"}) as box:
        result = box.run("yes > big")
        assert result.exit_code and "No space left on device" in result.stderr
        assert "disk limit is 1 MiB" in result.stderr
        with pytest.raises(OSError) as caught:
            box.write_bytes("keep", bytes(1 << 20))
        assert caught.value.errno == errno.ENOSPC
        assert box.run("rm big; head -c 900000 /dev/zero > new; cat keep").stdout == "safe"


def test_the_sandbox_survives_removing_everything(box):
    box.run("rm -rf /* 2>/dev/null")
    assert box.run("echo hi > f; cat f; pwd").stdout == "hi\n/workspace\n"
