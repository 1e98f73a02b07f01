"""What diff's options ask for."""

import re
from collections.abc import Callable

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.patterns import BRE, PatternError, Regex, compile_regex

LINE_KINDS = ("unchanged", "old", "new")
_STYLES = {
    **dict.fromkeys(("context", "C"), "context"),
    **dict.fromkeys(("unified", "U"), "unified"),
    **{name: name for name in ("normal", "ed", "forward-ed", "rcs", "side-by-side")},
    **dict.fromkeys(("ifdef", "line-format", "changed-group-format"), "merged"),
    **{f"{kind}-{unit}-format": "merged" for kind in LINE_KINDS for unit in ("line", "group")},
}
_COLOURS = {"rs": "0", "hd": "1", "ad": "32", "de": "31", "ln": "36"}
_SPACES = b" \t\n\r\v\f"


def _count(text: str, what: str, least: int = 0) -> int:
    if not re.fullmatch(r"\s*\+?[0-9]+", text) or int(text[:18]) < least:
        raise UsageError(f"invalid {what} '{text}'")
    return int(text[:18])


def _regex(patterns: list[str]) -> Regex | None:
    try:
        return compile_regex(tuple(patterns), BRE) if patterns else None
    except PatternError as error:
        raise Failure(f"{patterns[-1]}: {error.message}", 2) from None


class Settings:
    def __init__(self, process: Process, options: Options) -> None:
        self.options = options
        styles = {_STYLES[key] for key in options if key in _STYLES}
        if len(styles) > 1:
            raise UsageError("conflicting output style options")
        shows_c = "show-c-function" in options
        self.style = styles.pop() if styles else "context" if shows_c else "normal"
        self.context = self._context() if self.style in ("context", "unified") else 0
        self.horizon = max(
            self.context, _count(options.get("horizon-lines", "0"), "horizon length")
        )
        self.tab_size = _count(options.get("tabsize", "8"), "tabsize", 1)
        self.width = _count(options.get("width", "130"), "width", 1)
        process.reserve(max(self.width, self.tab_size) * 1024)
        self.labels = options.all("label")
        if len(self.labels) > 2:
            raise Failure("too many file label options", 2)
        self.function_line = _regex(
            options.all("show-function-line") + ["^[[:alpha:]$_]"] * shows_c
        )
        self.ignored_lines = _regex(options.all("ignore-matching-lines"))
        self.key = self._key()
        self.colours = self._colours()
        self.shows_equal_files = self.style == "merged" or (
            self.style == "side-by-side" and "suppress-common-lines" not in options
        )
        self.ignores_changes = bool(self.ignored_lines or "ignore-blank-lines" in options)

    def _context(self) -> int:
        counts = [
            _count(value, "context length") if value or key in "CU" else 3
            for key, value in self.options.ordered
            if _STYLES.get(key) == self.style
        ]
        if "lines" in self.options and not any(key in self.options for key in "CU"):
            return _count(self.options["lines"], "context length")
        return max(counts, default=3)

    def _key(self) -> Callable[[bytes], bytes] | None:
        """What of a line counts in comparing it."""
        options = self.options
        steps: list[Callable[[bytes], bytes]] = []
        if "ignore-case" in options:
            steps.append(bytes.lower)
        if "ignore-all-space" in options:
            steps.append(lambda line: line.translate(None, _SPACES))
        elif "ignore-space-change" in options:
            steps.append(lambda line: b" ".join((b"." + line).split()))
        else:
            if "ignore-tab-expansion" in options:
                steps.append(lambda line: line.expandtabs(self.tab_size))
            if "ignore-trailing-space" in options:
                steps.append(bytes.rstrip)
        if len(steps) < 2:
            return steps[0] if steps else None

        def key(line: bytes) -> bytes:
            for step in steps:
                line = step(line)
            return line

        return key

    def is_ignorable(self, line: bytes) -> bool:
        options, line = self.options, line.removesuffix(b"\n")
        if "ignore-blank-lines" in options:
            spaces = ("ignore-all-space", "ignore-space-change", "ignore-trailing-space")
            if not (line.strip() if any(map(options.__contains__, spaces)) else line):
                return True
        return self.ignored_lines is not None and self.ignored_lines.test(line)

    def _colours(self) -> dict[str, bytes]:
        when = self.options.get("color", "")
        if when not in ("", "auto", "never", "always"):
            raise UsageError(f"invalid color '{when}'")
        if when != "always":
            return {}
        given = re.findall(r"(\w\w)=([^:]*)", self.options.get("palette", ""))
        return {name: encode(f"\x1b[{code}m") for name, code in [*_COLOURS.items(), *given]}

    def expand_tabs(self, line: bytes) -> bytes:
        return encode(decode(line).expandtabs(self.tab_size))
