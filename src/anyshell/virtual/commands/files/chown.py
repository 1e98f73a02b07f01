from __future__ import annotations

from errno import EPERM
from stat import S_IFLNK

from anyshell.virtual.kernel import USER_ID, Failure, Process, os_error
from anyshell.virtual.kernel.locations import Location
from anyshell.virtual.lib.attributes import owner_name, owner_number
from anyshell.virtual.lib.files.changing import CHANGE_OPTIONS, change_all
from anyshell.virtual.lib.files.reporting import explained, failure
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote
from anyshell.virtual.lib.walking import Walk

_OPTIONS = {
    **CHANGE_OPTIONS,
    "--dereference": "change what a link leads to (the default)",
    "-h --no-dereference": "change a link itself",
    "--reference=FILE": "use the owners of FILE",
    "-H": "with -R, follow links that are operands",
    "-L": "with -R, follow every link",
    "-P": "with -R, follow no link (the default)",
}
_DIFFERENCES = "there is one user, who is not root, so no file can be given away."


@command(
    "chown [OPTION]... [OWNER][:[GROUP]] FILE...",
    "Give files to another user or group.",
    {**_OPTIONS, "--from=OWNER:GROUP": "change only files that have these owners"},
    differences=_DIFFERENCES,
)
def chown(process: Process, options: Options) -> int:
    return _change_owners(process, options, "")


@command(
    "chgrp [OPTION]... GROUP FILE...",
    "Give files to another group.",
    _OPTIONS,
    differences=_DIFFERENCES,
)
def chgrp(process: Process, options: Options) -> int:
    return _change_owners(process, options, ":")


def _change_owners(process: Process, options: Options, prefix: str) -> int:
    paths = required_operands(options)
    if (reference := options.get("reference")) is not None:
        with explained("failed to get attributes of {}", reference):
            status = process.stat(reference)
        uid, gid = -1 if prefix else status.st_uid, status.st_gid
    else:
        text, *paths = paths
        if not paths:
            raise UsageError(f"missing operand after {curly_quote(text)}")
        uid, gid = _parse_owners(prefix + text, text)

    required = _parse_owners(options.get("from", ""), options.get("from", ""))
    what = "group" if uid < 0 <= gid else "ownership"

    def change(here: Location) -> None:
        with explained(f"changing {what} of {{}}", here.path):
            old = here.stat()
            if {*required} <= {-1, old.st_uid}:
                process.chown(here.path, uid, gid, follow=here.kind != S_IFLNK)
                if old.st_uid != USER_ID and max(uid, gid) >= 0:
                    raise os_error(EPERM)
        if options.last("changes", "verbose") == "verbose":
            names = ":".join(owner_name(old.st_uid) for number in (uid, gid) if number >= 0)
            process.print(f"{what} of {quote(here.path)} retained{names and ' as '}{names}")

    def unreachable(link: Location, error: OSError) -> Failure:
        return failure("cannot dereference {}", link.path, error=error)

    if "recursive" in options:
        following = options.last("H", "L", "P") or "P"
    else:
        following = (
            "P" if options.last("dereference", "no-dereference") == "no-dereference" else "H"
        )
    walks = [
        Walk(process, path, follow_top=following == "H", follow=following == "L") for path in paths
    ]
    return change_all(process, options, walks, change, unreachable, contents_first=True)


def _parse_owners(text: str, shown: str) -> tuple[int, int]:
    user, separator, group = text.partition(":" if ":" in text else ".")
    if separator and not group:
        group = user
    uid, gid = (owner_number(name) if name else -1 for name in (user, group))
    if uid is None or gid is None:
        raise Failure(f"invalid {'user' if uid is None else 'group'}: {curly_quote(shown)}")
    return uid, gid
