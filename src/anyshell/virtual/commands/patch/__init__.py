"""patch: reading patches, placing their hunks, and changing the files."""
