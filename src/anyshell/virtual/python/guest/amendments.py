"""Additions to modules of the standard library. The build makes each end by calling `amend`."""

import os
from errno import EACCES, ECONNREFUSED, EHOSTUNREACH
from types import FunctionType
from typing import Any

Scope = dict[str, Any]


def _hashlib(scope: Scope) -> None:
    from .passwords import pbkdf2_hmac, scrypt

    scope.update(pbkdf2_hmac=pbkdf2_hmac, scrypt=scrypt)


def _pty(scope: Scope) -> None:
    def spawn(
        argv: Any, master_read: Any = scope["_read"], stdin_read: Any = scope["_read"]
    ) -> int:
        """Runs a program on a new terminal, and copies between that and the standard streams."""
        words = [argv] if isinstance(argv, str) else list(argv)
        master, slave = os.openpty()
        actions = [(os.POSIX_SPAWN_DUP2, slave, number) for number in range(3)]
        try:
            pid = os.posix_spawnp(words[0], words, os.environ, file_actions=actions)
        finally:
            os.close(slave)
        try:
            scope["_copy"](master, master_read, stdin_read)
        finally:
            os.close(master)
        return os.waitpid(pid, 0)[1]

    scope["spawn"] = spawn


def _urllib_request(scope: Scope) -> None:
    handler = scope["AbstractHTTPHandler"]
    usual = handler.do_open

    def do_open(self: Any, *arguments: Any, **options: Any) -> Any:
        # The host judges and sends a request once it is whole, so these come with the response.
        try:
            return usual(self, *arguments, **options)
        except OSError as error:
            if error.errno in (EACCES, ECONNREFUSED, EHOSTUNREACH) or hasattr(error, "verify_code"):
                raise scope["URLError"](error) from None
            raise

    handler.do_open = do_open


def _random(scope: Scope) -> None:
    def length(population: Any) -> int:
        if isinstance(population, range) and population:
            return population.index(population[-1]) + 1
        return len(population)

    # It is often given a range that is too long for `len` here.
    usual = scope["Random"].sample
    sample = FunctionType(usual.__code__, scope | {"len": length})
    sample.__kwdefaults__, sample.__doc__ = usual.__kwdefaults__, usual.__doc__
    scope["Random"].sample = sample
    scope["sample"] = scope["_inst"].sample


def _resource_tracker(scope: Scope) -> None:
    # The host removes a process's semaphores, so no process has to be started to watch them.
    scope["register"] = scope["unregister"] = scope["ensure_running"] = lambda *_: None
    scope["getfd"] = lambda: scope.setdefault("_null", os.open(os.devnull, os.O_WRONLY))


AMENDMENTS = {
    "hashlib": _hashlib,
    "multiprocessing.resource_tracker": _resource_tracker,
    "pty": _pty,
    "random": _random,
    "urllib.request": _urllib_request,
}


def amend(scope: Scope) -> None:
    if scope["__name__"] in AMENDMENTS:
        AMENDMENTS[scope["__name__"]](scope)
