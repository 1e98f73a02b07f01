"""How sandboxes that outlive their client are named, recognised as ours, and found again."""

from __future__ import annotations

import os
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

LABEL = "anyshell"
"""The label or tag on all that we create, with the value `OURS`."""
OURS = "sandbox"
DEFAULT_IMAGE = "python:3.13-slim"


class Listing(NamedTuple):
    id: str
    status: str
    created: str
    image: str


def _own_prefix() -> str:
    """The owner is in the name, which every service has, and hashed, as others may see it."""
    owner = os.environ.get("ANYSHELL_OWNER") or f"{os.getuid()}@{os.uname().nodename}"
    return f"anyshell-{sha256(os.fsencode(owner)).hexdigest()[:8]}-"


def new_name() -> str:
    return _own_prefix() + os.urandom(6).hex()


def is_callers(sandbox_id: str) -> bool:
    """Whether this user of this machine made it, or whoever has the same ANYSHELL_OWNER."""
    return sandbox_id.partition(":")[2].rpartition("/")[2].startswith(_own_prefix())


def make_id(runtime: str, address: str, **details: object) -> str:
    query = urlencode({name: value for name, value in details.items() if value}, safe="/:")
    return f"{runtime}:{address}" + (query and f"?{query}")


def parse_id(sandbox_id: str, runtime: str, *known: str) -> tuple[str, dict[str, str]]:
    """The address and the details. An id is data, so it can set only the `known` ones."""
    name, _, rest = sandbox_id.partition(":")
    address, _, query = rest.partition("?")
    details = dict(parse_qsl(query))
    if name != runtime or not address or details.keys() - known:
        raise ValueError(f"{sandbox_id!r} is not the id of a {runtime} sandbox")
    return address, details


def check_name(what: str, name: str) -> str:
    """A name that a client program could take for an option is refused."""
    if not name or name.startswith("-") or not name.isprintable() or " " in name:
        raise ValueError(f"{name!r} cannot be the name of {what}")
    return name
