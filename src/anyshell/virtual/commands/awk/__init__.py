"""awk, as gawk runs it: parse, infer types, compile to Python's `ast`, run."""
