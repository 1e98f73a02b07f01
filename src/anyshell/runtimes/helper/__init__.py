"""The resident helper: the code that runs inside a sandbox, on whatever Python it has.

It is sent over the connection and never installed, so it keeps to Python 3.8 and the standard
library. Of the rest of anyshell it may import only what `processes.shipping` sends along.
"""
