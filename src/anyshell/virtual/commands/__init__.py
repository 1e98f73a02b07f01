"""The programs in `/usr/bin`. Each group lists its own, and none is imported until it runs."""

from . import archives, changes, data, files, languages, search, system, text, web

PROGRAMS = {
    name: f"{group.__name__}.{target}"
    for group in (archives, changes, data, files, languages, search, system, text, web)
    for name, target in group.PROGRAMS.items()
}
