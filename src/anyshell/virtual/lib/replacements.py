"""Replacement texts as Go and Rust write them."""

import re

from anyshell.virtual.patterns import Regex


def dollar_template(replacement: str, regex: Regex) -> list[str | int]:
    """`$1` and `${name}` stand for groups, an unknown one for nothing, and `$$` for `$`."""
    template: list[str | int] = []
    for at, piece in enumerate(re.split(r"\$(\$|\w+|\{\w+\})", replacement)):
        name = piece.strip("{}")
        group = int(name[:9]) if name.isdecimal() else regex.names.get(name)
        if at % 2 == 0 or piece == "$":
            template.append(piece)
        elif group is not None and group <= regex.groups:
            template.append(group)
    return template
