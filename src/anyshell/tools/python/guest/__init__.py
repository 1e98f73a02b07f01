"""Source that is sent to the sandbox's own Python, which may be as old as 3.8."""
