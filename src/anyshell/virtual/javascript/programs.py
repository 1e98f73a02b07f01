"""The `node` and `js-exec` commands."""

from __future__ import annotations

from typing import Any

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command

_VERSION = "v20.0.0"
_DIFFERENCES = (
    "it is QuickJS with the everyday parts of assert, buffer, child_process, crypto, events, fs, "
    "os, path, readline, stream, test, timers, url and util; it has no network, Intl or time zones."
)


def _spell_out(words: list[str]) -> list[str]:
    if words[:1] == ["--version"]:
        return ["-v"]
    return ["-p", *words[1:]] if words[:1] == ["-pe"] else words


@command(
    "node [OPTION]... [FILE | -] [ARGUMENT]...",
    "Run a JavaScript program on this sandbox's files.",
    {
        "-e --eval=CODE": "run CODE",
        "-p --print=CODE": "run CODE and print its value",
        "-v": "print the version of Node that it follows",
        "--input-type=TYPE": "take CODE or standard input for a module or for commonjs",
        "-c --check": "check the syntax, and run nothing",
        "-r --require=MODULE": "load MODULE first",
        "--test": "run the test files that are named, or those found in the folders",
        "--test-name-pattern=REGEX": "run only the tests whose names match",
        "--test-reporter=NAME": "tap, which is the only one",
    },
    usage_status=9,
    stop_at_operand=True,
    rewrite=_spell_out,
    differences=_DIFFERENCES,
)
def node(process: Process, options: Options) -> int:
    if "v" in options:
        process.print(_VERSION)
        return 0
    is_module = options.choice("input-type", {"module": True, "commonjs": False})
    code = options.get("print", options.get("eval"))
    if options.get("test-reporter", "tap") != "tap":
        process.report("only the tap reporter is in this sandbox, and it is used instead")
    extras: dict[str, Any] = {
        "prints": "print" in options,
        "checks": "check" in options,
        "preloads": options.all("require"),
    }
    if "test" in options:
        extras |= {"tests": _tests(process, options), "pattern": options.get("test-name-pattern")}
        code = ""
    return _run(process, code, options.operands, is_module, **extras)


def _tests(process: Process, options: Options) -> list[str]:
    from .modules import test_files

    found: list[str] = []
    for name in options.operands or ["."]:
        if not process.exists(name):
            raise Failure(f"Could not find '{name}'")
        path = process.realpath(name)
        found += test_files(process, path, name != ".") if process.is_dir(path) else [path]
    return found


@command(
    "js-exec [OPTION]... [FILE | -] [ARGUMENT]...",
    "Run a JavaScript program on this sandbox's files, as node does.",
    {"-c=CODE": "run CODE", "-m --module": "take the program for an ES module"},
    usage_status=2,
    stop_at_operand=True,
    version=_VERSION,
    differences=_DIFFERENCES,
)
def js_exec(process: Process, options: Options) -> int:
    return _run(process, options.get("c"), options.operands, "module" in options or None)


def _run(
    process: Process,
    code: str | None,
    operands: list[str],
    is_module: bool | None,
    **extras: Any,
) -> int:
    from .installation import image_for
    from .modules import resolve, text_of
    from .realm import run_program

    path, argv = f"{process.cwd}/[eval]", operands
    is_file = code is None and operands[:1] not in ([], ["-"])
    if is_file:
        given = operands[0] if operands[0].startswith("/") else f"./{operands[0]}"
        found = given if given.startswith("/dev/") else resolve(process, path, given, "require")
        if found is None:
            raise Failure(f"cannot find module '{operands[0]}'")
        code = text_of(process.read_file(found))
        is_file = not found.startswith("/dev/")
        path, argv = found if is_file else path, [found, *operands[1:]]
    elif code is None:
        path, code = f"{process.cwd}/[stdin]", text_of(process.stdin.read_all())
    settings: dict[str, Any] = {
        "path": path,
        "code": code,
        "isFile": is_file,
        "isModule": is_module,
        "checks": False,
        "preloads": [],
        **extras,
        "argv": ["/usr/bin/node", *argv],
        "env": process.env,
        "pid": process.pid,
        "version": _VERSION,
    }
    return run_program(process, image_for(process), settings)
