"""Configuration files, in the syntax that git-config(1) describes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .errors import DamagedRepository, RepositoryError

_BLANK = re.compile(r"(?:[\s\ufeff]++|[#;][^\n]*+)*+")
_SECTION = re.compile(r'\[([-.A-Za-z0-9]++)(?:[ \t]++"((?:[^"\\\n]|\\.)*+)")?\]')
_VARIABLE = re.compile(
    r"([A-Za-z][-A-Za-z0-9]*+)[ \t]*+"
    r'(?:=((?:[^"\\\n#;]|\\\r?\n|\\[ntb"\\]|"(?:[^"\\\n]|\\\r?\n|\\[ntb"\\])*+")*+))?'
    r"(?:[#;][^\n]*+)?\r?(?:\n|\Z)"
)
_PIECE = re.compile(r'(?s)\\\r?\n|\\.|"|\s+|[^\\"\s]+')
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", '"': '"', "\\": "\\", "\n": ""}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"([-+]?[0-9]{1,19})([kmgKMG]?)")


class Line(NamedTuple):
    """A variable, or with an empty `name` the start of a section, and its place in the text."""

    section: str
    name: str
    value: str | None
    start: int
    end: int


class Setting(NamedTuple):
    key: str
    value: str | None
    """`None` for a name without `=`, which means true."""
    origin: str
    scope: str


def _value(written: str) -> str:
    value, spaces, quoted = "", 0, False
    for piece in _PIECE.findall(written):
        if piece.isspace() and not quoted:
            spaces += len(piece) if value else 0
            continue
        value, spaces = value + " " * spaces, 0
        if piece == '"':
            quoted = not quoted
        else:
            value += _ESCAPES[piece[-1]] if piece[0] == "\\" else piece
    return value


def lines(text: str, origin: str) -> Iterator[Line]:
    section, at = "", 0
    while (at := _BLANK.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if found := _SECTION.match(text, at):
            section = found[1].lower()
            if found[2] is not None:
                section += "." + re.sub(r"\\(.)", r"\1", found[2])
            yield Line(section, "", None, at, found.end())
        elif found := _VARIABLE.match(text, at):
            value = None if found[2] is None else _value(found[2])
            yield Line(section, found[1].lower(), value, at, found.end())
        else:
            number = text.count("\n", 0, at) + 1
            raise DamagedRepository(f"bad config line {number} in file {origin}")
        at = found.end()


def usual_key(key: str) -> str:
    """In lower case, apart from the subsection."""
    section, _, rest = key.partition(".")
    middle, dot, name = rest.rpartition(".")
    return f"{section.lower()}.{middle}{dot}{name.lower()}" if rest else key.lower()


def as_number(value: str) -> int | None:
    found = _NUMBER.fullmatch(value)
    return found and int(found[1]) << 10 * " kmg".index(found[2].lower() or " ")


def as_truth(value: str | None) -> bool | None:
    """`None` if the value is no boolean."""
    if value is None or not value:
        return value is None
    number = as_number(value)
    return _TRUTHS.get(value.lower()) if number is None else number != 0


class Config:
    """The settings of several files. Of two with the same key, the later counts."""

    def __init__(self) -> None:
        self.settings: list[Setting] = []
        self._last: dict[str, str | None] = {}

    def add(self, setting: Setting) -> None:
        self.settings.append(setting)
        self._last[setting.key] = setting.value

    def read(
        self, text: str, origin: str, scope: str, heard: Callable[[Setting], object] | None = None
    ) -> None:
        """`heard` is told of each setting as it is added, so that it can follow an include."""
        for line in lines(text, origin):
            if line.name:
                key = f"{line.section}.{line.name}".removeprefix(".")
                self.add(setting := Setting(key, line.value, origin, scope))
                if heard:
                    heard(setting)

    def __contains__(self, key: str) -> bool:
        return usual_key(key) in self._last

    def get(self, key: str, default: str = "") -> str:
        value = self._last.get(usual_key(key), default)
        return "true" if value is None else value

    def all(self, key: str) -> list[str]:
        key = usual_key(key)
        return [setting.value or "" for setting in self.settings if setting.key == key]

    def flag(self, key: str, default: bool = False) -> bool:
        truth = as_truth(self.get(key, str(default)))
        if truth is None:
            raise RepositoryError(f"bad boolean config value '{self.get(key)}' for '{key.lower()}'")
        return truth

    def number(self, key: str, default: int) -> int:
        number = as_number(self.get(key, str(default)))
        if number is None:
            raise RepositoryError(f"bad numeric config value '{self.get(key)}' for '{key.lower()}'")
        return number

    def subsections(self, section: str) -> list[str]:
        keys = (key[len(section) + 1 :] for key in self._last if key.startswith(f"{section}."))
        return list(dict.fromkeys(key.rpartition(".")[0] for key in keys if "." in key))


def _header(section: str) -> str:
    name, dot, subsection = section.partition(".")
    escaped = subsection.replace("\\", "\\\\").replace('"', '\\"')
    return f'[{name} "{escaped}"]' if dot else f"[{name}]"


def _written(value: str) -> str:
    text = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\t", "\\t")
    return f'"{text}"' if text != text.strip() or re.search("[#;\r]", text) else text


def edited(text: str, key: str, value: str | None, replaces: Callable[[str], bool]) -> str:
    """`text` with `value` in place of those values of `key` that `replaces` picks.

    If it picks none, the value is added. `None` only removes.
    """
    section, _, name = key.rpartition(".")
    wanted = usual_key(key).rpartition(".")[0]
    own = [line for line in lines(text, "config") if line.section == wanted]
    old = [line for line in own if line.name == name.lower() and replaces(line.value or "")]
    new = "" if value is None else f"\t{name} = {_written(value)}\n"
    if not old:
        if not new:
            return text
        at = text.find("\n", own[-1].end - 1) + 1 or len(text) if own else len(text)
        start = text[:at] if text[at - 1 : at] in ("", "\n") else text[:at] + "\n"
        return start + ("" if own else _header(section) + "\n") + new + text[at:]
    if not new and len(own) == len(old) + 1 and not text[own[0].end : old[0].start].strip():
        old.insert(0, own[0]._replace(end=len(text[: old[0].start].rstrip(" \t"))))
    for line in reversed(old):
        start = text[: line.start].rstrip(" \t")
        text, new = start + ("\n" if start[-1:] == "]" else "") + new + text[line.end :], ""
    return text


def with_section_renamed(text: str, section: str, new: str | None) -> str | None:
    """`None` as the new name removes it. The result is `None` if there is no such section."""
    wanted = usual_key(f"{section}.x")[:-2]
    headers = [line for line in lines(text, "config") if not line.name]
    ends = [*(line.start for line in headers[1:]), len(text)]
    found = [
        (line, end) for line, end in zip(headers, ends, strict=False) if line.section == wanted
    ]
    for line, end in reversed(found):
        rest = text[end:] if new is None else _header(new) + text[line.end :]
        text = text[: line.start] + rest
    return text if found else None
