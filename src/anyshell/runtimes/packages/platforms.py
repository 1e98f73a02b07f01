"""What a sandbox's own Python is, and which of the host's packages it can load."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple

from packaging import tags

from anyshell.runtimes.processes.venvs import Interpreter

from .distributions import Package

PROBE = """
import importlib.util, json, os, platform, site, sys, sysconfig
base = getattr(sys, "_base_executable", sys.executable)
print(json.dumps([
    os.path.realpath(base), sys.implementation.name, platform.python_version(), sys.abiflags,
    sys.platform, platform.machine(), sysconfig.get_config_var("HOST_GNU_TYPE") or "",
    platform.mac_ver()[0] or platform.libc_ver()[1],
    site.getsitepackages() if sys.prefix != sys.base_prefix else [],
    bool(importlib.util.find_spec("pip")),
]))
"""
_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


class Platform(NamedTuple):
    executable: str
    implementation: str
    full_version: str
    abi_flags: str
    system: str
    machine: str
    triple: str
    system_version: str
    """Of macOS, or of the C library."""
    sites: list[str]
    """The package folders of a virtual environment that is active there."""
    has_pip: bool

    @classmethod
    def parse(cls, answer: str) -> Platform:
        """Raises `ValueError` for anything odd, as it ends up in pip's arguments."""
        found = cls(*json.loads(answer))
        words = (found.implementation, found.abi_flags, found.system, found.machine)
        if not (
            re.fullmatch(r"3\.\d\d?\.\d+\S*", found.full_version)
            and re.fullmatch(r"(\d\d?(\.\d{1,3})*)?", found.system_version)
            and all(re.fullmatch(r"\w*", word) for word in words)
        ):
            raise ValueError(answer[:200])
        return found

    @property
    def version(self) -> str:
        return ".".join(self.full_version.split(".")[:2])

    @property
    def interpreter(self) -> Interpreter:
        return Interpreter(self.executable, self.version + "t" * ("t" in self.abi_flags))

    @property
    def abi(self) -> str:
        return f"cp{self.version.replace('.', '')}{self.abi_flags}"

    @property
    def markers(self) -> dict[str, str]:
        return {
            "implementation_name": self.implementation,
            "platform_machine": self.machine,
            "platform_system": self.system.title(),
            "python_full_version": self.full_version,
            "python_version": self.version,
            "sys_platform": self.system,
        }

    @property
    def wheel_platforms(self) -> list[str]:
        """The best first."""
        major, minor, *_ = map(int, f"{self.system_version or 0}.0".split("."))
        if self.system == "darwin":
            return list(tags.mac_platforms((major, minor), self.machine))
        if self.system != "linux" or self.implementation != "cpython":
            return ["any"]
        if "musl" in self.triple or major != 2:
            return [f"musllinux_1_{minor}_{self.machine}" for minor in (2, 1)]
        names = (
            name
            for older in range(minor, 4, -1)
            for name in (f"manylinux_2_{older}", _OLD_MANYLINUX.get(older))
        )
        return [f"{name}_{self.machine}" for name in names if name]

    def can_load(self, package: Package) -> bool:
        """Not what conda or Debian compiled, which needs libraries of theirs."""
        wheel = package.contents.get(f"{package.metadata_folder}/WHEEL")
        lines = re.findall(r"(?m)^Tag: *(\S+)", Path(wheel).read_text("utf-8") if wheel else "")
        built_for = {tag for line in lines for tag in tags.parse_tag(line)}
        if package.project or all(tag.platform == "any" for tag in built_for):
            return bool(package.project) or not package.extensions
        version, platforms = tuple(map(int, self.version.split("."))), self.wheel_platforms
        usable = {*tags.cpython_tags(version, [self.abi], platforms)}
        return not built_for.isdisjoint({*usable, *tags.compatible_tags(version, None, platforms)})

    def __str__(self) -> str:
        return f"Python {self.version} on {self.wheel_platforms[0]}"
