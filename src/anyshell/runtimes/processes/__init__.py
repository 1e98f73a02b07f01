"""What every runtime with real processes stands on.

A `Place` only says how to reach a shell somewhere. An `Agent` there starts programs and handles
files: the resident helper where there is Python, else plain `sh`. `ProcessRuntime` turns an agent
into the runtime interface.
"""
