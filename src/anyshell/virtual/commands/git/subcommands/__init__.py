"""The subcommands, by the module that has them. None is imported until it runs."""

_BY_MODULE = {
    "apply": "apply",
    "checkout": "checkout switch restore",
    "commit": "commit",
    "config": "config",
    "diff": "diff diff-files diff-index diff-tree",
    "files": "add rm mv clean",
    "init": "init",
    "log": "log show whatchanged reflog",
    "reset": "reset",
    "stash": "stash",
    "status": "status",
}
MODULES = {name: module for module, names in _BY_MODULE.items() for name in names.split()}
NEED_NO_REPOSITORY = frozenset(
    [
        "apply",
        "check-ref-format",
        "clone",
        "config",
        "diff",
        "grep",
        "hash-object",
        "init",
        "ls-remote",
        "merge-file",
        "stripspace",
        "var",
    ]
)
ONLY_IN_REAL_GIT = frozenset(
    """am annotate archive bisect bugreport bundle cherry column credential daemon difftool
    fast-export fast-import filter-branch filter-repo fsck gc gui instaweb interpret-trailers lfs
    maintenance merge-tree mergetool mktag mktree multi-pack-index notes pack-objects pack-refs
    patch-id prune range-diff repack replace request-pull rerere send-email show-branch
    sparse-checkout submodule subtree svn unpack-objects verify-commit verify-pack verify-tag
    worktree""".split()  # noqa: SIM905
)
