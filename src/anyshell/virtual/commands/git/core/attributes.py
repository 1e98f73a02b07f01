"""The attributes of paths, and the line endings that they ask for, by gitattributes(5)."""

from __future__ import annotations

import re
from stat import S_IFREG
from typing import NamedTuple

from anyshell.gitformat import REGULAR
from anyshell.gitignore import Matches, name_matcher, path_matcher
from anyshell.linediff.names import read_name
from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.streams import decode

from .errors import Unsupported
from .session import Git
from .settings import expand_home, user_folder
from .staging import Staging

Value = str | bool | None
_LINE = re.compile(rb'(?m)^[ \t]*("(?:[^"\\\n]|\\.)*"|[^#\s]\S*)(.*)$')
_LONE_NEWLINE = re.compile(rb"(?<!\r)\n")
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_CONTROLS = bytes(set(range(32)) - set(b"\b\t\n\f\r\x1b")) + b"\x7f"


class _Rule(NamedTuple):
    glob: str
    by_path: bool
    matches: Matches
    values: list[tuple[str, Value]]


def _value(word: str) -> tuple[str, Value]:
    if word[0] in "-!":
        return word[1:], False if word[0] == "-" else None
    name, equals, value = word.partition("=")
    return name, value if equals else True


@remembered(64)
def _rules(text: bytes) -> list[_Rule]:
    rules = []
    for pattern, rest in _LINE.findall(text):
        glob = read_name(pattern)
        matches = path_matcher(glob.removeprefix("/")) if "/" in glob else name_matcher(glob)
        rules.append(_Rule(glob, "/" in glob, matches, list(map(_value, decode(rest).split()))))
    return rules


def looks_binary(data: bytes) -> bool:
    controls = len(data) - len(data.translate(None, _CONTROLS))
    return b"\0" in data or bool(_LONE_RETURN.search(data)) or controls > len(data) >> 7


class Attributes:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._layers: dict[str, list[tuple[str, list[_Rule]]]] = {}
        own = git.config.get("core.attributesfile", f"{user_folder(git.env)}/attributes")
        self._weakest = _rules(git.files.read(expand_home(own, git.env)) or b"")
        local = git.found and git.files.read(f"{git.repo.common}/info/attributes")
        self._strongest = _rules(local or b"")
        self._macros = {"binary": list(map(_value, ("-diff", "-merge", "-text")))}
        autocrlf = git.config.get("core.autocrlf").lower()
        self._autocrlf = autocrlf if autocrlf == "input" else git.config.flag("core.autocrlf")
        self._incoming: dict[str, bytes] = {}

    def expect(self, path: str, text: bytes) -> None:
        """A checkout is about to write this attributes file, and it counts from now on."""
        self._incoming[path] = text
        self._layers.clear()

    def _text(self, path: str) -> bytes:
        git = self._git
        if path in self._incoming or not (git.found and git.top):
            return self._incoming.get(path, b"")
        if git.process.kind(git.root + path, False) == S_IFREG:
            return git.process.read_file(git.root + path)
        entry = git.the(Staging).index.entries.get(path)
        return git.objects.blob(entry.oid) if entry and entry.mode == REGULAR else b""

    def _above(self, folder: str) -> list[tuple[str, list[_Rule]]]:
        found = self._layers.get(folder)
        if found is None:
            above = folder[: folder.rfind("/", 0, -1) + 1]
            found = self._above(above) if folder else [("", self._weakest)]
            if rules := _rules(self._text(f"{folder}.gitattributes")):
                found = [*found, (folder, rules)]
            self._layers[folder] = found
        return found

    def of(self, path: str) -> dict[str, Value]:
        cut = path.rfind("/") + 1
        found: dict[str, Value] = {}
        for folder, rules in (*self._above(path[:cut]), ("", self._strongest)):
            for glob, by_path, matches, values in rules:
                if glob.startswith("[attr]"):
                    self._macros[glob[6:]] = values
                elif matches(path[len(folder) if by_path else cut :]):
                    for name, value in values:
                        found[name] = value
                        if value is True:
                            found.update(self._macros.get(name, ()))
        return found

    def _endings(self, path: str, direction: str) -> tuple[bool, bool] | None:
        """Whether to guess if the file is text, and whether its working copy has CRLF."""
        found, config = self.of(path), self._git.config
        if (name := found.get("filter")) and (
            config.get(f"filter.{name}.{direction}") or config.get(f"filter.{name}.process")
        ):
            raise Unsupported(f"the content filter '{name}' (for {path})")
        for name in ("working-tree-encoding", "ident"):
            if found.get(name):
                raise Unsupported(f"the attribute '{name}' (for {path})")
        text, eol = found.get("text", found.get("crlf")), found.get("eol")
        if text is False or not (text or eol or self._autocrlf):
            return None
        guesses = text == "auto" or not (text or eol)
        if eol in ("lf", "crlf") or text == "input":
            return guesses, eol == "crlf"
        by_setting = not self._autocrlf and config.get("core.eol") == "crlf"
        return guesses, self._autocrlf is True or by_setting

    def to_repository(self, path: str, data: bytes, *, anew: bool = False) -> bytes:
        """Unless `anew`, a file that is stored with CRLF is left so by a guess."""
        endings = self._endings(path, "clean")
        if endings is None or b"\r\n" not in data:
            return data
        if endings[0]:
            entry = None if anew else self._git.the(Staging).index.entries.get(path)
            stored = self._git.objects.blob(entry.oid) if entry and entry.mode >> 12 == 8 else b""
            if looks_binary(data) or (b"\r\n" in stored and not looks_binary(stored)):
                return data
        return data.replace(b"\r\n", b"\n")

    def to_worktree(self, path: str, data: bytes) -> bytes:
        guesses, crlf = self._endings(path, "smudge") or (False, False)
        if not crlf or (guesses and (b"\r" in data or looks_binary(data))):
            return data
        return _LONE_NEWLINE.sub(b"\r\n", data)

    def is_binary(self, path: str, data: bytes, attribute: str = "diff") -> bool:
        value = self.of(path).get(attribute)
        if isinstance(value, str) and self._git.config.flag(f"{attribute}.{value}.binary"):
            return True
        return not value if isinstance(value, bool) else b"\0" in data[:8000]
