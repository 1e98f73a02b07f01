"""A jail without namespaces, for where they are forbidden, as in an ordinary container.

Landlock confines files, and a seccomp filter refuses whatever else leads out. Calls that neither
can judge, such as `chmod` and `connect`, go to a supervisor outside, which carries them out itself
if they stay within the jail. Only `transport` runs in the client.
"""
