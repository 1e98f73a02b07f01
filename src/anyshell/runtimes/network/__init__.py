"""The host's side of a sandbox's network: what judges and sends requests, for every runtime."""
