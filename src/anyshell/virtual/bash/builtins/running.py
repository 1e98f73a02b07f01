"""The builtins that run other commands."""

from __future__ import annotations

from errno import ENOENT
from stat import S_IFDIR

from anyshell.virtual.kernel import Exit

from ..calls import cannot_execute, explain, find_program, run_program
from ..faults import ArithmeticFault, BuiltinError, Refused, Return
from ..shell import Shell
from ..variables import Frame
from .usage import parse_options

_STANDARD_PATH = "/bin:/usr/bin"


def builtin_eval(sh: Shell, argv: list[str]) -> int:
    script, node = " ".join(parse_options(sh, argv, "")[1]), sh.node
    status = sh.nested(lambda sh: sh.interpret(script, "eval", node.line))
    sh.node = node
    return status


def _find_source(sh: Shell, name: str) -> str:
    if "/" not in name and "sourcepath" in sh.options:
        for directory in (sh.get("PATH") or "").split(":"):
            if sh.process.kind(path := f"{directory or '.'}/{name}") not in (0, S_IFDIR):
                return path
        if "posix" in sh.options:
            raise BuiltinError(f"{name}: {'' if sh.plain_sh else 'file '}not found")
    return name


def builtin_source(sh: Shell, argv: list[str]) -> int:
    operands = parse_options(sh, argv, "")[1]
    if not operands:
        raise BuiltinError("filename argument required", usage=True)
    path = _find_source(sh, operands[0])
    try:
        script = sh.process.read_file(path).decode("utf-8", "surrogateescape")
    except IsADirectoryError:
        raise BuiltinError(f"{path}: is a directory") from None
    except OSError as error:
        sh.error(f"{path}: {error.strerror}")
        raise BuiltinError("") from None
    arguments, node = sh.arguments, sh.node
    if operands[1:]:
        sh.arguments = operands
    sh.frame = Frame(sh.frame, ["source", *(operands[1:] or operands)], path, node.line)
    hidden = {"DEBUG": sh.traps["DEBUG"]} if "DEBUG" in sh.traps else {}
    if hidden and "functrace" not in sh.options:
        sh.traps = {name: action for name, action in sh.traps.items() if name not in hidden}
    try:
        status = sh.nested(lambda sh: sh.interpret(script, ""))
    except Return as jump:
        status = jump.status
    finally:
        sh.leave_frame()
        sh.node = node
        if hidden:
            sh.traps = hidden | sh.traps
            sh.rewatch()
        # `set` marks the list that it makes, which outlasts the file outside a function.
        if operands[1:] and (sh.arguments[0] != "set" or sh.function_frame()):
            sh.arguments = arguments
    sh.run_trap("RETURN")
    return status


def builtin_exec(sh: Shell, argv: list[str]) -> int:
    options, command = parse_options(sh, argv, "cla:")
    if not command:
        sh.keeps_redirections = True
        return 0
    process, path = sh.process, find_program(sh, command[0], remember=False)
    try:
        if path is None:
            raise FileNotFoundError(ENOENT, "not found")
        command[0] = "-" * ("l" in options) + options.get("a", command[0])
        main, command = process.load(command, path)
    except OSError as error:
        status = cannot_execute(sh, path or command[0], error, "" if path else "exec: ")
        if "execfail" in sh.options and not sh.subshells:
            return status
        raise Exit(status) from None
    before = process.argv, process.env, process.handlers, process.cwd, process.umask
    process.argv, process.env = command, {} if "c" in options else sh.environment()
    process.handlers = {number: None for number, how in process.handlers.items() if not how}
    sh.traps = {name: action for name, action in sh.traps.items() if name != "EXIT"}
    try:
        raise Exit(process.attempt(main))
    finally:  # a session carries on
        process.argv, process.env, process.handlers, process.cwd, process.umask = before


def _call_builtin(sh: Shell, argv: list[str]) -> int:
    sh.shielded += 1
    try:
        return sh.process.deepen(sh.builtins[argv[0]], sh, argv)
    except (BuiltinError, Refused, ArithmeticFault, OSError) as error:
        return explain(sh, argv[0], error)
    finally:
        sh.shielded -= 1


def builtin_builtin(sh: Shell, argv: list[str]) -> int:
    command = parse_options(sh, argv, "")[1]
    if command and command[0] not in sh.builtins:
        raise BuiltinError(f"{command[0]}: not a shell builtin")
    return _call_builtin(sh, command) if command else 0


def builtin_command(sh: Shell, argv: list[str]) -> int:
    options, command = parse_options(sh, argv, "pvV")
    if not command:
        return 0
    if "v" in options or "V" in options:
        from .names import describe_commands

        verbose = [letter for letter in options if letter != "p"][-1] == "V"
        return describe_commands(sh, command, verbose, _STANDARD_PATH if "p" in options else None)
    if command[0] in sh.builtins:
        return _call_builtin(sh, command)
    if "p" not in options:
        return run_program(sh, command)
    if path := sh.process.which(command[0], _STANDARD_PATH):
        return run_program(sh, command, path)
    sh.error(f"{command[0]}: command not found")
    return 127
