"""The builtins that steer a script."""

from __future__ import annotations

from anyshell.virtual.kernel import Exit

from ..faults import Break, BuiltinError, Continue, Return
from ..shell import Shell
from .usage import integer, offer_help


def builtin_true(sh: Shell, argv: list[str]) -> int:
    return 0


def builtin_false(sh: Shell, argv: list[str]) -> int:
    return 1


def _number(sh: Shell, argv: list[str], default: int) -> int | None:
    """The only operand. None, after an error, if it is not a number."""
    if len(argv) == 1:
        return default
    if len(argv) == 2 and (number := integer(argv[1])) is not None:
        return number
    offer_help(sh, argv)
    operands = argv[2:] if argv[1] == "--" else argv[1:]
    number = integer(operands[0]) if operands else default
    if number is None:
        sh.error(f"{argv[0]}: {operands[0]}: numeric argument required")
    elif len(operands) > 1:
        raise sh.abandon(f"{argv[0]}: too many arguments")
    return number


def _jump(sh: Shell, argv: list[str], jump: Break) -> int:
    if not sh.loops:
        offer_help(sh, argv)
        if "posix" not in sh.options:
            sh.error(f"{argv[0]}: only meaningful in a `for', `while', or `until' loop")
        return 0
    if len(argv) > 1:
        levels = _number(sh, argv, 1)
        if levels is None:
            raise Exit(sh.status | 128)
        if levels < 1:
            sh.error(f"{argv[0]}: {argv[-1]}: loop count out of range")
            jump, levels = Break(), sh.loops
            jump.status = 1
        jump.levels = min(levels, sh.loops)
    sh.piped = jump.status
    raise jump


def builtin_break(sh: Shell, argv: list[str]) -> int:
    return _jump(sh, argv, Break())


def builtin_continue(sh: Shell, argv: list[str]) -> int:
    return _jump(sh, argv, Continue())


def builtin_return(sh: Shell, argv: list[str]) -> int:
    status = _number(sh, argv, sh.status)
    frame = sh.frame
    while frame is not None and not (frame.name and frame.line):
        frame = frame.parent
    if frame is None:
        if sh.plain_sh:
            raise Exit((status or 0) & 255)
        raise BuiltinError("can only `return' from a function or sourced script", 2)
    jump = Return()
    jump.status = 2 if status is None else status & 255
    raise jump


def builtin_exit(sh: Shell, argv: list[str]) -> int:
    status = _number(sh, argv, sh.trapped_status if "EXIT" in sh.running_traps else sh.status)
    status = 2 if status is None else status & 255
    # The trap runs here, where a function's locals and redirections still hold.
    raise Exit(status if "EXIT" in sh.running_traps else sh.run_exit_trap(status))


def builtin_logout(sh: Shell, argv: list[str]) -> int:
    if "login_shell" not in sh.options:
        raise BuiltinError("not login shell: use `exit'")
    return builtin_exit(sh, argv)


def builtin_shift(sh: Shell, argv: list[str]) -> int:
    count = _number(sh, argv, 1)
    if count is None:
        return 1
    if 0 <= count < len(sh.arguments):
        sh.arguments = sh.arguments[count:]
        return 0
    if sh.plain_sh:
        raise BuiltinError("can't shift that many", 2)
    if count < 0 or "shift_verbose" in sh.options:
        sh.error(f"shift: {argv[-1] + ': ' if argv[1:] else ''}shift count out of range")
    return 1


def builtin_let(sh: Shell, argv: list[str]) -> int:
    offer_help(sh, argv)
    expressions = argv[2:] if argv[1:2] == ["--"] else argv[1:]
    if not expressions:
        raise BuiltinError("expression expected")
    for expression in expressions:
        value = sh.evaluate(expression)
    return 0 if value else 1


def builtin_caller(sh: Shell, argv: list[str]) -> int:
    offer_help(sh, argv)
    frames = [frame for frame in sh.frames() if frame.name]
    if not frames:
        return 1
    if len(argv) == 1:
        sh.process.print(f"{frames[0].line} {frames[1].source if frames[1:] else 'NULL'}")
        return 0
    level = integer(argv[1])
    if level is None:
        raise BuiltinError(f"{argv[1]}: invalid number", usage=True)
    if not 0 <= level < len(frames) - 1:
        return 1
    sh.process.print(f"{frames[level].line} {frames[level + 1].name} {frames[level + 1].source}")
    return 0
