"""Runs the in-memory runtime in worker processes, about one for each core.

In the application: `pool` starts workers and chooses among them, and `client` is the runtime
interface over one. In a worker: `server`. Both ends: `peer` makes calls on the other end's objects,
`values` says what can cross, and `wire` moves the bytes.

A new method of `MemoryRuntime` crosses with one line in `client.WorkerRuntime`, and a new option
as a parameter of `machine.build`.
"""
