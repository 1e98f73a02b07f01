"""Pathname expansion."""

from __future__ import annotations

import re
from stat import S_IFDIR, S_IFLNK

from anyshell.virtual.kernel import Entry, Process
from anyshell.virtual.patterns import EXTGLOB, IGNORE_CASE, PATHNAME, PERIOD, compile_glob

from .faults import Abort
from .shell import Shell


def _is_pattern(text: str, extended: bool) -> bool:
    if "\\" in text:
        text = re.sub(r"(?s)\\.", "_", text)
    if "*" in text or "?" in text or 0 <= text.find("[") < text.rfind("]"):
        return True
    return extended and ("+(" in text or "@(" in text or "!(" in text)


def _entries(process: Process, directory: str) -> list[Entry]:
    process.check()
    try:
        return process.scandir(directory or ".")
    except OSError:
        return []


def _names(process: Process, directory: str) -> list[str]:
    process.check()
    try:
        return process.listdir(directory or ".")
    except OSError:
        return []


def _is_directory(process: Process, entry: Entry) -> bool:
    return entry.kind == S_IFDIR or (entry.kind == S_IFLNK and process.is_dir(entry.path))


def _below(process: Process, top: str, hidden: bool, *, files: bool, links: bool) -> list[str]:
    """What `**` matches under `top`: everything, or directories with their slash."""
    found, pending = [], [top]
    while pending:
        directory = pending.pop()
        for entry in _entries(process, directory):
            if entry.name[0] == "." and not hidden:
                continue
            path = directory + entry.name
            if entry.kind == S_IFDIR:
                pending.append(path + "/")
            if files:
                found.append(path)
            elif entry.kind == S_IFDIR or (links and _is_directory(process, entry)):
                found.append(path + "/")
    return found


def _matches(sh: Shell, names: list[str], flags: int) -> list[str]:
    process = sh.process
    paths = [""]
    for place, name in enumerate(names, 1):
        last = place == len(names)
        sh.reserve(len(paths) * 128)
        if name == "**" and "globstar" in sh.options:
            if not last and names[place] == "**":
                continue
            paths = [path for path in paths if not path or process.is_dir(path)]
            links = place > 1 or names[place:] == [""]
            for path in paths.copy():
                paths += _below(process, path, not flags & PERIOD, files=last, links=links)
            if last and any(_is_pattern(before, False) for before in names[:-1]):
                paths = [path.removesuffix("/") for path in paths]
            paths = list(dict.fromkeys(paths))
        elif _is_pattern(name, bool(flags & EXTGLOB)):
            match = compile_glob(name, flags).match
            if last:
                found = [
                    path + each for path in paths for each in filter(match, _names(process, path))
                ]
            else:
                found = [
                    f"{path}{entry.name}/"
                    for path in paths
                    for entry in _entries(process, path)
                    if match(entry.name) and _is_directory(process, entry)
                ]
            if "globskipdots" not in sh.options:
                dots = list(filter(compile_glob(name, flags | PERIOD).match, (".", "..")))
                found += [path + dot + "/" * (not last) for path in paths for dot in dots]
            paths = found
        else:
            name = re.sub(r"(?s)\\(.)", r"\1", name) if "\\" in name else name
            paths = [path + name if last else f"{path}{name}/" for path in paths]
            if last:
                paths = [path for path in paths if process.exists(path, False)]
    return list(filter(None, paths))


def expand_pathnames(sh: Shell, pattern: str, text: str) -> list[str]:
    """The sorted paths that match, or what the options make of `text` if there are none."""
    options = sh.options
    names = pattern.replace("\\/", "/").split("/")
    if not any(_is_pattern(name, "extglob" in options) for name in names):
        return [text]
    ignored = sh.get("GLOBIGNORE")
    flags = EXTGLOB * ("extglob" in options) | IGNORE_CASE * ("nocaseglob" in options)
    paths = _matches(sh, names, flags if ignored or "dotglob" in options else flags | PERIOD)
    if ignored:
        patterns = re.findall(r"(?:\[:\w+:\]|[^:])+", ignored)
        tests = [compile_glob(each, flags | PATHNAME).match for each in patterns]
        paths = [
            path
            for path in paths
            if path.rpartition("/")[2] not in (".", "..") and not any(test(path) for test in tests)
        ]
    if paths:
        return sorted(paths)
    if "failglob" in options:
        sh.error(f"no match: {text}")
        sh.exit_if_strict(1)
        raise Abort
    return [] if "nullglob" in options else [text]
