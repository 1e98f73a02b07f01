"""The in-memory Unix: a kernel, bash, commands and CPython."""
