"""What the options of `ls` come to, where several of them set one thing."""

from __future__ import annotations

from collections.abc import Mapping

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.quoting import curly_quote

_WHEN = dict.fromkeys(("", "always", "yes", "force"), "always")
_WHEN |= dict.fromkeys(("never", "no", "none"), "never")
_WHEN |= dict.fromkeys(("auto", "tty", "if-tty"), "auto")
_STYLES = (
    "literal shell shell-always shell-escape shell-escape-always c c-maybe escape locale clocale"
)


def _words(text: str, **synonyms: str) -> dict[str, str]:
    return {word: word for word in text.split()} | synonyms


_CHOICES = {
    "format": (
        "layout",
        {"verbose": "long", **_words("long commas", horizontal="across")}
        | _words("across vertical single-column"),
    ),
    "sort": ("order", _words("none time size extension version width")),
    "time": (
        "time",
        _words("atime ctime birth", access="atime", use="atime", status="ctime", creation="birth"),
    ),
    "indicator-style": ("indicators", _words("none slash file-type classify")),
    "quoting-style": ("quoting", _words(_STYLES)),
}
_EFFECTS: dict[str, dict[str, str]] = {
    **{key: {"layout": "long"} for key in ("l", "g", "o", "numeric-uid-gid")},
    "full-time": {"layout": "long", "time_style": "full-iso"},
    "C": {"layout": "vertical"},
    "x": {"layout": "across"},
    "m": {"layout": "commas"},
    "t": {"order": "time"},
    "S": {"order": "size"},
    "X": {"order": "extension"},
    "v": {"order": "version"},
    "U": {"order": "none"},
    "f": {"order": "none", "shown": "all"},
    "all": {"shown": "all"},
    "almost-all": {"shown": "almost-all"},
    "c": {"time": "ctime"},
    "u": {"time": "atime"},
    "p": {"indicators": "slash"},
    "file-type": {"indicators": "file-type"},
    "escape": {"quoting": "escape"},
    "literal": {"quoting": "literal"},
    "quote-name": {"quoting": "c"},
    "hide-control-chars": {"controls": "hidden"},
    "show-control-chars": {"controls": "shown"},
    "zero": {"quoting": "literal", "controls": "shown", "end": "\0"},
    "dereference": {"follows": "all"},
    "dereference-command-line": {"follows": "operands"},
    "dereference-command-line-symlink-to-dir": {"follows": "directories"},
}


class Settings:
    layout = "single-column"
    order = shown = follows = quoting = time_style = ""
    time = "mtime"
    indicators = "none"
    controls = "shown"
    end = "\n"
    colored = blocks = False

    def __init__(self, options: Options, environment: Mapping[str, str], layout: str) -> None:
        self.options = options
        self.environment = environment
        self.layout = layout
        for key, value in options.ordered:
            if key:
                self._apply(key, value)
        self.line_width = self._number("width", "COLUMNS", 80, "line width")
        self.tab = self._number("tabsize", "TABSIZE", 8, "tab size")
        long = self.layout == "long"
        self.order = self.order or ("name" if long or self.time == "mtime" else "time")
        if not self.follows:
            keeps_links = long or self.indicators == "classify" or "directory" in options
            self.follows = "none" if keeps_links else "directories"
        if not self.quoting:
            inherited = environment.get("QUOTING_STYLE", "")
            usual = "literal" if layout == "single-column" else "escape"
            self.quoting = inherited if inherited and inherited in _STYLES.split() else usual

    @property
    def time_field(self) -> str:
        """The attribute that is shown, and sorted by, as the time."""
        return "st_ctime_ns" if self.time == "birth" else f"st_{self.time}_ns"

    def _apply(self, key: str, value: str) -> None:
        if effect := _EFFECTS.get(key):
            vars(self).update(effect)
        if key in _CHOICES:
            name, choices = _CHOICES[key]
            setattr(self, name, Options({key: value}).choice(key, choices))
        elif key in ("1", "zero") and self.layout != "long":
            self.layout = "single-column"
        elif key == "f":
            self.layout = "single-column" if self.layout == "long" else self.layout
            self.colored = self.blocks = False
        elif key == "size":
            self.blocks = True
        elif key == "time-style":
            self.time_style = value
        elif key in ("classify", "color"):
            always = Options({key: value}).choice(key, _WHEN) == "always"
            if key == "color":
                self.colored = always
            elif always:
                self.indicators = "classify"

    def _number(self, key: str, variable: str, default: int, what: str) -> int:
        text = self.options.get(key)
        if text is None:
            text = self.environment.get(variable, "")
        elif not (text.isascii() and text.isdigit()):
            raise Failure(f"invalid {what}: {curly_quote(text)}", 2)
        return int(text[:18]) if text.isascii() and text.isdigit() else default
