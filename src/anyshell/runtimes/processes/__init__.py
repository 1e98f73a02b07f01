"""What every runtime with real processes stands on.

A `Transport` says how to reach a shell somewhere. A `Driver` starts programs and handles files
there: `HelperDriver` where there is Python, else `ShDriver`. `ProcessRuntime` turns a driver into
the runtime interface.
"""
