"""Packages for a sandbox with a Python of its own: copies, of wheels that the host fetches once."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from anyshell.errors import SandboxUnavailable, UnknownLanguage, Unsupported
from anyshell.runtimes.processes import monitoring
from anyshell.runtimes.processes.driver import Driver, Launch
from anyshell.runtimes.processes.venvs import (
    Interpreter,
    Layout,
    Provision,
    site_packages,
    skeleton,
)
from anyshell.sandbox import host_tree
from anyshell.sandbox.job import Job
from anyshell.sandbox.trees import TreeEntry

from .choosing import resolve
from .distributions import Package, canonical, installed_in, read_package
from .native import needs_native_code
from .platforms import PROBE, Platform
from .real import furnish, hosts_pip, note
from .site import site_of

_TIME_TO_FETCH = 900


class CopiedPackages(Provision):
    def __init__(self, names: Iterable[str]) -> None:
        self._names = (names,) if isinstance(names, str) else tuple(names)
        self.notes = (note(resolve(self._names)),)

    def install(self, root: str, driver: Driver, mounts: Mapping[str, str]) -> None:
        with suppress(FileNotFoundError):
            driver.stat(f"{root}/whole", True)  # a stopped machine has resumed with its files
            return
        super().install(root, driver, mounts)

    def layout(self, root: str, driver: Driver, mounts: Mapping[str, str]) -> Layout:
        platform = _ask(driver)
        environment = resolve(self._names, None, platform.markers)
        packages = {name: _for(platform, it) for name, it in environment.packages.items()}
        environment = environment._replace(packages=packages)
        python = platform.interpreter
        layout = skeleton(root, python, system_site=not platform.sites, pip=platform.has_pip)
        site = site_of(environment, mounts)
        layout |= furnish(
            root, python, environment, site, lambda path: partial(_tree, path, platform)
        )
        theirs = "".join(f"import site; site.addsitedir({it!r})\n" for it in platform.sites)
        return layout | {f"{site_packages(python)}/image.pth": theirs.encode(), "whole": b""}


def _ask(driver: Driver) -> Platform:
    job = Job(PROBE, timeout=60)
    launch = Launch(["python3", "-I", "-c", PROBE], driver.new_mark())
    try:
        result = job.result(monitoring.run(driver, launch, job))
        return Platform.parse(result.stdout)
    except UnknownLanguage:
        raise Unsupported(
            "python_packages needs a python3 in the sandbox, which has none"
        ) from None
    except (ValueError, TypeError):
        said = result.stderr.strip()[-500:]
        raise Unsupported(f"python_packages: the sandbox's python3 is unusable: {said}") from None


def _tree(path: str, platform: Platform) -> Iterator[TreeEntry]:
    """Without the bytecode that would not be used."""
    usable = f".cpython-{platform.version.replace('.', '')}.pyc"
    for entry in host_tree.read_tree(path):
        if "__pycache__/" not in entry.path or (
            entry.path.endswith(usable) and "tests/" not in entry.path
        ):
            yield entry


def _for(platform: Platform, package: Package) -> Package:
    _check_version(platform, package)
    if platform.can_load(package):
        return package
    try:
        folder = _fetched(platform, package)
    except Unsupported:
        if needs_native_code(package):
            raise
        return package  # its compiled parts only speed it up
    fetched = read_package(installed_in([str(folder)])[canonical(package.name)])
    scripts = (path for path in folder.glob("bin/*") if path.name not in fetched.commands)
    return replace(fetched, scripts={path.name: str(path) for path in scripts})


def _check_version(platform: Platform, package: Package) -> None:
    metadata = package.contents.get(f"{package.metadata_folder}/METADATA")
    headers = Path(metadata).read_text("utf-8", "replace").partition("\n\n")[0] if metadata else ""
    for wanted in re.findall(r"(?m)^Requires-Python: *(.*)", headers):
        with suppress(InvalidSpecifier):
            if not SpecifierSet(wanted).contains(platform.full_version, prereleases=True):
                raise Unsupported(
                    f"python_packages: {package.name} {package.version} needs Python {wanted}, "
                    f"and the sandbox has {platform.full_version}"
                )


def _cache() -> Path:
    from anyshell.virtual.kernel import Failure
    from anyshell.virtual.wasm.cache import writable_root

    try:
        return Path(writable_root(), "wheels")
    except Failure as failure:
        raise SandboxUnavailable(failure.message) from None


def _fetched(platform: Platform, package: Package) -> Path:
    """The unpacked wheel of the same version. pip fetches it, so the user's index applies."""
    options = [f"--python-version={platform.version}", f"--abi={platform.abi}"]
    options += [f"--platform={name}" for name in platform.wheel_platforms]
    wanted = f"{canonical(package.name)}=={package.version}"
    folder = _cache() / f"{wanted}-{hashlib.sha256(repr(options).encode()).hexdigest()[:16]}"
    if folder.is_dir():
        return folder
    problem = f"python_packages: the sandbox has {platform}, which cannot load the host's {wanted}"
    if (pip := hosts_pip(Interpreter.own())) is None:
        raise Unsupported(f"{problem}; install pip beside anyshell, to fetch another build")
    folder.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as staging:
        same_python = platform.version == "{}.{}".format(*sys.version_info)
        options += ["--compile" if same_python else "--no-compile", f"--target={staging}/new"]
        command = [sys.executable, f"{pip}/__main__.py", "install", "--quiet", "--no-input"]
        command += ["--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "--no-user"]
        try:
            subprocess.run(
                [*command, *options, "--", wanted],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                env={**os.environ, "PIP_REQUIRE_VIRTUALENV": "0"},
                timeout=_TIME_TO_FETCH,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            said = str(error.stderr or "it gave no answer").strip().rpartition("\n")[2]
            raise Unsupported(f"{problem}, and pip could not fetch its wheel: {said}") from None
        with suppress(OSError):  # another process was quicker
            os.rename(f"{staging}/new", folder)
    return folder
