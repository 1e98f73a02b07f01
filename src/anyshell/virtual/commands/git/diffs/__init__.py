"""Finding what differs between two trees, showing it, and merging or applying it."""
