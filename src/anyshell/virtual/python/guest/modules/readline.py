"""The history and settings of line editing. Nothing is edited, as where input is no terminal."""

import os
from collections.abc import Callable
from typing import Any

backend = "readline"

_history: list[str] = []
_settings: dict[str, Any] = {"length": -1, "completer": None}
_settings["delimiters"] = " \t\n`~!@#$%^&*()-=+[{]}\\|;:'\",<>/?"


def _accessors(name: str) -> tuple[Callable[[], Any], Callable[..., None]]:
    return lambda: _settings[name], lambda value=None: _settings.update({name: value})


get_history_length, set_history_length = _accessors("length")
get_completer, set_completer = _accessors("completer")
get_completer_delims, set_completer_delims = _accessors("delimiters")
add_history, clear_history = _history.append, _history.clear
get_current_history_length = _history.__len__
get_line_buffer, get_begidx, get_endidx, get_completion_type = str, int, int, int


def _for_editing_only(*_: object) -> None:
    """It would matter only while a line is being edited."""


parse_and_bind = read_init_file = redisplay = insert_text = set_auto_history = _for_editing_only
set_startup_hook = set_pre_input_hook = set_completion_display_matches_hook = _for_editing_only


def get_history_item(index: int, /) -> str | None:
    return _history[index - 1] if 0 < index <= len(_history) else None


def remove_history_item(pos: int, /) -> None:
    replace_history_item(pos, "")
    del _history[pos]


def replace_history_item(pos: int, line: str, /) -> None:
    if not 0 <= pos < len(_history):
        raise ValueError(f"No history item at position {pos}")
    _history[pos] = line


def _lines_of(filename: Any) -> list[str]:
    with open(filename or os.path.expanduser("~/.history"), errors="surrogateescape") as file:
        return [line.removesuffix("\n") for line in file]


def _save(lines: list[str], filename: Any) -> None:
    length = _settings["length"]
    kept = lines if length < 0 else lines[max(0, len(lines) - length) :]
    with open(filename or os.path.expanduser("~/.history"), "w", errors="surrogateescape") as file:
        file.writelines(f"{line}\n" for line in kept)


def read_history_file(filename: Any = None, /) -> None:
    _history.extend(_lines_of(filename))


def write_history_file(filename: Any = None, /) -> None:
    _save(_history, filename)


def append_history_file(nelements: int, filename: Any = None, /) -> None:
    _save(_lines_of(filename) + _history[max(0, len(_history) - nelements) :], filename)
