"""Linux's signals. The `signal` module has the host's numbers, which may be others."""

SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGKILL, SIGSEGV = 1, 2, 3, 6, 9, 11
SIGPIPE, SIGALRM, SIGTERM, SIGCHLD = 13, 14, 15, 17

NAMES = (
    *("EXIT", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV"),
    *("USR2", "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU"),
    *("URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR", "SYS"),
)
"""By number."""

HARMLESS = frozenset({0, 17, 18, 19, 20, 21, 22, 23, 28})
"""Those that end no process. Nothing can be stopped, so the ones that would are here too."""
