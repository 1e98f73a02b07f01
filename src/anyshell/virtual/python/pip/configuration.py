"""pip's settings outside its command line: pip.conf and PIP_ variables."""

from __future__ import annotations

import io
from configparser import Error, RawConfigParser

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.streams import decode, encode

from ..sites import Scheme
from .files import put
from .session import PipError, Session

_LISTS = ("extra-index-url", "find-links", "trusted-host", "constraint", "requirement")
_OFF = ("", "0", "n", "no", "f", "false", "off")


def _paths(process: Process, scheme: Scheme) -> dict[str, str]:
    """Later ones win."""
    home = process.env.get("HOME", "")
    return {
        "global": "/etc/pip.conf",
        "older": f"{home}/.pip/pip.conf",
        "user": f"{process.env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/pip/pip.conf",
        "site": f"{scheme.venv or '/usr'}/pip.conf",
        "chosen": process.env.get("PIP_CONFIG_FILE", ""),
    }


def _read(process: Process, *paths: str) -> RawConfigParser:
    parser = RawConfigParser(strict=False)
    for path in filter(process.exists, paths):
        try:
            parser.read_string(decode(process.read_file(path)).removeprefix("\ufeff"), path)
        except Error as error:
            raise PipError(f"Configuration file could not be loaded.\n{error}") from None
    return parser


def _settings(process: Process, scheme: Scheme) -> dict[tuple[str, str], str]:
    """By section and name. The variables are the section `:env:`."""
    parser = _read(process, *_paths(process, scheme).values())
    found = {(it, key): value for it in parser.sections() for key, value in parser.items(it)}
    found |= {(":env:", key[4:]): it for key, it in process.env.items() if key.startswith("PIP_")}
    return {(section, key.lower().replace("_", "-")): it for (section, key), it in found.items()}


def preset_words(process: Process, scheme: Scheme, action: str, declared: list[str]) -> list[str]:
    """The settings as options, for those that `action` declares."""
    settings = _settings(process, scheme)
    words: dict[str, list[str]] = {}
    for section in ("global", action, ":env:"):
        for name, value in ((key[1], it) for key, it in settings.items() if key[0] == section):
            for declaration in declared:
                names, takes_value, _ = declaration.partition("=")
                if f"--{name}" in names.split() and takes_value:
                    values = value.split() if name in _LISTS else filter(None, [value])
                    words[name] = [f"--{name}={it}" for it in values]
                elif f"--{name}" in names.split():
                    words[name] = [f"--{name}"] * (value.lower() not in _OFF)
    return [word for each in words.values() for word in each]


def config(session: Session) -> int:
    process, options = session.process, session.options
    settings = {".".join(key): it for key, it in _settings(process, session.scheme).items()}
    match options.operands:
        case ["list"]:
            for name, value in sorted(settings.items()):
                process.print(f"{name}={value!r}")
        case ["get" | "unset", name] if name not in settings:
            raise PipError(f"No such key - {name}")
        case ["get", name]:
            process.print(settings[name])
        case ["set", name, _] | ["unset", name] if "." in name:
            path = _paths(process, session.scheme)[options.last("global", "site") or "user"]
            parser, (section, key) = _read(process, path), name.split(".", 1)
            parser.read_dict({section: {key: options.operands[-1]}})
            if options.operands[0] == "unset":
                parser.remove_option(section, key)
            parser.write(text := io.StringIO())
            put(process, path, encode(text.getvalue()))
            session.say(f"Writing to {path}")
        case _:
            raise PipError("Need an action: list, get NAME, set NAME VALUE or unset NAME.")
    return 0
