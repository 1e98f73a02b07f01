"""Programs that reach the sandbox's own loopback, and what its network policy allows."""

PROGRAMS = {
    "curl": "curl.command:curl",
    "netcat": "nc:nc",
    **{name: f"{name}:{name}" for name in ("fuser", "lsof", "nc", "netstat", "ss", "wget")},
}
