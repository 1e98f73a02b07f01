"""Archives as Windows' tools write them."""

import io
import struct
import zipfile
import zlib

import pytest

from tests.oracle import assert_same

FOLDER, ARCHIVED, READ_ONLY = 16, 32, 1


def zip_of(*entries):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, attributes, *unicode_name in entries:
            entry = zipfile.ZipInfo(name, (2020, 1, 2, 3, 4, 6))
            entry.create_system, entry.external_attr = 0, attributes
            for text in map(str.encode, unicode_name):
                checksum = zlib.crc32(name.encode())
                entry.extra = b"up" + struct.pack("<HBI", 5 + len(text), 1, checksum) + text
            archive.writestr(entry, "" if attributes & FOLDER else "hi\r\n")
    return data.getvalue()


ARCHIVES = {
    "backslashes": zip_of(("top\\", FOLDER), ("top\\sub\\f.txt", ARCHIVED), ("a/b\\c", ARCHIVED)),
    "a way out": zip_of(("..\\up.txt", ARCHIVED), ("C:\\abs.txt", ARCHIVED)),
    "read-only": zip_of(("ro.txt", READ_ONLY), ("d/", FOLDER | READ_ONLY), ("d/f", ARCHIVED)),
    "a second name": zip_of(("?.txt", ARCHIVED, "日本.txt")),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_same_as_unzip(name):
    script = "unzip -l a.zip; unzip a.zip -d o; echo $?; find o -type f -printf '%p %m\\n' | sort"
    assert_same(script + "; chmod -R u+w o", {"a.zip": ARCHIVES[name]}, needs=["unzip"])
