"""Line-by-line differences, and their unified form. It imports nothing else of ours."""

from .compare import Change, compare_lines, lines_of
from .hunks import unified_hunks
from .names import header_name

__all__ = ["Change", "compare_lines", "header_name", "lines_of", "unified_hunks"]
