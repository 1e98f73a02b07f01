"""The pattern languages, the flags that modify them, and the error they raise."""

from __future__ import annotations

from collections.abc import Mapping

from anyshell.virtual.kernel import Failure

FIXED = 0
BRE = 1
ERE = 2
AWK = 3  # ERE with C escapes, also inside brackets, and \y for a word boundary
EMACS = 4  # find's default
PCRE = 5  # \w, \d and \s are ASCII, as in grep -P
RUST = 6
ONIGURUMA = 7  # as jq sets it up

IGNORE_CASE = 1
MULTILINE = 2  # ^ and $ also match at line breaks
DOT_ALL = 4  # . matches a newline; the POSIX dialects do so unless MULTILINE
VERBOSE = 8  # white space and comments are ignored (Perl's /x)
LINES = 16  # the subject is a run of lines, and each is matched as if it stood alone
WORD = 32  # no word character may touch the match
WHOLE = 64  # the match must be the whole subject, or the whole line
C_LOCALE = 128  # each byte of a bytes subject is a character
FORGIVING = 256  # misplaced operators are taken as grep takes them, not refused
LONGEST = 512  # prefer the longest match, as the POSIX dialects always do
CRLF = 1024  # in the Perl family, a carriage return before a newline belongs to the line's end

# The shapes in which a pattern is compiled. Those from EXACT on can be combined.
TESTING = 0  # only whether it matches counts
EXACT = 1  # where it matches counts too
CAPTURED = 2  # inside one more group, which comes first
TO_LINE_END = 4  # followed by the rest of the line in one more group, which comes last
FROM_RUN_START = 8  # a repeat that begins the pattern is not retried further along its run
# For a pattern tied to the start of a line: a newline, then a whole line in the only group.
MATCHING_LINE = 16
OTHER_LINE = 32
LINE_REST = 64  # followed by the rest of its line and a newline
FINDING = 128  # the only group is the match, which text that can hold no other may follow

BARE_CLASS = "character class syntax is [[:space:]], not [:space:]"
TOO_BIG = "Regular expression too big"
MAX_NESTING = 100
MAX_PATTERN_LENGTH = 4_000_000


class PatternError(Failure):
    """A pattern that cannot be compiled, worded as the dialect's own library words it.

    Parts of a pattern are compiled only when a subject needs them, so matching can raise it too.
    """

    def __init__(self, message: str, start: int = 0, end: int = 0) -> None:
        super().__init__(message, 2)
        self.start = start
        self.end = max(end, start + 1)


def locale_flags(environment: Mapping[str, str]) -> int:
    """C_LOCALE if the environment names the C locale, else no flag."""
    get = environment.get
    return C_LOCALE if (get("LC_ALL") or get("LC_CTYPE") or get("LANG")) in ("C", "POSIX") else 0
