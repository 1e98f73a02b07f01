"""pip, for pure-Python packages. It runs as a command of the kernel, and so starts at once.

Only a project's build backend runs in the interpreter, as real pip would run it.
"""

VERSION = "25.3"
