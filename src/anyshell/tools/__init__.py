"""The tools that a model calls. Each takes a sandbox, or makes an in-memory one."""

from .base import Reply, Tool
from .commands import Bash, BashResult, Shell, ShellResult
from .files import ApplyPatch, Edit, Read, TextEditor, Write
from .hooks import Ask, Refuse, ToolCall
from .images import Image
from .jobs import Jobs
from .python import PythonRepl
from .sets import Toolset, toolset
from .skills import Skills

bash = Bash
shell = Shell
python_repl = PythonRepl
read = Read
write = Write
edit = Edit
apply_patch = ApplyPatch
text_editor = TextEditor
job = Jobs
skill = Skills

__all__ = [
    "Ask",
    "BashResult",
    "Image",
    "Refuse",
    "Reply",
    "ShellResult",
    "Tool",
    "ToolCall",
    "Toolset",
    "apply_patch",
    "bash",
    "edit",
    "job",
    "python_repl",
    "read",
    "shell",
    "skill",
    "text_editor",
    "toolset",
    "write",
]
