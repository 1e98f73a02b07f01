"""What the builders of images share. A builder runs as `python -m`, in a process of its own."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import wasmtime

from anyshell.virtual.kernel import Call, Kernel, Process
from anyshell.virtual.kernel.descriptors import Outlet

from .engine import MANIFEST, MEMORY, MODULE, PAGE, Image, shared_engine
from .interpreter import HostCall, Interpreter, Thread


def say(step: str) -> None:
    print(f"anyshell: {step}", file=sys.stderr, flush=True)


def save_module(folder: Path, module: bytes) -> None:
    (folder / MODULE).write_bytes(wasmtime.Module(shared_engine(), module).serialize())


def save_memory(folder: Path, memory: bytes | bytearray, addresses: dict[str, int]) -> None:
    with open(folder / f"{MEMORY}.new", "wb") as file:
        for start in range(0, len(memory), PAGE):
            if any(page := memory[start : start + PAGE]):
                file.seek(start)
                file.write(page)
        file.truncate(len(memory))
    os.replace(file.name, folder / MEMORY)
    (folder / MANIFEST).write_text(json.dumps(addresses))


def run_alone(
    kernel: Kernel, image: Image, calls: Sequence[HostCall], entry: Callable[[Thread], object]
) -> None:
    """Runs our own code in the guest, with its errors on the host's standard error."""
    process = Process(kernel, ["build"], {}, "/")
    process.fds = {0: kernel.null(), 1: kernel.null()}
    process.fds[2] = Outlet(kernel.turn, sys.stderr.buffer.write)

    def main(process: Process) -> int:
        return Interpreter(process, image, calls).run(entry, {})

    if Call(kernel).execute(process, main, stays=False, last=lambda: None):
        sys.exit("anyshell: the build failed")
