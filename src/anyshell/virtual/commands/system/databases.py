"""Programs that look something up in the system's tables."""

from __future__ import annotations

from anyshell.virtual.kernel import DEFAULT_PATH, Process
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import decode

_VERSION = "(GNU libc) 2.36"
_NOT_FOUND = 2
_CATEGORIES = (
    *("CTYPE", "NUMERIC", "TIME", "COLLATE", "MONETARY", "MESSAGES"),
    *("PAPER", "NAME", "ADDRESS", "TELEPHONE", "MEASUREMENT", "IDENTIFICATION"),
)
_LIMITS = {
    "ARG_MAX": 2_097_152,
    "CHAR_BIT": 8,
    "CLK_TCK": 100,
    "INT_MAX": (1 << 31) - 1,
    "INT_MIN": -1 << 31,
    "LINE_MAX": 2048,
    "LONG_BIT": 64,
    "NAME_MAX": 255,
    "PAGESIZE": 4096,
    "PAGE_SIZE": 4096,
    "PATH": DEFAULT_PATH.removeprefix("/usr/local/bin:"),
    "PATH_MAX": 4096,
    "UINT_MAX": (1 << 32) - 1,
    "ULONG_MAX": (1 << 64) - 1,
    "_NPROCESSORS_CONF": 1,
    "_NPROCESSORS_ONLN": 1,
}


def _unsupported(process: Process, what: str) -> int:
    process.report(f"{what} is unknown or not supported in this sandbox")
    return 1


@command(
    "getent passwd|group [KEY]...",
    "Print the entries of users or groups that have these names or numbers, or all.",
    version=_VERSION,
)
def getent(process: Process, options: Options) -> int:
    database, *keys = required_operands(options, "database")
    if database not in ("passwd", "group"):
        return _unsupported(process, f"the database '{database}'")
    lines = decode(process.read_file(f"/etc/{database}")).splitlines()
    found = [line for key in keys for line in lines if key in line.split(":")[:3:2]]
    process.print("".join(f"{line}\n" for line in (found if keys else lines)), "")
    return _NOT_FOUND if len(found) < len(keys) else 0


@command("getconf NAME [PATH]", "Print a limit of the system, such as PATH_MAX.", version=_VERSION)
def getconf(process: Process, options: Options) -> int:
    name = required_operands(options, "name")[0]
    if name not in _LIMITS:
        return _unsupported(process, f"the variable '{name}'")
    process.print(str(_LIMITS[name]))
    return 0


@command(
    "locale [-a | charmap]",
    "Print the settings of the locale.",
    {"-a --all-locales": "list the locales that there are"},
    version=_VERSION,
)
def locale(process: Process, options: Options) -> int:
    get = process.env.get
    forced, usual = get("LC_ALL", ""), get("LANG") or "POSIX"
    if "all-locales" in options:
        process.print("C\nC.utf8\nPOSIX")
    elif options.operands == ["charmap"]:
        is_plain = (forced or get("LC_CTYPE") or usual) in ("C", "POSIX")
        process.print("ANSI_X3.4-1968" if is_plain else "UTF-8")
    elif options.operands:
        return _unsupported(process, f"the keyword '{options.operands[0]}'")
    else:
        lines = [f"{name}={get(name, '')}" for name in ("LANG", "LANGUAGE")]
        for category in _CATEGORIES:
            own = not forced and get(f"LC_{category}")
            lines.append(f"LC_{category}=" + (own or f'"{forced or usual}"'))
        process.print("\n".join([*lines, f"LC_ALL={forced}"]))
    return 0
