"""What every subcommand shares: the repository, its names for things, and the working tree."""
