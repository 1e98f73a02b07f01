"""Puts packages on the path, as `site` does when CPython starts."""

import site
import sys
from typing import Any


def prepare() -> None:
    """Tells the standard library that packages go below /usr/local, as Debian does."""
    import sysconfig

    scope = vars(sysconfig)
    schemes = scope["_INSTALL_SCHEMES"]
    local = {
        name: path.replace("{base}", "{base}/local")
        for name, path in schemes["posix_prefix"].items()
    }
    schemes["posix_local"] = local | {"platlib": local["purelib"]}
    preferred = scope["_get_preferred_schemes"]() | {"prefix": "posix_local"}
    scope.update(
        _get_preferred_schemes=preferred.copy, _CONFIG_VARS=None, _CONFIG_VARS_INITIALIZED=False
    )
    site.PREFIXES = ["/usr/local"]


def enter(settings: dict[str, Any]) -> None:
    if venv := settings["venv"]:
        vars(sys).update(executable=settings["executable"], prefix=venv, exec_prefix=venv)
        site.PREFIXES = [venv, *(site.PREFIXES if settings["has_system"] else ())]
    site.ENABLE_USER_SITE = settings["has_system"] and not sys.flags.no_user_site
    for folder, hooks in settings["folders"]:
        if folder not in sys.path:
            sys.path.append(folder)
        for name in hooks:
            site.addpackage(folder, name, None)
