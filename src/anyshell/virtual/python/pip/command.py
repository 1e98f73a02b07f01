"""pip's command line, and `python -m ensurepip`."""

from __future__ import annotations

import posixpath
import shlex
from importlib import import_module

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Command, Options, command

from ..layout import STANDARD_LIBRARY
from ..packages import share_commands
from ..sites import Scheme, scheme_of
from . import VERSION
from .configuration import preset_words
from .files import put
from .session import PipError, Session

_GENERAL = {
    "-h --help": "show this help",
    "-q --quiet": "say less; up to three times",
    "-v --verbose": "say more",
    "--python=PATH": "work on this interpreter or virtual environment",
    "--isolated": "ignore pip.conf and the PIP_ variables",
    "--require-virtualenv": "fail outside a virtual environment",
    "--no-input": "ask no questions",
    "--cert=FILE": "trust these authorities for an index in the sandbox",
    "--trusted-host=HOST": "accept any certificate of this index in the sandbox",
    "--timeout --default-timeout --retries=N": "the network policy decides these",
    "--no-cache-dir --no-color --disable-pip-version-check": "as is always so",
    "--cache-dir=DIR": "the place for a cache, if there were one",
    "--proxy=URL": None,
    "--log=FILE": None,
}
_FINDING = {
    "-i --index-url=URL": "the index to ask, in place of PyPI",
    "--extra-index-url=URL": "one more index",
    "--no-index": "ask no index",
    "-f --find-links=PLACE": "also look in this folder or page",
    "--pre": "consider pre-releases too",
}
_CHOOSING = {
    "-r --requirement=FILE": "take requirements from FILE",
    "-c --constraint=FILE": "keep to the versions in FILE",
    "-e --editable=PATH": "import this project from its folder, so that edits count at once",
    "--group=[PATH:]NAME": "take a dependency group from pyproject.toml",
    "--no-deps --no-dependencies": "leave dependencies out",
    "--only-binary=NAMES": "take only wheels of these, or of :all:",
    "--no-binary=NAMES": "build these, or :all:, from source",
    "--prefer-binary": "prefer an older wheel to newer source",
    "--require-hashes": "insist on a hash for every package",
    "--ignore-requires-python": "take a project that asks for another Python",
    "--no-build-isolation": "build with the packages that are installed",
    "--use-pep517": "build through the project's backend, as is always so",
    "-C --config-settings=KEY=VALUE": "pass a setting to the build backend",
    "--progress-bar=KIND": "the look of the meter, if there were one",
    **_FINDING,
    **dict.fromkeys(("--platform=NAME", "--python-version=N", "--abi=NAME", "--src=DIR")),
}
_CHANGING = {
    "--break-system-packages": "change the sandbox's own packages, as is always allowed",
    "--root-user-action=ACTION": "what to do as root, which nobody is here",
}
_FILTERING = {
    "-l --local": "in a virtual environment, only its own",
    "--user": "only those in the user's folder",
    "--path=DIR": "only those in DIR",
    "--exclude=NAME": "leave this one out",
    "--exclude-editable": "leave editable ones out",
}
_ACTIONS: dict[str, tuple[str, str, dict[str, str | None]]] = {
    "install": (
        "installing:install",
        "Install packages.",
        {
            **_CHOOSING,
            **_CHANGING,
            "-U --upgrade": "take the newest version of those named",
            "--upgrade-strategy=HOW": "with eager, of their dependencies too",
            "--force-reinstall": "install even what is there already",
            "-I --ignore-installed": "resolve as if nothing were installed",
            "-t --target=DIR": "install into DIR",
            "--prefix=DIR": "install into lib and bin below DIR",
            "--user": "install into the user's folder",
            "--dry-run": "only say what would be installed",
            "--no-warn-conflicts": "do not say which installed packages now lack a version",
            "--no-compile --no-warn-script-location": "as is always so",
            "--report=FILE": None,
            "--root=DIR": None,
        },
    ),
    "uninstall": (
        "installing:uninstall",
        "Uninstall packages.",
        {"-r --requirement=FILE": "take names from FILE", "-y --yes": "do not ask", **_CHANGING},
    ),
    "download": (
        "installing:download",
        "Download packages.",
        {"-d --dest=DIR": "save them in DIR", **_CHOOSING},
    ),
    "wheel": (
        "installing:wheel",
        "Build wheels.",
        {"-w --wheel-dir=DIR": "save them in DIR", **_CHOOSING},
    ),
    "list": (
        "listing:list_",
        "List installed packages.",
        {
            "--format=FORMAT": "columns, freeze or json",
            "-e --editable": "only editable ones",
            "-o --outdated": "only those that have a newer version",
            "-u --uptodate": "only those that have none",
            "--not-required": "only those that no other needs",
            **_FILTERING,
            **_FINDING,
        },
    ),
    "freeze": (
        "listing:freeze",
        "List installed packages as requirements.",
        {"--all": "list pip too", "-r --requirement=FILE": None, **_FILTERING},
    ),
    "show": ("listing:show", "Describe installed packages.", {"-f --files": "list their files"}),
    "check": ("listing:check", "Check that installed packages have their dependencies.", {}),
    "index": ("listing:index_versions", "List a package's versions in the index.", {**_FINDING}),
    "config": (
        "configuration:config",
        "List, get, set or unset a setting.",
        {f"--{name}": f"change the {name} pip.conf" for name in ("user", "site", "global")},
    ),
    "cache": ("command:cache", "Do nothing, as pip keeps no cache here.", {}),
}


def cache(session: Session) -> int:
    if session.options.operands[:1] not in (["purge"], ["remove"], ["list"]):
        raise PipError("pip cache commands can not function since cache is disabled.")
    session.say("Nothing is cached in this sandbox.")
    return 0


@command(
    "pip COMMAND [OPTION]...",
    f"Install and list pure-Python packages. COMMAND is one of: {', '.join(_ACTIONS)}.",
    _GENERAL,
    stop_at_operand=True,
    version=VERSION,
    usage_status=2,
    rewrite=lambda words: [{"-V": "version", "--version": "version"}.get(it, it) for it in words],
    differences="it installs no native code, and no git+ URLs. It reaches an index only as far "
    "as the network policy allows, and keeps no cache.",
)
def pip(process: Process, options: Options) -> int:
    """It works on the interpreter that is in the same folder."""
    folder = posixpath.dirname(process.argv[0]) or "/usr/bin"
    status = _run(process, options, f"{folder}/python3")
    if "install" in options.operands:
        share_commands(process, folder)
    return status


def run_module(process: Process, name: str, words: list[str]) -> int:
    """`python -m pip` or `python -m ensurepip`, for the interpreter that the process was run as."""
    python = process.which(process.argv[0]) or "/usr/bin/python3"
    process.argv = [f"{posixpath.dirname(python)}/{name}", *words]
    if name == "pip":
        return pip(process)
    share_commands(process, posixpath.dirname(python))
    return _ensure(process, scheme_of(process, python))


def _ensure(process: Process, scheme: Scheme) -> int:
    if "--version" in process.argv:
        process.print(f"pip {VERSION}")
    elif scheme.venv:
        script = f'#!/bin/sh\nexec {shlex.quote(scheme.executable)} -m pip "$@"\n'
        for name in ("pip", "pip3", "pip3.14"):
            put(process, f"{scheme.commands}/{name}", script.encode(), is_executable=True)
    return 0


def _run(process: Process, general: Options, python: str) -> int:
    name, *words = general.operands or ["help"]
    if name == "help" and words:
        name, words = words[0], ["--help"]
    if name in ("help", "version"):
        about = f"pip {VERSION} from {STANDARD_LIBRARY}/pip (python 3.14)"
        process.print(pip.help() if name == "help" else about)
        return 0
    if name not in _ACTIONS:
        process.report(
            f'ERROR: unknown command "{name}"; there are: {", ".join(_ACTIONS)}', prefix=False
        )
        return 1
    target, summary, own = _ACTIONS[name]
    declared = {**own, **_GENERAL}

    def act(process: Process, options: Options) -> int:
        module, _, function = target.partition(":")
        status: int = getattr(import_module(f"{__package__}.{module}"), function)(
            Session(process, options, _scheme(process, options, python))
        )
        return status

    words = process.argv[1 : len(process.argv) - len(general.operands)] + words
    try:
        if "--isolated" not in words:
            supported = [key for key, meaning in declared.items() if meaning]
            words = preset_words(process, scheme_of(process, python), name, supported) + words
        action = Command(
            act,
            f"pip {name} [OPTION]... [ARGUMENT]...",
            summary,
            declared,
            usage_status=2,
            version=VERSION,
        )
        return act(process, action.parse(process, words))
    except PipError as error:
        process.write_error(f"ERROR: {error}\n")
        if error.advice:
            process.report(error.advice)
    except OSError as error:
        why = f"[Errno {error.errno}] {error.strerror}" + f": {error.filename!r}" * bool(
            error.filename
        )
        process.write_error(f"ERROR: Could not {name} packages due to an OSError: {why}\n")
    return 1


def _scheme(process: Process, options: Options, python: str) -> Scheme:
    if chosen := options.get("python"):
        python = f"{chosen}/bin/python" if process.is_dir(chosen) else chosen
        if not process.exists(process.which(python) or ""):
            raise PipError(f"Could not locate Python interpreter {chosen}")
    scheme = scheme_of(process, python)
    is_given = process.kernel.options.get("packages", {}).get("venv")
    if "require-virtualenv" in options and not scheme.venv and not is_given:
        raise PipError("Could not find an activated virtualenv (required).")
    return scheme
