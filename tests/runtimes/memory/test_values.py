"""What crosses between the application and a worker."""

import errno
import marshal
from enum import IntEnum

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyshell import Conflict, Limits
from anyshell.runtimes.memory.workers import values
from anyshell.sandbox.trees import TreeEntry


class Mirror:
    """A link whose other end is this one."""

    def __init__(self):
        self.objects = [None]

    def lend(self, value, loans):
        self.objects.append(value)
        return len(self.objects) - 1

    def lent(self, number):
        return self.objects[number]

    def give_back(self, number):
        pass

    def call(self, target, name, args, kwargs=None):
        return self.cross(getattr(self.objects[target._number], name)(*args))

    def cross(self, value):
        packer = values.Packer(self, values.Loans())
        packed = marshal.loads(marshal.dumps(packer.pack(value)))
        return values.unpack(packed, packer.attachments, self, values.Loans())


atoms = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.text(st.characters(codec=None)),
    st.binary().map(lambda data: data * 5000),
    st.builds(Limits, st.integers()),
)


@given(
    st.recursive(
        atoms,
        lambda it: st.lists(it) | st.tuples(it, it) | st.dictionaries(atoms, it),
        max_leaves=8,
    )
)
def test_plain_values_and_records_arrive_equal(value):
    crossed = Mirror().cross(value)
    assert (crossed, type(crossed)) == (value, type(value))


def test_subclasses_of_text_and_numbers_arrive_plain():
    assert Mirror().cross([IntEnum("E", "a").a, type("Text", (str,), {})("b")]) == [1, "b"]


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOENT, "No such file", "/a"),
        OSError(errno.EXDEV, "Cross-device link", "/a", None, "/b"),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid start byte"),
        Conflict(["a", "b"]),
    ],
)
def test_exceptions_keep_their_class_text_and_attributes(error):
    crossed = Mirror().cross(error)
    assert (type(crossed), str(crossed), vars(crossed)) == (type(error), str(error), vars(error))


def test_a_tree_streams_whether_or_not_its_contents_are_read():
    def tree():
        for number in range(6):
            yield TreeEntry(str(number), "file", 0, 0, chunks=iter([bytes([number]) * 700_000] * 3))
        raise OSError(errno.EIO, "at the end")

    sizes = []
    with pytest.raises(OSError, match="at the end"):
        for entry in Mirror().cross(tree()):
            if int(entry.path) % 2:
                sizes.append(b"".join(entry.chunks).count(int(entry.path)))
    assert sizes == [2_100_000] * 3


@pytest.mark.parametrize(
    ("module", "name"), [("subprocess", "Popen"), ("builtins", "eval"), ("anyshell.__main__", "x")]
)
def test_a_message_can_name_only_our_own_records_and_exceptions(module, name):
    for message in (
        (..., values._RECORD, module, name, ("1",)),
        (..., values._ERROR, module, name, name, ("1",), {}),
    ):
        with pytest.raises((ValueError, TypeError)):
            values.unpack(message, [], Mirror(), values.Loans())
