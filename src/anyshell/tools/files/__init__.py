"""The tools that read and change files."""

from .changing import Edit, Write
from .patching import ApplyPatch
from .reading import Read
from .text_editor import TextEditor

__all__ = ["ApplyPatch", "Edit", "Read", "TextEditor", "Write"]
