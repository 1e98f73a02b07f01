"""The workspace as a value: changes, checkpoints, snapshots and forks, on any runtime."""
