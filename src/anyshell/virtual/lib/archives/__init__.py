"""What the commands for compressed files and archives share."""
