"""Programs that find text and files."""

PROGRAMS: dict[str, str] = {
    "egrep": "grep.program:grep",
    "fgrep": "grep.program:grep",
    "find": "find.program:find",
    "grep": "grep.program:grep",
    "rg": "rg.program:rg",
    "rgrep": "grep.program:grep",
    "sed": "sed.program:sed",
    "xargs": "xargs:xargs",
}
