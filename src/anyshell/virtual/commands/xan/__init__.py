"""xan: subcommands for CSV tables, and its expression language."""
