"""Programs that compare and patch files."""

PROGRAMS: dict[str, str] = {
    "cmp": "cmp:cmp",
    "diff": "diff.command:diff",
    "diff3": "diff3:diff3",
    "patch": "patch.command:patch",
    "sdiff": "diff.command:sdiff",
}
