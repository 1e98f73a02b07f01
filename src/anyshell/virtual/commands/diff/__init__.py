"""diff: settings, the walk over directories, and the output formats."""
