"""What the commands that make, copy, remove and describe files share."""
