"""A `python3 -` that has started and done nothing else, and forks a copy of itself for each call.

Its source, after those of `title` and `usual`, is the interpreter's standard input, and ends in a
call of `serve`. It shows next to no module, since each copy must look like a new interpreter.
"""

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .title import set_title
    from .usual import UsualModules

_SIGINT = 2
_FDS_OF_A_COPY = 4


def serve(control_fd: int, preload: "list[str]") -> None:
    """Returns only in a copy whose code needs the interpreter's own, slow, shutdown."""
    native = set(sys.modules) - {"gc"}
    del sys.argv[1:], getattr(sys, "orig_argv", [])[2:]
    path = list(sys.path)
    sys.path[:] = [folder for folder in path if folder]
    import _signal  # type: ignore[import-not-found]
    import _socket
    import atexit
    import select

    for name in set(sys.modules) - native:
        del sys.modules[name]
    for name in preload:
        try:
            __import__(name)
        except Exception:
            pass  # the code's own import will say why
    sys.path[:0] = path[:1] if path[0] == "" else []
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[folder]

    control = _socket.socket(fileno=control_fd)
    wakeups, waker = os.pipe()
    os.set_blocking(waker, False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.set_wakeup_fd(waker)
    set_title(b"anyshell-warm")

    def tell(*message: "Any") -> None:
        data = marshal.dumps(message, 4)
        control.sendall(len(data).to_bytes(4, "big") + data)

    tell("ready", _startup_files())
    compile("pass", "<stdin>", "exec")
    gc.collect()
    gc.freeze()
    is_new, has_served = True, False
    while True:
        ready = select.select([control_fd, wakeups], [], [], 0 if is_new and has_served else None)[
            0
        ]
        if not ready:  # only now, so that a single call does not wait for it
            is_new = False
            UsualModules()
            gc.freeze()
        if wakeups in ready:
            os.read(wakeups, 4096)
            for pid, status in iter(_reap, (0, 0)):
                tell("ended", pid, status)
                has_served = True
        if control_fd in ready:
            data, attached, _, _ = control.recvmsg(1, _socket.CMSG_SPACE(4 * _FDS_OF_A_COPY))
            if not data:
                os._exit(0)
            fds = list(memoryview(attached[0][2]).cast("i"))
            pid = os.fork()
            if not pid:
                break
            tell("forked", pid)
            for fd in fds:
                os.close(fd)

    _signal.set_wakeup_fd(-1)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    control.close()
    os.close(wakeups)
    os.close(waker)
    _be_a_copy(fds, atexit._run_exitfuncs, lambda: _signal.signal(_SIGINT, _signal.SIG_DFL))


def _reap() -> "tuple[int, int]":
    try:
        return os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return 0, 0


def _startup_files() -> "list[str]":
    """What a new interpreter reads as it starts. If any changes, this one is out of date."""
    folders = [folder for folder in sys.path if folder]
    folders.append(getattr(sys.modules.get("site"), "USER_SITE", None) or "/nonexistent")
    files = [sys.executable, f"{sys.prefix}/pyvenv.cfg"]
    for folder in folders:
        files.append(f"{folder}/sitecustomize.py")
        if folder.endswith("-packages"):
            names = os.listdir(folder) if os.path.isdir(folder) else []
            files += [folder, *(f"{folder}/{name}" for name in names if name.endswith(".pth"))]
    return files


def _be_a_copy(
    fds: "list[int]", run_exit_functions: "Callable[[], None]", default_sigint: "Callable[[], None]"
) -> None:
    os.setsid()
    for number, fd in enumerate(fds[:3]):
        os.dup2(fd, number)
        os.close(fd)
    main = type(sys)("__main__")
    main.__dict__.update(__builtins__=sys.modules["builtins"], __file__="<stdin>", __cached__=None)
    main.__dict__.update(__loader__=sys.modules["__main__"].__loader__, __annotations__={})
    zygote = sys.modules["__main__"]  # noqa: F841  (its globals are these functions' own)
    sys.modules["__main__"] = main
    warm = set(sys.modules)
    if "numpy.random" in warm:
        sys.modules["numpy.random"].seed()
    with open(fds[3], "rb", buffering=0) as orders:
        order = orders.read()
    if not order:
        os._exit(0)
    cwd, env, has_input, code = marshal.loads(order)
    set_title(b"python3 -")
    if not has_input:
        os.close(0)
        os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    os.chdir(cwd)
    os.environ.update(env)
    status = _run(code, main.__dict__)
    del main

    new = [name for name in list(sys.modules) if name not in warm]
    if status >= 0 and any(_is_extension(sys.modules[name]) for name in new):
        sys.exit(status)  # C libraries have buffers and exit handlers of their own
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    run_exit_functions()
    _flush_files()
    for name in ["__main__", *new]:
        sys.modules.pop(name, None)
    gc.collect()
    _flush_files()
    if status < 0:
        default_sigint()
        os.kill(os.getpid(), _SIGINT)
    os._exit(status)


def _is_extension(module: object) -> bool:
    """One from outside the standard library, or ctypes, which can load any."""
    spec = module.__spec__ if type(module) is type(sys) else None
    origin = getattr(spec, "origin", None) or ""
    return getattr(spec, "name", "") == "_ctypes" or (
        origin.endswith(".so") and "lib-dynload" not in origin
    )


def _run(code: bytes, namespace: "dict[str, Any]") -> int:
    """The exit status, or -1 to die of SIGINT."""
    try:
        exec(compile(code, "<stdin>", "exec", dont_inherit=True), namespace)
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        trace = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        return -1 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _flush_files() -> None:
    """Those that the code left open. Frozen objects, which are the zygote's, are not listed."""
    io = sys.modules["_io"]
    buffered = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    opened = [thing for thing in gc.get_objects() if issubclass(type(thing), buffered)]
    for file in [*reversed(opened), sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__]:
        try:
            if file is not None and file.writable():
                file.flush()
        except Exception:
            pass  # closed, or its reader has gone
