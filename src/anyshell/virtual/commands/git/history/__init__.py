"""Walking through commits, and showing them."""
