"""Both files merged, through the line and group formats or as `#ifdef` blocks."""

import re
from collections.abc import Iterator

from anyshell.linediff.compare import Change
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.streams import decode, encode

from .formats import Report, change_letter
from .settings import LINE_KINDS

_CHARACTER = r"c'(?P<character>[^\\']|\\[0-7]{1,3})'"
_NUMBER = r"(?P<flags>[-'0]*)(?P<width>[0-9]*)(?:\.(?P<precision>[0-9]*))?(?P<base>[doxX])"
_IN_LINE = rf"(?s)%(?:[%lL]|{_CHARACTER}|{_NUMBER}(?P<name>n))"
_IN_GROUP = (
    rf"(?s)%(?:[%<=>]|{_CHARACTER}|{_NUMBER}(?P<name>[eflmnEFLMN])"
    r"|\((?P<left>[0-9]{1,18}|[eflmnEFLMN])=(?P<right>[0-9]{1,18}|[eflmnEFLMN])\?)|."
)


def _expand(found: re.Match[str], numbers: dict[str, int]) -> str:
    """What the directives that both sorts of format have stand for."""
    if found["name"]:
        conversion = Conversion.parse(*found.group("flags", "width", "precision", "base"))
        return conversion.integer(numbers[found["name"]])
    if character := found["character"]:
        return character if len(character) == 1 else decode(bytes([int(character[1:], 8) & 255]))
    return found[0][-1]


class Merged:
    def __init__(self, report: Report) -> None:
        self._report = report
        given = dict(report.settings.options)
        if (name := given.get("ifdef")) is not None:
            name = name.replace("%", "%%")
            given["old-group-format"] = f"#ifndef {name}\n%<#endif /* ! {name} */\n"
            given["new-group-format"] = f"#ifdef {name}\n%>#endif /* {name} */\n"
            given["changed-group-format"] = (
                f"#ifndef {name}\n%<#else /* {name} */\n%>#endif /* {name} */\n"
            )
        default = given.get("line-format", "%l\n")
        self._line = {kind: given.get(f"{kind}-line-format", default) for kind in LINE_KINDS}
        changed = given.get("changed-group-format")
        old = given.get("old-group-format", "%<" if changed is None else changed)
        new = given.get("new-group-format", "%>" if changed is None else changed)
        self._group = {b"d": old, b"a": new, b"c": old + new if changed is None else changed}
        self._unchanged = given.get("unchanged-group-format", "%=")

    def __iter__(self) -> Iterator[bytes]:
        report = self._report
        x = y = 0
        for change in report.significant:
            if x < change.old_start or y < change.new_start:
                yield self._format(
                    self._unchanged, Change(x, change.old_start, y, change.new_start)
                )
            yield self._format(self._group[change_letter(change)], change)
            x, y = change.old_end, change.new_end
        if x < len(report.old) or y < len(report.new):
            yield self._format(self._unchanged, Change(x, len(report.old), y, len(report.new)))

    def _format(self, template: str, group: Change) -> bytes:
        numbers: dict[str, int] = {}
        for names, (start, end) in (("eflmn", group[:2]), ("EFLMN", group[2:])):
            numbers.update(zip(names, (start, start + 1, end, end + 1, end - start), strict=True))
        parts = []
        branches: list[tuple[bool, str]] = []  # whether each is taken, and what ends it
        for found in re.finditer(_IN_GROUP, template):
            if found["left"]:
                left, right = (
                    numbers[word] if word in numbers else int(word)
                    for word in found.group("left", "right")
                )
                branches.append((left == right, ":"))
            elif branches and found[0] == branches[-1][1]:
                taken, closer = branches.pop()
                branches += [(not taken, ")")] * (closer == ":")
            elif all(taken for taken, _ in branches):
                kind = {"%<": "old", "%=": "unchanged", "%>": "new"}.get(found[0])
                parts.append(self._lines(kind, group) if kind else _expand(found, numbers))
        return encode("".join(parts))

    def _lines(self, kind: str, group: Change) -> str:
        report, template = self._report, self._line[kind]
        lines, (start, end) = (report.new, group[2:]) if kind == "new" else (report.old, group[:2])
        expands = "expand-tabs" in report.settings.options

        def replace(found: re.Match[str]) -> str:
            if found[0] not in ("%l", "%L"):
                return _expand(found, {"n": number})
            text = decode(report.settings.expand_tabs(line) if expands else line)
            return text if found[0] == "%L" else text.removesuffix("\n")

        parts = []
        for number, line in enumerate(lines[start:end], start + 1):  # noqa: B007 - `replace` reads them
            parts.append(re.sub(_IN_LINE, replace, template))
        return "".join(parts)
