"""Our `network` and `limits` in the service's terms."""

from __future__ import annotations

from vercel.sandbox import sync as sdk

from anyshell.errors import Unsupported
from anyshell.sandbox.network import Network, NetworkPolicy, Place
from anyshell.sandbox.settings import Limits

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT")
_MEMORY_OF_A_CPU = 2 << 30

AnyPolicy = Network | sdk.NetworkPolicy


def _whole_host(prefix: Place) -> str:
    if prefix.scheme != "https" or prefix.port != 443 or prefix.path:
        raise Unsupported(
            "Vercel allows whole hosts, so a prefix must look like https://example.com/; "
            "for finer rules pass the SDK's own NetworkPolicy"
        )
    return prefix.host


def _translated(policy: NetworkPolicy) -> sdk.NetworkPolicy:
    for option in ("private", "max_bytes", "timeout", "resolver", "ca_file"):
        if getattr(policy, option):
            raise Unsupported(
                f"the vercel runtime cannot enforce a network policy's {option}; "
                "jail and docker can"
            )
    refusals = []
    if others := [method for method in _METHODS if method not in policy.methods]:
        match = sdk.NetworkPolicyRequestMatcher(method=others)
        refusals.append(sdk.NetworkPolicyRule(match=match, response=sdk.NetworkPolicyResponse(403)))
    rules = {_whole_host(prefix): list(refusals) for prefix in policy.prefixes}
    for text, headers in policy.headers.items():
        prefix = Place.prefix(text)
        if any(allowed.covers(prefix) for allowed in policy.prefixes):
            adding = sdk.NetworkPolicyRule(transform=[sdk.NetworkPolicyTransform(headers=headers)])
            rules.setdefault(_whole_host(prefix), list(refusals)).append(adding)
    return sdk.NetworkPolicy.custom(allow=rules) if rules else sdk.NetworkPolicy.deny_all()


def network_policy(network: AnyPolicy) -> sdk.NetworkPolicy:
    if isinstance(network, bool):
        return sdk.NetworkPolicy.allow_all() if network else sdk.NetworkPolicy.deny_all()
    return _translated(network) if isinstance(network, NetworkPolicy) else network


def phrase(policy: sdk.NetworkPolicy | sdk.NetworkPolicyReadback | None) -> str:
    if policy is None or policy.mode != "custom":
        return "none" if policy and policy.mode == "deny-all" else "open"
    hosts = policy.allow if isinstance(policy, sdk.NetworkPolicy) else policy.allowed_domains
    return f"only {', '.join(hosts) or 'some addresses'}"


def resources(limits: Limits | None) -> sdk.SandboxResources | None:
    """The service sells whole CPUs, each with 2 GiB."""
    if limits is None or limits == Limits():
        return None
    limits.require("vercel", "memory", "cpus")
    cpus = limits.cpus or (limits.memory or 0) / _MEMORY_OF_A_CPU
    if cpus != int(cpus) or limits.memory not in (None, cpus * _MEMORY_OF_A_CPU):
        raise Unsupported("a vercel sandbox has a whole number of CPUs, and 2 GiB for each")
    return sdk.SandboxResources(vcpus=int(cpus), memory=int(cpus) * (_MEMORY_OF_A_CPU >> 20))
