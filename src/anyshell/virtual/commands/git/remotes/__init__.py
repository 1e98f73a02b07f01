"""Other repositories: at a path in the sandbox, or over HTTP."""
