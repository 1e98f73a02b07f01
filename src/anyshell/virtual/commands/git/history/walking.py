"""Choosing and ordering commits, by the options of git-rev-list(1)."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count, islice

from anyshell.gitformat import EMPTY_TREE, Commit
from anyshell.gitignore import name_matcher
from anyshell.virtual.lib.options import OPERAND
from anyshell.virtual.patterns import BRE, ERE, FIXED, IGNORE_CASE, MULTILINE, PCRE, compile_regex

from ..core.ancestry import Queue, between, excluded_by, independent
from ..core.arguments import Arguments
from ..core.dates import rough_date
from ..core.errors import Fatal
from ..core.names import plain_name
from ..core.pathspec import Pathspec
from ..core.revisions import Tip, split_operands
from ..core.session import Git
from ..core.staging import item_at
from ..diffs.pairs import tree_changes
from .identity import also_among
from .people import Mailmap

WALK_OPTIONS = """
-n,--max-count= --skip= --since,--after= --until,--before= --author= --committer= --grep=
--all-match --invert-grep -i,--regexp-ignore-case --basic-regexp -E,--extended-regexp
-F,--fixed-strings -P,--perl-regexp --merges --no-merges --min-parents= --max-parents=
--first-parent --not --all --branches[=] --tags[=] --remotes[=] --glob= --exclude= --reflog
--cherry-mark --cherry-pick --left-only --right-only --cherry --left-right --boundary
--simplify-by-decoration --simplify-merges
--full-history --ancestry-path --date-order --author-date-order
--topo-order --reverse --no-walk[=] --parents --children --graph --stdin
"""
DIALECTS = {
    "basic-regexp": BRE,
    "extended-regexp": ERE,
    "fixed-strings": FIXED,
    "perl-regexp": PCRE,
}
_GROUPS = {
    "all": "refs/",
    "branches": "refs/heads/",
    "tags": "refs/tags/",
    "remotes": "refs/remotes/",
    "glob": "refs/",
}


def refs_of_group(git: Git, key: str, glob: str, exclusions: list[str]) -> Iterator[Tip]:
    prefix = _GROUPS[key]
    glob = glob.removeprefix("refs/") if key == "glob" else glob
    if not re.search(r"[*?\[]", glob):
        glob = f"{glob.rstrip('/')}/*" if glob else "*"
    for ref, oid in git.refs.all(prefix).items():
        name = ref if key in ("all", "glob") else plain_name(ref)
        if name_matcher(prefix + glob)(ref) and not any(
            name_matcher(it)(name) for it in exclusions
        ):
            yield Tip(oid, name)
    if key == "all" and (head := git.head):
        yield Tip(head, "HEAD")


def chosen_tips(git: Git, given: Arguments, default: bool = True) -> tuple[list[Tip], list[str]]:
    """The ends of the ranges that the arguments name, HEAD by `default`, and the paths."""
    if "stdin" in given:
        words = git.read_input("-").decode(errors="surrogateescape").split()
        given.operands[:0] = words
        given.ordered[:0] = [(OPERAND, word) for word in words]
        given.dashes = None if given.dashes is None else given.dashes + len(words)
    revisions, paths = split_operands(git, given)
    named, tips, negated = iter(revisions), [], False
    exclusions: list[str] = []
    for key, value in given.ordered:
        found: Iterable[Tip] = ()
        if key == OPERAND:
            found = next(named, ())
        elif key == "not":
            negated = not negated
        elif key == "exclude":
            exclusions.append(value)
        elif key in _GROUPS:
            found, exclusions = refs_of_group(git, key, value, exclusions), []
        elif key == "reflog":
            logged = (it.new for ref in ("HEAD", *git.refs.all()) for it in git.refs.log(ref))
            found = (Tip(oid, "") for oid in logged if oid in git.objects)
        tips += [tip._replace(excluded=tip.excluded != negated) for tip in found]
    if default and not revisions and not given.any(*_GROUPS, "reflog"):
        if not (head := git.head):
            raise Fatal(f"your current branch '{git.branch}' does not have any commits yet")
        tips.append(Tip(head, "HEAD"))
    return tips, paths


def commit_filter(git: Git, given: Arguments) -> Callable[[Commit], bool]:
    """Tests what a commit says of itself."""
    tests: list[Callable[[Commit], bool]] = []
    dialect = DIALECTS[given.last(*DIALECTS) or "basic-regexp"]
    flags = MULTILINE | IGNORE_CASE * ("regexp-ignore-case" in given)
    least = given.number("min-parents", 2 * ("merges" in given))
    most = given.number("max-parents", 1 if given.any("no-merges", "cherry") else -1)
    if least or most >= 0:
        tests.append(lambda it: least <= len(it.parents) and not 0 <= most < len(it.parents))
    if "until" in given:
        until = rough_date(given["until"], git.env)
        tests.append(lambda it: it.time <= until)

    def person_test(role: str) -> Callable[[Commit], bool]:
        regexes = [compile_regex(pattern, dialect, flags) for pattern in given.all(role)]
        mailmap = git.the(Mailmap)

        def test(commit: Commit) -> bool:
            person = mailmap(getattr(commit, role))
            return any(regex.search(f"{person.name} <{person.email}>") for regex in regexes)

        return test

    tests += [person_test(role) for role in ("author", "committer") if role in given]
    if regexes := [compile_regex(pattern, dialect, flags) for pattern in given.all("grep")]:
        enough, inverted = all if "all-match" in given else any, "invert-grep" in given

        def message_test(commit: Commit) -> bool:
            lines = commit.message.split("\n")
            return enough(any(map(it.search, lines)) for it in regexes) != inverted

        tests.append(message_test)
    return lambda commit: all(test(commit) for test in tests) if tests else True


class Walk:
    """`decorated` are the commits that `--simplify-by-decoration` keeps."""

    def __init__(
        self,
        git: Git,
        given: Arguments,
        tips: list[Tip],
        pathspec: Pathspec,
        decorated: Iterable[str] = (),
    ) -> None:
        self._git, self._given, self._pathspec = git, given, pathspec
        peeled = ((git.objects.peel(tip.oid), tip) for tip in tips)
        ends = [(oid, tip) for (kind, oid), tip in peeled if kind == "commit"]
        self._bottoms = [oid for oid, tip in ends if tip.excluded]
        self._starts = [oid for oid, tip in ends if not tip.excluded]
        self._hidden = excluded_by(git, self._starts, self._bottoms)
        self._first_only = "first-parent" in given
        self._decorated = set(decorated) if "simplify-by-decoration" in given else None
        self._prunes = not pathspec.everything or self._decorated is not None
        self._judged: dict[str, tuple[list[str], bool]] = {}
        self._passes = commit_filter(git, given)
        self._since = rough_date(given["since"], git.env) if "since" in given else -1
        self._simplifies = self._prunes and given.any("simplify-merges", "simplify-by-decoration")
        self._simplified: dict[str, list[str]] = {}
        """With `--simplify-merges`, the parents of each commit that is left."""
        self._rewrites = self._simplifies or given.any("parents", "graph", "children")
        self._contents: dict[str, object] = {}
        self.marks = {oid: tip.side for oid, tip in ends if tip.side == "<"}
        """`<` for the left side of `A...B`, `-` for a boundary, `=` for a change on both sides."""
        self.sources = {oid: tip.name for oid, tip in reversed(ends)}
        self.children: dict[str, list[str]] = {}
        self._members: set[str] | None = None

    def _differs(self, old: str, new: str) -> bool:
        """Whether two trees differ in the paths of interest."""
        git, pathspec, known = self._git, self._pathspec, self._contents
        if not pathspec.is_plain or len(pathspec.patterns) > 8:
            return bool(tree_changes(git, old, new, pathspec))
        for tree in (old, new):
            if tree not in known:
                known[tree] = [item_at(git, tree, it.path) for it in pathspec.patterns]
        return known[old] != known[new]

    def _judge(self, commit: Commit) -> tuple[list[str], bool]:
        """The parents to follow, and whether the commit matters to the paths."""
        parents = commit.parents[:1] if self._first_only else commit.parents
        if not self._prunes:
            return parents, True
        if commit.oid not in self._judged:
            self._judged[commit.oid] = self._pruned(commit, parents)
        return self._judged[commit.oid]

    def matters(self, commit: Commit) -> bool:
        return self._judge(commit)[1]

    def _pruned(self, commit: Commit, parents: list[str]) -> tuple[list[str], bool]:
        if self._decorated is not None:
            if commit.oid in self._decorated or not parents:
                return parents, True
            if self._pathspec.everything:
                return parents, False
        if not parents:
            return parents, self._differs(EMPTY_TREE, commit.tree)
        relevant = [it for it in parents if it not in self._hidden or it in self._bottoms]
        in_full = self._simplifies or self._given.any("full-history", "ancestry-path")
        matters = False
        for parent in relevant or parents:
            if self._differs(self._git.tree_of(parent), commit.tree):
                matters = True
            elif relevant and not in_full:
                return [parent], False
        return parents, matters or (in_full and self._rewrites and len(relevant) > 1)

    def _nearest(self, oid: str) -> list[str]:
        """The commits that matter and that stand in for one that may not."""
        found, pending, seen = [], [oid], set()
        while pending:
            if (oid := pending.pop()) not in seen:
                seen.add(oid)
                parents, matters = (
                    ([], True)
                    if oid in self._hidden
                    else self._judge(self._git.objects.commit(oid))
                )
                found += [oid] * matters
                pending += [] if matters else reversed(parents)
        return found

    def parents(self, commit: Commit) -> list[str]:
        """As they are shown."""
        if not (self._prunes and self._rewrites) or commit.oid in self._hidden:
            return commit.parents
        if self._simplifies:
            return self._simplified.get(commit.oid, [])
        nearest = (it for oid in self._judge(commit)[0] for it in self._nearest(oid))
        return list(dict.fromkeys(nearest))

    def _simplify(self, commits: list[Commit]) -> None:
        """Keeps a merge only while it joins two separate lines of commits that matter."""
        stands_for: dict[str, str | None] = {}
        for commit in reversed(commits):
            parents, matters = self._judge(commit)
            left = independent(
                self._git, [*filter(None, (stands_for.get(it, it) for it in parents))]
            )
            if len(parents) > 1 and len(left) < 2 and commit.oid not in (self._decorated or ()):
                tree = self._git.tree_of(left[0] if left else None)
                matters = not self._pathspec.everything and self._differs(tree, commit.tree)
            if matters or left[1:]:
                self._simplified[commit.oid] = left
            else:
                stands_for[commit.oid] = left[0] if left else None

    def drawn_parents(self, commit: Commit) -> list[str]:
        parents = self.parents(commit)[: 1 if self._first_only else None]
        if "boundary" in self._given and commit.oid not in self._hidden:
            return parents
        return [oid for oid in parents if oid in (self._members or ())]

    def _by_date(self) -> Iterator[Commit]:
        queue, marks, sources = Queue(self._git), self.marks, self.sources
        queue.seen = self._hidden.copy()
        queue.add(self._starts)
        check, has_sources = self._git.check, "source" in self._given
        while queue:
            check()
            commit = queue.pop()
            if commit.time < self._since:
                continue
            parents = self._judge(commit)[0]
            if marks and marks.get(commit.oid) == "<":
                marks.update(dict.fromkeys(parents, "<"))
            for parent in parents if has_sources else ():
                sources.setdefault(parent, sources[commit.oid])
            yield commit
            queue.add(parents)

    def _in_order(self, commits: list[Commit], order: str) -> list[Commit]:
        """No parent comes before its children."""
        known = {commit.oid: commit for commit in commits}
        parents = {it.oid: self._judge(it)[0] if self._prunes else it.parents for it in commits}
        waiting = Counter(parent for listed in parents.values() for parent in listed)
        ready: list[tuple[int, int, Commit]] = []
        numbers = count()

        def release(commit: Commit) -> None:
            number = next(numbers)
            time = commit.author.time if order == "author-date-order" else commit.time
            heappush(ready, (-number if order == "topo-order" else -time, number, commit))

        tips = [commit for commit in commits if not waiting[commit.oid]]
        for commit in reversed(tips) if order == "topo-order" else tips:
            release(commit)
        ordered = []
        while ready:
            ordered.append(commit := heappop(ready)[2])
            for parent in parents[commit.oid]:
                waiting[parent] -= 1
                if not waiting[parent] and parent in known:
                    release(known[parent])
        return ordered

    def _on_both_sides(self, commits: list[Commit]) -> set[str]:
        left, right = ([it for it in commits if (it.oid in self.marks) == n] for n in (1, 0))
        twins = also_among(self._git, left, right) + also_among(self._git, right, left)
        return {commit.oid for commit in twins}

    def _candidates(self) -> Iterable[Commit]:
        git, given = self._git, self._given
        if "no-walk" in given and not self._bottoms:
            named = [git.objects.commit(oid) for oid in dict.fromkeys(self._starts)]
            return (
                named if given["no-walk"] == "unsorted" else sorted(named, key=lambda it: -it.time)
            )
        order = given.last("topo-order", "date-order", "author-date-order")
        order = order or ("topo-order" if self._simplifies or "graph" in given else None)
        sided = given.any("cherry", "cherry-pick", "cherry-mark", "left-only", "right-only")
        if not (order or sided or given.any("ancestry-path", "children")):
            return self._by_date()
        commits = list(self._by_date())
        if "ancestry-path" in given:
            if not self._bottoms:
                raise Fatal("--ancestry-path given but there are no bottom commits")
            inside = set(self._bottoms)
            for commit in reversed(
                self._in_order(between(git, self._bottoms, self._starts), "topo-order")
            ):
                inside.update([commit.oid] * (not inside.isdisjoint(commit.parents)))
            commits = [commit for commit in commits if commit.oid in inside]
        twins = (
            self._on_both_sides(commits)
            if given.any("cherry", "cherry-pick", "cherry-mark")
            else set()
        )
        commits = self._in_order(commits, order) if order else commits
        if self._simplifies:
            self._simplify(commits)
        if given.any("left-only", "right-only", "cherry"):
            commits = [it for it in commits if (it.oid in self.marks) == ("left-only" in given)]
        if "cherry-pick" in given:
            commits = [commit for commit in commits if commit.oid not in twins]
        self.marks.update(dict.fromkeys(twins, "="))
        self._members = {commit.oid for commit in commits if self._is_shown(commit)}
        for commit in commits if "children" in given else ():
            for parent in self.parents(commit):
                self.children.setdefault(parent, []).insert(0, commit.oid)
        return commits

    def _is_shown(self, commit: Commit) -> bool:
        matters = commit.oid in self._simplified if self._simplifies else self._judge(commit)[1]
        return matters and self._passes(commit)

    def commits(self, keep: Callable[[Commit], bool] | None = None) -> Iterator[Commit]:
        """Those that `keep` refuses do not count towards `--max-count`."""
        given = self._given
        found: Iterable[Commit] = filter(self._is_shown, self._candidates())
        found = islice(found, max(0, given.number("skip", 0)), None)
        most = given.number("max-count", -1)
        if keep and not given.any("reverse", "boundary"):
            found, keep = filter(keep, found), None
        found = islice(found, most if most >= 0 else None)
        if "boundary" in given:
            found = list(found)
            shown = {commit.oid for commit in found}
            edge = dict.fromkeys(
                oid for it in found for oid in self.parents(it) if oid not in shown
            )
            self.marks.update(dict.fromkeys(edge, "-"))
            self._members = shown | edge.keys()
            found += self._in_order([*map(self._git.objects.commit, reversed(edge))], "topo-order")
        return filter(keep, reversed(list(found)) if "reverse" in given else found)
