"""`anyshell doctor`, `ls` and `rm`: which runtimes work here, and what we have left running."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

from anyshell import runtimes
from anyshell.errors import SandboxError, SandboxUnavailable
from anyshell.runtimes.processes.identity import Listing, is_callers

_LASTING = ("docker", "kubernetes", "vercel")


class _NotSetUp(SandboxUnavailable):
    """The user does not use this runtime, as opposed to one that fails."""


def add_arguments(parser: ArgumentParser) -> None:
    if parser.get_default("subcommand") == "rm":
        parser.add_argument("ids", nargs="*", metavar="ID", help="as `anyshell ls` shows it")
        parser.add_argument("--all", action="store_true", help="all that you created")
        parser.add_argument("--everyone", action="store_true", help="with --all: others' too")


def main(arguments: Namespace) -> int:
    if arguments.subcommand != "rm":
        return doctor() if arguments.subcommand == "doctor" else list_sandboxes()
    if not (arguments.ids or arguments.all):
        raise ValueError("rm needs the id of a sandbox, or --all")
    if arguments.everyone and not arguments.all:
        raise ValueError("--everyone goes with --all")
    return remove(arguments.ids, arguments.all, arguments.everyone)


def _module(runtime: str) -> ModuleType:
    """A runtime that can list and remove its sandboxes."""
    try:
        module = import_module(f"{runtimes.__name__}.{runtime}")
        if runtime != "vercel":
            module.client()
    except SandboxUnavailable as error:
        raise _NotSetUp(str(error)) from None
    if runtime == "vercel" and not {"VERCEL_TOKEN", "VERCEL_OIDC_TOKEN"} & os.environ.keys():
        raise _NotSetUp(
            "no credentials: set VERCEL_OIDC_TOKEN (`vercel env pull` gets one), "
            "or VERCEL_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID"
        )
    return module


def _try_here(runtime: str, verdict: str) -> str:
    with runtimes.open_sandbox(runtime) as sandbox:
        if (result := sandbox.run("echo ready")).stdout != "ready\n":
            raise SandboxUnavailable(result.stderr.strip() or "a command did not run")
    return getattr(sandbox, "confinement", verdict)


def _docker() -> str:
    docker = _module("docker")
    try:
        return f"engine {docker.engine(docker.client()).get('ServerVersion', 'found')}"
    except SandboxUnavailable as error:
        raise SandboxUnavailable(f"{error} Start Docker, or set DOCKER_HOST.") from None


def _ssh() -> str:
    import_module(f"{runtimes.__name__}.ssh").client()
    return "for any host that `ssh HOST` reaches without a prompt"


def _kubernetes() -> str:
    kubectl = _module("kubernetes").client()
    for verb, *what in (["create", "pods"], ["create", "pods", "--subresource=exec"]):
        try:
            kubectl.run("auth", "can-i", verb, *what, timeout=15)
        except SandboxUnavailable as error:
            raise SandboxUnavailable(
                f"cannot {verb} {' '.join(what)} ({error}); deploy/kubernetes-rbac.yaml has a role"
            ) from None
    return "may create pods in the current namespace"


def _vercel() -> str:
    _module("vercel").ours()
    return "credentials accepted"


_CHECKS: dict[str, Callable[[], str]] = {
    "memory": lambda: _try_here("memory", "the default"),
    "local": lambda: _try_here("local", "isolates nothing"),
    "jail": lambda: _try_here("jail", ""),
    "docker": _docker,
    "ssh": _ssh,
    "kubernetes": _kubernetes,
    "vercel": _vercel,
}


def _outcome(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "works", check()
    except (SandboxError, OSError) as error:
        return "unavailable", " ".join(str(error).split())


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def doctor() -> int:
    """Fails only if the default runtime does, since nobody needs them all."""
    with ThreadPoolExecutor(len(_CHECKS)) as pool:
        outcomes = dict(zip(_CHECKS, pool.map(_outcome, _CHECKS.values()), strict=True))
    for plugin in entry_points(group=runtimes.ENTRY_POINT_GROUP):
        outcomes.setdefault(plugin.name, ("registered", plugin.value))
    _print_table([(runtime, *outcome) for runtime, outcome in outcomes.items()])
    return int(outcomes["memory"][0] != "works")


def _ours(wanted: tuple[str, ...] = _LASTING) -> list[Listing]:
    def ask(runtime: str) -> list[Listing]:
        try:
            found: list[Listing] = _module(runtime).ours()
        except _NotSetUp:
            return []
        except SandboxError as error:
            print(f"anyshell: cannot list {runtime} sandboxes: {error}", file=sys.stderr)
            return []
        return found

    with ThreadPoolExecutor(len(_LASTING)) as pool:
        return [listing for found in pool.map(ask, wanted) for listing in found]


def list_sandboxes() -> int:
    if found := _ours():
        rows = [(*it, "you" if is_callers(it.id) else "another") for it in found]
        _print_table([("ID", "STATUS", "CREATED", "IMAGE", "OWNER"), *rows])
    else:
        print("No sandboxes.")
    return 0


def remove(ids: list[str], all: bool, everyone: bool = False) -> int:
    """Removes only what `ls` shows, so no id can reach a container or pod of someone else's."""
    named = {sandbox_id.partition(":")[0] for sandbox_id in ids}
    known = [it.id for it in _ours(tuple(name for name in _LASTING if all or name in named))]

    def remove_one(sandbox_id: str) -> int:
        plain = sandbox_id.partition("?")[0]
        try:
            if plain not in known:
                raise SandboxError("not a sandbox that anyshell created; see `anyshell ls`")
            _module(plain.partition(":")[0]).remove(plain)
        except SandboxError as error:
            print(f"anyshell: {sandbox_id}: {error}", file=sys.stderr)
            return 1
        sys.stdout.write(f"{sandbox_id}\n")
        return 0

    chosen = dict.fromkeys([*ids, *(it for it in known if all and (everyone or is_callers(it)))])
    if all and (left := len(set(known) - chosen.keys())):
        print(f"anyshell: left {left} that others created; see --everyone", file=sys.stderr)
    with ThreadPoolExecutor(8) as pool:
        return max(pool.map(remove_one, chosen), default=0)
