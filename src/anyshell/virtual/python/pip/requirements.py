"""What the user asks for, on the command line and in requirements files."""

from __future__ import annotations

import codecs
import re
import shlex
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urljoin

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from .index import ARCHIVES, Index
from .metadata import applies, canonical
from .session import PipError, Session, path_of

_WITH_VALUE = {
    "-r": "requirement",
    "-c": "constraint",
    "-e": "editable",
    "-i": "index-url",
    "-f": "find-links",
}
_FOR_THE_INDEX = (
    *("index-url", "extra-index-url", "no-index", "find-links", "pre", "prefer-binary"),
    *("only-binary", "no-binary", "trusted-host", "require-hashes"),
)
_DEEPEST = 32


@dataclass(eq=False)
class Wish:
    """One requirement. One that is a path or URL has no name until it has been fetched."""

    name: str = ""
    extras: frozenset[str] = frozenset()
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    url: str = ""
    is_editable: bool = False
    hashes: tuple[str, ...] = ()
    text: str = ""
    source: str = ""
    """The file and line, or the package, that it came from."""

    @classmethod
    def of(cls, requirement: Requirement, source: str = "") -> Wish:
        extras = frozenset(map(canonical, requirement.extras))
        listed = f"[{','.join(sorted(extras))}]" * bool(extras)
        url = requirement.url or ""
        text = requirement.name + listed + (f" @ {url}" if url else str(requirement.specifier))
        name = canonical(requirement.name)
        return cls(name, extras, requirement.specifier, url, text=text, source=source)

    def __str__(self) -> str:
        return self.text + f" (from {self.source})" * bool(self.source)


class Wishes:
    def __init__(self, session: Session, index: Index) -> None:
        self._session = session
        self._index = index
        self.wanted: list[Wish] = []
        self.constraints: list[Wish] = []

    def take_options(self) -> None:
        options = self._session.options
        for path in options.all("constraint"):
            self._read(path, self.constraints, 0)
        for text in options.operands:
            self._add(text, self.wanted)
        for text in options.all("group"):
            path, _, group = text.rpartition(":")
            self._add_group(self._groups_in(path or "pyproject.toml"), canonical(group), ())
        for text in options.all("editable"):
            self._add(text, self.wanted, is_editable=True)
        for path in options.all("requirement"):
            self._read(path, self.wanted, 0)

    def _groups_in(self, path: str) -> dict[str, Any]:
        from .building import read_toml

        groups = read_toml(self._session.process, path).get("dependency-groups", {})
        return {canonical(name): items for name, items in groups.items()}

    def _add_group(self, groups: dict[str, Any], name: str, outer: tuple[str, ...]) -> None:
        if name not in groups or name in outer:
            problem = "includes itself" if name in outer else "not found"
            raise PipError(f"[dependency-groups] resolution failed: '{name}' {problem}")
        for item in groups[name]:
            if isinstance(item, dict):
                self._add_group(groups, canonical(item.get("include-group", "")), (*outer, name))
            else:
                self._add(str(item), self.wanted)

    def _text_of(self, place: str) -> str:
        try:
            if "://" in place:
                content = self._index.download(place)
            else:
                content = self._session.process.read_file(self._session.absolute(place))
        except OSError as error:
            why = f"[Errno {error.errno}] {error.strerror}: {place!r}"
            raise PipError(f"Could not open requirements file: {why}") from None
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "utf-8-sig", "replace")

    def _read(self, place: str, into: list[Wish], depth: int) -> None:
        if depth > _DEEPEST:
            raise PipError(f"{place} recursively references itself")
        environment, line, first = self._session.process.env, "", 0
        for number, piece in enumerate([*self._text_of(place).splitlines(), ""], 1):
            self._session.process.check()
            first = first if line else number
            piece = re.sub(r"(^|\s)#.*", "", piece)
            line += piece.removesuffix("\\")
            if not piece.endswith("\\"):
                line = re.sub(r"\$\{([A-Z\d_]+)\}", lambda it: environment.get(it[1], it[0]), line)
                flag = "-c" if into is self.constraints else "-r"
                self._take_line(line.strip(), place, f"{flag} {place} (line {first})", into, depth)
                line = ""

    def _take_line(self, line: str, place: str, source: str, into: list[Wish], depth: int) -> None:
        text, *rest = re.split(r"(?:^|\s)(?=-)", line, maxsplit=1)
        try:
            words = iter(shlex.split("".join(rest)))
        except ValueError:
            raise PipError(f"Could not split options: {line} (from {source})") from None
        hashes = []
        for word in words:
            if word[:2] in _WITH_VALUE:
                key, value = _WITH_VALUE[word[:2]], word[2:]
            else:
                key, _, value = word.removeprefix("--").partition("=")
            if not value and key not in ("no-index", "pre", "prefer-binary", "require-hashes"):
                value = next(words, "")
            beside = urljoin(place, value) if "://" in place else _beside(place, value)
            if key in ("requirement", "constraint"):
                self._read(beside, self.constraints if key == "constraint" else into, depth + 1)
            elif key == "editable":
                self._add(value, into, source, is_editable=True)
            elif key == "hash":
                hashes.append(value)
            elif key in _FOR_THE_INDEX:
                is_near = key == "find-links" and self._session.process.exists(beside)
                self._session.options[key] = value = beside if is_near else value
                self._session.options.ordered.append((key, value))
            else:
                raise PipError(f"Invalid requirement: {line}\npip: error: no such option: {word}")
        if text:
            self._add(text.strip(), into, source, tuple(hashes))

    def _add(
        self,
        text: str,
        into: list[Wish],
        source: str = "",
        hashes: tuple[str, ...] = (),
        *,
        is_editable: bool = False,
    ) -> None:
        try:
            wish, requirement = self._parse(text, is_editable)
        except InvalidRequirement as error:
            hint = "\nHint: = is not a valid operator. Did you mean == ?"
            hint *= bool(re.search(r"[^=<>!~]=[^=]", text))
            where = f" (from {source})" * bool(source)
            raise PipError(f"Invalid requirement: {text!r}: {error}{where}{hint}") from None
        if applies(requirement):
            wish.source, wish.hashes, wish.is_editable = source, hashes, is_editable
            into.append(wish)
        else:
            reason = f"markers '{requirement.marker}' don't match your environment"
            self._session.say(f"Ignoring {wish.name or wish.text}: {reason}")

    def _parse(self, text: str, is_editable: bool) -> tuple[Wish, Requirement]:
        session = self._session
        is_url = re.match(r"[\w+]+://|file:", text)
        place, _, marker = text.partition("; " if is_url else ";")
        place, extras = re.fullmatch(r"(?s)(.*?)(\[[^]]*\])?", place.strip()).groups("")  # type: ignore[union-attr]
        is_path = "/" in place or place.startswith(".") or place.endswith(ARCHIVES)
        if re.match(r"[\w.-]+\s*(\[[^]]*\])?\s*@", text) or not (is_path or is_editable):
            requirement = Requirement(text)
            wish = Wish.of(requirement)
            wish.url = wish.url and session.url_of(wish.url)
            return wish, requirement
        named = parse_qs(place.partition("#")[2]).get("egg", [""])[0] if is_url else ""
        requirement = Requirement((named or "unnamed") + extras + f";{marker}" * bool(marker))
        url = session.url_of(place)
        if url.startswith("file:") and not session.process.exists(path_of(url)):
            problem = (
                "is not a valid editable requirement" if is_editable else "cannot be installed"
            )
            raise PipError(f"{text} {problem}: No such file or directory: {path_of(url)!r}")
        return Wish("", Wish.of(requirement).extras, url=url, text=text), requirement


def _beside(file: str, path: str) -> str:
    is_absolute = "://" in path or path.startswith(("/", "~"))
    return path if is_absolute else file[: file.rfind("/") + 1] + path
