"""Changing the working tree: moving between trees, merging them, and applying patches."""
