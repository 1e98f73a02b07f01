"""The notation for choosing columns: `a,2,-1`, `a:c`, `!id`, `dim_*`, `"x:y"`, `name[1]`."""

import re

from anyshell.virtual.kernel import Failure

_NAME = r'(?:"(?:[^"]|"")*+"|[^,:"\[]*+)(?:\[-?\d{1,9}\])?'
_ITEM = re.compile(rf"({_NAME})(?:(:)({_NAME}))?(?:,|\Z)")


def likely_cause(name: str, header: list[str]) -> str:
    """Why a column is not among these, as a line to add to the message."""
    for each in header:
        if each.strip().casefold() == name.strip().casefold():
            return f"\nThere is '{each}': letter case and spaces count."
    for separator, flag in ((";", "';'"), ("\t", "'\\t'"), ("|", "'|'"), (",", ",")):
        if any(name in map(str.strip, each.replace('"', "").split(separator)) for each in header):
            return f"\nThe file seems to have another separator: try -d {flag}."
    if any("\0" in each for each in header):
        return "\nThe file seems to be UTF-16: try iconv -f utf-16 -t utf-8 first."
    if sum(map(bool, header)) == 1 or (len(header) > 2 and not all(header[1:])):
        return f"\nIf the first row, '{header[0][:60]}', is a title, skip it with tail -n +2."
    return f"\nThe columns are: {', '.join(header[:20])}{', ...' * (len(header) > 20)}."


def _column(text: str, header: list[str]) -> int:
    if re.fullmatch(r"-?[0-9]{1,9}", text):
        if not -len(header) <= int(text) < len(header):
            raise Failure(
                f"Selector index {text} is out of bounds. Index must be between"
                f" {-len(header)} and {len(header) - 1}."
            )
        return int(text) % len(header)
    name, occurrence = text, 0
    if text.endswith("]") and "[" in text:
        name, _, number = text[:-1].rpartition("[")
        occurrence = int(number)
    if name.startswith('"'):
        name = name[1:-1].replace('""', '"')
    found = [at for at, each in enumerate(header) if each == name]
    if not found:
        raise Failure(
            f"Selector name '{name}' does not exist as a named header in the given CSV data."
            + likely_cause(name, header)
        )
    if not -len(found) <= occurrence < len(found):
        raise Failure(f"Selector index '{occurrence}' for name '{name}' is out of bounds.")
    return found[occurrence]


def _by_affix(text: str, header: list[str]) -> list[int]:
    prefix, _, suffix = text.partition("*")
    found = [at for at, x in enumerate(header) if x.startswith(prefix) and x.endswith(suffix)]
    if not found and text != "*":
        raise Failure(f"Selection '{text}' selected nothing.")
    return found


def select_columns(selection: str, header: list[str]) -> list[int]:
    chosen: list[int] = []
    position = int(selection.startswith("!"))
    while position < len(selection):
        if not (item := _ITEM.match(selection, position)):
            raise Failure(f"Could not parse the selection '{selection}'.")
        position, (first, colon, last) = item.end(), item.groups()
        if colon:
            start = _column(first, header) if first else 0
            stop = _column(last, header) if last else len(header) - 1
            step = 1 if start <= stop else -1
            chosen += range(start, stop + step, step) if header else ()
        elif "*" in first and not first.startswith('"'):
            chosen += _by_affix(first, header)
        else:
            chosen.append(_column(first, header))
    if selection.startswith("!"):
        return [at for at in range(len(header)) if at not in chosen]
    return chosen
