"""Which system calls are refused, and which the supervisor is asked about."""

from __future__ import annotations

import os
import socket
from errno import EACCES, ENOSYS, ENOTSUP, ENOTTY, EPERM

from ..seccomp import ALLOW, ASK, NO_USER_NAMESPACES, Argument, Rule, always, fail
from . import kernel

AT_FDCWD = -100
# These reach what the whole machine shares, or work around the rest of the filter.
_ABSENT = """
    add_key bpf fanotify_init inotify_init inotify_init1 io_uring_setup keyctl memfd_secret mq_open
    mq_unlink msgctl msgget msgrcv msgsnd name_to_handle_at openat2 perf_event_open quotactl
    quotactl_fd request_key semctl semget semop semtimedop setns shmat shmctl shmget syslog
    userfaultfd pidfd_send_signal futimesat utime utimes
"""
_ATTRIBUTES = [
    f"{how}{verb}xattr" for how in ("", "l", "f") for verb in ("get", "set", "list", "remove")
]
_JUDGED = "chmod fchmod fchmodat chown fchown lchown fchownat utimensat socket bind listen connect"
_SCHEDULING = "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
_FAKE_INPUT = (0x5412, 0x541C)
_SOCKET_OWNER = (0x8901, 0x8902)
_CLONE_FILE, _CLONE_RANGE = 0x40049409, 0x4020940D
_SET_OWNER, _SET_OWNER_EXTENDED, _SET_LEASE = 8, 15, 1024


def _opening(flags: int, version: int, *usual: Argument) -> Rule:
    """Shared memory and terminals are opened to read and write, and those the supervisor opens."""
    unjudged = [[Argument(flags, 3, os.O_ACCMODE)]]  # neither to read nor to write, but to control
    if version < kernel.JUDGES_TRUNCATION:
        unjudged.append([Argument(flags, os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)])
    refusals = [(conditions, fail(EACCES)) for conditions in unjudged]
    return [*refusals, ([*usual, Argument(flags, os.O_RDWR, os.O_ACCMODE)], ASK)]


def _controls() -> Rule:
    """Only those of terminals and sockets. A filesystem's can change a file that is only read."""
    return [
        *(([Argument(1, it)], fail(EPERM)) for it in (*_FAKE_INPUT, *_SOCKET_OWNER)),
        *(([Argument(1, family << 8, 0xFF00)], ALLOW) for family in (0x54, 0x89)),
        *(([Argument(1, it)], ALLOW) for it in (_CLONE_FILE, _CLONE_RANGE)),
        ((), fail(ENOTTY)),
    ]


def _priority(of_a_process: int) -> Rule:
    """Not that of a group, or of all the user's processes."""
    kind = Argument(0, of_a_process)
    return [([kind, Argument(1, 0)], ALLOW), ([kind], ASK), ((), fail(EPERM))]


def rules(version: int, helper: int, online: bool) -> dict[str, Rule]:
    scoped = version >= kernel.JUDGES_SIGNALS
    here = Argument(0, AT_FDCWD)
    signals: Rule = [
        *(([Argument(0, target)], fail(EPERM)) for target in (helper, -helper)),
        ([Argument(0, -1)] if scoped else [], ASK),
    ]
    owners = [] if scoped else [_SET_OWNER, _SET_OWNER_EXTENDED]  # an owner is sent signals
    connected = ([Argument(0, socket.AF_UNIX), Argument(1, kind, 0xF)] for kind in (1, 5))
    fast_open = socket.MSG_FASTOPEN  # it connects without `connect`
    return {
        "openat": _opening(2, version, here),
        "open": _opening(1, version),
        "ioctl": _controls(),
        "fcntl": [([Argument(1, it)], fail(EPERM)) for it in (*owners, _SET_LEASE)],
        **{
            name: [([Argument(flags, fast_open, fast_open)], fail(ENOTSUP))]
            for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3))
        },
        **NO_USER_NAMESPACES,
        **dict.fromkeys(_ABSENT.split(), always(fail(ENOSYS))),
        **dict.fromkeys(_ATTRIBUTES, always(fail(ENOTSUP))),
        **dict.fromkeys([*_JUDGED.split(), "link", "unlink"], always(ASK)),
        **dict.fromkeys(_SCHEDULING.split(), (([Argument(0, 0)], ALLOW), ((), ASK))),
        **dict.fromkeys(_SIGNALS.split(), signals),
        **dict.fromkeys(["linkat", "unlinkat"], (([here], ASK),)),
        # If the supervisor were killed, a listener of the jail's own could answer in its place.
        "seccomp": [([Argument(1, kernel.NEW_LISTENER, kernel.NEW_LISTENER)], fail(EPERM))],
        "truncate": always(ALLOW if version >= kernel.JUDGES_TRUNCATION else ASK),
        "getsockname": always(ALLOW if online else ASK),
        "setpriority": _priority(os.PRIO_PROCESS),
        "ioprio_set": _priority(1),
        # A datagram can be sent to any socket by its path, whatever its own is connected to.
        "socketpair": [*((conditions, ALLOW) for conditions in connected), ((), fail(EACCES))],
    }
