"""bc, the calculator language with numbers of any precision."""
