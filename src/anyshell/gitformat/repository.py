"""Where the parts of a repository lie, as gitrepository-layout(5) has it."""

from __future__ import annotations

from posixpath import join, normpath

from .config import Config
from .errors import RepositoryError
from .files import Files, decode
from .index import Index
from .packs import Admit
from .refs import Refs
from .store import ObjectStore, admit_usual

_HARMLESS_EXTENSIONS = ("noop", "preciousobjects", "partialclone", "worktreeconfig")


def _common_directory(files: Files, directory: str) -> str:
    named = files.read(f"{directory}/commondir")
    return directory if named is None else normpath(join(directory, decode(named).strip()))


def is_git_directory(files: Files, directory: str) -> bool:
    if not files.exists(f"{directory}/HEAD"):
        return False
    common = _common_directory(files, directory)
    return files.exists(f"{common}/objects") and files.exists(f"{common}/refs")


def git_directory(files: Files, top: str) -> str | None:
    """The Git directory of the working tree at `top`: its `.git`, or what that file names.

    Raises `RepositoryError` if the file names something else.
    """
    directory = join(top, ".git")
    if is_git_directory(files, directory):
        return directory
    pointer = files.read(directory)
    if pointer is None:
        return None
    if not pointer.startswith(b"gitdir: "):
        raise RepositoryError(f"invalid gitfile format: {directory}")
    directory = normpath(join(top, decode(pointer[8:]).strip()))
    if not is_git_directory(files, directory):
        raise RepositoryError(f"not a git repository: {directory}")
    return directory


class Repository:
    """The repository in a Git directory. Close it, or use it in `with`."""

    def __init__(self, files: Files, directory: str, admit: Admit = admit_usual) -> None:
        self.files = files
        self.directory = directory
        self.common = _common_directory(files, directory)
        """What linked working trees share: the objects, most refs and the config."""
        self.config = Config()
        """The repository's own file alone, with no includes followed."""
        self.config.read(decode(files.read(f"{self.common}/config") or b""), ".git/config", "local")
        self._check_format()
        self.refs = Refs(files, directory, self.common)
        self.objects = ObjectStore(files, f"{self.common}/objects", admit)
        self.objects.shallow.update(decode(files.read(f"{self.common}/shallow") or b"").split())

    def _check_format(self) -> None:
        version = self.config.number("core.repositoryformatversion", 0)
        if version > 1:
            raise RepositoryError(f"Expected git repo version <= 1, found {version}")
        for key, value, _, _ in self.config.settings if version else ():
            section, _, name = key.partition(".")
            usual = name in _HARMLESS_EXTENSIONS or value in ("sha1", "files")
            if section == "extensions" and not usual:
                raise RepositoryError(f"a repository with {key} = {value} is not supported")

    def read_index(self) -> Index:
        data = self.files.read(f"{self.directory}/index")
        return Index() if data is None else Index.parse(data)

    def close(self) -> None:
        self.objects.close()

    def __enter__(self) -> Repository:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
