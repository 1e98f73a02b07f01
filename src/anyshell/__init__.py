"""bash, Python and file tools for AI agents."""
