"""status."""

from __future__ import annotations

from itertools import compress

from anyshell.gitformat import GITLINK, IndexEntry
from anyshell.gitformat.index import INTENT_TO_ADD, in_order

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal
from ..core.pathspec import Pathspec
from ..core.scanning import Untracked
from ..core.session import Git
from ..core.staging import ABSENT, Staging
from ..core.worktree import Worktree
from ..diffs.output import refined, show_pairs
from ..diffs.pairs import Pair, pair_of, staged_changes
from ..diffs.renames import configured_renames, with_renames
from ..diffs.settings import plain_settings
from ..diffs.submodules import dirty_submodules
from ..history.standing import detached_text, distance_text, operations, tracking, tracking_text

_WORDS = {
    "A": "new file",
    "C": "copied",
    "D": "deleted",
    "M": "modified",
    "R": "renamed",
    "T": "typechange",
}
_CONFLICTS = {
    (1,): ("DD", "both deleted"),
    (2,): ("AU", "added by us"),
    (1, 2): ("UD", "deleted by them"),
    (3,): ("UA", "added by them"),
    (1, 3): ("DU", "deleted by us"),
    (2, 3): ("AA", "both added"),
    (1, 2, 3): ("UU", "both modified"),
}


def _conflict(stages: dict[int, IndexEntry]) -> tuple[str, str]:
    return _CONFLICTS[tuple(sorted(stages))]


class Status:
    """`untracked` is "no", "normal" or "all"."""

    def __init__(
        self,
        git: Git,
        pathspec: Pathspec,
        untracked: str = "normal",
        ignored: str = "no",
        *,
        renames: bool = True,
        amending: bool = False,
    ) -> None:
        self._git = git
        self._index = index = git.the(Staging).index
        self.head, self._amending = git.head, amending
        if amending and self.head:
            self.head = next(iter(git.objects.commit(self.head).parents), None)
        how = configured_renames(git, "status.renames") if renames else None
        self.staged = with_renames(git, staged_changes(git, git.tree_of(self.head), pathspec), how)
        self.conflicts = {
            it: index.conflicts[it] for it in in_order(pathspec.select(index.conflicts))
        }
        self.lists_untracked, self.untracked, self.ignored = untracked != "no", [], []
        if untracked != "no":
            found = Untracked(
                git,
                pathspec,
                collapse=untracked == "normal",
                with_ignored=ignored != "no",
                matching=ignored == "matching",
            )
            self.untracked, self.ignored = found.paths, found.ignored
        self.unstaged = []
        self._dirty = dirty_submodules(git, pathspec)
        changes = {path: index.entries[path].item for path in self._dirty}
        changes |= git.the(Worktree).changes(pathspec)
        for path in in_order(changes):
            entry, item = index.entries[path], changes[path]
            is_new = entry.flags & INTENT_TO_ADD and item != ABSENT
            self.unstaged.append(pair_of(path, ABSENT if is_new else entry.item, item))
        self._relative = git.config.flag("status.relativepaths", True)

    def _name(self, path: str, *, spaces: bool = False) -> str:
        return self._git.quoted(self._git.relative(path) if self._relative else path, spaces=spaces)

    def _inside(self, pair: Pair | None) -> tuple[bool, bool, bool]:
        """Whether a submodule is at another commit, has changed files, and has untracked ones."""
        if not (pair and pair.old[0] == pair.new[0] == GITLINK):
            return False, False, False
        return pair.old != pair.new, *self._dirty.get(pair.path, (False, False))

    def _letter(self, pair: Pair | None, porcelain: bool) -> str:
        if pair and pair.old == pair.new and pair.status == "M" and not porcelain:
            return "m" if self._inside(pair)[1] else "?"
        return pair.status if pair else " "

    def _changed_line(self, pair: Pair, is_staged: bool) -> str:
        name = f"{self._name(pair.old_path)} -> " * (pair.status in "RC") + self._name(pair.path)
        words = ("new commits", "modified content", "untracked content")
        inside = ", ".join(compress(words, self._inside(None if is_staged else pair)))
        remark = inside and f" ({inside})"
        return f"\t{_WORDS[pair.status] + ':':12}{name}{remark}"

    def _heading(self) -> str:
        git = self._git
        if git.branch:
            return f"On branch {git.branch}"
        if onto := git.state("rebase-merge/onto"):
            return f"interactive rebase in progress; onto {git.short(onto.strip())}"
        return detached_text(git) or "Not currently on any branch."

    def _sections(self) -> list[list[str]]:
        git, sections = self._git, []
        unstage = [
            '  (use "git restore --staged <file>..." to unstage)'
            if self.head
            else '  (use "git rm --cached <file>..." to unstage)'
        ]
        if (self.staged or self.conflicts) and (
            git.state("MERGE_HEAD") or git.state("CHERRY_PICK_HEAD")
        ):
            unstage = []
        if self.staged:
            sections.append(
                [
                    "Changes to be committed:",
                    *unstage,
                    *(self._changed_line(it, True) for it in self.staged),
                ]
            )
        if self.conflicts:
            codes = {_conflict(stages)[0] for stages in self.conflicts.values()}
            advice = (
                '"git add/rm <file>..." as appropriate'
                if codes & {"DD", "UD", "DU"}
                else '"git add <file>..."'
            )
            advice = '"git rm <file>..."' if codes == {"DD"} else advice
            lines = (
                f"\t{_conflict(stages)[1] + ':':17}{self._name(path)}"
                for path, stages in self.conflicts.items()
            )
            sections.append(
                ["Unmerged paths:", *unstage, f"  (use {advice} to mark resolution)", *lines]
            )
        if self.unstaged:
            add = "add/rm" if any(pair.status == "D" for pair in self.unstaged) else "add"
            sections.append(
                [
                    "Changes not staged for commit:",
                    f'  (use "git {add} <file>..." to update what will be committed)',
                    '  (use "git restore <file>..." to discard changes in working directory)',
                    *["  (commit or discard the untracked or modified content in submodules)"]
                    * bool(self._dirty),
                    *(self._changed_line(pair, False) for pair in self.unstaged),
                ]
            )
        for title, add, paths in (
            ("Untracked", "add", self.untracked),
            ("Ignored", "add -f", self.ignored),
        ):
            if paths:
                advice = f'  (use "git {add} <file>..." to include in what will be committed)'
                sections.append(
                    [f"{title} files:", advice, *(f"\t{self._name(it)}" for it in paths)]
                )
        return sections

    def _verdict(self) -> tuple[str, str]:
        if self.staged:
            return (
                ("", "")
                if self.lists_untracked
                else ("Untracked files not listed", " (use -u option to show untracked files)")
            )
        if self._amending:
            return "No changes", ""
        if self.unstaged or self.conflicts:
            return "no changes added to commit", ' (use "git add" and/or "git commit -a")'
        if self.untracked:
            return (
                "nothing added to commit but untracked files present",
                ' (use "git add" to track)',
            )
        if not self.head:
            return "nothing to commit", ' (create/copy files and use "git add" to track)'
        if not self.lists_untracked:
            return "nothing to commit", " (use -u to show untracked files)"
        return "nothing to commit, working tree clean", ""

    def write_long(self, *, committing: bool = False) -> None:
        git, hints = self._git, self._git.config.flag("advice.statushints", True)
        git.say(self._heading())
        if text := tracking_text(git):
            git.say(text)
        paragraphs = operations(git, bool(self.conflicts))
        if not self.head:
            paragraphs.append(["", "Initial commit" if committing else "No commits yet"])
        for lines in paragraphs + self._sections():
            git.say("\n".join(it for it in lines if hints or not it.startswith("  (")) + "\n")
        verdict, advice = self._verdict()
        if verdict and not (git.state("MERGE_HEAD") and not self.conflicts and not self.staged):
            git.say(verdict + advice * hints)

    def _rows(self) -> list[tuple[str, Pair | None, Pair | None]]:
        staged, unstaged = ({it.path: it for it in pairs} for pairs in (self.staged, self.unstaged))
        paths = in_order({*staged, *unstaged, *self.conflicts})
        return [(path, staged.get(path), unstaged.get(path)) for path in paths]

    def _branch_line(self) -> str:
        branch = self._git.branch
        line = "## " + "No commits yet on " * (not self.head) + (branch or "HEAD (no branch)")
        if found := branch and tracking(self._git, branch):
            distance = distance_text(found[1])
            line += f"...{found[0]}" + f" [{distance}]" * bool(distance)
        return line

    def write_short(self, *, branch: bool, porcelain: bool, zero: bool) -> None:
        git, end = self._git, "\0" if zero else "\n"
        self._relative &= not porcelain
        if branch:
            git.say(self._branch_line(), end)
        rows = [
            (
                _conflict(self.conflicts[path])[0]
                if path in self.conflicts
                else self._letter(staged, True) + self._letter(unstaged, porcelain),
                [staged.old_path, path] if staged and staged.status in "RC" else [path],
            )
            for path, staged, unstaged in self._rows()
        ]
        rows += [("??", [it]) for it in self.untracked] + [("!!", [it]) for it in self.ignored]
        for code, paths in rows:
            names = (
                "\0".join(paths[::-1])
                if zero
                else " -> ".join(self._name(it, spaces=True) for it in paths)
            )
            git.say(f"{code} {names}", end)

    def write_second_version(self, *, branch: bool, zero: bool) -> None:
        git, name = self._git, str if zero else self._name
        lines: list[str] = []
        if branch:
            lines += (
                f"# branch.oid {self.head or '(initial)'}",
                f"# branch.head {git.branch or '(detached)'}",
            )
            if found := git.branch and tracking(git, git.branch):
                lines.append(f"# branch.upstream {found[0]}")
                lines += ["# branch.ab +{} -{}".format(*found[1])] if found[1] else []
        for path, staged, unstaged in sorted(
            self._rows(), key=lambda row: row[0] in self.conflicts
        ):
            if stages := self.conflicts.get(path):
                items = [stages[n].item if n in stages else ABSENT for n in (1, 2, 3)]
                start, mode = f"u {_conflict(stages)[0]}", git.the(Worktree).item(path)[0]
            else:
                middle = staged.new if staged else unstaged.old if unstaged else ABSENT
                items, mode = (
                    [staged.old if staged else middle, middle],
                    (unstaged.new if unstaged else middle)[0],
                )
                start = "1 " + "".join(it.status if it else "." for it in (staged, unstaged))
            flags = (
                it if on else "." for it, on in zip("CMU", self._inside(unstaged), strict=True)
            )
            kind = "S" + "".join(flags) if mode == GITLINK else "N..."
            modes = " ".join(f"{it:06o}" for it in (*(item[0] for item in items), mode))
            line = f"{start} {kind} {modes} {' '.join(oid for _, oid in items)} "
            if staged and staged.status in "RC":
                paths = ("\0" if zero else "\t").join((name(path), name(staged.old_path)))
                lines.append(f"2{line[1:]}{staged.status}{staged.score} {paths}")
            else:
                lines.append(line + name(path))
        for line in (
            *lines,
            *(f"? {name(it)}" for it in self.untracked),
            *(f"! {name(it)}" for it in self.ignored),
        ):
            git.say(line, "\0" if zero else "\n")


def write_status(
    git: Git, given: Arguments, pathspec: Pathspec, *, committing: bool = False
) -> Status:
    config = git.config
    untracked = (
        given.get("untracked-files", config.get("status.showuntrackedfiles", "normal")) or "all"
    )
    ignored = given.get("ignored", "no") or "traditional"
    if untracked not in ("no", "normal", "all"):
        raise Fatal(f"Invalid untracked files mode '{untracked}'")
    if ignored not in ("no", "traditional", "matching"):
        raise Fatal(f"Invalid ignored mode '{ignored}'")
    form = given.last("short", "porcelain", "long") or ("porcelain" if "null" in given else "")
    form = form or ("short" if config.flag("status.short") else "long")
    version = given.get("porcelain", "").removeprefix("v") or "1"
    if version not in ("1", "2"):
        raise Fatal(f"unsupported porcelain version '{given['porcelain']}'")
    found = Status(
        git,
        pathspec,
        untracked,
        ignored,
        renames="no-renames" not in given,
        amending="amend" in given,
    )
    branch = given.flag("branch", form == "short" and config.flag("status.branch"))
    if form == "long":
        found.write_long(committing=committing)
    elif version == "2":
        found.write_second_version(branch=branch, zero="null" in given)
    else:
        found.write_short(branch=branch, porcelain=form == "porcelain", zero="null" in given)
    if form == "long" and "verbose" in given:
        settings = plain_settings(git, "patch")
        show_pairs(
            git, refined(git, staged_changes(git, git.tree_of(found.head)), settings), settings
        )
    if form == "long" and "show-stash" in given and (count := len(git.refs.log("refs/stash"))):
        git.say(f"Your stash currently has {count} {'entry' if count == 1 else 'entries'}")
    return found


STATUS_OPTIONS = (
    "-s,--short -b,--branch --porcelain[=] --long -z,--null -u,--untracked-files[=] -v,--verbose"
)


@subcommand(
    "status [<options>] [--] [<pathspec>...]",
    f"{STATUS_OPTIONS} --ignored[=] --renames --show-stash --ahead-behind --no-column",
)
def status(git: Git, given: Arguments) -> None:
    write_status(git, given, Pathspec.of(git, given.operands))
    git.the(Worktree).save_refreshed()
