"""What is attached to a commit from outside: the refs that point to it, and its note."""

from __future__ import annotations

from anyshell.gitformat import TREE, RepositoryError
from anyshell.gitignore import name_matcher
from anyshell.virtual.lib.streams import decode

from ..core.colors import painted
from ..core.names import plain_name
from ..core.session import Git

_COLORS = {
    "refs/heads/": "bold green",
    "refs/remotes/": "bold red",
    "refs/tags/": "bold yellow",
    "refs/stash": "bold magenta",
    "HEAD": "bold cyan",
    "grafted": "bold blue",
}
NOTES = "refs/notes/commits"


class Decorations:
    def __init__(self, git: Git) -> None:
        self._current = git.refs.follow("HEAD")[0]
        self.refs: dict[str, list[str]] = {}
        named = [*git.refs.all().items(), ("HEAD", git.head or "")]
        for ref, oid in named + [("grafted", oid) for oid in git.objects.shallow]:
            if oid and ref.startswith(tuple(_COLORS)):
                try:
                    if ref.startswith("refs/tags/"):
                        oid = git.refs.peeled(oid) or git.objects.peel(oid)[1]
                except RepositoryError:
                    continue
                self.refs.setdefault(oid, []).insert(0, ref)

    def limit(self, wanted: list[str], unwanted: list[str]) -> None:
        """To the refs that `--decorate-refs` and `--decorate-refs-exclude` leave."""

        def is_among(ref: str, globs: list[str]) -> bool:
            full = (it if it.startswith(("refs/", "HEAD")) else f"refs/{it}" for it in globs)
            return any(name_matcher(it)(ref) or ref.startswith(it.rstrip("/") + "/") for it in full)

        for oid, refs in list(self.refs.items()):
            refs[:] = [
                it for it in refs if is_among(it, wanted or [it]) and not is_among(it, unwanted)
            ]
            if not refs:
                del self.refs[oid]

    def of(self, oid: str, *, wrap: bool = True, full: bool = False, color: bool = False) -> str:
        """As ` (HEAD -> main, tag: v1)`."""
        refs = self.refs.get(oid)
        if not refs:
            return ""

        def shown(ref: str, end: str = "") -> str:
            name = ref if full or ref == "refs/stash" else plain_name(ref)
            style = next(style for start, style in _COLORS.items() if ref.startswith(start))
            return painted("tag: " * ref.startswith("refs/tags/") + name + end, style, color)

        current = self._current if "HEAD" in refs and "HEAD" != self._current in refs else None
        names = [
            shown(ref, " -> ") + shown(current) if current and ref == "HEAD" else shown(ref)
            for ref in refs
            if ref != current
        ]
        start, comma, end = (painted(it, "yellow", color) for it in (" (" * wrap, ", ", ")" * wrap))
        return start + comma.join(names) + end


class Notes:
    def __init__(self, git: Git) -> None:
        self._git = git
        self.commit = git.refs.get(NOTES)

    def of(self, oid: str) -> str:
        if self.commit is None:
            return ""
        objects, tree = self._git.objects, self._git.tree_of(self.commit)
        while (item := objects.child(tree, oid)) is None:
            item = objects.child(tree, oid[:2])
            if item is None or item[0] != TREE:
                return ""
            tree, oid = item[1], oid[2:]
        return decode(objects.blob(item[1]))
