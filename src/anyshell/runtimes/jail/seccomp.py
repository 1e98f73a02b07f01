"""Builds seccomp filters: programs by which the kernel judges each system call."""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Each call's number on x86-64 and on ARM64, which lacks the oldest ones.
_TABLE = """
    add_key:248:217 bind:49:200 bpf:321:280 chmod:90: chown:92: clone:56:220 clone3:435:435
    connect:42:203 fanotify_init:300:262 fchmod:91:52 fchmodat:268:53 fchown:93:55 fchownat:260:54
    fcntl:72:25 fgetxattr:193:10 flistxattr:196:13 fremovexattr:199:16 fsetxattr:190:7
    futimesat:261: getsockname:51:204 getxattr:191:8 inotify_init:253: inotify_init1:294:26
    io_uring_setup:425:425 ioctl:16:29 ioprio_set:251:30 keyctl:250:219 kill:62:129 lchown:94:
    lgetxattr:192:9 link:86: linkat:265:37 listen:50:201 listxattr:194:11 llistxattr:195:12
    lremovexattr:198:15 lsetxattr:189:6 memfd_secret:447:447 mq_open:240:180 mq_unlink:241:181
    msgctl:71:187 msgget:68:186 msgrcv:70:188 msgsnd:69:189 name_to_handle_at:303:264 open:2:
    openat:257:56 openat2:437:437 perf_event_open:298:241 pidfd_send_signal:424:424
    prlimit64:302:261 quotactl:179:60 quotactl_fd:443:443 removexattr:197:14 request_key:249:218
    rt_sigqueueinfo:129:138 rt_tgsigqueueinfo:297:240 sched_setaffinity:203:122
    sched_setattr:314:274 sched_setparam:142:118 sched_setscheduler:144:119 seccomp:317:277
    semctl:66:191 semget:64:190 semop:65:193 semtimedop:220:192 sendmmsg:307:269 sendmsg:46:211
    sendto:44:206 setns:308:268 setpriority:141:140 setxattr:188:5 shmat:30:196 shmctl:31:195
    shmget:29:194 socket:41:198 socketpair:53:199 syslog:103:116 tgkill:234:131 tkill:200:130
    truncate:76:45 unlink:87: unlinkat:263:35 unshare:272:97 userfaultfd:323:282 utime:132:
    utimensat:280:88 utimes:235:
"""
_ARCHITECTURE, _COLUMN = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}.get(
    os.uname().machine if struct.calcsize("P") == 8 else "", (0, 0)
)
NUMBERS = {
    row[0]: int(row[_COLUMN])
    for row in (word.split(":") for word in _TABLE.split())
    if _COLUMN and row[_COLUMN]
}
"""Empty on a processor that we have no table for."""
_NEWEST_KNOWN = 450

ALLOW, ASK, _KILL = 0x7FFF0000, 0x7FC00000, 0x80000000
_LOAD, _AND, _IF_EQUAL, _IF_GREATER, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NEW_USER_NAMESPACE = 0x10000000


def fail(code: int) -> int:
    return 0x00050000 | code


class Argument(NamedTuple):
    """Holds if these bits of the argument's lower half have this value."""

    position: int
    value: int
    bits: int = 0xFFFFFFFF


Rule = Sequence[tuple[Sequence[Argument], int]]
"""The first verdict whose conditions all hold is taken. Otherwise the call is allowed."""


def always(verdict: int) -> Rule:
    return [((), verdict)]


_ASKS_FOR_ONE = [Argument(0, _NEW_USER_NAMESPACE, _NEW_USER_NAMESPACE)]
NO_USER_NAMESPACES: dict[str, Rule] = {
    "clone": [(_ASKS_FOR_ONE, fail(errno.EPERM))],
    "unshare": [(_ASKS_FOR_ONE, fail(errno.EPERM))],
    "clone3": always(fail(errno.ENOSYS)),  # a filter cannot see its flags; libc then uses clone
}


def _step(code: int, value: int, if_so: int = 0, if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_so, if_not, value & 0xFFFFFFFF)


def _steps(rule: Rule) -> list[bytes]:
    steps = []
    for conditions, verdict in rule:
        for done, (position, value, bits) in enumerate(conditions, 1):
            rest = 3 * (len(conditions) - done) + 1
            steps += [_step(_LOAD, 16 + 8 * position), _step(_AND, bits)]
            steps.append(_step(_IF_EQUAL, value, 0, rest))
        steps.append(_step(_RETURN, verdict))
    return [*steps, _step(_RETURN, ALLOW)]


def assemble(rules: Mapping[str, Rule]) -> bytes:
    """Calls newer than this table seem not to exist, and a 32-bit program is killed."""
    steps = [_step(_LOAD, 4), _step(_IF_EQUAL, _ARCHITECTURE, 1), _step(_RETURN, _KILL)]
    steps += [_step(_LOAD, 0), _step(_IF_GREATER, _NEWEST_KNOWN, 0, 1)]
    steps.append(_step(_RETURN, fail(errno.ENOSYS)))
    for name, rule in rules.items():
        if name in NUMBERS:
            body = _steps(rule)
            steps += [_step(_IF_EQUAL, NUMBERS[name], 0, len(body)), *body]
        elif f" {name}:" not in _TABLE:
            raise KeyError(name)
    return b"".join([*steps, _step(_RETURN, ALLOW)])
