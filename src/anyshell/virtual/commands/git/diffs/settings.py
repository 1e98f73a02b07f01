"""The options that diff, log, show and their kin share."""

from __future__ import annotations

import re
from collections.abc import Callable

from anyshell.linediff import Change
from anyshell.linediff.gitstyle import compare_as_git
from anyshell.virtual.patterns import ERE, FIXED, IGNORE_CASE, MULTILINE, Regex, compile_regex

from ..core.arguments import Arguments
from ..core.colors import wants_color
from ..core.errors import Fatal, Stop, Unsupported
from ..core.revisions import require
from ..core.session import Git
from .renames import Renames, configured_renames

DIFF_OPTIONS = """
-p,-u,--patch -s,--no-patch -U,--unified[=] --raw --patch-with-stat --patch-with-raw --stat[=]
--stat-width= --stat-name-width= --stat-graph-width= --stat-count= --compact-summary --numstat
--shortstat --dirstat[=] --summary -z --name-only --name-status --color[=] --word-diff[=]
--word-diff-regex= --color-words[=] --no-renames --check --full-index --binary --abbrev[=]
-M,--find-renames[=] -C,--find-copies[=] --find-copies-harder -D,--irreversible-delete -l=
--diff-filter= -S= -G= --pickaxe-all --pickaxe-regex -R --relative[=] -a,--text
--ignore-cr-at-eol --ignore-space-at-eol -b,--ignore-space-change -w,--ignore-all-space
--ignore-blank-lines -I,--ignore-matching-lines= --inter-hunk-context= -W,--function-context
--exit-code --quiet --no-ext-diff --no-textconv --src-prefix= --dst-prefix= --no-prefix --minimal
--patience --histogram --diff-algorithm= --indent-heuristic --output= --ignore-submodules[=]
--color-moved[=] --find-object=
"""
_FORMS = {
    "patch": ("patch",),
    "unified": ("patch",),
    "binary": ("patch",),
    "patch-with-stat": ("patch", "stat"),
    "patch-with-raw": ("patch", "raw"),
    "compact-summary": ("stat",),
    **{
        f"stat{part}": ("stat",) for part in ("", "-width", "-name-width", "-graph-width", "-count")
    },
    **{name: (name,) for name in ("raw", "numstat", "shortstat", "dirstat", "summary")},
}
_SPACES = re.compile(rb"\s+")
SPACE_KEYS: dict[str, Callable[[bytes], bytes]] = {
    "ignore-all-space": lambda line: line.translate(None, b" \t\r\n"),
    "ignore-space-change": lambda line: _SPACES.sub(b" ", line.rstrip()),
    "ignore-space-at-eol": bytes.rstrip,
    "ignore-cr-at-eol": lambda line: line.removesuffix(b"\n").removesuffix(b"\r"),
}
_ALGORITHMS = ("myers", "default", "minimal", "patience", "histogram")


def _fraction(text: str) -> float:
    """`50%` and `5` are both a half."""
    if not re.fullmatch(r"[0-9]{0,9}(\.[0-9]{1,9})?%?", text) or text == "%":
        raise Stop(f"error: invalid similarity '{text}'", 129)
    if text.endswith("%"):
        return float(text[:-1]) / 100
    return float(text if "." in text else f"0.{text or 5}")


class DiffSettings:
    """`usual` are the forms to show if the options name none. `plumbing` finds no renames."""

    def __init__(
        self, git: Git, given: Arguments, usual: tuple[str, ...] = (), *, plumbing: bool = False
    ) -> None:
        config = git.config
        self.given = given
        self._poll = git.check
        self.forms: set[str] = set()
        for key, _ in given.ordered:
            self.forms = set() if key == "no-patch" else self.forms.union(_FORMS.get(key, ()))
        if only := given.last("name-only", "name-status", "check"):
            self.forms = {only}
        if given.any("no-patch", "quiet"):
            self.forms = set()
        elif not self.forms:
            self.forms = set(usual)
        self.context = given.number("unified", config.number("diff.context", 3))
        self.gap = given.number("inter-hunk-context", config.number("diff.interhunkcontext", 0))
        self.key = next((key for name, key in SPACE_KEYS.items() if name in given), None)
        self.trivial = [compile_regex(it, ERE) for it in given.all("ignore-matching-lines")]
        self.algorithm = given.last(*_ALGORITHMS) or given.get(
            "diff-algorithm", config.get("diff.algorithm", "myers")
        )
        if self.algorithm not in _ALGORITHMS:
            raise Stop(f"error: unknown diff algorithm '{self.algorithm}'", 129)
        self.by_indentation = given.flag(
            "indent-heuristic", config.flag("diff.indentheuristic", True)
        )
        self.renames = self._renames(None if plumbing else configured_renames(git))
        self.word_regex = given.get("word-diff-regex") or given.get("color-words", "")
        words = "color" if "color-words" in given else "plain" if self.word_regex else "none"
        self.words = given.get("word-diff", words) or "plain"
        if self.words not in ("none", "plain", "color", "porcelain"):
            raise Stop(f"error: bad --word-diff argument: {self.words}", 129)
        self.color = self.words == "color" or wants_color(git, given, "diff")
        if self.color and given.get("color-moved", "no") != "no":
            raise Unsupported("--color-moved")
        bare = "no-prefix" in given or (config.flag("diff.noprefix") and not plumbing)
        self.prefixes = (
            given.get("src-prefix", "a/" * (not bare)),
            given.get("dst-prefix", "b/" * (not bare)),
        )
        if "R" in given:
            self.prefixes = self.prefixes[::-1]
        self.abbreviation = given.number("abbrev", 0)
        self.raw_length = self.abbreviation
        if "no-abbrev" in given or (plumbing and "abbrev" not in given):
            self.raw_length = 40
        self.folder = ""
        """With `--relative`, what is cut from the start of each path."""
        if given.flag("relative", config.flag("diff.relative")):
            self.folder = given.get("relative") or git.prefix
            self.folder += "/" * (self.folder[-1:] not in ("", "/"))
        self.pickaxe = self._pickaxe()
        self.occurrences: dict[str, int] = {}
        """How often the pickaxe matches in each blob that has been searched."""
        complaint = "unable to resolve '{}'"
        self.objects = {require(git, name, "", complaint) for name in given.all("find-object")}
        columns = git.env.get("COLUMNS", "")
        self.width = int(columns) if re.fullmatch("[1-9][0-9]{0,4}", columns) else 80
        self.unsaved: set[str] = set()
        """The paths whose new side is in the working tree alone."""

    def _renames(self, how: Renames | None) -> Renames | None:
        given = self.given
        for key, value in given.ordered:
            if key == "no-renames":
                how = None
            elif key in ("find-renames", "find-copies"):
                how = Renames(_fraction(value), key == "find-copies")
        if len(given.all("find-copies")) > 1:
            given["find-copies-harder"] = ""
        if "find-copies-harder" in given:
            how = (how or Renames())._replace(copies=True)
        return how and how._replace(limit=given.number("l", how.limit))

    def _pickaxe(self) -> Regex | None:
        given = self.given
        if "S" in given and "G" in given:
            raise Fatal("options '-G', '-S', and '--find-object' cannot be used together")
        if not (pattern := given.get("S") or given.get("G")):
            return None
        dialect = ERE if given.any("G", "pickaxe-regex") else FIXED
        return compile_regex(
            pattern, dialect, MULTILINE | IGNORE_CASE * ("regexp-ignore-case" in given)
        )

    @property
    def filters(self) -> bool:
        """Whether some changes do not count."""
        return self.pickaxe is not None or self.given.any("diff-filter", "find-object")

    @property
    def overlooks(self) -> bool:
        """Whether two different texts may have no hunk."""
        return bool(self.key or self.trivial or "ignore-blank-lines" in self.given)

    def compare(self, old: list[bytes], new: list[bytes]) -> list[Change]:
        return compare_as_git(
            old,
            new,
            algorithm=self.algorithm,
            by_indentation=self.by_indentation,
            key=self.key,
            poll=self._poll,
        )


def plain_settings(git: Git, *forms: str) -> DiffSettings:
    return DiffSettings(git, Arguments.of(), forms)
