"""Programs that find text and files."""

PROGRAMS: dict[str, str] = {
    "egrep": "grep:grep",
    "fgrep": "grep:grep",
    "find": "find.program:find",
    "grep": "grep:grep",
    "rg": "rg.program:rg",
    "rgrep": "grep:grep",
    "sed": "sed.program:sed",
    "xargs": "xargs:xargs",
}
