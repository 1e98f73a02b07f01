"""What both ways of giving packages to real processes share: links and copies."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from importlib.util import find_spec

from anyshell.runtimes.processes.venvs import (
    COMMANDS,
    PACKAGES,
    Interpreter,
    Item,
    Layout,
    site_packages,
)
from anyshell.virtual.python.compatibility import command_script

from .choosing import Environment
from .site import Site

_MOST_LISTED = 40


def hosts_pip(python: Interpreter) -> str | None:
    """The folder of pip's code: the one that came with that Python, or else the application's."""
    prefix = os.path.dirname(os.path.dirname(python.executable))
    folders = [f"{prefix}/lib/python{python.version}/site-packages/pip"]
    if (spec := find_spec("pip")) and spec.origin:
        folders.append(os.path.dirname(spec.origin))
    return next(map(os.path.realpath, filter(os.path.isdir, folders)), None)


def furnish(
    root: str,
    python: Interpreter,
    environment: Environment,
    site: Site,
    bring: Callable[[str], Item],
) -> Layout:
    """`bring` gives the link or copy that stands for a path of the host's."""
    layout = {f"{PACKAGES}/{name}": bring(path) for name, path in site.paths.items()}
    layout |= {f"{PACKAGES}/{name}": text.encode() for name, text in site.texts.items()}
    interpreter = f"{root}/{COMMANDS}/python"
    for package in environment.packages.values():
        for name, target in package.commands.items():
            layout[f"{COMMANDS}/{name}"] = command_script(target, interpreter).encode()
        for name, path in package.scripts.items():
            with open(path, "rb") as file:
                if re.match(rb"#!.*python", file.readline(1024)):
                    layout[f"{COMMANDS}/{name}"] = os.fsencode(f"#!{interpreter}\n") + file.read()
                else:
                    layout[f"{COMMANDS}/{name}"] = bring(path)
    hook = f"import site; site.addsitedir({f'{root}/{PACKAGES}'!r})\n"
    layout[f"{site_packages(python)}/host-packages.pth"] = hook.encode()
    return layout


def note(environment: Environment) -> str:
    if not environment.venv:
        return f"Python also has: {', '.join(package.name for package in environment.named)}."
    needed = {package for needs in environment.needs.values() for package in needs}
    names = [it.name for it in sorted(environment.packages.values(), key=needed.__contains__)]
    more = " and more (see pip list)" * (len(names) > _MOST_LISTED)
    listed = ", ".join(names[:_MOST_LISTED]) + more
    return f"Python has the project's environment, already active: {listed}."
