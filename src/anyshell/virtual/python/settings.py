"""Works out, from the options and the environment, what `guest.startup` is to set up."""

from __future__ import annotations

import posixpath
from typing import Any

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options

from .layout import STANDARD_LIBRARY
from .sites import site_settings

_LARGEST_LEVEL = 255
# What a new interpreter has, by the names in `sys.flags`.
_USUAL_FLAGS = {"hash_randomization": 1}
# The flags that C code reads, by their names in `PyConfig`. A `-` negates one.
_CONFIG_NAMES = {
    "debug": "parser_debug",
    "optimize": "optimization_level",
    "no_user_site": "-user_site_directory",
    "no_site": "-site_import",
    "ignore_environment": "-use_environment",
    "dont_write_bytecode": None,
    "hash_randomization": None,
    "utf8_mode": None,
}


class _Choices:
    def __init__(self, process: Process, options: Options) -> None:
        self.options = options
        self.isolated = "I" in options
        self.env = {} if self.isolated or "E" in options else process.env
        self.x_options: dict[str, str | bool] = {
            name: value if equals else True
            for name, equals, value in (option.partition("=") for option in options.all("X"))
        }

    def variable(self, name: str) -> str:
        return self.env.get(f"PYTHON{name}", "")

    def level(self, letter: str, name: str = "") -> int:
        text = self.variable(name) if name else ""
        given = int(text[:9]) if text.isdecimal() else int(bool(text))
        return min(max(len(self.options.all(letter)), given), _LARGEST_LEVEL)

    def text(self, option: str, name: str) -> str:
        """The value of a `-X` option, or else of its variable. A bare option gives "1"."""
        value = self.x_options.get(option, self.variable(name))
        return value if isinstance(value, str) else "1"

    def is_on(self, option: str, name: str) -> bool:
        return option in self.x_options or bool(self.variable(name))

    def number(self, option: str, name: str, least: int, most: int) -> int | None:
        text = self.text(option, name)
        if text in ("", "default"):
            return None
        if not (text.isdecimal() and len(text) < 11 and least <= int(text) <= most):
            where = f"-X {option}" if option in self.x_options else f"PYTHON{name}"
            raise Failure(f"{where}: {text!r} is not a number from {least} to {most}", 1)
        return int(text)


def _flags(choices: _Choices) -> dict[str, int]:
    options, level, isolated = choices.options, choices.level, int(choices.isolated)
    seed = "random" if "R" in options else choices.variable("HASHSEED") or "random"
    if seed != "random" and not (seed.isdecimal() and len(seed) < 11 and int(seed) < 1 << 32):
        raise Failure('PYTHONHASHSEED must be "random" or an integer in range [0; 4294967295]', 1)
    flags = {
        "debug": level("d", "DEBUG"),
        "inspect": min(level("i", "INSPECT"), 1),
        "interactive": min(level("i"), 1),
        "optimize": level("O", "OPTIMIZE"),
        "dont_write_bytecode": min(level("B", "DONTWRITEBYTECODE"), 1),
        "no_user_site": min(level("s", "NOUSERSITE") + isolated, 1),
        "no_site": min(level("S"), 1),
        "ignore_environment": min(level("E") + isolated, 1),
        "verbose": level("v", "VERBOSE"),
        "bytes_warning": level("b"),
        "quiet": min(level("q"), 1),
        "hash_randomization": int(seed == "random" or int(seed) != 0),
        "isolated": isolated,
        "dev_mode": choices.is_on("dev", "DEVMODE"),
        "utf8_mode": choices.number("utf8", "UTF8", 0, 1) or 0,
        "warn_default_encoding": int(choices.is_on("warn_default_encoding", "WARNDEFAULTENCODING")),
        "safe_path": "P" in options or choices.isolated or bool(choices.variable("SAFEPATH")),
    }
    for name in ("context_aware_warnings", "thread_inherit_context"):
        flags[name] = choices.number(name, f"_{name.upper()}", 0, 1) or 0
    return {name: value for name, value in flags.items() if value != _USUAL_FLAGS.get(name, 0)}


def _config(choices: _Choices, flags: dict[str, int]) -> dict[str, int]:
    config = {}
    for flag, value in flags.items():
        if name := _CONFIG_NAMES.get(flag, flag):
            config[name.lstrip("-")] = int(not value if name[0] == "-" else value)
    if choices.is_on("importtime", "PROFILEIMPORTTIME"):
        config["import_time"] = 2 if choices.text("importtime", "PROFILEIMPORTTIME") == "2" else 1
    if choices.is_on("no_debug_ranges", "NODEBUGRANGES"):
        config["code_debug_ranges"] = 0
    if choices.text("frozen_modules", "_FROZEN_MODULES") == "off":
        config["use_frozen_modules"] = 0
    if count := choices.number("cpu_count", "_CPU_COUNT", 1, (1 << 31) - 1):
        config["cpu_count"] = count
    if choices.is_on("faulthandler", "FAULTHANDLER") or flags.get("dev_mode"):
        config["faulthandler"] = 1
    return config


def _searched_first(process: Process, kind: str, target: str) -> str | None:
    if kind == "module":
        return process.cwd
    if kind == "tool":
        return None
    if kind != "file" or target.startswith("/dev/"):
        return ""
    try:
        return posixpath.dirname(process.realpath(target))
    except OSError:
        return None


def settings_for(process: Process, options: Options, kind: str, target: str) -> dict[str, Any]:
    choices = _Choices(process, options)
    variable, flags = choices.variable, _flags(choices)
    if choices.text("gil", "_GIL") == "0":
        raise Failure("Disabling the GIL is not supported by this build", 1)
    if {"perf", "perf_jit"} & choices.x_options.keys():
        process.report("there is no perf in this sandbox; running without its support")
    warnings = ["default"] if flags.get("dev_mode") else []
    warnings += [*filter(None, variable("WARNINGS").split(",")), *options.all("W")]
    if "b" in options:
        warnings.append(f"{'error' if flags['bytes_warning'] > 1 else 'default'}::BytesWarning")
    path = [*(variable("PATH").split(":") if variable("PATH") else ()), STANDARD_LIBRARY]
    return {
        "flags": flags,
        "config": _config(choices, flags),
        "original_argv": process.argv,
        "path": path,
        "site": site_settings(process, site="S" not in options, user="no_user_site" not in flags),
        "first": None if "safe_path" in flags else _searched_first(process, kind, target),
        "kind": kind,
        "target": target,
        "preload": [*filter(None, str(choices.x_options.pop("preload", "")).split(","))],
        "unbuffered": bool(choices.level("u", "UNBUFFERED")),
        "io_encoding": variable("IOENCODING"),
        "warnings": list(dict.fromkeys(warnings)),
        "x_options": choices.x_options,
        "most_digits": choices.number("int_max_str_digits", "INTMAXSTRDIGITS", 0, (1 << 31) - 1),
        "traced_frames": choices.number("tracemalloc", "TRACEMALLOC", 0, 65535),
        "pycache_prefix": choices.text("pycache_prefix", "PYCACHEPREFIX") or None,
        "hash_checks": options.get("check-hash-based-pycs", "default"),
        "startup_file": variable("STARTUP"),
        "skip_line": "x" in options,
    }
