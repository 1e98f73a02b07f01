"""Who the user is."""

from __future__ import annotations

from anyshell.virtual.kernel import USER_ID, USER_NAME, Failure, Process
from anyshell.virtual.lib.attributes import owner_exists, owner_name, owner_number
from anyshell.virtual.lib.files.reporting import for_each
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote


def _number_of(name: str) -> int:
    number = owner_number(name)
    if number is None or not owner_exists(number):
        raise Failure(f"{curly_quote(name)}: no such user")
    return number


@command(
    "id [OPTION]... [USER]...",
    "Print the user and groups of each USER, or of this process.",
    {
        "-a": "has no effect, as in GNU",
        "-Z --context": None,
        "-g --group": "print only the group",
        "-G --groups": "print all groups",
        "-n --name": "with -u, -g or -G, print names",
        "-r --real": "with -u, -g or -G, print the real ID, which is the effective one",
        "-u --user": "print only the user",
        "-z --zero": "end with NUL",
    },
)
def id_(process: Process, options: Options) -> int:
    only = options.keys() & {"user", "group", "groups"}
    if len(only) > 1:
        raise Failure('cannot print "only" of more than one choice')
    if not only and ("name" in options or "real" in options):
        raise Failure("cannot print only names or real IDs in default format")
    if not only and "zero" in options:
        raise Failure("option --zero not permitted in default format")

    def show(user: str) -> None:
        number = _number_of(user)
        name = owner_name(number)
        if only:
            process.print(
                name if "name" in options else str(number), "\0" if "zero" in options else "\n"
            )
        else:
            process.print(" ".join(f"{key}={number}({name})" for key in ("uid", "gid", "groups")))

    return for_each(process, options.operands or [str(USER_ID)], show)


@command("groups [USER]...", "Print the groups of each USER, or of this process.")
def groups(process: Process, options: Options) -> int:
    if not options.operands:
        process.print(USER_NAME)
    return for_each(
        process,
        options.operands,
        lambda user: process.print(f"{user} : {owner_name(_number_of(user))}"),
    )


def _print_user(process: Process, options: Options) -> int:
    limit_operands(options.operands, 0)
    process.print(USER_NAME)
    return 0


def _print_logins(process: Process, options: Options) -> int:
    if "heading" in options:
        process.print("NAME     LINE         TIME             COMMENT")
    if "count" in options:
        process.print("\n# users=0")
    return 0


whoami = command("whoami", "Print the user's name.")(_print_user)
logname = command("logname", "Print the name that the user logged in with.")(_print_user)
users = command("users", "Print who is logged in at a terminal: here, no one.")(_print_logins)
who = command(
    "who [OPTION]...",
    "List who is logged in at a terminal: here, no one.",
    {"-H --heading": "print headings", "-q --count": "print the names and their number"},
)(_print_logins)
