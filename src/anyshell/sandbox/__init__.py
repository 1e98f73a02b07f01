"""The sandbox contract, and everything that is written once above the runtimes."""
