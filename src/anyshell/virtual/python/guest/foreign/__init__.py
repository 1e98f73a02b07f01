"""The C half of `ctypes`, in Python, with the sizes of 64-bit Linux. No library can be loaded."""
