"""Maps of files and of plain memory.

The methods read and write the file itself, so they see every other use of it and a large file
takes no memory. Only a buffer, as `memoryview` or `re` asks for, needs the bytes in memory. A
writable one lies in pages that processes share, and goes to the file when it is let go or flushed.
"""

import os
import stat
from operator import index
from typing import Any, Self

from ..host import ask
from ..linux import ERRORS
from ..raw import address_of

ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
PROT_READ, PROT_WRITE, PROT_EXEC = 1, 2, 4
MAP_SHARED, MAP_PRIVATE, MAP_POPULATE, MAP_NORESERVE = 1, 2, 0x8000, 0x4000
MAP_ANON = MAP_ANONYMOUS = 0x20
MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTNEED = range(5)
PAGESIZE = ALLOCATIONGRANULARITY = 4096
error = OSError

_HOST_PAGE = 1 << 16
_LARGEST_PIECE = 1 << 20


class mmap:
    __module__ = "mmap"

    _file = -1
    _pages: memoryview | None = None
    _is_shared = False
    _exports = 0
    closed = True

    def __new__(
        cls,
        fileno: int,
        length: int,
        flags: int = MAP_SHARED,
        prot: int = PROT_READ | PROT_WRITE,
        access: int = ACCESS_DEFAULT,
        offset: int = 0,
        *,
        trackfd: bool = True,
    ) -> Self:
        self = object.__new__(cls)
        self._open(index(fileno), index(length), _access(flags, prot, access), index(offset))
        if flags & MAP_ANONYMOUS:
            self._go_private(bytearray(length))
        return self

    def _open(self, number: int, length: int, access: int, offset: int) -> None:
        if length < 0 or offset < 0:
            what = "length" if length < 0 else "offset"
            raise OverflowError(f"memory mapped {what} must be positive")
        if number != -1:
            length = _length_in(number, length, offset, access)
        if not length or offset % PAGESIZE:
            raise OSError(*ERRORS["EINVAL"])
        self._length, self._offset, self._access, self._position = length, offset, access, 0
        self._is_private = False
        self._loaded: object = None
        if number == -1:
            self._go_private(bytearray(length))
        else:
            self._file = os.dup(number)
        self.closed = False

    def _go_private(self, content: bytearray) -> None:
        self._pages, self._is_private = memoryview(content), True

    def _check(self, writing: bool = False) -> None:
        if self.closed:
            raise ValueError("mmap closed or invalid")
        if writing and self._access == ACCESS_READ:
            raise TypeError("mmap can't modify a readonly memory map.")

    def _get(self, start: int, end: int) -> bytes:
        if self._pages is not None and (self._is_private or self._is_shared):
            return bytes(self._pages[start:end])
        size = max(0, min(end, self._length) - start)
        return os.pread(self._file, size, self._offset + start).ljust(size, b"\0")

    def _put(self, start: int, data: Any) -> None:
        if self._access == ACCESS_COPY and not self._is_private:
            self._go_private(bytearray(self._get(0, self._length)))
        if self._pages is not None:
            self._pages[start : start + len(data)] = data
        if not self._is_private:
            os.pwrite(self._file, data, self._offset + start)

    # Buffers

    def __buffer__(self, flags: int) -> memoryview:
        self._check()
        if self._access == ACCESS_COPY:
            self._put(0, b"")
        elif not (self._is_private or self._is_shared):
            if flags and self._access != ACCESS_READ:  # a plain request is only for reading
                self._share()
            else:
                found = os.fstat(self._file)
                if self._pages is None or self._loaded != (found.st_mtime_ns, found.st_size):
                    self._loaded = found.st_mtime_ns, found.st_size
                    self._pages = self._load(memoryview(bytearray(self._length)))
        assert self._pages is not None
        self._exports += 1
        return self._pages.toreadonly() if self._access == ACCESS_READ else self._pages[:]

    def _load(self, pages: memoryview) -> memoryview:
        for start in range(0, self._length, _LARGEST_PIECE):
            pages[start : start + _LARGEST_PIECE] = self._get(start, start + _LARGEST_PIECE)
        return pages

    def _share(self) -> None:
        room = memoryview(bytearray(self._length + 2 * _HOST_PAGE))
        pages = room[-address_of(room) % _HOST_PAGE :][: self._length]
        if ask("share_pages", address_of(pages), self._length, self._file, self._offset):
            self._load(pages)
        self._pages, self._is_shared = pages, True

    def __release_buffer__(self, view: memoryview) -> None:
        self._exports -= 1
        if not self._exports:
            self._unshare()

    def _unshare(self) -> None:
        if self._is_shared and self._pages is not None:
            self._write_back()
            ask("unshare_pages", address_of(self._pages))
            self._pages, self._is_shared = None, False

    def _write_back(self) -> None:
        if self._is_shared and self._pages is not None:
            ask("write_pages_back", address_of(self._pages))

    # As a file

    def close(self) -> None:
        if self._exports:
            raise BufferError("cannot close exported pointers exist")
        if self._file >= 0:
            os.close(self._file)
        self._file, self._pages, self.closed = -1, None, True

    def __del__(self) -> None:
        self._unshare()
        if not self._exports:
            self.close()

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def flush(self, offset: int = 0, size: int | None = None) -> None:
        self._check()
        if min(offset, size or 0) < 0 or offset + (size or 0) > self._length:
            raise ValueError("flush values out of range")
        self._write_back()

    def madvise(self, option: int, start: int = 0, length: int = 0) -> None:
        """Advice changes no result."""
        self._check()
        if not 0 <= start < self._length:
            raise ValueError("madvise start out of bounds")

    def size(self) -> int:
        self._check()
        return os.fstat(self._file).st_size

    def resize(self, length: int) -> None:
        self._check()
        if self._exports:
            raise BufferError("mmap can't resize with extant buffers exported.")
        if self._access in (ACCESS_READ, ACCESS_COPY):
            raise TypeError("mmap can't resize a readonly or copy-on-write memory map.")
        if length < 0:
            raise ValueError("new size out of range")
        if self._is_private:
            self._go_private(bytearray(self._get(0, length).ljust(length, b"\0")))
        else:
            os.ftruncate(self._file, self._offset + length)
            self._pages = None
        self._length = length

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        self._check()
        return self._position

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        self._check()
        if whence not in range(3):
            raise ValueError("unknown seek type")
        position = index(position) + (0, self._position, self._length)[whence]
        if not 0 <= position <= self._length:
            raise ValueError("seek out of range")
        self._position = position
        return position

    def read(self, size: int | None = None) -> bytes:
        self._check()
        size = -1 if size is None else index(size)
        data = self._get(self._position, self._length if size < 0 else self._position + size)
        self._position += len(data)
        return data

    def read_byte(self) -> int:
        if not (data := self.read(1)):
            raise ValueError("read byte out of range")
        return data[0]

    def readline(self) -> bytes:
        end = self.find(b"\n")
        return self.read(None if end < 0 else end + 1 - self._position)

    def write(self, data: Any) -> int:
        self._check(writing=True)
        content = bytes(memoryview(data))
        if self._position + len(content) > self._length:
            raise ValueError("data out of range")
        self._put(self._position, content)
        self._position += len(content)
        return len(content)

    def write_byte(self, byte: int) -> None:
        if self._position >= self._length and not self.closed:
            raise ValueError("write byte out of range")
        self.write(bytes([byte]))

    # As a sequence

    def _bounds(self, start: int | None, end: int | None) -> tuple[int, int]:
        self._check()
        return slice(self._position if start is None else start, end).indices(self._length)[:2]

    def find(self, sought: Any, start: int | None = None, end: int | None = None) -> int:
        needle, (start, end), step = bytes(memoryview(sought)), self._bounds(start, end), 256
        while start + len(needle) <= end:
            if (at := self._get(start, min(start + step + len(needle), end)).find(needle)) >= 0:
                return start + at
            start, step = start + step, min(4 * step, _LARGEST_PIECE)
        return -1

    def rfind(self, sought: Any, start: int | None = None, end: int | None = None) -> int:
        needle, (start, end), step = bytes(memoryview(sought)), self._bounds(start, end), 256
        while start + len(needle) <= end:
            first = max(start, end - step - len(needle))
            if (at := self._get(first, end).rfind(needle)) >= 0:
                return first + at
            end, step = end - step, min(4 * step, _LARGEST_PIECE)
        return -1

    def move(self, target: int, source: int, count: int) -> None:
        self._check(writing=True)
        if min(target, source, count) < 0 or max(target, source) + count > self._length:
            raise ValueError("source, destination, or count out of range")
        self._put(target, self._get(source, source + count))

    def __len__(self) -> int:
        self._check()
        return self._length

    def _place(self, position: int) -> int:
        if not -self._length <= (position := index(position)) < self._length:
            raise IndexError("mmap index out of range")
        return position % self._length

    def _covered(self, chosen: slice) -> tuple[int, int, int]:
        """The first byte, the end, and the step within them."""
        start, stop, step = chosen.indices(self._length)
        count = max(0, -((start - stop) // step))
        last = start + (count - 1) * step
        return (min(start, last), max(start, last) + 1, step) if count else (0, 0, 1)

    def __getitem__(self, position: Any) -> Any:
        self._check()
        if isinstance(position, slice):
            start, end, step = self._covered(position)
            return self._get(start, end)[::step]
        return self._get(start := self._place(position), start + 1)[0]

    def __setitem__(self, position: Any, value: Any) -> None:
        self._check(writing=True)
        if not isinstance(position, slice):
            start = self._place(position)
            if not 0 <= index(value) < 256:
                raise ValueError("mmap item value must be in range(0, 256)")
            return self._put(start, bytes([value]))
        start, end, step = self._covered(position)
        content = bytearray(memoryview(value))
        if len(content) != len(range(start, end, abs(step))):
            raise IndexError("mmap slice assignment is wrong size")
        if step != 1:
            content, part = bytearray(self._get(start, end)), content
            content[::step] = part
        self._put(start, content)

    def __delitem__(self, position: Any) -> None:
        raise TypeError("mmap object doesn't support deletion")

    def __iter__(self) -> Any:
        for start in range(0, len(self), PAGESIZE):
            yield from (bytes([byte]) for byte in self[start : start + PAGESIZE])

    def __reduce__(self) -> str:
        raise TypeError("cannot pickle 'mmap.mmap' object")

    def __repr__(self) -> str:
        if self.closed:
            return "<mmap.mmap closed=True>"
        access = ("DEFAULT", "READ", "WRITE", "COPY")[self._access]
        place = f"length={self._length}, pos={self._position}, offset={self._offset}"
        return f"<mmap.mmap closed=False, access=ACCESS_{access}, {place}>"


def _access(flags: int, protection: int, access: int) -> int:
    if access not in range(4):
        raise ValueError("mmap invalid access parameter.")
    if access and (flags != MAP_SHARED or protection != PROT_READ | PROT_WRITE):
        raise ValueError("mmap can't specify both access and flags, prot.")
    if not protection & PROT_WRITE:
        return ACCESS_READ
    return ACCESS_COPY if flags & MAP_PRIVATE else access


def _length_in(number: int, length: int, offset: int, access: int) -> int:
    found = os.fstat(number)
    if not stat.S_ISREG(found.st_mode):
        raise OSError(*ERRORS["ENODEV"])
    if not length and not found.st_size:
        raise ValueError("cannot mmap an empty file")
    if not length and offset >= found.st_size:
        raise ValueError("mmap offset is greater than file size")
    if offset + length > found.st_size:
        raise ValueError("mmap length is greater than file size")
    mode = ask("status_flags", number) & os.O_ACCMODE
    if mode == os.O_WRONLY or (mode == os.O_RDONLY and access not in (ACCESS_READ, ACCESS_COPY)):
        raise OSError(*ERRORS["EACCES"])
    return length or found.st_size - offset
