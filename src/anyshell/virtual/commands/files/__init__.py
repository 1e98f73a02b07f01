"""Listing, making, copying, removing and describing files."""

PROGRAMS = {
    **{
        name: f"{name}:{name}"
        for names in (
            "basename chmod chown cp dd df dirname du file install ln ls mkdir mkfifo mktemp mv",
            "pwd readlink realpath rename rm rmdir shred stat sync touch tree truncate",
        )
        for name in names.split()
    },
    "chgrp": "chown:chgrp",
    "dir": "ls:dir_",
    "fallocate": "fallocate:fallocate",
    "pathchk": "pathchk:pathchk",
    "link": "ln:link",
    "unlink": "rm:unlink",
    "vdir": "ls:vdir",
}
