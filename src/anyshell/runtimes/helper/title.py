"""Renames this process, so that `pkill python` and `pgrep python` see only the user's own."""


def set_title(title: bytes) -> None:
    try:
        with open("/proc/self/comm", "wb", buffering=0) as name:
            name.write(title.split()[0])
        with open("/proc/self/stat", "rb", buffering=0) as status:
            start, end = map(int, status.read(4096).rpartition(b")")[2].split()[45:47])
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            memory.seek(start)
            memory.write(title[: end - start - 1].ljust(end - start, b"\0"))
    except (OSError, ValueError):
        pass  # only Linux has these files
