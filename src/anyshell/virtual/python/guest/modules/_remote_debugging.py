"""Looking into another process, which WebAssembly forbids. `python -m asyncio` imports it."""

from collections import namedtuple

FrameInfo = namedtuple("FrameInfo", "filename lineno funcname")


class RemoteUnwinder:
    def __init__(self, pid: int, **options: bool) -> None:
        raise RuntimeError("one process cannot look into another in this in-memory sandbox")
