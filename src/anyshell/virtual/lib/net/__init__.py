"""What the programs that use sockets share."""
