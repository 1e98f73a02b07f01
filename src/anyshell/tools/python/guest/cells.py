"""Runs a notebook's cells. It follows `showing` in one namespace, apart from the cells' own.

A cell comes as one line of hex. Both streams end it with the mark and one byte of status.
"""

import ast
import builtins
import linecache
import os
import re
import signal
import sys
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .showing import install, open_figures, send_figure, show

ESCAPE = re.compile(r"(\s*)(?:([\w.]+\s*=)\s*(?=!))?([!%].*)")
FOR_A_SCREEN = ("matplotlib", "config")
IS_COROUTINE = 0x80


class Cells:
    def __init__(self) -> None:
        self.names = vars(sys.modules["__main__"])
        self.count = self.status = 0
        self.loop: Any = None
        self.first_environment = dict(os.environ)
        self.exported: dict[str, str] = {}

    def take_variables(self, exported: "dict[str, str]") -> None:
        """Only what the shell has changed since, so that a cell's own settings last."""
        for name in {name for name, _ in exported.items() ^ self.exported.items()}:
            value = exported.get(name, self.first_environment.get(name))
            if name == "PYTHONPATH":
                gone = map(os.path.abspath, filter(None, os.environ.get(name, "").split(":")))
                for folder in set(gone) & set(sys.path):
                    sys.path.remove(folder)
                sys.path[1:1] = map(os.path.abspath, filter(None, (value or "").split(":")))
            if name == "PATH" and self.count:
                self.check_interpreter(value)
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        self.exported = exported

    def check_interpreter(self, path: "str | None") -> None:
        from shutil import which

        if (found := which("python3", path=path)) != which("python3"):
            note = f"python3 is now {found}, but this is {sys.executable}; set restart to change."
            print(f"[{note}]", file=sys.stderr)

    def parse(self, code: str, name: str) -> "Any":
        """Only a line that Python refuses is an escape, so none is seen inside a string."""
        if script := re.match(r"\s*%%(?:bash|sh)[ \t]*\n", code):
            code = f"__escape__({'%sh ' + code[script.end() :]!r})"
        lines = code.split("\n")
        while True:
            try:
                return compile("\n".join(lines), name, "exec", ast.PyCF_ONLY_AST)
            except SyntaxError as error:
                at = min(error.lineno or 1, len(lines)) - 1
                if not (found := ESCAPE.match(lines[at])):
                    raise
            indent, target, escape = found.groups("")
            following = at + 1
            while escape.endswith("\\") and following < len(lines):
                escape, lines[following] = f"{escape}\n{lines[following]}", ""
                following += 1
            lines[at] = f"{indent}{target}__escape__({escape.rstrip()!r}, {bool(target)})"

    def escape(self, line: str, captures: bool = False) -> "list[str] | None":
        word, _, rest = line.partition(" ")
        if line[0] == "!":
            return self.shell(re.sub(r"(?<!\$)\{([\w.]+)\}", self.value_of, line[1:]), captures)
        if word == "%sh":
            self.shell(rest)
        elif word == "%pip":
            self.shell(f"{__import__('shlex').quote(sys.executable)} -m pip {rest}")
        elif word == "%cd":
            os.chdir(os.path.expanduser(rest.strip().strip("'\"") or "~"))
        elif word[1:] not in FOR_A_SCREEN:
            raise RuntimeError(f"there is no {word} here; there are !command, %cd, %pip and %%bash")
        return None

    def value_of(self, found: "Any") -> str:
        """`{name}` stands for a variable's value, if there is one of that name."""
        scope = {**self.names, **sys._getframe(3).f_locals}
        return str(eval(found[1], scope) if found[1].split(".")[0] in scope else found[0])

    def shell(self, command: str, captures: bool = False) -> "list[str] | None":
        import importlib
        import shutil
        import subprocess

        output = subprocess.PIPE if captures else None
        done = subprocess.run([shutil.which("bash") or "sh", "-c", command], stdout=output)
        importlib.invalidate_caches()  # it may have installed something
        if done.returncode:
            self.status = done.returncode if done.returncode > 0 else 128 - done.returncode
            print(f"[exit {self.status}]", file=sys.stderr)
        return done.stdout.decode(errors="replace").splitlines() if captures else None

    def evaluate(self, code: "Any") -> "Any":
        value = eval(code, self.names)
        if not code.co_flags & IS_COROUTINE:
            return value
        import asyncio

        # One loop for all cells, since tasks and connections belong to theirs.
        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel() if not task.done() else task.cancelled() or task.exception()

    def execute(self, code: str) -> None:
        self.count += 1
        name = f"<cell {self.count}>"
        linecache.cache[name] = len(code), None, code.splitlines(True), name
        tree = self.parse(code, name)
        is_quiet = code.rstrip().endswith(";")
        has_value = tree.body and isinstance(tree.body[-1], ast.Expr) and not is_quiet
        last = ast.Expression(tree.body.pop().value) if has_value else None
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        body, ending = (
            compile(tree, name, "exec", flags),
            last and compile(last, name, "eval", flags),
        )
        self.evaluate(body)
        if ending and (value := self.evaluate(ending)) is not None:
            vars(builtins)["_"] = value
            show(value)
        for figure in open_figures():
            if figure.stale and figure.axes:
                send_figure(figure)

    def run(self, code: str, exported: "dict[str, str]") -> int:
        self.status = 0
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.take_variables(exported)
            self.execute(code)
        except SystemExit as request:
            if request.code is None or isinstance(request.code, int):
                return request.code or 0
            print(request.code, file=sys.stderr)
            return 1
        except BaseException as error:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            report(error)
            return 1
        return self.status


def report(error: BaseException) -> None:
    trace = error.__traceback__
    while trace is not None and not trace.tb_frame.f_code.co_filename.startswith("<cell "):
        trace = trace.tb_next
    told = traceback.TracebackException(type(error), error, trace)
    told.stack[:] = [frame for frame in told.stack if frame.filename != "<anyshell>"]
    print("".join(told.format()), end="", file=sys.stderr)
    # The in-memory Python knows why a module is missing there.
    if (advice := sys.modules.get("_sandbox.advice")) and (hint := advice.advice_for(error)):
        print(f"python3: {hint}", file=sys.stderr)


def serve(images: str, mark: bytes) -> None:
    del sys.argv[1:]
    install(images)
    cells, requests, ends = Cells(), os.fdopen(os.dup(0), "rb"), (os.dup(1), os.dup(2))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    vars(builtins)["__escape__"] = cells.escape
    status = 0
    while True:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except Exception:
                pass  # a cell has closed or replaced it
        for end in ends:
            os.write(end, mark + bytes([status & 255]))
        if not (line := requests.readline()):
            return
        code, *pairs = bytes.fromhex(line.decode()).decode("utf-8", "surrogateescape").split("\0")
        status = cells.run(code, dict(pair.split("=", 1) for pair in pairs))
