"""Confines a program, answers for it, holds it to its limits, and leaves nothing behind."""

from __future__ import annotations

import json
import os
import resource
import signal
import socket
import sys
import time
from contextlib import suppress
from threading import Thread
from typing import Any, NoReturn

from anyshell.runtimes.helper import descendants, limits
from anyshell.runtimes.helper.files import remove_tree

from ..seccomp import assemble
from . import kernel, policy
from .disk import Disk
from .files import Files
from .processes import Processes
from .requests import Request
from .sockets import Sockets

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")


def _become(argv: list[str], root: str, plan: dict[str, Any], parent: socket.socket) -> NoReturn:
    os.setsid()
    os.nice(10)  # or a thousand busy processes would leave the supervisor no time to kill them
    allowed = [(path, kernel.READ) for path in plan["readable"]]
    allowed += [(f"/dev/{name}", kernel.READ_AND_WRITE) for name in _DEVICES]
    rules = kernel.ruleset(plan["version"], [*allowed, (root, kernel.ALL)])
    limits.lower(resource.RLIMIT_DATA, plan["memory"])
    limits.lower(resource.RLIMIT_FSIZE, plan["disk"])
    limits.lower(resource.RLIMIT_CORE, 0)
    program = assemble(policy.rules(plan["version"], os.getpid(), plan["network"]))
    socket.send_fds(parent, [b"."], [kernel.confine(rules, program)])
    os.chmod(f"{root}/tmp", 0o700)  # fails if the supervisor may not read our memory
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", argv)


def _answer(listener: int, root: str, processes: Processes, online: bool) -> None:
    files = Files(root)
    judges = files.judges | processes.judges | Sockets(files, processes, online).judges
    while True:
        try:
            request = Request(listener)
        except (FileNotFoundError, InterruptedError):  # its process has gone
            continue
        request.answer(judges[request.name])


def _watch(root: str, plan: dict[str, Any], processes: Processes, stand_in: int) -> None:
    disk = Disk(root, plan["disk"], processes)
    while os.getppid() == stand_in:
        time.sleep(limits.INTERVAL)
        pids = limits.check_count(processes.commands, plan["processes"])
        limits.check_memory(pids, plan["memory"])
        disk.check()


def _let_go_of_the_client() -> None:
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)


def _supervise(argv: list[str], root: str, stand_in: int) -> None:
    with open(f"{root}/plan.json") as file:
        plan = json.load(file)
    os.unlink(file.name)
    kernel.give_up_privileges()
    kernel.adopt_orphans()
    ours, theirs = socket.socketpair()
    if not (helper := os.fork()):
        try:
            _become(argv, root, plan, theirs)
        except OSError as error:
            print(f"Landlock and seccomp cannot confine a process here: {error}", file=sys.stderr)
        finally:
            os._exit(1)
    theirs.close()
    _let_go_of_the_client()
    processes = Processes(helper)

    def or_end(task: Any, *arguments: object) -> None:
        try:
            task(*arguments)
        finally:
            descendants.send([helper], signal.SIGKILL)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: descendants.send([helper], signal.SIGKILL))
    for listener in socket.recv_fds(ours, 1, 1)[1]:
        for arguments in (
            (_answer, listener, root, processes, plan["network"]),
            (_watch, root, plan, processes, stand_in),
        ):
            Thread(target=or_end, args=arguments, daemon=True).start()
    while os.wait()[0] != helper:
        pass
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                processes.kill_commands()


def main(root: str, *argv: str) -> None:
    """The first process only stands in for the second, which cleans up if that is killed."""
    stand_in = os.getpid()
    if os.fork():
        _let_go_of_the_client()
        os.wait()
    else:
        try:
            _supervise(list(argv), root, stand_in)
        finally:
            remove_tree(root)
    os._exit(0)
