"""Starts a program from the memory of an interpreter that has already done its first imports.

Images stay in the host process's memory, as they hold what their sandbox has imported.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from anyshell.virtual.kernel import Kernel, OpenFile, Process
from anyshell.virtual.wasm.engine import Image

from ..calls.looks import Facts, Looks
from .imports import Step, first_steps

if TYPE_CHECKING:
    from .rehearsal import Saved

_ROOM = 512 << 20
_MOST_IMAGES = 16
_MOST_VERDICTS = 256
_OF_THE_PROGRAM = ("argv", "original_argv", "target", "preload")
_READ_BY_C = re.compile("TZ|PYTHON(?!HASHSEED).*")

_Key = tuple[object, ...]
_images: list[tuple[_Key, Saved]] = []
"""The one that was used last comes first."""
_identities: WeakKeyDictionary[Kernel, object] = WeakKeyDictionary()
_fruitless: dict[_Key, Facts] = {}
"""Imports not to rehearse again while these facts hold."""


def _stream(file: OpenFile | None) -> object:
    """What CPython notes about a standard stream when it starts."""
    if file is None:
        return None
    return file.kind, file.seekable and file.seek(0, os.SEEK_CUR), hasattr(file, "terminal")


def _find(
    looks: Looks, scenes: Sequence[object], steps: Sequence[Step], least: int
) -> Saved | None:
    """The image that takes the most of these steps, and whose facts still hold."""
    for count in range(len(steps), max(least, 1) - 1, -1):
        keys = [(scene, *steps[:count]) for scene in scenes]
        for entry in list(_images):
            if entry[0] in keys and looks.confirm(entry[1].facts):
                _images[:] = entry, *(other for other in _images if other is not entry)
                return entry[1]
    return None


def _keep(key: _Key, saved: Saved) -> None:
    """Two images may have one key, so that undoing an edit finds the older."""
    rivals = [entry for entry in _images if entry[0] == key][1:]
    kept = [(key, saved), *(entry for entry in _images if all(entry is not it for it in rivals))]
    while len(kept) > _MOST_IMAGES or sum(entry[1].image.memory_size for entry in kept) > _ROOM:
        kept.pop()
    _images[:] = kept


def warm_start(process: Process, image: Image, settings: dict[str, Any]) -> Saved | None:
    """An image to start from in place of `image`, which is made now if that is worth it."""
    steps: list[Step] = [(name, ()) for name in settings["preload"]]
    if not (asked := len(steps)) and not settings["skip_line"]:
        steps = first_steps(process, settings["kind"], settings["target"])
    looks = Looks(process)
    if not asked and all(name.partition(".")[0] in sys.stdlib_module_names for name, _ in steps):
        return None
    common = {name: value for name, value in settings.items() if name not in _OF_THE_PROGRAM}
    if common["kind"] == "stdin":
        common["kind"] = "file"
    # Any other variable counts only if the imports read it.
    common["variables"] = sorted(
        (name, value) for name, value in process.env.items() if asked or _READ_BY_C.fullmatch(name)
    )
    streams = [_stream(process.fds.get(number)) for number in range(3)]
    setting = common, process.cwd, streams, asked
    scene = sha256(ascii(setting).encode()).digest()
    own_scene = scene, _identities.setdefault(process.kernel, object())
    if saved := _find(looks, (scene, own_scene), steps, asked):
        return saved
    if (facts := _fruitless.get((scene, *steps))) is not None and looks.confirm(facts):
        return None

    from .rehearsal import rehearse

    outcome = rehearse(process, image, common, steps, asked)
    for count, saved in outcome.saved.items():
        _keep((own_scene if saved.is_by_chance else scene, *steps[:count]), saved)
    if saved is None:
        if len(_fruitless) >= _MOST_VERDICTS:
            _fruitless.clear()
        _fruitless[scene, *steps] = outcome.failed_on or {}
    return saved
