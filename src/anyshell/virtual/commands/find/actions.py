"""find's actions: printing, deleting, and running commands."""

from __future__ import annotations

from collections.abc import Callable
from errno import ENOENT
from stat import S_IFDIR

from anyshell.virtual.kernel import WRITE, Failure, OpenFile
from anyshell.virtual.lib.children import COMMAND_LINE_LIMIT, explain_failure, prepare, word_size
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Output

from .walk import Test, Visit, Walk


class Actions:
    """Builds the actions of one expression, and finishes what they leave pending."""

    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._files: list[OpenFile] = []
        self._outputs: dict[str, Output] = {"/dev/stdout": walk.output}
        self._batches: list[_Batch] = []

    def finish(self) -> None:
        for batch in self._batches:
            batch.run()

    def close(self) -> None:
        try:
            for output in self._outputs.values():
                output.flush()
        finally:
            for file in self._files:
                file.close()

    def _output(self, name: str) -> Output:
        if name not in self._outputs:
            process = self._walk.process
            try:
                file = process.fd(2).share() if name == "/dev/stderr" else process.open(name, WRITE)
            except OSError as error:
                raise Failure(f"{curly_quote(name)}: {error.strerror}") from None
            self._files.append(file)
            self._outputs[name] = Output(process, file)
        return self._outputs[name]

    def printer(self, kind: str, file: str = "/dev/stdout", template: str = "") -> Test:
        """`kind` is print, print0, printf or ls."""
        write = self._output(file).write
        text: Callable[[Visit], str]
        if kind in ("print", "print0"):
            end = "\n" if kind == "print" else "\0"
            text = lambda visit: visit.path + end  # noqa: E731
        else:
            from .formats import compile_format, long_listing

            text = (
                long_listing(self._walk) if kind == "ls" else compile_format(self._walk, template)
            )

        def show(visit: Visit) -> bool:
            write(text(visit).encode("utf-8", "surrogateescape"))
            return True

        return show

    def delete(self, visit: Visit) -> bool:
        walk = self._walk
        if visit.path == ".":
            return True
        try:
            is_directory = visit.kind == S_IFDIR and walk.process.kind(visit.path, False) == S_IFDIR
            (walk.process.rmdir if is_directory else walk.process.unlink)(visit.path)
        except OSError as error:
            if walk.ignore_races and error.errno == ENOENT:
                return True
            walk.status = 1
            walk.say(f"cannot delete {curly_quote(visit.path)}: {error.strerror}")
            return False
        return True

    def command(self, name: str, words: list[str], gathers: bool) -> Test:
        """-exec, -execdir, -ok or -okdir. With `gathers`, the words end just before the `{}`."""
        walk = self._walk
        walk.volatile = True
        in_directory = name.endswith("dir")
        if in_directory:
            _require_absolute_path(walk.process.env.get("PATH"), name)
        if gathers:
            self._batches.append(_Batch(walk, words, in_directory))
            return self._batches[-1].add

        def run(visit: Visit) -> bool:
            directory, path = _place(visit, in_directory)
            line = [word.replace("{}", path) for word in words]
            if not name.startswith("-ok"):
                return _execute(walk, line, directory)
            walk.output.flush()
            walk.process.write_error(f"< {words[0]} ... {visit.path} > ? ")
            if walk.process.stdin.read_until()[:1] not in (b"y", b"Y"):
                return False
            with walk.process.open("/dev/null") as nothing:
                return _execute(walk, line, directory, nothing)

        return run


def _require_absolute_path(search_path: str | None, name: str) -> None:
    for directory in search_path.split(":") if search_path is not None else ():
        if not directory.startswith("/"):
            raise Failure(
                f"{name} changes directory, so it is insecure with the relative entry"
                f" {curly_quote(directory or '.')} in PATH; take that entry out"
            )


def _place(visit: Visit, in_directory: bool) -> tuple[str | None, str]:
    """Where a command runs, and what it calls the file."""
    if not in_directory:
        return None, visit.path
    if visit.name == "/":
        return "/", "/"
    directory = visit.path.rstrip("/").removesuffix(visit.name) or "."
    return directory, f"./{visit.name}{'/' if visit.path.endswith('/') else ''}"


def _execute(walk: Walk, line: list[str], cwd: str | None, stdin: OpenFile | None = None) -> bool:
    walk.output.flush()
    try:
        child, main = prepare(walk.process, line, stdin, cwd)
    except OSError as error:
        explain_failure(walk.process, line[0], curly_quote(line[0]), error)
        return False
    status = child.call(main)
    if child.signalled:
        walk.say(f"{curly_quote(line[0])} terminated by signal {child.signalled}")
    return status == 0


class _Batch:
    """The files gathered for one `-exec ... {} +`."""

    def __init__(self, walk: Walk, words: list[str], in_directory: bool) -> None:
        self._walk = walk
        self._words = words
        self._in_directory = in_directory
        self._room = COMMAND_LINE_LIMIT - sum(map(word_size, words))
        self._paths: list[str] = []
        self._size = 0
        self._directory: str | None = None

    def add(self, visit: Visit) -> bool:
        directory, path = _place(visit, self._in_directory)
        size = word_size(path)
        if self._size + size > self._room or directory != self._directory:
            self.run()
        self._directory = directory
        self._paths.append(path)
        self._size += size
        return True

    def run(self) -> None:
        paths, self._paths, self._size = self._paths, [], 0
        if paths and not _execute(self._walk, self._words + paths, self._directory):
            self._walk.status = 1
