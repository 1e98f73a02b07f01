"""Time, the environment, the user, the machine and its processes."""

PROGRAMS = {
    **{
        name: f"{name}:{name}"
        for name in ["cal", "date", "env", "flock", "getopt", "ps", "time", "timeout", "which"]
    },
    **{name: f"users:{name}" for name in ("groups", "logname", "users", "who", "whoami")},
    **{name: f"machine:{name}" for name in ("arch", "hostname", "nproc", "uname", "uuidgen")},
    **{name: f"terminal:{name}" for name in ("clear", "tput", "tty")},
    **{name: f"trivial:{name}" for name in ("false", "sleep", "true")},
    **{name: f"wrappers:{name}" for name in ("nice", "nohup", "setsid", "stdbuf")},
    **{name: f"pgrep:{name}" for name in ("pgrep", "pidof", "pkill")},
    **{name: f"databases:{name}" for name in ("getconf", "getent", "locale")},
    "id": "users:id_",
    "printenv": "env:printenv",
    "xargs": "xargs:xargs",
}
