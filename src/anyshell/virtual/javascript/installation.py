"""Finds or builds the engine's image."""

from __future__ import annotations

import os

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.wasm.cache import cached, fingerprint, run_builder
from anyshell.virtual.wasm.engine import Image

from .realm import NAMES

_HERE = os.path.dirname(__file__)
_images: list[Image] = []


def install() -> Image:
    """Blocks for as long as any building takes."""
    if not _images:
        try:
            key = fingerprint(NAMES, [f"{_HERE}/guest", f"{_HERE}/builder.py"], ["quickjs_rs"])
        except ModuleNotFoundError:
            raise Failure("the host needs `pip install 'anyshell[javascript]'`", 126) from None
        builder = f"{__package__}.builder"
        _images.append(Image(cached(f"javascript-{key}", lambda new: run_builder(builder, new))))
    return _images[0]


def image_for(process: Process) -> Image:
    if _images:
        return _images[0]
    with process.pause_deadline():
        return process.offload(install)
