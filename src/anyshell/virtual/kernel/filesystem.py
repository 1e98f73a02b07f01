"""The tree of names: resolving paths, changing directories, and copy-on-write forks."""

from __future__ import annotations

from errno import (
    EACCES,
    EBUSY,
    EEXIST,
    EINVAL,
    EISDIR,
    ELOOP,
    ENAMETOOLONG,
    ENOENT,
    ENOSPC,
    ENOTDIR,
    ENOTEMPTY,
    EPERM,
    EROFS,
    EXDEV,
)
from os import W_OK, X_OK
from stat import S_IFDIR, S_IFLNK, S_IFREG
from time import time_ns
from typing import Any

from .budget import MIB, in_mib
from .contents import Blocks, in_memory
from .faults import os_error
from .journal import Journal
from .nodes import USER_ID, Directory, File, Inode, Node, Stat
from .originals import Originals
from .scratch import Quota
from .stores import Store, Stored

_NODE_COST = 1024
_MOST_FILES = 1 << 19
"""Names and attributes never leave memory. A disk limit over 4 GiB allows more in proportion."""
_WORTH_PUTTING_AWAY = 1024
_MAX_LINKS = 40
_MAX_NAME = 255
_MAX_PATH = 4096
_SHORT_NAME = _MAX_NAME // 4  # so many characters always fit
_MOST_WALKED = 256

Place = tuple[Node, list[str], Node | None]
"""The directory that holds a path's last name, the path's real names, and what it names."""


class FileSystem:
    __slots__ = (
        "_walked",
        "capacity",
        "held",
        "journal",
        "latest",
        "most_held",
        "mount_points",
        "names",
        "notes",
        "originals",
        "quota",
        "root",
        "token",
        "used",
    )

    def __init__(self, root: Node, capacity: int) -> None:
        self.root = root
        self.capacity = capacity
        self.used = 0
        self.names = 0
        self.held = 0
        """About how many bytes of content are in memory."""
        self.most_held = 256 * MIB
        self.quota = Quota(2 * capacity)
        self.token = object()
        self.latest: dict[Node, Node] = {}
        """This filesystem's own version of each shared node that it has changed."""
        self.originals = Originals()
        self.journal: Journal | None = None
        self.mount_points: tuple[Node, ...] = ()
        self._walked: dict[str, tuple[Node, list[str]]] = {}
        """By path, directories reached in memory and without a link, and their real names.

        Emptied whenever a directory goes, moves, is covered or has its mode set.
        """
        self.notes: dict[object, Any] = {}
        """What others have worked out from paths that `is_settled`, for as long as it holds."""

    def fork(self) -> FileSystem:
        """An independent copy. Both sides give up their nodes, and copy one when they write it."""
        twin = FileSystem(self.root, self.capacity)
        twin.used, twin.names = self.used, self.names
        twin.held, twin.most_held = self.held, self.most_held
        twin.latest = self.latest.copy()
        twin.originals = self.originals.copy()
        twin.mount_points = self.mount_points
        self.token = object()
        return twin

    def current(self, node: Node) -> Node:
        return self.latest.get(node.origin or node, node)

    def locate(self, path: str, follow: bool = True) -> Place:
        """Resolves an absolute path. Only its last name may be missing."""
        folder, _, name = path.rpartition("/")
        known = self._walked.get(folder)
        if known is not None:
            latest = self.latest
            directory = latest.get(known[0], known[0])
            node = directory.children.get(name)  # type: ignore[attr-defined]
            if node is not None:
                if node.kind != S_IFLNK or not follow:
                    return directory, [*known[1], name], latest.get(node, node)
            elif name not in ("", ".", "..") and len(name) <= _SHORT_NAME and "\0" not in name:
                return directory, [*known[1], name], None
        return self._walk(path, folder, follow)

    def _walk(self, path: str, folder: str, follow: bool) -> Place:
        """One loop on purpose: it runs for every name of every path that is not remembered."""
        if len(path) >= _MAX_PATH:
            raise os_error(ENAMETOOLONG)
        if "\0" in path:
            raise os_error(EINVAL)
        latest = self.latest
        node = root = latest.get(self.root, self.root)
        above: list[Node] = []
        names: list[str] = []
        parts = path.split("/")
        parts.reverse()
        links = 0
        lasting = len(folder) < _MAX_PATH - _MAX_NAME - 1  # nothing outside can change the way
        while parts:
            name = parts.pop()
            if not name:
                if node.kind != S_IFDIR:
                    raise os_error(ENOTDIR)
                continue
            if type(node) is Directory:
                if not node.mode & 0o100:
                    raise os_error(EACCES)
                if node.lower is not None:
                    lasting = False
                elif lasting and not parts:
                    if len(self._walked) >= _MOST_WALKED:
                        self._walked.clear()
                    self._walked[folder] = node.origin or node, names.copy()
            elif node.kind != S_IFDIR:
                raise os_error(ENOTDIR)
            else:
                lasting = False
            if name == ".":
                continue
            if name == "..":
                if above:
                    node = above.pop()
                    names.pop()
                continue
            child = node.lookup(name)
            if child is None:
                if (
                    len(name) > _SHORT_NAME
                    and len(name.encode(errors="surrogateescape")) > _MAX_NAME
                ):
                    raise os_error(ENAMETOOLONG)
                if any(parts):
                    raise os_error(ENOENT)
                names.append(name)
                return node, names, None
            child = latest.get(child, child)
            if child.kind == S_IFLNK and (parts or follow):
                links += 1
                lasting = False
                if links > _MAX_LINKS:
                    raise os_error(ELOOP)
                target = child.read_link()
                parts += reversed(target.split("/"))
                if target.startswith("/"):
                    node, above, names = root, [], []
                continue
            above.append(node)
            names.append(name)
            node = child
        return above[-1] if above else root, names, node

    def is_settled(self, path: str) -> bool:
        """Whether what a path, just located, names cannot change before `notes` is emptied.

        Its directory and its node are still shared, so the first change has to copy them.
        """
        folder, _, name = path.rpartition("/")
        if (
            folder not in self._walked
            or not path.startswith("/")
            or len(self.notes) >= _MOST_WALKED
        ):
            return False
        directory = self.current(self._walked[folder][0])
        node = directory.lookup(name)
        if node is not None and (
            node.kind != S_IFREG
            or isinstance(node, Stored)
            or self.current(node).owner is self.token
        ):
            return False
        return directory.owner is not self.token

    def _forget_walks(self) -> None:
        self._walked.clear()
        self.notes.clear()

    def require_room(self, size: int) -> None:
        if size > 0 and self.used + size > self.capacity:
            limit = in_mib(self.capacity)
            raise OSError(ENOSPC, f"No space left on device (the disk limit is {limit})")

    def charge(self, size: int) -> None:
        self.require_room(size)
        self.used += size

    def limit_to(self, capacity: int, most_held: int) -> None:
        self.capacity, self.most_held, self.quota = capacity, most_held, Quota(2 * capacity)

    def make_room(self, size: int, content: Blocks | None = None) -> None:
        """For when `size` more bytes of `content` would take `held` past `most_held`.

        Without a disk to use, twice as much may stay in memory.
        """
        try:
            if content is not None:
                content.put_away(self.quota)
            if self.held > self.most_held // 8:
                self.put_away()
        except OSError:
            if self.held + size > 2 * self.most_held:
                raise

    def release_content(self, node: File) -> None:
        self.held = max(0, self.held - in_memory(node.data))

    def _hold(self, new: File) -> None:
        if self.held + (size := in_memory(new.data)) > self.most_held:
            self.make_room(size)
        self.held += size

    def put_away(self) -> None:
        """Moves the contents of files to the host's disk. Forks that share a file gain too."""
        Blocks(b"?").put_away(self.quota)  # fails before the walk, where the disk is of no use
        pending, latest = [self.root], self.latest
        while pending:
            node = latest.get(origin := pending.pop(), origin)
            if type(node) is Directory:
                pending += filter(None, node.children.values())
            elif type(node) is File and len(data := node.data) >= _WORTH_PUTTING_AWAY:
                node.data = blocks = data if isinstance(data, Blocks) else Blocks(data)
                blocks.put_away(self.quota)
        self.held = 0

    def _charge_name(self, size: int) -> None:
        if self.names >= (most := max(_MOST_FILES, self.capacity >> 13)):
            raise OSError(ENOSPC, f"No space left on device (the disk limit is {most} files)")
        self.charge(_NODE_COST + size)
        self.names += 1

    def writable(self, node: Node, *, with_content: bool = True) -> Inode | Stored:
        """The version of `node` to change: our own copy, or the node of a read-write mount."""
        origin = node.origin or node
        node = self.latest.get(origin, node)
        if isinstance(node, Inode):
            if node.owner is self.token:
                return node
            twin = node.copy()
        else:
            assert isinstance(node, Stored)
            if node.store.read_only:
                raise os_error(EROFS)
            if not node.store.copy_on_write:
                return node
            status = self._remember(node)
            twin = node.copy(status, with_content=with_content)
            if origin in self.latest:  # a slow store let another task copy it first
                return self.writable(origin)
            if type(twin) is File:
                if type(twin.data) is Blocks and twin.data.must_be_copied():
                    self.require_room(len(twin.data))
                    twin.data.stop_borrowing(self.quota)
                self._hold(twin)
            self.charge(_content_size(twin))
            self._pin(node)
        twin.origin = origin
        twin.owner = self.token
        self.latest[origin] = twin
        self.notes.clear()
        return twin

    def _pin(self, node: Stored) -> None:
        """Names a changed file in memory, so that it stays if the host removes the original."""
        if node.parent is not None:
            parent = self.writable(node.parent)
            assert isinstance(parent, Directory)
            parent.children.setdefault(node.path.rpartition("/")[2], node)

    def _copy_tree(self, top: Node) -> None:
        """Brings into memory all that a move takes away from its place in a mount."""
        pending = [top]
        while pending:
            node = self.current(pending.pop())
            if isinstance(node, Stored):
                if not node.path:
                    continue  # a whole store, which has no other place
                node = self.writable(node)
            if isinstance(node, Directory) and node.lower is not None:
                entries = node.entries()
                pending += [child for _, child in entries]
                directory = self.writable(node)
                assert isinstance(directory, Directory)
                directory.children, directory.lower = dict(entries), None

    def _remember(self, node: Stored) -> Stat:
        status = node.stat()
        self.originals.note_change(node, status)
        return status

    def _edit(self, directory: Node) -> Directory | Stored:
        """A directory, ready for a name to be added or removed."""
        if not directory.permits(W_OK | X_OK):
            read_only = isinstance(directory, Stored) and directory.store.read_only
            raise os_error(EROFS if read_only else EACCES)
        edited = self.writable(directory)
        if isinstance(edited, Stored):
            return edited
        assert isinstance(edited, Directory)
        edited.mtime = edited.ctime = time_ns()
        return edited

    def _name(self, directory: Directory, name: str, node: Node) -> None:
        directory.children[name] = node.origin or node
        if isinstance(lower := directory.lower, Stored):
            self.originals.note_absent(lower, name)

    def create(self, place: Place, new: Inode) -> Node:
        directory, names, existing = place
        if existing is not None:
            raise os_error(EEXIST)
        directory = self._edit(directory)
        if isinstance(directory, Stored):
            path = f"{directory.path}/{names[-1]}"
            directory.store.create(path, new)
            return Stored(directory.store, path, new.kind)
        if type(new) is File and new.data:
            self._hold(new)
        self._charge_name(_content_size(new))
        new.owner = self.token
        self._name(directory, names[-1], new)
        directory.nlink += new.kind == S_IFDIR
        return new

    def link(self, node: Node, place: Place) -> None:
        directory, names, existing = place
        if existing is not None:
            raise os_error(EEXIST)
        if node.kind == S_IFDIR:
            raise os_error(EPERM)
        directory = self._edit(directory)
        if _outside(directory) is not _outside(node):
            raise os_error(EXDEV)
        node = self.writable(node)
        if isinstance(directory, Stored):
            assert isinstance(node, Stored)
            directory.store.link(node.path, f"{directory.path}/{names[-1]}")
            return
        assert isinstance(node, Inode)
        self._charge_name(0)
        node.nlink += 1
        node.ctime = time_ns()
        self._name(directory, names[-1], node)

    def remove(self, place: Place, *, directory: bool) -> None:
        parent, names, node = place
        if node is None:
            raise os_error(ENOENT)
        self._check_removable(node, names, directory)
        parent = self._edit(parent)
        if isinstance(parent, Stored):
            parent.store.remove(f"{parent.path}/{names[-1]}", node.kind)
        else:
            parent.drop(names[-1])
            self._release(parent, node)

    def _check_removable(self, node: Node, names: list[str], directory: bool) -> None:
        if directory != (node.kind == S_IFDIR):
            raise os_error(ENOTDIR if directory else EISDIR)
        self._check_movable(node, names)
        if directory and node.entries():
            raise os_error(ENOTEMPTY)

    def _check_movable(self, node: Node, names: list[str]) -> None:
        if not names or (node.origin or node) in self.mount_points:
            raise os_error(EBUSY)
        if isinstance(node, Inode) and node.uid != USER_ID and len(names) == 1:
            raise os_error(EACCES)  # the user may add to / but not take /usr or /dev away

    def _release(self, parent: Directory, node: Node) -> None:
        """Accounts for one name of `node` having gone."""
        if node.kind == S_IFDIR:
            parent.nlink -= 1
            self._forget_walks()
        if isinstance(node, Stored):
            self._remember(node)
            return
        assert isinstance(node, Inode)
        origin = node.origin or node
        if not isinstance(origin, Stored):
            self.used -= _NODE_COST
            self.names -= 1
        last = node.nlink <= 1 or node.kind == S_IFDIR
        if not last or node.owner is self.token:
            node = self.writable(node)
            assert isinstance(node, Inode)
            node.nlink = 0 if last else node.nlink - 1
        if last:
            self.latest.pop(origin, None)
            self.used -= _content_size(node)
            if type(node) is File and node.owner is self.token:
                self.release_content(node)

    def rename(self, source: Place, target: Place) -> None:
        old_parent, old_names, node = source
        new_parent, new_names, replaced = target
        if node is None:
            raise os_error(ENOENT)
        if replaced is node:
            return
        self._check_movable(node, old_names)
        if _outside(old_parent) is not _outside(new_parent):
            raise os_error(EXDEV)
        is_directory = node.kind == S_IFDIR
        if is_directory and new_names[: len(old_names)] == old_names:
            raise os_error(EINVAL)
        if replaced is not None:
            self._check_removable(replaced, new_names, is_directory)
        old_parent, new_parent = self._edit(old_parent), self._edit(new_parent)
        if isinstance(old_parent, Stored) or isinstance(new_parent, Stored):
            assert isinstance(node, Stored) and isinstance(new_parent, Stored)
            node.store.rename(node.path, f"{new_parent.path}/{new_names[-1]}")
            return
        if isinstance(node.origin or node, Stored):
            self._copy_tree(node)
        if replaced is not None:
            self._release(new_parent, replaced)
        old_parent.drop(old_names[-1])
        self._name(new_parent, new_names[-1], node)
        if is_directory:
            old_parent.nlink -= 1
            new_parent.nlink += 1
            self._forget_walks()

    def change(self, node: Node, mode: int | None, times: tuple[int, int] | None) -> None:
        """Sets a node's mode, or its access and modification times."""
        if isinstance(node, Inode) and node.uid != USER_ID:
            raise os_error(EPERM)
        node = self.writable(node)
        if isinstance(node, Stored):
            if mode is not None:
                node.store.set_mode(node.path, mode)
            if times is not None:
                node.store.set_times(node.path, *times)
            return
        if mode is not None:
            node.mode = mode & 0o7777
            if node.kind == S_IFDIR:
                self._forget_walks()
        if times is not None:
            node.atime, node.mtime = times
        node.ctime = time_ns()

    def graft(self, path: str, node: Node) -> None:
        """Puts `node` at `path` whatever the permissions, making the directories above it."""
        parent_path, _, name = path.rpartition("/")
        try:
            parent = self.locate(parent_path or "/")[2]
        except FileNotFoundError:
            parent = None
        if parent is None:
            self.graft(parent_path, parent := Directory(0o755))
        if parent.kind != S_IFDIR:
            raise os_error(ENOTDIR, parent_path)
        if isinstance(parent, Stored) and _outside(parent):
            parent.store.surveys = False
            parent.covered = {**(parent.covered or {}), name: node}
            return
        directory = self.writable(parent)
        assert isinstance(directory, Directory)
        directory.nlink += node.kind == S_IFDIR and directory.lookup(name) is None
        directory.children[name] = node
        self._forget_walks()

    def mount(self, path: str, store: Store) -> None:
        node = Stored(store, "", store.stat("").kind)
        self.graft(path, node)
        self.mount_points += (node,)


def _content_size(node: Inode) -> int:
    if type(node) is File and type(node.data) is Blocks:
        return len(node.data) - node.data.borrowed
    return 0 if node.kind == S_IFDIR else node.size()


def _outside(node: Node) -> Store | None:
    """The store that `node` belongs to, unless changes to it are made in memory."""
    return node.store if isinstance(node, Stored) and not node.store.copy_on_write else None
