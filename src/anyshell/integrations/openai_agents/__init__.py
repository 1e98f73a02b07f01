"""The OpenAI Agents SDK: our tools for its agents, and our runtimes for its sandbox agents."""

from .client import AnyshellSandboxClient, as_sandbox
from .tools import ShellExecutor, as_apply_patch_tool, as_shell_tool, as_tools

__all__ = [
    "AnyshellSandboxClient",
    "ShellExecutor",
    "as_apply_patch_tool",
    "as_sandbox",
    "as_shell_tool",
    "as_tools",
]
