"""The values that a sandbox returns."""

from __future__ import annotations

from typing import Literal, NamedTuple

TIMED_OUT = 124
Stream = Literal["stdout", "stderr"]
Kind = Literal["file", "directory", "symlink", "other"]


class Result(NamedTuple):
    """How a command ended. A stream past `max_output` keeps its first and last halves."""

    exit_code: int
    stdout_bytes: bytes = b""
    stderr_bytes: bytes = b""
    timed_out: bool = False
    stdout_omitted: int = 0
    """How many bytes are missing from the middle of standard output."""
    stderr_omitted: int = 0
    notice: str = ""
    """What the model should know besides, such as that its session lost state."""

    @property
    def stdout(self) -> str:
        """Standard output as text."""
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        """Standard error as text."""
        return self.stderr_bytes.decode(errors="replace")

    @property
    def truncated(self) -> bool:
        """Whether any output was left out."""
        return bool(self.stdout_omitted or self.stderr_omitted)


class Chunk(NamedTuple):
    """Live output. `text` never splits a character between chunks."""

    stream: Stream
    data: bytes
    text: str


class FileInfo(NamedTuple):
    """What `stat` and `list_dir` say of a file, folder or link."""

    name: str
    path: str
    kind: Kind
    size: int
    mode: int
    """The permission bits."""
    mtime: float

    @property
    def is_dir(self) -> bool:
        """Whether it is a folder."""
        return self.kind == "directory"

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file."""
        return self.kind == "file"

    @property
    def is_symlink(self) -> bool:
        """Whether it is a symbolic link."""
        return self.kind == "symlink"


class Description(NamedTuple):
    """What a tool tells the model about its sandbox."""

    shell: str
    """ "bash", or "sh" where there is no bash."""
    programs: tuple[str, ...]
    """Programs worth naming: those of `NOTABLE_PROGRAMS` that exist, at least."""
    network: str
    """A phrase such as "none", "open" or "only https://example.com/"."""
    notes: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    """The signature and docstring of each of the application's `functions`."""


NOTABLE_PROGRAMS = (
    *("awk", "bc", "cargo", "curl", "diff", "find", "gcc", "git", "go", "grep", "jq", "make"),
    *("node", "npm", "patch", "pip", "python3", "rg", "sed", "sqlite3", "tar", "unzip", "wget"),
    *("xan", "yq"),
)


def kind_of(mode: int) -> Kind:
    kinds: dict[int, Kind] = {0o100000: "file", 0o040000: "directory", 0o120000: "symlink"}
    return kinds.get(mode & 0o170000, "other")
