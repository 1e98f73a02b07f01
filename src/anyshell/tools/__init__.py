"""The tools that a model calls. Each takes a sandbox, or makes an in-memory one."""

from .base import Reply, Tool
from .commands import Bash, BashResult, PythonRepl, Shell, ShellResult
from .files import Edit, Read, TextEditor, Write
from .hooks import Ask, Refuse, ToolCall
from .jobs import Jobs
from .sets import Toolset, toolset
from .skills import Skills

bash = Bash
shell = Shell
python_repl = PythonRepl
read = Read
write = Write
edit = Edit
text_editor = TextEditor
job = Jobs
skill = Skills

__all__ = [
    "Ask",
    "BashResult",
    "Refuse",
    "Reply",
    "ShellResult",
    "Tool",
    "ToolCall",
    "Toolset",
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
