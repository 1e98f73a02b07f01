"""The placeholders of `--format`."""

from __future__ import annotations

import re
from collections.abc import Callable
from textwrap import wrap

from anyshell.gitformat import Person
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.streams import decode

from ..core.arguments import Arguments
from ..core.colors import RESET, escape_for, painted
from ..core.dates import date_style
from ..core.errors import Fatal, Unsupported
from ..core.messages import file_name_of, subject_and_body, subject_of, trailers_of
from .describing import described
from .labels import Decorations, Notes
from .people import Mailmap
from .pretty import Shown, Style

Field = Callable[[Shown], str]
_PLACEHOLDER = re.compile(
    r"%([-+ ]?)(x[0-9a-fA-F]{2}|C(?:red|green|blue|reset|\([^)]*\))|w\([0-9, ]{0,20}\)"
    r"|(?:<|>>?|><)\|?\(\s*[0-9]{1,5}\s*(?:,\s*[lm]?trunc)?\)|\((?:trailers|describe)[^)]*\)"
    r"|[ac][nNeElLdDrtiIsh]|g[dDnNeEs]|G[?GSKFPT]|[HhTtPpdDSesfbBNmn%])"
)
_DATES = {
    "D": "rfc",
    "r": "relative",
    "t": "unix",
    "i": "iso",
    "I": "iso-strict",
    "s": "short",
    "h": "human",
}
_ESCAPE = re.compile("\033\\[[0-9;]*m")


def _width(text: str) -> int:
    return display_width(_ESCAPE.sub("", text))


def _padded(text: str, how: str, before: str) -> str:
    side, _, rest = how[:-1].partition("(")
    number, _, cut = rest.replace(" ", "").partition(",")
    width = int(number) - (_width(before.rpartition("\n")[2]) if side.endswith("|") else 0)
    spare = width - _width(text)
    if spare < 0 and cut:
        kept = max(0, width - 2)
        head = {"trunc": kept, "ltrunc": 0, "mtrunc": width // 2 - 1}[cut]
        return text[:head] + ".." + text[len(text) - (kept - head) :]
    left = 0 if side[0] == "<" else spare // 2 if side[:2] == "><" else spare
    return " " * left + text + " " * (spare - left)


def wrapped(text: str, width: int, first: int, rest: int) -> str:
    lines = []
    for number, line in enumerate(text.split("\n")):
        indent = " " * (rest if number else first)
        if not (width and line):
            lines.append(indent + line if line else "")
            continue
        lines += wrap(
            line,
            width,
            initial_indent=indent,
            subsequent_indent=" " * rest,
            expand_tabs=False,
            replace_whitespace=False,
            break_long_words=False,
            break_on_hyphens=False,
        )
    return "\n".join(lines)


def trailers_text(message: str, words: str) -> str:
    """For `%(trailers:WORDS)`."""
    options = [word.partition("=") for word in words.split(",") if word]
    given = {
        name: re.sub("%x(..)|%n", lambda it: chr(int(it[1] or "a", 16)), value)
        for name, _, value in options
    }
    keys = {value.lower().rstrip(":") for name, _, value in options if name == "key"}
    lines = []
    for key, value in trailers_of(message):
        if not keys or key.lower() in keys:
            value = re.sub(r"\n\s+", " ", value) if "unfold" in given else value
            both = key + given.get("key_value_separator", ": ") + value
            lines.append(value if "valueonly" in given else key if "keyonly" in given else both)
    return (
        given["separator"].join(lines)
        if "separator" in given
        else "".join(f"{it}\n" for it in lines)
    )


class Template:
    def __init__(self, style: Style) -> None:
        self._style = style
        self._auto = False
        self._steps: list[tuple[str, str, Field]] = []
        pieces = _PLACEHOLDER.split(style.template)
        self._end = pieces.pop()
        for text, sign, name in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            self._steps.append(
                (text, sign + name if sign or name[0] in "<>wC" else "", self._field(name))
            )
        self._is_plain = not any(how and how[0] != "C" for _, how, _ in self._steps)

    def _of_person(self, person: Callable[[Shown], Person], letter: str) -> Field:
        style = self._style
        if letter == "d" or letter in _DATES:
            date = date_style(_DATES[letter], style.git.env) if letter in _DATES else style.date
            return lambda shown: date(person(shown))
        proper = style.git.the(Mailmap) if letter.isupper() else lambda person: person
        if letter in "lL":
            return lambda shown: proper(person(shown)).email.partition("@")[0]
        return lambda shown: proper(person(shown))[letter in "eE"]  # type: ignore[return-value]

    def _color(self, name: str) -> str:
        color, description = self._style.color, name.strip("()")
        self._auto = color and description == "auto"
        if description == "auto":
            return RESET * (color and bool(self._steps))
        wanted = color or description.startswith("always,")
        return escape_for(description.removeprefix("auto,").removeprefix("always,")) * wanted

    def _field(self, name: str) -> Field:
        style, git, auto = self._style, self._style.git, self._auto
        if name[0] in "xC<>wn%":
            text = (
                decode(bytes.fromhex(name[1:]))
                if name[0] == "x"
                else {"n": "\n", "%": "%"}.get(name, "")
            )
            text = self._color(name[1:]) if name[0] == "C" else text
            return lambda _: text
        if name[0] in "ac":
            is_author = name[0] == "a"
            return self._of_person(
                lambda it: it.commit.author if is_author else it.commit.committer, name[1]
            )
        if name[0] == "g":
            if name[1] in "dD":
                return lambda it: (
                    style.selector(it.logged, short=name[1] == "d") if it.logged else ""
                )
            if name[1] == "s":
                return lambda it: it.logged.entry.message if it.logged else ""
            return lambda it: str(it.logged.entry.who[name[1] in "eE"]) if it.logged else ""
        if name[0] == "G":
            return lambda shown: self._signature(shown, name[1])
        if name.startswith("(trailers"):
            return lambda shown: trailers_text(shown.commit.message, name[10:-1])
        if name[0] == "(":
            return lambda shown: self._description(shown, name[10:-1])
        fields: dict[str, Field] = {
            "H": lambda it: painted(it.commit.oid, "yellow", auto),
            "h": lambda it: painted(git.short(it.commit.oid, style.length), "yellow", auto),
            "T": lambda it: it.commit.tree,
            "t": lambda it: git.short(it.commit.tree, style.length),
            "P": lambda it: " ".join(it.parents),
            "p": lambda it: " ".join(git.short(oid, style.length) for oid in it.parents),
            "d": lambda it: git.the(Decorations).of(
                it.commit.oid, full=style.full_names, color=auto
            ),
            "D": lambda it: git.the(Decorations).of(
                it.commit.oid, wrap=False, full=style.full_names, color=auto
            ),
            "S": lambda it: it.source,
            "e": lambda it: it.commit.encoding,
            "s": lambda it: subject_of(it.commit.message),
            "f": lambda it: file_name_of(it.commit.message.lstrip("\n").partition("\n")[0]),
            "b": lambda it: subject_and_body(it.commit.message)[1],
            "B": lambda it: it.commit.message,
            "N": lambda it: git.the(Notes).of(it.commit.oid),
            "m": lambda it: it.mark or ">",
        }
        return fields[name]

    def _description(self, shown: Shown, words: str) -> str:
        given = Arguments.of()
        given.ordered = [word.partition("=")[::2] for word in words.split(",") if word]
        given.update(given.ordered)
        try:
            return described(self._style.git, given, shown.commit.oid)
        except Fatal:
            return ""

    @staticmethod
    def _signature(shown: Shown, letter: str) -> str:
        if b"\ngpgsig " in shown.commit.data.partition(b"\n\n")[0]:
            raise Unsupported("checking a signature")
        return {"?": "N", "T": "undefined"}.get(letter, "")

    def __call__(self, shown: Shown) -> str:
        if self._is_plain:
            return "".join([text + field(shown) for text, _, field in self._steps]) + self._end
        done, text, padding, wrapping = "", "", "", [0, 0, 0]
        for literal, how, field in self._steps:
            text += literal
            value = field(shown)
            if how[:1] == "w":
                done, text = done + wrapped(text, *wrapping), ""
                wrapping = [
                    min(int(it.strip() or 0), 9999) for it in f"{how[2:-1]},,".split(",")[:3]
                ]
            elif how[:1] in ("<", ">"):
                padding = how
            elif padding and how[:1] != "C":
                value, padding = _padded(value, padding, text), ""
            if how[:1] == "-" and not value:
                text = text.rstrip("\n")
            text += {"+": "\n", " ": " "}.get(how[:1], "") * bool(value) + value
        return done + wrapped(text + self._end, *wrapping)
