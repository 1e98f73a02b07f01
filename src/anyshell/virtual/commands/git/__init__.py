"""git, over the sandbox's own files. `command` starts it."""
