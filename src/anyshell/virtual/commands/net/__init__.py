"""Programs that exist only in a sandbox that was given a network."""

PROGRAMS = {"curl": "curl.command:curl", "wget": "wget:wget"}
