"""A small Unix kernel: files, descriptors, pipes, processes and a budget."""

from .budget import Budget
from .descriptors import CHUNK, OpenFile
from .faults import Exit, Failure, Killed, LimitExceeded, os_error
from .filecalls import APPEND, WRITE, Entry
from .machine import Call, Kernel
from .nodes import HOME, HOSTNAME, USER_ID, USER_NAME, Stat
from .process import DEFAULT_PATH, Main, Process, current_process

__all__ = [
    "APPEND",
    "CHUNK",
    "DEFAULT_PATH",
    "HOME",
    "HOSTNAME",
    "USER_ID",
    "USER_NAME",
    "WRITE",
    "Budget",
    "Call",
    "Entry",
    "Exit",
    "Failure",
    "Kernel",
    "Killed",
    "LimitExceeded",
    "Main",
    "OpenFile",
    "Process",
    "Stat",
    "current_process",
    "os_error",
]
