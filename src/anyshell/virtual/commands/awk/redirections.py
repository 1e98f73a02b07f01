"""Standard output, and the files, pipes and coprocesses that a program opens by name."""

from collections.abc import Callable

from anyshell.virtual.kernel import APPEND, WRITE, OpenFile, Process
from anyshell.virtual.lib.streams import open_operand

from .errors import Fatal
from .reader import Reader
from .sinks import Sink
from .state import State

_STANDARD_OUTPUTS = ("/dev/stdout", "/dev/fd/1", "-")
_STANDARD_ERRORS = ("/dev/stderr", "/dev/fd/2")
_INPUT_NAMES = {"/dev/stdin": "-", "/dev/fd/0": "-"}


class Channel:
    """One open redirection."""

    __slots__ = ("child", "reader", "sink", "write")

    def __init__(self) -> None:
        self.sink: Sink | None = None
        self.write: Callable[[str], object] | None = None
        self.reader: Reader | None = None
        self.child: Process | None = None

    def close_sink(self) -> None:
        sink, self.sink, self.write = self.sink, None, None
        if sink and sink.file:
            try:
                sink.flush()
            finally:
                sink.file.close()

    def close_reader(self) -> None:
        reader, self.reader = self.reader, None
        if reader:
            reader.file.close()


class Redirections:
    def __init__(self, state: State) -> None:
        self._state = state
        self._process = state.process
        self._channels: dict[tuple[str, str], Channel] = {}  # by operator and name
        self.forbidden = False
        self.output = state.output

    def print(self, operator: str, name: str, text: str) -> None:
        channel = self._channels.get((">" if operator == ">>" else operator, name))
        write = (channel or self._open(operator, name)).write
        if write is None:
            raise Fatal("print: attempt to write to closed write end of two-way pipe")
        write(text)

    def getline(self, operator: str, name: str) -> int:
        """Reads one record into `state.line`."""
        state = self._state
        operator = "read" if operator == "|" else operator
        try:
            channel = self._channels.get((operator, name)) or self._open(operator, name)
            if channel.sink:
                channel.sink.flush()
            if channel.reader is None:
                raise Fatal("getline: attempt to read from closed read end of two-way pipe")
            found = channel.reader.record()
        except OSError as error:
            state.variables["$ERRNO"] = error.strerror
            return -1
        if found is None:
            return 0
        state.line, state.variables["$RT"] = found
        return 1

    def open_reader(self, name: str) -> Reader:
        return self._reader(open_operand(self._process, _INPUT_NAMES.get(name, name)))

    def _reader(self, file: OpenFile) -> Reader:
        state = self._state
        return Reader(self._process, file, state.encoding, lambda: state.record_separator)

    def _open(self, operator: str, name: str) -> Channel:
        if self.forbidden:
            raise Fatal("redirection not allowed in sandbox mode")
        if not name:
            shown = "|" if operator == "read" else operator
            raise Fatal(f"expression for `{shown}' redirection has null string value")
        if name.startswith(("/inet/", "/inet4/", "/inet6/")):
            self._state.refuse("a network connection")
        channel = Channel()
        if operator == "<":
            channel.reader = self.open_reader(name)
        elif operator not in (">", ">>"):
            self._connect(channel, operator, name)
        elif name in _STANDARD_OUTPUTS:
            channel.write = self._write_standard_output
        elif name in _STANDARD_ERRORS:
            channel.write = self._process.write_error
        else:
            try:
                channel.sink = Sink(self._process.open(name, WRITE if operator == ">" else APPEND))
            except OSError as error:
                raise Fatal(f"cannot redirect to `{name}': {error.strerror}") from None
        if channel.sink:
            channel.write = channel.sink.write
        self._channels[">" if operator == ">>" else operator, name] = channel
        return channel

    def _write_standard_output(self, text: str) -> None:
        self.output.write(text)

    def _connect(self, channel: Channel, operator: str, command: str) -> None:
        if operator == "|":
            self.flush()
        child = channel.child = self._fork()
        if operator != "read":
            theirs, ours = self._process.pipe()
            child.set_fd(0, theirs)
            channel.sink = Sink(ours)
        if operator != "|":
            ours, theirs = self._process.pipe()
            child.set_fd(1, theirs)
            channel.reader = self._reader(ours)
        child.start(lambda shell: shell.exec(["sh", "-c", command], "/bin/sh"))

    def _fork(self) -> Process:
        child = self._process.fork()
        if (environment := self._state.variables.get("$ENVIRON")) is not None:
            child.env = {name: self._state.string(value) for name, value in environment.items()}
        if self.output.file not in (None, child.fds.get(1)):
            child.set_fd(1, self.output.file and self.output.file.share())
        return child

    def system(self, command: str) -> int:
        if self.forbidden:
            raise Fatal("'system' function not allowed in sandbox mode")
        self.flush()
        child = self._fork()
        child.call(lambda shell: shell.exec(["sh", "-c", command], "/bin/sh"))
        self._process.check()
        return self._status(child)

    def _status(self, child: Process) -> int:
        status = self._process.wait(child) or 0
        return 256 + child.signalled if child.signalled else status

    def flush(self, name: str = "") -> int:
        found = [
            channel
            for (_, opened), channel in self._channels.items()
            if channel.write and name in ("", opened)
        ]
        if not name or name in _STANDARD_OUTPUTS:
            self.output.flush()
        elif not found and name not in _STANDARD_ERRORS:
            self._state.warn(f"fflush: `{name}' is not an open file, pipe or co-process")
            return -1
        for channel in found:
            if channel.sink:
                channel.sink.flush()
        return 0

    def close(self, name: str, how: str | None = None) -> int:
        if how is not None and (how := how.lower()) not in ("to", "from"):
            raise Fatal("close: second argument must be `to' or `from'")
        channels = self._channels
        keys = [(op, name) for op in (">", "<", "|", "read", "|&") if (op, name) in channels]
        if not keys:
            self._state.variables["$ERRNO"] = "close of redirection that was never opened"
            return -1
        key = keys[0] if len(keys) == 1 else max(keys, key=list(channels).index)
        self.output.flush()
        return self._close(key, how if key[0] == "|&" else None)

    def _close(self, key: tuple[str, str], how: str | None = None) -> int:
        channel = self._channels[key]
        if how != "from":
            channel.close_sink()
        if how != "to":
            channel.close_reader()
        if channel.sink or channel.reader:
            return 0
        del self._channels[key]
        return self._status(channel.child) if channel.child else 0

    def close_all(self) -> None:
        for key in reversed(list(self._channels)):
            self._close(key)
        self.output.flush()

    def abandon(self) -> None:
        """Lets go of whatever is still open, without writing or waiting."""
        for channel in self._channels.values():
            if channel.sink:
                channel.sink.parts.clear()
            channel.close_sink()
            channel.close_reader()

    def divert_output(self, original: str, path: str) -> None:
        """Sends standard output to a new file that has the mode of the original."""
        self.output.flush()
        try:
            self.output.file = self._process.open(path, WRITE)
            self._process.chmod(path, self._process.stat(original).st_mode & 0o7777)
        except OSError as error:
            raise Fatal(f"inplace::begin: mkstemp(`{path}') failed ({error.strerror})") from None

    def restore_output(self, *, flush: bool) -> None:
        if flush:
            self.output.flush()
        self.output.parts.clear()
        if self.output.file:
            self.output.file.close()
        self.output.file = self._process.fds.get(1)
