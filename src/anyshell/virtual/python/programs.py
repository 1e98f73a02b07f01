"""The `python3` and `pytest` commands."""

from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, UsageError, command

from .layout import VERSION

_TAKES_A_VALUE = "cmWX"
_MORE_HELP = """
-X takes: context_aware_warnings cpu_count dev faulthandler frozen_modules importtime
int_max_str_digits no_debug_ranges preload pycache_prefix thread_inherit_context tracemalloc
utf8 warn_default_encoding
Variables: PYTHONBREAKPOINT PYTHONDEVMODE PYTHONFAULTHANDLER PYTHONINSPECT PYTHONINTMAXSTRDIGITS
PYTHONIOENCODING PYTHONNOUSERSITE PYTHONOPTIMIZE PYTHONPATH PYTHONPROFILEIMPORTTIME
PYTHONSAFEPATH PYTHONSTARTUP PYTHONTRACEMALLOC PYTHONUNBUFFERED PYTHONVERBOSE PYTHONWARNINGS"""


def _end_options_at_program(words: list[str]) -> list[str]:
    """What follows `-c CODE` or `-m MODULE` belongs to the program."""
    index = 0
    while index < len(words) and words[index].startswith("-") and words[index] not in ("-", "--"):
        word = words[index]
        index += 1
        if word == "--version":
            return ["-V"]
        if word.startswith("--"):
            index += word == "--check-hash-based-pycs"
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
        "-d": "set sys.flags.debug",
        "-E": "ignore PYTHON* variables",
        "-h -? --help-all --help-env --help-xoptions": "show this help",
        "-i": "read statements from standard input afterwards",
        "-I": "isolate: as -E, -P and -s together",
        "-O": "drop assertions; twice, docstrings too",
        "-P": "put no directory of the program's on sys.path",
        "-q": "print no banner before reading statements",
        "-R": "set sys.flags.hash_randomization, whatever PYTHONHASHSEED says",
        "-s": "leave the user's site-packages off sys.path",
        "-S": "leave all site-packages off sys.path",
        "-t": "do nothing, as in CPython",
        "-u": "do not buffer output",
        "-v": "trace imports",
        "-V": "print the version",
        "-W=FILTER": "add a warnings filter",
        "-x": "skip the first line of FILE",
        "-X=NAME": "set an implementation option, such as dev or utf8",
        "--check-hash-based-pycs=WHEN": "say when .pyc files are checked against their source",
    },
    usage_status=2,
    stop_at_operand=True,
    rewrite=_end_options_at_program,
    differences="it has the standard library and the packages that the caller chose, but no "
    "native packages or os.fork.",
)
def python(process: Process, options: Options) -> int:
    if "help-all" in options:
        process.print(python.help() + _MORE_HELP)
        return 0
    if "V" in options:
        build = " (main) [Clang, for WebAssembly]" if len(options.all("V")) > 1 else ""
        process.print(f"Python {VERSION}{build}")
        return 0
    if options.get("check-hash-based-pycs", "never") not in ("default", "always", "never"):
        raise UsageError("--check-hash-based-pycs must be one of 'default', 'always', or 'never'")
    operands = options.operands
    if "c" in options:
        return run(process, "command", options["c"], ["-c", *operands], options)
    if options.get("m") in ("pip", "ensurepip"):
        from .pip.command import run_module

        return run_module(process, options["m"], operands)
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
    from .settings import settings_for

    if options is None:
        options = Options()
        options.ordered = []
    settings = settings_for(process, options, kind, target) | {"argv": argv}
    return launch(process, image_for(process), settings)
