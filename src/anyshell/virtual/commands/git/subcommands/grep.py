"""grep."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from stat import S_IFDIR, S_IFREG

from anyshell.gitformat import EMPTY_TREE
from anyshell.gitformat.index import in_order
from anyshell.virtual.lib.options import OPERAND
from anyshell.virtual.lib.streams import decode, encode, split_lines
from anyshell.virtual.patterns import IGNORE_CASE, LINES, WORD, Regex, compile_regex
from anyshell.virtual.patterns.lines import line_finder

from ..core.arguments import Arguments, Subcommand
from ..core.attributes import Attributes
from ..core.colors import painted, wants_color
from ..core.errors import Fatal, Unsupported
from ..core.ignores import Ignores
from ..core.pathspec import Pathspec
from ..core.revisions import Tip, peel, split_operands
from ..core.scanning import Untracked, read_each
from ..core.session import Git
from ..core.staging import Staging
from ..diffs.functions import heading_finder
from ..diffs.pairs import tree_changes
from ..history.walking import DIALECTS

Test = Callable[[bytes], set[int]]
"""Gives the numbers of a text's matching lines, from zero."""
File = tuple[str, str, bytes]
"""A name to show, a path, and content."""


def _matching(regex: Regex, data: bytes) -> set[int]:
    return set(line_finder(regex, b"\n").select(data, False, True)[1]) if data else set()


def _others(test: Test, data: bytes) -> set[int]:
    return set(range(len(split_lines(data)))) - test(data)


class _Expression:
    """The patterns, joined by `--and`, `--not` and parentheses, or else by "or"."""

    def __init__(self, tokens: list[Regex | str]) -> None:
        self._tokens = tokens[::-1]
        self.alternatives = self._any()
        if self._tokens:
            raise Fatal("incomplete pattern expression")

    def _any(self) -> list[Test]:
        found = []
        while self._tokens and self._tokens[-1] != ")":
            all_of = [self._one()]
            while self._tokens[-1:] == ["and"]:
                self._tokens.pop()
                all_of.append(self._one())
            found.append(
                partial(lambda tests, data: set.intersection(*(it(data) for it in tests)), all_of)
            )
        return list(found)

    def _one(self) -> Test:
        token = self._tokens.pop() if self._tokens else ""
        if isinstance(token, Regex):
            return partial(_matching, token)
        if token == "not":
            return partial(_others, self._one())
        tests = self._any() if token == "(" else []
        if not (tests and self._tokens and self._tokens.pop()):
            raise Fatal("incomplete pattern expression")
        return lambda data: set().union(*(test(data) for test in tests))


class _Search:
    def __init__(self, git: Git, given: Arguments, tokens: list[tuple[str, str]]) -> None:
        self._git, self._given = git, given
        usual = git.config.get(
            "grep.patterntype", "extended" if git.config.flag("grep.extendedregexp") else ""
        )
        dialect = DIALECTS[
            given.last(*DIALECTS)
            or next(
                it
                for it in (*DIALECTS, "basic-regexp")
                if it.startswith(usual.replace("default", ""))
            )
        ]
        flags = LINES | IGNORE_CASE * ("ignore-case" in given) | WORD * ("word-regexp" in given)
        self._any = compile_regex(tuple(text for key, text in tokens if key == "e"), dialect, flags)
        self._is_plain = "all-match" not in given and all(key == "e" for key, _ in tokens)
        parts = (
            [self._any]
            if self._is_plain
            else [
                compile_regex(text, dialect, flags) if key == "e" else key for key, text in tokens
            ]
        )
        self._tests = _Expression(list(parts)).alternatives
        self._can_skip = not given.any("invert-match", "not")
        self._before = given.number("before-context", given.number("context", 0))
        self._after = given.number("after-context", given.number("context", 0))
        self._has_context = bool(self._before or self._after or "function-context" in given)
        self._numbered = given.flag("line-number", git.config.flag("grep.linenumber"))
        self._color = wants_color(git, given, "grep")
        self._has_printed = False

    def _hits(self, data: bytes) -> list[int]:
        if self._can_skip and not (data and line_finder(self._any, b"\n").any(data)):
            return []
        each = [test(data) for test in self._tests]
        if "all-match" in self._given and not all(each):
            return []
        hits: set[int] = set().union(*each)
        if "invert-match" in self._given:
            hits = _others(lambda _: hits, data)
        most = self._given.number("max-count", -1)
        return sorted(hits)[: most if most >= 0 else None]

    def file(self, name: str, path: str, data: bytes) -> bool:
        git, given, hits = self._git, self._given, self._hits(data)
        if not (hits or "files-without-match" in given):
            return False
        is_binary = "text" not in given and git.the(Attributes).is_binary(path, data)
        if (is_binary and "I" in given) or (hits and "files-without-match" in given):
            return False
        shown = painted(name if "null" in given else git.quoted(name), "magenta", self._color)
        if "quiet" in given:
            pass
        elif given.any("files-with-matches", "files-without-match"):
            git.say(shown, "\0" if "null" in given else "\n")
        elif "count" in given:
            git.say((shown + self._separator(":")) * (given.last("h", "H") != "h") + str(len(hits)))
        elif is_binary:
            git.say(f"Binary file {shown} matches")
        else:
            self._lines(shown, path, split_lines(data), hits)
        return True

    def _separator(self, sign: str) -> str:
        return "\0" if "null" in self._given else painted(sign, "cyan", self._color)

    def _signs(self, path: str, lines: list[bytes], hits: list[int]) -> dict[int, str]:
        """The lines to show, each with what follows its number."""
        given, signs = self._given, dict[int, str]()
        heading = (
            heading_finder(self._git, path)
            if given.any("show-function", "function-context")
            else None
        )
        done = 0
        for at in hits if heading or self._has_context else ():
            start, end = max(0, at - self._before), min(len(lines), at + self._after + 1)
            title = (
                next(
                    (
                        n
                        for n in range(at - ("function-context" not in given), done - 1, -1)
                        if heading(lines[n])
                    ),
                    None,
                )
                if heading
                else None
            )
            if heading and "function-context" in given:
                first = done if title is None else title
                while (
                    title
                    and first > done
                    and lines[first - 1].strip()
                    and not heading(lines[first - 1])
                ):
                    first -= 1
                last = next((n for n in range(at + 1, len(lines)) if heading(lines[n])), len(lines))
                while not lines[last - 1].strip() and last > at + 1:
                    last -= 1
                start, end = min(start, first), max(end, last)
            signs |= dict.fromkeys(range(max(start, done), end), "-")
            if title is not None:
                signs[title] = "="
            done = max(done, end)
        return signs | dict.fromkeys(hits, ":")

    def _lines(self, name: str, path: str, lines: list[bytes], hits: list[int]) -> None:
        git, given, color = self._git, self._given, self._color
        if self._has_printed and ("break" in given or self._has_context):
            git.say("" if "break" in given else painted("--", "cyan", color))
        if "heading" in given:
            git.say(name)
        self._has_printed, last = True, None
        named = "heading" not in given and given.last("h", "H") != "h"
        for at, sign in sorted(self._signs(path, lines, hits).items()):
            if self._has_context and last is not None and at > last + 1:
                git.say(painted("--", "cyan", color))
            last, line, gap = at, lines[at], self._separator(sign)
            start = (name + gap) * named + (
                painted(str(at + 1), "green", color) + gap
            ) * self._numbered
            if sign != ":" or not (color or given.any("only-matching", "column")):
                git.write(encode(start) + line + b"\n")
                continue
            matches = [it.span() for it in self._any.finditer(line) if it[0]]
            for first, end in matches if "only-matching" in given else [(0, len(line))]:
                column = first if "only-matching" in given else matches[0][0] if matches else 0
                text = line[first:end]
                if color:
                    text = self._any.substitute([b"\033[1;31m", 0, b"\033[m"], text)[0]
                git.write(
                    encode(
                        start
                        + (painted(str(column + 1), "green", color) + gap) * ("column" in given)
                    )
                    + text
                    + b"\n"
                )


def _walked(git: Git, folder: str) -> Iterator[str]:
    for entry in git.process.scandir(git.root + folder):
        if entry.kind == S_IFREG:
            yield folder + entry.name
        elif entry.name != ".git" and entry.kind == S_IFDIR:
            yield from _walked(git, f"{folder}{entry.name}/")


def _files(git: Git, given: Arguments, tips: list[Tip], pathspec: Pathspec) -> Iterator[File]:
    deepest = given.number("max-depth", 0 if "no-recursive" in given else -1)
    name = str if given.flag("full-name", git.config.flag("grep.fullname")) else git.relative

    def is_near(path: str) -> bool:
        return deepest < 0 or any(
            it.glob
            or path == it.path
            or (it.matches(path) and path[len(it.folder) :].count("/") <= deepest)
            for it in pathspec.patterns
        )

    for tip in tips:
        if git.objects.kind(tip.oid) == "blob":
            yield tip.name, tip.name, git.objects.blob(tip.oid)
            continue
        for pair in tree_changes(
            git, EMPTY_TREE, peel(git, tip.oid, "tree") or EMPTY_TREE, pathspec
        ):
            if pair.new[0] >> 12 == 8 and is_near(pair.path):
                yield f"{tip.name}:{name(pair.path)}", pair.path, git.objects.blob(pair.new[1])
    if tips:
        return
    if "no-index" in given:
        if "exclude-standard" in given:
            raise Unsupported("grep --no-index --exclude-standard")
        paths = in_order(pathspec.select(_walked(git, git.prefix)))
    else:
        index = git.the(Staging).index
        paths = pathspec.select(index.paths())
        if "untracked" in given:
            ignores = Ignores(git, standard="no-exclude-standard" not in given)
            paths = in_order(paths + Untracked(git, pathspec, ignores).paths)
    paths = list(filter(is_near, paths))
    if "cached" in given:
        entries = ((path, index.entries.get(path)) for path in paths)
        yield from (
            (name(path), path, git.objects.blob(it.oid))
            for path, it in entries
            if it and it.mode >> 12 == 8
        )
    else:
        yield from ((name(path), path, data) for path, data in read_each(git, paths))


def _grep(git: Git, given: Arguments) -> int:
    if "no-index" not in given:
        _ = git.repo
    tokens = []
    for key, value in given.ordered:
        if key in ("e", "and", "not") or (key == OPERAND and value in ("(", ")")):
            tokens.append((key or value, value))
        elif key == "f":
            tokens += [("e", line) for line in decode(git.read_input(value)).split("\n") if line]
    before = given.operands[: given.dashes]
    words = [word for word in before if word not in ("(", ")")]
    paths = given.operands[len(before) :]
    if not tokens:
        if not (words or paths):
            raise Fatal("no pattern given")
        given.dashes = given.dashes if words else None
        tokens, words, paths = (
            [("e", (words or paths)[0])],
            (words or paths)[1:],
            paths * bool(words),
        )
    tips: list[Tip] = []
    if "no-index" in given:
        paths = words + paths
    else:
        given.operands, given.dashes = words + paths, None if given.dashes is None else len(words)
        revisions, paths = split_operands(git, given)
        tips = [tip for each in revisions for tip in each]
    search, found = _Search(git, given, tokens), False
    for file in _files(git, given, tips, Pathspec.of(git, paths or ["."])):
        git.check()
        found |= search.file(*file)
        if found and "quiet" in given:
            break
    return int(not found)


grep = Subcommand(
    _grep,
    "grep [<options>] [-e] <pattern> [<rev>...] [[--] <path>...]",
    """-e= -f= --and --or --not --all-match -i,--ignore-case -w,--word-regexp -v,--invert-match
    -E,--extended-regexp -G,--basic-regexp -F,--fixed-strings -P,--perl-regexp -n,--line-number
    --column -h -H --full-name -l,--files-with-matches,--name-only -L,--files-without-match
    -c,--count -o,--only-matching -q,--quiet -z,--null -a,--text -I -m,--max-count= --break
    --heading -A,--after-context= -B,--before-context= -C,--context= -p,--show-function
    -W,--function-context --cached --no-index --untracked --exclude-standard -r,--recursive
    --max-depth= --color[=] --threads=""",
    numeric="context",
)
