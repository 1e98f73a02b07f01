"""Calls what a command's name stands for: a function, a builtin or a program."""

from __future__ import annotations

from errno import EACCES, ENOENT, ENOEXEC

from anyshell.syntax import tree
from anyshell.virtual.kernel import Exit, LimitExceeded, Process
from anyshell.virtual.kernel.signals import SIGCHLD

from .faults import Abort, ArithmeticFault, BuiltinError, Refused, Return
from .settings import SIGNAL_DEATHS, SPECIAL_BUILTINS
from .shell import Code, Shell
from .state import MAX_DEPTH, Function
from .variables import FunctionFrame


def invoke(sh: Shell, argv: list[str]) -> int:
    name = argv[0]
    if name in sh.functions and not (name in SPECIAL_BUILTINS and "posix" in sh.options):
        return call_function(sh, sh.functions[name], argv)
    builtin = sh.builtins.get(name)
    if builtin is None:
        return run_program(sh, argv)
    try:
        return builtin(sh, argv)
    except (BuiltinError, Refused, ArithmeticFault, OSError) as error:
        status = explain(sh, name, error)
        is_handled = sh.lenient and not sh.plain_sh and name not in (".", "source")
        if "posix" in sh.options and name in SPECIAL_BUILTINS and not is_handled:
            raise Exit(2 if sh.plain_sh else status) from None
        return status


def explain(sh: Shell, name: str, error: Exception) -> int:
    """Prints why a builtin failed, and gives its status."""
    if isinstance(error, BuiltinError):
        from .builtins.help import explain_usage

        if error.message:
            sh.error(f"{name}: {error.message}")
        if error.usage:
            explain_usage(sh, name)
        return error.status
    if isinstance(error, OSError):
        sh.error(f"{name}: {error.filename or 'write error'}: {error.strerror}")
    elif not isinstance(error, Refused):
        sh.error(f"{name}: {error}")
    return 1


def call_function(sh: Shell, function: Function, argv: list[str]) -> int:
    code = function.code
    if code is None:
        code = function.code = sh.compile(function.node.body)
    depth = sh.depth + 1
    if depth > MAX_DEPTH or "FUNCNEST" in sh.values:
        _check_depth(sh, argv[0])
    frame = sh.frame = FunctionFrame(sh.frame, argv, function.source, sh.node.line)
    arguments, loops = sh.arguments, sh.loops
    sh.arguments, sh.loops, sh.depth = argv, 0, depth
    try:
        if sh.traps:
            return _call_with_traps(sh, function, code)
        sh.process.check()
        try:
            status = code(sh) if depth & 3 else sh.process.deepen(code, sh)
        except Return as jump:
            status = jump.status
        if sh.traps:
            _leave_traps(sh, function, status, {})
        return status
    finally:
        sh.leave_frame()
        sh.arguments, sh.loops, sh.depth = arguments, loops, depth - 1
        for undo in frame.cleanups:
            undo(sh)


def _check_depth(sh: Shell, name: str) -> None:
    if sh.depth >= MAX_DEPTH:
        raise LimitExceeded("nesting", f"{MAX_DEPTH} levels")
    limit = sh.get("FUNCNEST") or ""
    if limit.isdecimal() and 0 < int(limit[:9]) <= sh.depth:
        sh.error(f"{name}: maximum function nesting level exceeded ({limit})")
        raise Abort


def _call_with_traps(sh: Shell, function: Function, code: Code) -> int:
    """A function does not inherit the ERR, DEBUG and RETURN traps unless told to."""
    outer = sh.traps
    kept = ["ERR"] * ("errtrace" in sh.options)
    if "functrace" in sh.options or "t" in function.attributes:
        kept += ["DEBUG", "RETURN"] * ("DEBUG" not in sh.running_traps)
    hidden = {n: outer[n] for n in ("ERR", "DEBUG", "RETURN") if n in outer and n not in kept}
    if hidden:
        sh.traps = {name: action for name, action in outer.items() if name not in hidden}
        sh.rewatch()
    try:
        sh.process.check()
        if "DEBUG" in sh.traps:
            call = sh.node
            sh.node = function.node.body
            sh.run_trap("DEBUG", call)
        try:
            status = sh.process.deepen(code, sh)
        except Return as jump:
            status = jump.status
        _leave_traps(sh, function, status, outer)
        return status
    finally:
        if hidden:
            sh.traps = hidden | sh.traps
            sh.rewatch()


def _leave_traps(sh: Shell, function: Function, status: int, outer: dict[str, str]) -> None:
    if "RETURN" in sh.traps:
        last, sh.node = sh.node, function.node.body
        sh.run_trap("RETURN", last)
        sh.node = last
    # A trap is not run for the command that set it.
    sh.spared_error = bool(status) and not sh.lenient and "ERR" in sh.traps and "ERR" not in outer


def search(sh: Shell, name: str, search_path: str) -> str | None:
    path = sh.process.which(name, search_path)
    return path and path.replace("//" + name, "/" + name)


def find_program(sh: Shell, name: str, *, remember: bool = True) -> str | None:
    if "/" in name:
        return name
    search_path = sh.get("PATH")
    if search_path != sh.hashed_for:
        sh.hashed, sh.hashed_for = {}, search_path
    path, hits = sh.hashed.get(name) or (None, 0)
    if path is None or ("checkhash" in sh.options and not sh.process.exists(path)):
        path = search(sh, name, search_path or "")
    if path is not None and remember and "hashall" in sh.options:
        sh.hashed[name] = path, hits + 1
    return path


def run_program(sh: Shell, argv: list[str], path: str | None = None) -> int:
    process = sh.process
    path = path or find_program(sh, argv[0])
    if path is None:
        return _not_found(sh, argv)
    environment = {**sh.environment(), "_": path}
    try:
        main, argv = process.load(argv, path)
    except OSError as error:
        return cannot_execute(sh, path, error)
    if sh.tail is sh.node and not sh.traps and not sh.connections:
        process.argv, process.env = argv, environment
        return main(process)
    child = process.fork()
    child.argv, child.env = argv, environment
    status = child.call(main)
    after_child(sh, child, sh.node)
    return status


def is_program(sh: Shell, name: str) -> bool:
    return name not in sh.functions and name not in sh.builtins


def after_child(sh: Shell, child: Process, node: tree.Command, *, job: bool = False) -> None:
    """Tells of a death by signal, and lets the CHLD trap know."""
    if sh.traps:
        sh.process.signal(SIGCHLD)
    sh.process.check()
    if not child.signalled:
        return
    from anyshell.syntax.printer import show

    reason = SIGNAL_DEATHS.get(child.signalled)
    if reason == "Terminated":
        sh.process.write_error("" if job else "Terminated\n")
    elif reason not in (None, "Interrupt", "Broken pipe"):
        sh.error(f"{child.pid:5} {reason:<24}{show(node)}")


def cannot_execute(sh: Shell, path: str, error: OSError, prefix: str = "") -> int:
    reason = error.strerror
    if error.errno == ENOENT and sh.process.exists(path):
        reason = "cannot execute: required file not found"
    elif error.errno == EACCES and sh.process.is_dir(path):
        reason = "Is a directory"
    elif error.errno == ENOEXEC:
        reason = f"cannot execute binary file: {reason}"
    elif error.errno == ENOENT and sh.plain_sh:
        reason = "not found"
    sh.error(f"{prefix}{path}: {reason}")
    return 127 if error.errno == ENOENT else 126


def _not_found(sh: Shell, argv: list[str]) -> int:
    from anyshell.virtual.lib.characters import is_printable
    from anyshell.virtual.lib.missing import advice_for
    from anyshell.virtual.lib.quoting import dollar_quote

    name = argv[0]
    if not sh.get("PATH"):
        sh.error(f"{name}: No such file or directory")
    elif handler := sh.functions.get("command_not_found_handle"):
        child = sh.subshell()
        call = ["command_not_found_handle", *argv]
        child.functions = {n: f for n, f in sh.functions.items() if f is not handler}
        status = child.process.call(lambda _: child.live(lambda c: call_function(c, handler, call)))
        sh.process.check()
        return status
    else:
        shown = name if is_printable(name) else dollar_quote(name)
        sh.error(f"{shown}: not found" if sh.plain_sh else f"{shown}: command not found")
        if advice := advice_for(name):
            sh.process.report(advice, prefix=False)
    return 127
