"""The parts of a commit's message, and tidying a new one."""

from __future__ import annotations

import re

_FIRST_PARAGRAPH = re.compile(r"(?:[ \t\r]*\n)*+((?:[ \t\r]*+[^\n]+(?:\n|\Z))*+)(?:[ \t\r]*\n)*+")
_TRAILER = re.compile(r"([-A-Za-z0-9]+)[ \t]*:[ \t]*(.*)", re.DOTALL)
SCISSORS = "# ------------------------ >8 ------------------------\n"


def subject_and_body(message: str) -> tuple[str, str]:
    found = _FIRST_PARAGRAPH.match(message)
    assert found is not None
    lines = found[1].removesuffix("\n").split("\n")
    return " ".join([line.rstrip(" \t\r") for line in lines]), message[found.end() :]


def subject_of(message: str) -> str:
    line, _, rest = message.partition("\n")
    is_whole = rest[:1] in ("", "\n") and (line := line.rstrip(" \t\r"))
    return line if is_whole else subject_and_body(message)[0]


def tidied(message: str, *, comments: bool = True) -> str:
    """Without spaces at the ends of lines, spare blank lines and, unless kept, `#` lines."""
    if not comments:
        message = re.sub(r"(?m)^#.*\n?", "", message.partition(SCISSORS)[0])
    text = "\n".join(line.rstrip(" \t\r") for line in message.split("\n")).strip("\n")
    return re.sub("\n{3,}", "\n\n", text) + "\n" if text else ""


def trailers_of(message: str) -> list[tuple[str, str]]:
    """The `Key: value` lines of the last paragraph, if that is what it mostly holds."""
    last = subject_and_body(message)[1].rstrip().rpartition("\n\n")[2]
    lines = re.split(r"\n(?![ \t])", last)
    found = [(it[1], it[2]) for it in map(_TRAILER.fullmatch, lines) if it]
    is_signed = re.search(r"(?m)^(Signed-off-by: |\(cherry picked from commit )", last)
    return found if len(found) * (4 if is_signed else 1) >= len(lines) else []


def with_trailer(message: str, line: str) -> str:
    message = message.rstrip("\n") + "\n"
    if message.endswith(f"\n{line}\n"):
        return message
    joins = trailers_of(message) or re.search(r"\n\(cherry picked from commit \w+\)\n$", message)
    return message + "\n" * (not joins) + line + "\n"


def file_name_of(subject: str) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9_.]+", re.sub(r"\.+", ".", subject))).rstrip(".-")
