"""The subcommands, by the module that has them. None is imported until it runs."""

_BY_MODULE = {
    "apply": "apply",
    "archive": "archive",
    "bisect": "bisect",
    "blame": "blame annotate",
    "branch": "branch tag",
    "checkout": "checkout switch restore",
    "commit": "commit",
    "config": "config",
    "describe": "describe name-rev shortlog",
    "diff": "diff",
    "diff_plumbing": "diff-files diff-index diff-tree",
    "fetch": "clone fetch pull ls-remote",
    "files": "add rm mv clean",
    "grep": "grep",
    "index": "ls-files check-ignore check-attr update-index read-tree",
    "init": "init",
    "log": "log show whatchanged reflog",
    "mail": "format-patch am",
    "merge": "merge merge-file merge-tree",
    "notes": "notes",
    "objects": "cat-file ls-tree hash-object write-tree commit-tree count-objects "
    "fsck stripspace var",
    "pick": "cherry-pick revert",
    "rebase": "rebase",
    "refs": "for-each-ref show-ref symbolic-ref update-ref check-ref-format pack-refs",
    "remote": "remote push",
    "reset": "reset",
    "revisions": "rev-parse rev-list merge-base cherry",
    "stash": "stash",
    "status": "status",
    "worktree": "worktree submodule",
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
    """bugreport bundle checkout-index column credential daemon difftool fast-export fast-import
    filter-branch filter-repo gc gui instaweb interpret-trailers lfs maintenance
    mergetool mktag mktree multi-pack-index pack-objects patch-id prune range-diff repack
    replace request-pull rerere send-email show-branch sparse-checkout subtree svn unpack-objects
    verify-commit verify-pack verify-tag""".split()  # noqa: SIM905
)
