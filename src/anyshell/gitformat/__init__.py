"""Git's files: objects, packs, refs, config and the index. It imports nothing else of ours.

Everything goes through `Files`, so the same code serves a sandbox's repository and the host's.
Object ids are 40 hexadecimal digits. Names and messages are UTF-8 with `surrogateescape`.
"""

from .config import Config
from .errors import DamagedRepository, MissingObject, RepositoryError
from .files import Files, Reader
from .index import Index, IndexEntry
from .objects import (
    EMPTY_BLOB,
    EMPTY_TREE,
    EXECUTABLE,
    GITLINK,
    NO_OBJECT,
    REGULAR,
    SYMLINK,
    TREE,
    Commit,
    Item,
    Person,
    Tag,
    check_object,
    format_tree,
    is_safe_name,
    object_id,
    parse_tree,
)
from .refs import LogEntry, Refs, is_valid_ref
from .repository import Repository, git_directory
from .store import ObjectStore

__all__ = [
    "EMPTY_BLOB",
    "EMPTY_TREE",
    "EXECUTABLE",
    "GITLINK",
    "NO_OBJECT",
    "REGULAR",
    "SYMLINK",
    "TREE",
    "Commit",
    "Config",
    "DamagedRepository",
    "Files",
    "Index",
    "IndexEntry",
    "Item",
    "LogEntry",
    "MissingObject",
    "ObjectStore",
    "Person",
    "Reader",
    "Refs",
    "Repository",
    "RepositoryError",
    "Tag",
    "check_object",
    "format_tree",
    "git_directory",
    "is_safe_name",
    "is_valid_ref",
    "object_id",
    "parse_tree",
]
