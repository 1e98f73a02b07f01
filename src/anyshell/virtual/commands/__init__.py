"""The programs in `/usr/bin`, each as `module:function`. None is imported until it runs."""

from . import archives, files, net, system, text

_NAMED_ALIKE = ("bc", "find", "jq", "patch", "rg", "sed", "tar", "xan", "yq")
_IN_OWN_PACKAGE = {
    **{
        name: f"{name}.command:{name}"
        for name in ["bc", "find", "git", "jq", "patch", "rg", "sed", "tar", "xan", "yq"]
    },
    **dict.fromkeys(("awk", "gawk", "nawk"), "awk.command:awk"),
    **dict.fromkeys(("grep", "egrep", "fgrep", "rgrep"), "grep.command:grep"),
    "cmp": "diff.cmp:cmp",
    "diff": "diff.command:diff",
    "diff3": "diff.diff3:diff3",
    "sdiff": "diff.command:sdiff",
}

PROGRAMS = {
    **{name: f"{__name__}.{target}" for name, target in _IN_OWN_PACKAGE.items()},
    **{
        name: f"{group.__name__}.{target}"
        for group in (archives, files, net, system, text)
        for name, target in group.PROGRAMS.items()
    },
}
