"""What the filters over lines and bytes share."""
