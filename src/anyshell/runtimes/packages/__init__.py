"""What `python_packages=` and `venv=` mean on this host, for every runtime that takes them."""

from .choosing import Environment, resolve
from .distributions import Package
from .native import native_cause, needs_native_code
from .site import Site, mounted_at, site_of

__all__ = [
    "Environment",
    "Package",
    "Site",
    "mounted_at",
    "native_cause",
    "needs_native_code",
    "resolve",
    "site_of",
]
