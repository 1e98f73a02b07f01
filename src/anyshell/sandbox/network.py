"""What a sandbox may reach. Every runtime takes `network=False`, `True` or a policy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping


class NetworkPolicy:
    """Allows requests to URLs under the prefixes in `allow`.

    A runtime that cannot enforce all of a policy refuses to open.
    """

    def __init__(
        self,
        allow: Iterable[str],
        *,
        methods: Iterable[str] = ("GET", "HEAD"),
        headers: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.allow = (allow,) if isinstance(allow, str) else tuple(allow)
        self.methods = tuple(method.upper() for method in methods)
        self.headers = dict(headers or {})
        """By URL prefix: secret headers that are added outside the sandbox."""

    def __repr__(self) -> str:
        return f"NetworkPolicy({list(self.allow)}, methods={list(self.methods)})"


Network = bool | NetworkPolicy
