"""Makes `setlocale` refuse the locales that are not here. The C library would take any name."""

import _locale
import os
from typing import Any

_CATEGORIES = ("LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES")
_KNOWN = ("C", "POSIX", "C.UTF-8", "C.UTF8", "C.utf8", "C.utf-8")

_chosen = dict.fromkeys(_CATEGORIES, "C") | {"LC_CTYPE": "C.UTF-8"}
_names = {getattr(_locale, name): (name,) for name in _CATEGORIES} | {_locale.LC_ALL: _CATEGORIES}
_scope: dict[str, Any] = vars(_locale)


def _wanted(category: str, locale: str) -> str:
    if "=" in locale:
        parts = (part.partition("=") for part in locale.split(";"))
        return next((value for name, _, value in parts if name == category), "")
    settings = map(os.environ.get, ("LC_ALL", category, "LANG"))
    return locale or next(filter(None, settings), "C")


def setlocale(category: int, locale: str | None = None, /) -> str:
    names = _names.get(category, ())
    new = {} if locale is None else {name: _wanted(name, locale) for name in names}
    if not names or any(value not in _KNOWN for value in new.values()):
        raise _scope["Error"]("unsupported locale setting")
    _chosen.update({name: value.replace("POSIX", "C") for name, value in new.items()})
    if len({_chosen[name] for name in names}) == 1:
        return _chosen[names[0]]
    return ";".join(f"{name}={value}" for name, value in _chosen.items())


def install() -> None:
    _scope["setlocale"] = setlocale
