"""The builtins that tell and change what a command's name stands for."""

from __future__ import annotations

import os
from collections.abc import Iterator
from stat import S_IFREG

from anyshell.syntax.parser import KEYWORDS

from ..arrays import in_table_order
from ..calls import search
from ..faults import BuiltinError
from ..settings import SPECIAL_BUILTINS
from ..shell import Shell
from . import BUILTINS
from .usage import parse_options, print_lines

_OLD_SPELLINGS = {d + name: f"-{name[0]}" for d in ("-", "--") for name in ("type", "path", "all")}


def _files(sh: Shell, name: str, search_path: str | None, every: bool) -> list[str]:
    process = sh.process
    if search_path is None:
        if not every and (hashed := sh.remembered().get(name)):
            return [hashed]
        search_path = sh.get("PATH") or ""
    if "/" not in name and not every:
        return list(filter(None, [search(sh, name, search_path)]))
    paths = [name] if "/" in name else [f"{d or '.'}/{name}" for d in search_path.split(":")]
    return [p for p in paths if process.kind(p) == S_IFREG and process.access(p, os.X_OK)]


def _meanings(
    sh: Shell, name: str, options: str, search_path: str | None = None
) -> Iterator[tuple[str, str]]:
    """Each kind of thing that the name is, in the order of look-up, with its text or path."""
    if "P" not in options:
        if name in sh.aliases and "expand_aliases" in sh.options:
            yield "alias", sh.aliases[name]
        if name in KEYWORDS:
            yield "keyword", name
        if name in sh.functions and "f" not in options:
            yield "function", name
        if name in sh.builtins:
            yield "builtin", name
    for path in _files(sh, name, search_path, "a" in options):
        yield "file", path


def _sentence(sh: Shell, name: str, kind: str, text: str, every: bool = False) -> str:
    if kind == "alias":
        return f"{name} is aliased to `{text}'"
    if kind == "function":
        return f"{name} is a function\n{sh.functions[name].text()}"
    if kind == "file":
        hashed = not every and name in sh.remembered()
        return f"{name} is hashed ({text})" if hashed else f"{name} is {text}"
    special = kind == "builtin" and "posix" in sh.options and name in SPECIAL_BUILTINS
    return f"{name} is a {'special ' * special}shell {kind}"


def _alias_line(name: str, value: str) -> str:
    from ..quoting import single_quoted

    return f"alias {'-- ' * name.startswith('-')}{name}={single_quoted(value)}"


def describe_commands(sh: Shell, names: list[str], verbose: bool, search_path: str | None) -> int:
    """`command -v` and `command -V`."""
    status = 127 if sh.plain_sh else 1
    for name in names:
        kind, text = next(_meanings(sh, name, "", search_path), ("", ""))
        if kind:
            brief = _alias_line(name, text) if kind == "alias" else text
            sh.process.print(_sentence(sh, name, kind, text) if verbose else brief)
            status = 0
        elif verbose:
            sh.error(f"command: {name}: not found")
    return status


def builtin_type(sh: Shell, argv: list[str]) -> int:
    argv = [_OLD_SPELLINGS.get(word, word) for word in argv]
    given, names = parse_options(sh, argv, "afptP")
    options = "".join(given)
    style = next((letter for letter in reversed(options) if letter in "ptP"), "")
    status = 0
    for name in names:
        meanings = list(_meanings(sh, name, options))
        for kind, text in meanings if "a" in options else meanings[:1]:
            if not style:
                sh.process.print(_sentence(sh, name, kind, text, "a" in options))
            elif style == "t" or kind == "file":
                sh.process.print(kind if style == "t" else text)
        if not meanings:
            status = 1
            if not style:
                sh.error(f"type: {name}: not found")
    return status


def _list_hashed(sh: Shell, as_commands: bool) -> None:
    names = in_table_order(list(sh.remembered()), 256)
    if as_commands:
        print_lines(sh, [f"builtin hash -p {sh.hashed[name][0]} {name}" for name in names])
    elif names:
        rows = [f"{sh.hashed[name][1]:4}\t{sh.hashed[name][0]}" for name in names]
        print_lines(sh, ["hits\tcommand", *rows])
    else:
        sh.process.print("hash: hash table empty")


def builtin_hash(sh: Shell, argv: list[str]) -> int:
    if "hashall" not in sh.options:
        raise BuiltinError("hashing disabled")
    options, names = parse_options(sh, argv, "dlp:rt")
    if not names and ("d" in options or "t" in options):
        raise BuiltinError(f"-{'d' if 'd' in options else 't'}: option requires an argument")
    if "r" in options:
        sh.hashed = {}
    elif not names:
        _list_hashed(sh, "l" in options)
    status = 0
    for name in names:
        path = sh.remembered().get(name)
        if "t" in options and path:
            sh.remember(name, path, sh.hashed[name][1] + 1)
            line = f"{name}\t{path}" if names[1:] else path
            sh.process.print(f"builtin hash -p {path} {name}" if "l" in options else line)
        elif "d" in options and path:
            del sh.hashed[name]
        elif "t" not in options and "d" not in options:
            if "/" in name or (
                "p" not in options and (name in sh.functions or name in sh.builtins)
            ):
                continue
            if path := options.get("p") or search(sh, name, sh.get("PATH") or ""):
                sh.remember(name, path, 0)
        if not path:
            sh.error(f"hash: {name}: not found")
            status = 1
    return status


def builtin_alias(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "p")

    def shown(name: str, value: str) -> str:
        line = _alias_line(name, value)
        return line.removeprefix("alias ") if "posix" in sh.options and not options else line

    if options or not operands:
        print_lines(sh, [shown(*each) for each in sorted(sh.aliases.items())])
    status = 0
    for word in operands:
        name, equals, value = word.partition("=")
        if equals and name and not any(char in name for char in " \t\n;&|<>()'\"\\`$/"):
            sh.aliases = {**sh.aliases, name: value}
        elif word in sh.aliases:
            sh.process.print(shown(word, sh.aliases[word]))
        else:
            invalid = equals and name
            sh.error(
                f"alias: `{name}': invalid alias name" if invalid else f"alias: {word}: not found"
            )
            status = 1
    return status


def builtin_unalias(sh: Shell, argv: list[str]) -> int:
    options, names = parse_options(sh, argv, "a")
    if not options and not names:
        raise BuiltinError("", usage=True)
    aliases = sh.aliases = {} if options else sh.aliases.copy()
    unknown = [name for name in names if aliases.pop(name, None) is None and not options]
    for name in unknown:
        sh.error(f"unalias: {name}: not found")
    return 1 if unknown else 0


def builtin_enable(sh: Shell, argv: list[str]) -> int:
    options, names = parse_options(sh, argv, "adnpsf:")
    if "f" in options or "d" in options:
        sh.process.report("enable: loadable builtins are not supported in this sandbox")
        return 1
    if not names or "p" in options:
        listed = sorted(SPECIAL_BUILTINS if "s" in options else BUILTINS)
        shown = [n for n in listed if "a" in options or (n in sh.builtins) != ("n" in options)]
        print_lines(sh, [f"enable {'-n ' * (name not in sh.builtins)}{name}" for name in shown])
        return 0
    unknown = [name for name in names if name not in BUILTINS]
    for name in unknown:
        sh.error(f"enable: {name}: not a shell builtin")
    enabled = sh.builtins.keys() - names if "n" in options else sh.builtins.keys() | names
    sh.builtins = {name: builtin for name, builtin in BUILTINS.items() if name in enabled}
    return 1 if unknown else 0
