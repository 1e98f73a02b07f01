"""Writes commits one after another, each with its diff, as log and show do."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from anyshell.gitformat import EMPTY_TREE, Commit
from anyshell.linediff import lines_of
from anyshell.virtual.lib.streams import encode

from ..core.arguments import Arguments
from ..core.errors import Fatal, Unsupported
from ..core.pathspec import EVERYTHING, Pathspec
from ..core.session import Git
from ..diffs.combined import combine
from ..diffs.output import combined_diff, refined, rendered
from ..diffs.pairs import Pair, tree_changes
from ..diffs.renames import Renames, with_renames
from ..diffs.settings import DIFF_OPTIONS, DiffSettings
from .graph import Graph
from .mail import as_mail
from .pretty import PRETTY_OPTIONS, Shown, Style
from .templates import Template
from .walking import WALK_OPTIONS

LOG_OPTIONS = f"""{WALK_OPTIONS} {PRETTY_OPTIONS} {DIFF_OPTIONS}
-m -c --cc --diff-merges= --full-diff --follow -g,--walk-reflogs -L= --root --no-show-signature -q
"""
_MERGE_DIFFS = {
    **dict.fromkeys(("off", "none"), "off"),
    **dict.fromkeys(("on", "m", "separate"), "separate"),
    **dict.fromkeys(("1", "first-parent"), "first-parent"),
    **dict.fromkeys(("c", "combined"), "combined"),
    **dict.fromkeys(("cc", "dense-combined"), "dense"),
}


class Diff(NamedTuple):
    """What follows one showing of a commit."""

    pieces: Callable[[int], Iterable[bytes]]
    """Takes the width of the graph."""
    against: str = ""
    is_combined: bool = False


class Log:
    def __init__(
        self,
        git: Git,
        given: Arguments,
        pathspec: Pathspec,
        style: Style,
        *,
        shows: bool = False,
        plumbing: bool = False,
    ) -> None:
        """With `shows`, a patch is the default, and for merges too."""
        self._git, self._given, self.style = git, given, style
        self._pathspec = EVERYTHING if "full-diff" in given else pathspec
        key = given.last("m", "c", "cc", "diff-merges", "no-diff-merges")
        usual = "first-parent" if "first-parent" in given else "dense" if shows else "off"
        word = given[key] if key == "diff-merges" else "off" if key == "no-diff-merges" else key
        if word in ("r", "remerge"):
            raise Unsupported("--diff-merges=remerge")
        if word and word not in _MERGE_DIFFS:
            raise Fatal(f"invalid value for '--diff-merges': '{word}'")
        self._merges = _MERGE_DIFFS[word] if word else usual
        if self._merges == "separate" and "first-parent" in given:
            self._merges = "first-parent"
        patches = (shows and "q" not in given) or (key not in (None, "m") and self._merges != "off")
        self.settings = DiffSettings(git, given, ("patch",) * patches, plumbing=plumbing)
        self.follows = "follow" in given
        if self.follows and len(pathspec.patterns) != 1:
            raise Fatal("--follow requires exactly one pathspec")
        self.needs_diff = self.follows or self.settings.filters
        """Whether a commit with nothing in its diff is left out."""
        self.graph = Graph(style.color) if "graph" in given else None
        self._template = Template(style) if style.is_template else None
        self._end = "\0" if "z" in given else "\n"
        self.has_shown = False
        self._lacks_newline = False

    def _pairs(self, old: str, new: str) -> list[Pair]:
        git = self._git
        pairs = tree_changes(git, old, new, self._pathspec)
        if self.follows and [pair.status for pair in pairs] == ["A"]:
            how = (self.settings.renames or Renames())._replace(copies=True, limit=0)
            gone = [pair for pair in tree_changes(git, old, new) if pair.status == "D"]
            found = with_renames(git, gone + pairs, how._replace(copies=False))
            if not any(pair.status == "R" for pair in found):
                found = with_renames(git, pairs, how, git.objects.files(old))
            if moved := [pair for pair in found if pair.status in "RC"]:
                self._pathspec = Pathspec.exactly(git, moved[0].old_path)
                return refined(git, moved, self.settings)
        return refined(git, pairs, self.settings, old)

    def diffs(self, commit: Commit) -> list[Diff]:
        git, settings, parents = self._git, self.settings, commit.parents
        if not (settings.forms or self.needs_diff) or (len(parents) > 1 and self._merges == "off"):
            return []
        if self._merges == "first-parent":
            parents = parents[:1]
        trees = [git.tree_of(parent) for parent in parents] or [EMPTY_TREE]
        each = [self._pairs(tree, commit.tree) for tree in trees]
        if len(parents) > 1 and self._merges != "separate":
            if self.needs_diff and not combine(each):
                return []
            return [
                Diff(
                    partial(combined_diff, git, each, settings, self._merges == "dense"),
                    is_combined=True,
                )
            ]
        return [
            Diff(partial(rendered, git, pairs, settings), parents[at] if parents[1:] else "")
            for at, pairs in enumerate(each)
            if pairs
        ]

    def _text(self, shown: Shown) -> str:
        style = self.style
        if self._template:
            return self._template(shown)
        if style.kind == "email":
            return as_mail(shown.commit)
        return style.heading(shown) + (" " if style.kind == "oneline" else "\n") + style.body(shown)

    def _message(self, shown: Shown) -> None:
        style, graph, text = self.style, self.graph, self._text(shown)
        is_whole = text.endswith("\n")
        start = end = ""
        if self.has_shown and not style.terminates:
            start = (graph.separator() if graph and not self._lacks_newline else "") + self._end
        self.has_shown, self._lacks_newline = True, not is_whole
        if graph:
            first, *others = text.removesuffix("\n").split("\n")
            lines = [graph.opening() + first, *(graph.row() + line for line in others)]
            text = "\n".join(lines + graph.rest()) + "\n" * is_whole
        if style.terminates and (style.template or not self._template):
            end = (graph.row() if graph and is_whole else "") + self._end
        self._git.say(start + text, end)

    def write(self, shown: Shown, diffs: list[Diff]) -> None:
        git, style, graph, forms = self._git, self.style, self.graph, self.settings.forms
        if not (diffs and forms):
            self._message(shown)
            return
        for pieces, against, is_combined in diffs:
            if graph and against and against != diffs[0].against:
                raise Unsupported("--graph with a diff against each parent")
            self._message(shown._replace(against=against))
            is_empty = style.is_template and not style.template
            if not is_empty and (is_combined or style.kind != "oneline"):
                dashes = {"stat", "patch"} <= forms and not is_combined
                git.say((graph.row() if graph else "") + "---" * dashes)
            for piece in pieces(graph.width if graph else 0):
                if graph:
                    piece = b"".join(encode(graph.row()) + line for line in lines_of(piece))
                git.write(piece)
