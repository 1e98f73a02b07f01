"""Ranges of lines as the normal and context formats write them."""


def line_range(start: int, end: int, separator: bytes = b",") -> bytes:
    """An empty range is named by the line before it."""
    return b"%d%s%d" % (start + 1, separator, end) if end - start > 1 else b"%d" % end
