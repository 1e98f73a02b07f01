"""find's actions: printing, deleting, and running commands."""

from __future__ import annotations

from collections.abc import Callable
from errno import ENOENT
from stat import S_IFDIR

from anyshell.virtual.kernel import WRITE, Failure, OpenFile
from anyshell.virtual.kernel.locations import Locations
from anyshell.virtual.lib.children import COMMAND_LINE_LIMIT, explain_failure, prepare, word_size
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Output, encode

from .walk import Search, Test, write_failure


class Actions:
    """Builds the actions of one expression, and finishes what they leave pending."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._files: list[OpenFile] = []
        self._outputs: dict[str, Output] = {"/dev/stdout": search.output}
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
            process = self._search.process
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
        text: Callable[[Locations], str]
        if kind in ("print", "print0"):
            end = "\n" if kind == "print" else "\0"
            text = lambda files: end.join(files.paths) + end  # noqa: E731
        else:
            from .formats import compile_format, long_listing

            search = self._search
            text = long_listing(search) if kind == "ls" else compile_format(search, template)

        def show(files: Locations) -> Locations:
            data = encode(text(files))
            try:
                write(data)
            except OSError as error:
                raise write_failure(error) from None
            return files

        return show

    def delete(self, files: Locations) -> Locations:
        return files.where(list(map(self._delete, files.paths, files.kinds)))

    def _delete(self, path: str, kind: int) -> bool:
        search = self._search
        if path == ".":
            return True
        try:
            is_directory = kind == S_IFDIR and search.process.kind(path, False) == S_IFDIR
            (search.process.rmdir if is_directory else search.process.unlink)(path)
        except OSError as error:
            if search.ignore_races and error.errno == ENOENT:
                return True
            search.status = 1
            search.say(f"cannot delete {curly_quote(path)}: {error.strerror}")
            return False
        return True

    def command(self, name: str, words: list[str], gathers: bool) -> Test:
        """-exec, -execdir, -ok or -okdir. With `gathers`, the words end just before the `{}`."""
        search = self._search
        in_directory = name.endswith("dir")
        if in_directory:
            _require_absolute_path(search.process.env.get("PATH"), name)
        if gathers:
            self._batches.append(_Batch(search, words, in_directory))
            return self._batches[-1].add

        search.volatile = True

        def run(found: str, last_name: str) -> bool:
            directory, path = _place(found, last_name) if in_directory else (None, found)
            line = [word.replace("{}", path) for word in words]
            if not name.startswith("-ok"):
                return _execute(search, line, directory)
            search.flush()
            search.process.write_error(f"< {words[0]} ... {found} > ? ")
            if search.process.stdin.read_until()[:1] not in (b"y", b"Y"):
                return False
            with search.process.open("/dev/null") as nothing:
                return _execute(search, line, directory, nothing)

        return lambda files: files.where(list(map(run, files.paths, files.names)))


def _require_absolute_path(search_path: str | None, name: str) -> None:
    for directory in search_path.split(":") if search_path is not None else ():
        if not directory.startswith("/"):
            raise Failure(
                f"{name} changes directory, so it is insecure with the relative entry"
                f" {curly_quote(directory or '.')} in PATH; take that entry out"
            )


def _place(path: str, name: str) -> tuple[str | None, str]:
    """The directory in which -execdir runs a command, and what it calls the file."""
    if name == "/":
        return "/", "/"
    return path.rstrip("/").removesuffix(name) or ".", f"./{name}{'/' * path.endswith('/')}"


def _execute(
    search: Search, line: list[str], cwd: str | None, stdin: OpenFile | None = None
) -> bool:
    search.flush()
    try:
        child, main = prepare(search.process, line, stdin, cwd)
    except OSError as error:
        explain_failure(search.process, line[0], curly_quote(line[0]), error)
        return False
    status = child.call(main)
    if child.signalled:
        search.say(f"{curly_quote(line[0])} terminated by signal {child.signalled}")
    return status == 0


class _Batch:
    """The files gathered for one `-exec ... {} +`."""

    def __init__(self, search: Search, words: list[str], in_directory: bool) -> None:
        self._search = search
        self._words = words
        self._in_directory = in_directory
        self._room = COMMAND_LINE_LIMIT - sum(map(word_size, words))
        self._paths: list[str] = []
        self._size = 0
        self._directory: str | None = None

    def add(self, files: Locations) -> Locations:
        for found, name in zip(files.paths, files.names, strict=True):
            directory, path = _place(found, name) if self._in_directory else (None, found)
            size = word_size(path)
            if self._size + size > self._room or directory != self._directory:
                self.run()
            self._directory = directory
            self._paths.append(path)
            self._size += size
        return files

    def run(self) -> None:
        paths, self._paths, self._size = self._paths, [], 0
        if paths and not _execute(self._search, self._words + paths, self._directory):
            self._search.status = 1
