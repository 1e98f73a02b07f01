"""diff-files, diff-index and diff-tree."""

from __future__ import annotations

from anyshell.gitformat import EMPTY_TREE

from ..core.arguments import Arguments, subcommand
from ..core.errors import Stop, Unsupported
from ..core.pathspec import Pathspec
from ..core.revisions import require, split_operands
from ..core.session import Git
from ..diffs.output import refined, show_pairs
from ..diffs.pairs import tree_changes
from ..diffs.settings import DIFF_OPTIONS, DiffSettings
from ..history.logging import Log
from ..history.pretty import Shown, Style
from .diff import pairs_against, tree_at, unstaged_pairs


@subcommand("diff-files [<options>] [<path>...]", f"{DIFF_OPTIONS} -q")
def diff_files(git: Git, given: Arguments) -> int:
    settings = DiffSettings(git, given, ("raw",), plumbing=True)
    pairs = unstaged_pairs(git, Pathspec.of(git, given.operands), settings)
    return show_pairs(git, refined(git, pairs, settings), settings)


@subcommand("diff-index [<options>] [--cached] <tree-ish> [<path>...]", f"{DIFF_OPTIONS} --cached")
def diff_index(git: Git, given: Arguments) -> int:
    revisions, paths = split_operands(git, given)
    if len(revisions) != 1:
        raise Stop(f"usage: git {diff_index.usage}", 129)
    settings = DiffSettings(git, given, ("raw",), plumbing=True)
    pairs = pairs_against(git, tree_at(git, revisions[0][0]), Pathspec.of(git, paths), settings)
    return show_pairs(git, refined(git, pairs, settings), settings)


@subcommand(
    "diff-tree [<options>] <tree-ish> [<tree-ish>] [<path>...]",
    f"{DIFF_OPTIONS} -r -m --root --no-commit-id --pretty[=] --format= --oneline -c --cc",
)
def diff_tree(git: Git, given: Arguments) -> int:
    revisions, paths = split_operands(git, given)
    tips = [tip for each in revisions for tip in each]
    if len(tips) not in (1, 2):
        raise Stop(f"usage: git {diff_tree.usage}", 129)
    settings, pathspec = DiffSettings(git, given, ("raw",), plumbing=True), Pathspec.of(git, paths)
    recursive = "r" in given or bool(settings.forms - {"raw", "name-only", "name-status"})
    olds, title = [tree_at(git, tips[0])], ""
    if len(tips) == 1:
        commit = git.objects.commit(require(git, tips[0].name, "commit"))
        olds = [git.tree_of(it) for it in commit.parents] or [EMPTY_TREE] * ("root" in given)
        if given.any("pretty", "format", "oneline") or (olds[1:] and given.any("c", "cc")):
            if not given.any("pretty", "format", "oneline"):
                raise Unsupported("diff-tree -c without --pretty")
            if not settings.forms - {"raw"} and not given.any("no-patch", "cc"):
                given.ordered.append(("raw", ""))
            if "no-commit-id" in given:
                given.ordered.append(("format", given.setdefault("format", "")))
            log = Log(git, given, pathspec, Style(git, given), plumbing=True)
            if olds:
                log.write(Shown(commit, commit.parents), log.diffs(commit))
            return 0
        olds = olds * (len(olds) == 1 or "m" in given)
        title = "" if "no-commit-id" in given else commit.oid
    status = 0
    for old in olds:
        pairs = tree_changes(git, old, tree_at(git, tips[-1]), pathspec, recursive=recursive)
        if pairs := refined(git, pairs, settings, old):
            git.say(title, ("\0" if "z" in given else "\n") * bool(title))
        status |= show_pairs(git, pairs, settings)
    return status
