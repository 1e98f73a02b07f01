"""The Vercel Sandbox runtime, on the official SDK: `pip install 'anyshell[vercel]'`."""

from importlib.util import find_spec

from anyshell.errors import SandboxUnavailable

if find_spec("vercel") is None or find_spec("vercel.sandbox") is None:
    raise SandboxUnavailable("the vercel runtime needs its SDK: pip install 'anyshell[vercel]'")

from .sandbox import VercelSandbox
from .service import ours, remove

__all__ = ["VercelSandbox", "ours", "remove"]
