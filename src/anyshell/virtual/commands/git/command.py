"""The options before the subcommand, aliases, and how a failure is told."""

from __future__ import annotations

import shlex
from errno import EPIPE
from importlib import import_module
from posixpath import join

from anyshell.gitformat import MissingObject, RepositoryError
from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Command, Options
from anyshell.virtual.patterns import PatternError

from . import subcommands
from .core.arguments import Subcommand
from .core.errors import Fatal, Stop, Unsupported
from .core.programs import run, run_line
from .core.session import VERSION, Git
from .core.settings import given_count

_USAGE = "git [-C <path>] [-c <name>=<value>] <command> [<args>]"
_VARIABLES = {"--git-dir": "GIT_DIR", "--work-tree": "GIT_WORK_TREE"}
_SWITCHES = {
    "--literal-pathspecs": ("GIT_LITERAL_PATHSPECS", "1"),
    "--no-optional-locks": ("GIT_OPTIONAL_LOCKS", "0"),
    "--no-replace-objects": ("GIT_NO_REPLACE_OBJECTS", "1"),
    "--bare": ("GIT_DIR", "."),
}
_PAGING = ("-P", "--no-pager", "-p", "--paginate")
_MOST_ALIASES = 20


def _take_options(git: Git, words: list[str]) -> None:
    env = git.env
    while (
        words and words[0].startswith("-") and words[0] not in ("--version", "-v", "--help", "-h")
    ):
        name, equals, value = words.pop(0).partition("=")
        if name in ("-C", "-c", *_VARIABLES) and not equals:
            if not words:
                raise Stop(f"no value given for {name}\nusage: {_USAGE}", 129)
            value = words.pop(0)
        if name == "-C":
            try:
                git.process.chdir(join(git.cwd, value))
            except OSError as error:
                raise Fatal(f"cannot change to '{value}': {error.strerror}") from None
            git.cwd = git.process.cwd
        elif name == "-c":
            count = given_count(env)
            key, equals, value = value.partition("=")
            env[f"GIT_CONFIG_KEY_{count}"] = key
            env[f"GIT_CONFIG_VALUE_{count}"] = value if equals else "true"
            env["GIT_CONFIG_COUNT"] = str(count + 1)
            git.__dict__.pop("config", None)
        elif name in _VARIABLES:
            env[_VARIABLES[name]] = value
        elif name in _SWITCHES:
            env.update([_SWITCHES[name]])
        elif name not in _PAGING:
            git.report(f"unknown option: {name}")
            raise Stop(f"usage: {_USAGE}", 129)


def _help() -> str:
    from textwrap import fill

    names = fill(" ".join(sorted(subcommands.MODULES)), 96, break_on_hyphens=False)
    return (
        f"usage: {_USAGE}\n\nCommands in this sandbox:\n{names}\n\n'git <command> -h' lists a "
        "command's options."
    )


def load(name: str) -> Subcommand:
    module = import_module(f"{subcommands.__name__}.{subcommands.MODULES[name]}")
    found: Subcommand = getattr(module, name.replace("-", "_"))
    return found


def _dispatch(git: Git, words: list[str]) -> int:
    for _ in range(_MOST_ALIASES):
        _take_options(git, words)
        name, *rest = words or ["help"]
        if name in subcommands.MODULES:
            if name not in subcommands.NEED_NO_REPOSITORY and rest[:1] not in (["-h"], ["--help"]):
                _ = git.repo
            return load(name)(git, rest)
        if name in ("version", "--version", "-v"):
            git.say(f"git version {VERSION}")
            return 0
        if name in ("help", "--help", "-h"):
            git.say(load(rest[0]).help() if rest and rest[0] in subcommands.MODULES else _help())
            return int(not words)
        if program := git.process.which(f"git-{name}"):
            return run(git, [program, *rest])
        if name in subcommands.ONLY_IN_REAL_GIT:
            raise Unsupported(f"'git {name}'")
        if not (alias := git.config.get(f"alias.{name}")):
            raise Stop(f"git: '{name}' is not a git command. See 'git --help'.")
        if alias.startswith("!"):
            return run_line(git, alias[1:], *rest)
        try:
            words = shlex.split(alias) + rest
        except ValueError:
            raise Fatal(f"bad alias.{name} string: unclosed quote") from None
    raise Fatal(f"alias loop detected: expansion of '{name}' does not terminate")


def _why_missing(git: Git) -> str:
    for directory in git.objects.directories[1:] if git.found else ():
        if not git.files.exists(directory):
            return f"\nThe repository borrows objects from {directory}, which is not mounted."
    if any(setting.key.endswith((".promisor", ".partialclone")) for setting in git.config.settings):
        return "\nThis is a partial clone, and the sandbox does not fetch objects on demand."
    return ""


def _outcome(git: Git, words: list[str]) -> int:
    try:
        return _dispatch(git, words)
    except Stop as stop:
        if str(stop):
            (git.report if isinstance(stop, Unsupported) else git.warn)(str(stop))
        return stop.status
    except MissingObject as error:
        git.report(f"fatal: {error}{_why_missing(git)}")
    except RepositoryError as error:
        git.report(f"fatal: {error}")
    except PatternError as error:
        git.warn(f"fatal: invalid pattern: {error}")
    except OSError as error:
        if error.errno == EPIPE or not error.errno:
            raise
        git.warn(f"fatal: {error.filename or 'write error'}: {error.strerror}")
    return 128


def _main(process: Process, _: Options) -> int:
    with Git(process, dict(process.env), process.cwd) as session:
        status = _outcome(session, process.argv[1:])
        session.flush()
    return status


class _Program(Command):
    def parse(self, process: Process, words: list[str]) -> Options:
        """Git reads all of its arguments itself, since scripts depend on its `--version`."""
        return Options()


git = _Program(
    _main,
    _USAGE,
    "Track the history of files. 'git help' lists the commands.",
    {},
    banner=f"git version {VERSION}",
    differences="there is no pager, signing or ssh, and no editor unless one is set.",
)
