"""The `python3` and `pytest` commands."""

from __future__ import annotations

from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, command

from .layout import STANDARD_LIBRARY, VERSION
from .sites import site_settings

_TAKES_A_VALUE = "cmWX"
_MISSING_X_OPTIONS = (
    *("cpu_count", "faulthandler", "frozen_modules", "gil", "importtime", "no_debug_ranges"),
    *("perf", "perf_jit", "pycache_prefix", "showrefcount", "warn_default_encoding"),
)


def _end_options_at_program(words: list[str]) -> list[str]:
    """What follows `-c CODE` or `-m MODULE` belongs to the program."""
    index = 0
    while index < len(words) and words[index].startswith("-") and words[index] not in ("-", "--"):
        word = words[index]
        index += 1
        if word == "--version":
            return ["-V"]
        if word.startswith("--"):
            continue
        position = next((at for at, letter in enumerate(word) if letter in _TAKES_A_VALUE), None)
        if position is not None:
            index += position == len(word) - 1
            if word[position] in "cm" and index <= len(words):
                return [*words[:index], "--", *words[index:]]
    return words


@command(
    "python3 [OPTION]... [-c CODE | -m MODULE | FILE | -] [ARGUMENT]...",
    f"Run a program in CPython {VERSION}, on this sandbox's files.",
    {
        "-c=CODE": "run CODE",
        "-m=MODULE": "run a module as a script",
        "-b": "warn when bytes meet str; twice, fail",
        "-B": "write no .pyc files, which is the default here",
        "-E": "ignore PYTHON* variables",
        "-h": "show this help",
        "-i": "read statements from standard input afterwards",
        "-I": "isolate: as -E, -P and -s together",
        "-O": "drop assertions; twice, docstrings too",
        "-P": "put no directory of the program's on sys.path",
        "-q": "print no banner before reading statements",
        "-s": "leave the user's site-packages off sys.path",
        "-S": "leave all site-packages off sys.path",
        "-u": "do not buffer output",
        "-v": "trace imports",
        "-V": "print the version",
        "-W=FILTER": "add a warnings filter",
        "-x": "skip the first line of FILE",
        "-X=NAME": "set an implementation option, such as dev or utf8",
        "-d": None,
    },
    usage_status=2,
    stop_at_operand=True,
    rewrite=_end_options_at_program,
    differences="it has the standard library and the packages that the caller chose, but no "
    "network, native packages, os.fork or ctypes.",
)
def python(process: Process, options: Options) -> int:
    if "V" in options or "h" in options:
        process.print(f"Python {VERSION}" if "V" in options else python.help())
        return 0
    for name in options.all("X"):
        if name.partition("=")[0] in _MISSING_X_OPTIONS:
            process.report(f"-X {name} is not supported in this sandbox; running without it")
    operands = options.operands
    if "c" in options:
        return run(process, "command", options["c"], ["-c", *operands], options)
    if "m" in options:
        return run(process, "module", options["m"], ["-m", *operands], options)
    if not operands or operands[0] == "-":
        return run(process, "stdin", "", operands or [""], options)
    return run(process, "file", operands[0], operands, options)


def pytest(process: Process) -> int:
    """Runs pytest, if the caller named it in `python_packages`."""
    return python.body(process, python.parse(process, ["-Pm", "pytest", *process.argv[1:]]))


def run(
    process: Process, kind: str, target: str, argv: list[str], options: Options | None = None
) -> int:
    from .installation import image_for
    from .launch import launch

    if options is None:
        options = Options()
        options.ordered = []
    settings = _settings(process, options) | {"kind": kind, "target": target, "argv": argv}
    return launch(process, image_for(process), settings)


def _settings(process: Process, options: Options) -> dict[str, Any]:
    uses_environment = "E" not in options and "I" not in options

    def variable(name: str) -> str:
        return process.env.get(f"PYTHON{name}", "") if uses_environment else ""

    def level(letter: str, name: str) -> int:
        text = variable(name)
        return max(len(options.all(letter)), int(text[:2]) if text.isdecimal() else bool(text))

    x_options = {
        name: value if equals else True
        for name, equals, value in (option.partition("=") for option in options.all("X"))
    }
    config = {
        "bytes_warning": len(options.all("b")),
        "optimization_level": level("O", "OPTIMIZE"),
        "verbose": level("v", "VERBOSE"),
        "inspect": level("i", "INSPECT"),
        "quiet": len(options.all("q")),
    }
    warnings = ["default"] if "dev" in x_options or variable("DEVMODE") else []
    warnings += [*filter(None, variable("WARNINGS").split(",")), *options.all("W")]
    if "b" in options:
        warnings.append(f"{'error' if config['bytes_warning'] > 1 else 'default'}::BytesWarning")
    path = [*(variable("PATH").split(":") if variable("PATH") else ()), STANDARD_LIBRARY]
    uses_user_site = "s" not in options and "I" not in options and not variable("NOUSERSITE")
    return {
        "config": {name: value for name, value in config.items() if value}
        | ({} if uses_environment else {"use_environment": 0}),
        "original_argv": process.argv,
        "path": path,
        "site": site_settings(process, site="S" not in options, user=uses_user_site),
        "safe_path": "P" in options or "I" in options or bool(variable("SAFEPATH")),
        "unbuffered": "u" in options or bool(variable("UNBUFFERED")),
        "io_encoding": variable("IOENCODING"),
        "warnings": warnings,
        "x_options": x_options,
        "skip_line": "x" in options,
    }
