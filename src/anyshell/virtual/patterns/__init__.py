"""Every pattern that a script supplies, regular expression or glob, is compiled and run here.

Subjects are `str` or `bytes`, both read as UTF-8. Matching is bounded by the running call's
budget, so callers pass none.
"""

from .dialects import (
    AWK,
    BRE,
    C_LOCALE,
    DOT_ALL,
    EMACS,
    ERE,
    FIXED,
    FORGIVING,
    IGNORE_CASE,
    LINES,
    LONGEST,
    MULTILINE,
    ONIGURUMA,
    PCRE,
    RUST,
    VERBOSE,
    WHOLE,
    WORD,
    PatternError,
    locale_flags,
)
from .expression import Match, Regex, compile_regex, escape_regex
from .globs import (
    EXTGLOB,
    LEADING_DIR,
    NO_ESCAPE,
    PATHNAME,
    PERIOD,
    Glob,
    compile_glob,
    escape_glob,
)

__all__ = [
    "AWK",
    "BRE",
    "C_LOCALE",
    "DOT_ALL",
    "EMACS",
    "ERE",
    "EXTGLOB",
    "FIXED",
    "FORGIVING",
    "IGNORE_CASE",
    "LEADING_DIR",
    "LINES",
    "LONGEST",
    "MULTILINE",
    "NO_ESCAPE",
    "ONIGURUMA",
    "PATHNAME",
    "PCRE",
    "PERIOD",
    "RUST",
    "VERBOSE",
    "WHOLE",
    "WORD",
    "Glob",
    "Match",
    "PatternError",
    "Regex",
    "compile_glob",
    "compile_regex",
    "escape_glob",
    "escape_regex",
    "locale_flags",
]
