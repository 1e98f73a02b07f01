"""Reads rg's options, of which a later one overrides an earlier."""

from __future__ import annotations

import re
from collections.abc import Mapping

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import decode, read_operand

_SWITCHES = """
auto-hybrid-regex binary block-buffered column crlf encoding fixed-strings follow heading hidden
glob-case-insensitive ignore-file-case-insensitive json line-buffered max-columns-preview multiline
multiline-dotall one-file-system pcre2 pre search-zip stats text trim context-separator line-number
sort-files no-ignore no-ignore-dot no-ignore-exclude no-ignore-files no-ignore-global no-messages
no-ignore-messages no-ignore-parent no-ignore-vcs no-mmap no-require-git no-unicode no-pcre2-unicode
"""
OPPOSITES = {
    name[3:] if name.startswith("no-") else f"no-{name}": name for name in _SWITCHES.split()
}
"""Each option that undoes another, and that other."""
_RIVAL_GROUPS = [
    *OPPOSITES.items(),
    ("case-sensitive", "ignore-case", "smart-case"),
    ("count", "count-matches"),
    ("files-with-matches", "files-without-match"),
    ("with-filename", "no-filename"),
    ("line-regexp", "word-regexp"),
    ("sort", "sortr"),
    ("text", "binary"),
    ("pcre2", "engine", "auto-hybrid-regex"),
    ("pre", "search-zip"),
    ("context", "after-context"),
    ("context", "before-context"),
    *[("passthru", other) for other in ("context", "after-context", "before-context")],
]
_RIVALS: dict[str, list[str]] = {}
for _group in _RIVAL_GROUPS:
    for _name in _group:
        _RIVALS.setdefault(_name, []).extend(other for other in _group if other != _name)

_PCRE_HINT = (
    "\n\nConsider enabling PCRE2 with the --pcre2 flag, which can handle backreferences\n"
    "and look-around."
)


def settle(options: Options, environment: Mapping[str, str]) -> None:
    """Leaves only the options that are in force, and spells out those that imply others."""
    options.clear()
    for key, value in options.ordered:
        for rival in _RIVALS.get(key, ()):
            options.pop(rival, None)
        options[key] = value
    for implied in ("no-ignore", "hidden", "binary")[: len(options.all("unrestricted"))]:
        options[implied] = ""
    if "pretty" in options:
        colours = environment.get("TERM", "dumb") != "dumb" and "NO_COLOR" not in environment
        if colours and options.get("color", "auto") == "auto":
            options["color"] = "always"
        if "no-heading" not in options:
            options["heading"] = ""
    if "vimgrep" in options:
        options.pop("heading", None)
        if "no-column" not in options:
            options["column"] = ""
        if "no-filename" not in options:
            options["with-filename"] = ""
    if options.keys() & {"pretty", "column", "json"} and "no-line-number" not in options:
        options["line-number"] = ""
    if "count" in options and "only-matching" in options:
        options["count-matches"] = options.pop("count")
    if "count-matches" in options and "invert-match" in options:
        options["count"] = options.pop("count-matches")


def number(options: Options, key: str, default: int) -> int:
    text = options.get(key)
    if text is None:
        return default
    if not re.fullmatch(r"=?\+?[0-9]{1,18}", text):
        raise Failure(
            f"error: Invalid value for '--{key} <NUM>': invalid digit found in string\n", 2
        )
    return int(text.lstrip("="))


def choice(options: Options, key: str, label: str, values: list[str]) -> str:
    value = options.get(key, "")
    if key in options and value not in values:
        raise Failure(
            f"error: '{value}' isn't a valid value for '--{key} <{label}>'\n"
            f"\t[possible values: {', '.join(values)}]\n",
            2,
        )
    return value


def unescaped(text: str) -> bytes:
    """A separator, in which \\t, \\n, \\r and \\xHH stand for bytes."""
    controls = {b"t": b"\t", b"n": b"\n", b"r": b"\r", b"\\": b"\\"}
    return re.sub(
        rb"\\([tnr\\])|\\x([0-9a-fA-F]{2})",
        lambda found: controls[found[1]] if found[1] else bytes([int(found[2], 16)]),
        text.encode("utf-8", "surrogateescape"),
    )


def given_patterns(process: Process, options: Options) -> list[str]:
    texts = options.all("regexp")
    for name in options.all("file"):
        try:
            data = read_operand(process, name)
        except OSError as error:
            raise Failure(f"{name}: {error.strerror} (os error {error.errno})", 2) from None
        texts += decode(data).replace("\r\n", "\n").removesuffix("\n").split("\n") if data else []
    return texts


def _ignores_case(options: Options, texts: list[str]) -> bool:
    if "smart-case" not in options:
        return "ignore-case" in options
    literal = re.sub(
        r"\\[pP](?:\{.*?\}|.)|\\.|\(\?P<\w+>|\(\?[A-Za-z]+|\[:\w+:\]", "", "".join(texts)
    )
    return any(map(str.isalnum, literal)) and not any(map(str.isupper, literal))


def compile_patterns(options: Options, texts: list[str]) -> patterns.Regex:
    """The pattern, with the LINES flag unless a match can span lines."""
    engine = choice(options, "engine", "ENGINE", ["auto", "default", "pcre2"])
    engine = "pcre2" if "pcre2" in options else "auto" if "auto-hybrid-regex" in options else engine
    if "fixed-strings" in options:
        texts = list(map(patterns.escape_regex, texts))
    flags = patterns.MULTILINE | (patterns.IGNORE_CASE if _ignores_case(options, texts) else 0)
    for key, flag in (
        ("word-regexp", patterns.WORD),
        ("line-regexp", patterns.WHOLE),
        ("crlf", patterns.CRLF),
        ("no-unicode", patterns.C_LOCALE),
        ("no-pcre2-unicode", patterns.C_LOCALE),
    ):
        flags |= flag if key in options else 0
    multiline = "multiline" in options
    flags |= patterns.DOT_ALL if multiline and "multiline-dotall" in options else 0
    by_line = 0 if "null-data" in options else patterns.LINES
    dialect = patterns.RUST
    if engine != "pcre2":
        try:
            regex = patterns.compile_regex(tuple(texts), dialect, flags | by_line)
        except patterns.PatternError as error:
            if engine != "auto":
                raise Failure(_parse_error(texts, flags, error), 2) from None
            engine = "pcre2"
    if engine == "pcre2":
        dialect, texts = patterns.PCRE, ["(*UCP)" + text for text in texts]
        try:
            regex = patterns.compile_regex(tuple(texts), dialect, flags | by_line)
        except patterns.PatternError as error:
            place = len(texts[0]) - len("(*UCP)")
            raise Failure(f"PCRE2: error compiling pattern at offset {place}: {error}", 2) from None
    if multiline and (dialect == patterns.PCRE or regex.program.may_cross_lines):
        return patterns.compile_regex(tuple(texts), dialect, flags)
    if by_line and dialect == patterns.RUST and _names_newline(regex):
        raise Failure(
            "the literal '\"\\n\"' is not allowed in a regex\n\n"
            "Consider enabling multiline mode with the --multiline flag (or -U for short).\n"
            "When multiline mode is enabled, new line characters can be matched.",
            2,
        )
    return regex


def _names_newline(regex: patterns.Regex) -> bool:
    return any("\n" in word for word in regex.words) if regex.words else regex.program.names_newline


def _parse_error(texts: list[str], flags: int, error: patterns.PatternError) -> str:
    before = 0
    for text in texts[:-1]:
        try:
            patterns.compile_regex(text, patterns.RUST, flags)
        except patterns.PatternError:
            break
        before += len(text) + 1
    marks = " " * (before + error.start) + "^" * (error.end - error.start)
    hint = _PCRE_HINT if error.message.startswith(("look-around", "backreferences")) else ""
    return f"regex parse error:\n    {'|'.join(texts)}\n    {marks}\nerror: {error}{hint}"
