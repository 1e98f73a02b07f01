"""The programs in /usr/bin that are the shell or share its code."""

from __future__ import annotations

from collections.abc import Iterator

from anyshell.syntax import tree
from anyshell.syntax.parser import Parser
from anyshell.virtual.kernel import Exit, Failure, Process

from .builtins.options import switch
from .faults import BuiltinError
from .interpreter import Bash
from .settings import SET_LETTERS, SET_OPTIONS, SHOPT_OPTIONS
from .specials import MACHINE, VERSION
from .variables import Frame

_WITHOUT_EFFECT = ("--norc", "--noprofile", "--noediting")
_USAGE = """\
Usage: {0} [OPTION]... [FILE [ARGUMENT]...]
       {0} [OPTION]... -c COMMANDS [NAME [ARGUMENT]...]
Run commands from FILE, from COMMANDS or from standard input.

The options are those of `set`, -O and +O for those of `shopt`, -s, -l, --posix and --version.
"""


def bash(process: Process) -> int:
    return _start(Bash(process))


def sh(process: Process) -> int:
    """Bash in POSIX mode, with the `echo` and the messages of Debian's sh."""
    shell = Bash(process)
    shell.plain_sh = True
    for name in ("BASH", "BASH_VERSION", "BASH_VERSINFO", "BASH_SOURCE", "LINENO"):
        shell.rebind(name, None)
    posix = {"posix", "xpg_echo", "expand_aliases", "inherit_errexit"}
    shell.set_options((shell.options | posix) - {"braceexpand"})
    return _start(shell)


def _read_options(shell: Bash, words: list[str]) -> dict[str, str]:
    """Takes the options off `words`, and returns those that only invocation has."""
    process = shell.process
    own: dict[str, str] = {}
    while words and words[0][:1] in ("-", "+") and words[0] != "+":
        word = words.pop(0)
        if word in ("-", "--"):
            break
        if word == "--version":
            process.print(f"GNU bash, version {VERSION} ({MACHINE})")
            raise Exit(0)
        if word == "--help":
            process.print(f"GNU bash, version {VERSION}\n{_USAGE.format(process.name)}", end="")
            raise Exit(0)
        if word in ("--rcfile", "--init-file"):
            own["rcfile"] = words.pop(0) if words else ""
        elif word in ("--posix", "--verbose"):
            switch(shell, word[2:], True)
        elif word in ("--login", *_WITHOUT_EFFECT):
            own[word[2:]] = ""
        elif word[:2] == "--":
            raise Failure(f"{word}: invalid option", 2)
        for letter in "" if word[:2] == "--" else word[1:]:
            if letter in "oO":
                name = words.pop(0) if words else ""
                if name not in (SET_OPTIONS if letter == "o" else SHOPT_OPTIONS):
                    kind = "option" if letter == "o" else "shell option"
                    raise Failure(f"line 0: {process.name}: {name}: invalid {kind} name", 2)
                switch(shell, name, word[0] == "-")
            elif letter in SET_LETTERS:
                switch(shell, SET_LETTERS[letter], word[0] == "-")
            elif letter in "csl":
                own["login" if letter == "l" else letter] = ""
            else:
                raise Failure(f"{word[0]}{letter}: invalid option", 2)
    return own


def _startup_files(shell: Bash, own: dict[str, str]) -> None:
    home = shell.get("HOME") or ""
    paths = []
    if "login" in own:
        shell.set_options(shell.options | {"login_shell"})
        profiles = [f"{home}/{name}" for name in (".bash_profile", ".bash_login", ".profile")]
        if "noprofile" not in own:
            paths += ["/etc/profile", next(filter(shell.process.exists, profiles), "")]
    if "interactive" in shell.options:
        shell.set_options(shell.options | {"expand_aliases", "histexpand", "emacs"})
        paths += [own.get("rcfile", f"{home}/.bashrc")] * own.keys().isdisjoint(["login", "norc"])
    elif "posix" not in shell.options and (path := shell.get("BASH_ENV")):
        paths.append(shell.prompt(path))
    for path in filter(shell.process.exists, paths):
        shell.builtins["source"](shell, ["source", path])


def _script(shell: Bash, path: str) -> str:
    process = shell.process
    found = path if process.exists(path) else process.which(path) or path
    try:
        data = process.read_file(found)
    except OSError as error:
        if shell.plain_sh:
            raise Failure(f"0: cannot open {path}: No such file", 2) from None
        missing = isinstance(error, FileNotFoundError)
        name = path if isinstance(error, IsADirectoryError) else process.argv[0]
        process.write_error(f"{name}: {path}: {error.strerror}\n")
        raise Exit(127 if missing else 126) from None
    if b"\0" in data[:80].partition(b"\n")[0]:
        process.write_error(f"{path}: {path}: cannot execute binary file\n")
        raise Exit(126)
    return data.decode("utf-8", "surrogateescape")


def _input_lines(shell: Bash) -> Iterator[tree.Command]:
    """Reads no further than the command that is to run, which may itself read what follows."""
    line = 1
    while 0 in shell.process.fds:
        stdin, data, wanted = shell.process.stdin, b"", 1
        while True:
            ended = False
            for count in range(wanted):  # doubling keeps the parsing of a long command linear
                if count and not stdin.wait_readable(0):
                    break
                piece = stdin.read_until()
                data += piece.replace(b"\0", b"")
                ended = not piece.endswith(b"\n")
            wanted *= 2
            shell.reserve(len(data))
            parser = Parser(data.decode("utf-8", "surrogateescape"), line)
            shell.configure(parser)
            try:
                parser.next_line()
            except tree.ParseError as error:
                if ended or not error.incomplete:
                    break
                continue
            rest = parser.text[parser.position : -1].encode("utf-8", "surrogateescape")
            if ended or rest or not (parser.warnings or data.endswith(b"\\\n")):
                if rest and data.endswith(rest):
                    stdin.unread(rest)
                    data, ended = data[: -len(rest)], False
                break
        yield from shell.lines(Parser(data.decode("utf-8", "surrogateescape"), line), "")
        line += data.count(b"\n")
        if ended:
            return


def _start(shell: Bash) -> int:
    words = shell.process.argv[1:]
    shell.name = shell.last_argument = shell.process.argv[0]
    if "POSIXLY_CORRECT" in shell.values:
        switch(shell, "posix", True)
    own = _read_options(shell, words)
    if "c" in own:
        if not words:
            raise Failure("-c: option requires an argument", 2)
        script = shell.values["BASH_EXECUTION_STRING"] = words.pop(0)
        shell.name = words[0] if words else shell.name
    elif words and "s" not in own:
        script = _script(shell, words[0])
        shell.name, shell.mode, shell.fatal_status = words[0], "", 1
        shell.frame = Frame(None, ["main", *words[1:]], words[0], 0)
    else:
        script, shell.mode, shell.fatal_status = "", "s", 1
        words.insert(0, "")
    shell.arguments = words or [""]

    def run(shell: Bash) -> int:
        _startup_files(shell, own)
        if shell.mode == "s":
            return shell.run_lines(_input_lines(shell), "")
        return shell.interpret(script, "-c" if shell.mode == "c" else "")

    return shell.live(run)


def test(process: Process) -> int:
    from .builtins.test import evaluate

    if process.name == "[" and process.argv[1:] == ["--help"]:
        process.print("Usage: [ EXPRESSION ]\nExit with 0 if it is true, as bash's `test` does.")
        return 0
    try:
        return evaluate(process, None, [process.name, *process.argv[1:]])
    except BuiltinError as error:
        raise Failure(error.message, error.status) from None


def kill(process: Process) -> int:
    from .builtins.signals import send_signals

    if process.argv[1:] == ["--help"]:
        process.print("Usage: kill [-SIGNAL] PID... | -l [SIGNAL]\nSend a signal, or list them.")
        return 0
    try:
        return send_signals(process, None, process.argv, process.error)
    except BuiltinError as error:
        raise Failure(error.message or "usage: kill [-SIGNAL] PID... | -l [SIGNAL]") from None
