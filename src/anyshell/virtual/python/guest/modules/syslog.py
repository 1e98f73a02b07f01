"""The system's log. As on a machine that runs no logger, only `LOG_PERROR` shows a message."""

import os
import sys

LOG_EMERG, LOG_ALERT, LOG_CRIT, LOG_ERR, LOG_WARNING, LOG_NOTICE, LOG_INFO, LOG_DEBUG = range(8)
LOG_KERN, LOG_USER, LOG_MAIL, LOG_DAEMON, LOG_AUTH, LOG_SYSLOG = range(0, 48, 8)
LOG_LPR, LOG_NEWS, LOG_UUCP, LOG_CRON, LOG_AUTHPRIV, LOG_FTP = range(48, 96, 8)
LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2, LOG_LOCAL3 = range(128, 160, 8)
LOG_LOCAL4, LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7 = range(160, 192, 8)
LOG_PID, LOG_CONS, LOG_ODELAY, LOG_NDELAY, LOG_NOWAIT, LOG_PERROR = 1, 2, 4, 8, 16, 32

_label, _mask = "", 0xFF


def LOG_MASK(priority: int, /) -> int:
    return 1 << priority


def LOG_UPTO(priority: int, /) -> int:
    return (2 << priority) - 1


def openlog(ident: str | None = None, logoption: int = 0, facility: int = LOG_USER) -> None:
    global _label
    name = (ident or os.path.basename(sys.argv[0])) + f"[{os.getpid()}]" * (logoption & LOG_PID)
    _label = f"{name}: " if logoption & LOG_PERROR else ""


def closelog() -> None:
    openlog()


def setlogmask(maskpri: int, /) -> int:
    global _mask
    old, _mask = _mask, maskpri or _mask
    return old


def syslog(priority: int | str, message: str = "", /) -> None:
    if isinstance(priority, str):
        return syslog(LOG_INFO, priority)
    if _label and _mask & LOG_MASK(priority & 7):
        os.write(2, (_label + message.removesuffix("\n") + "\n").encode())
