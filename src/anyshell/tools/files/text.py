"""A text file as it was saved: its encoding, byte-order mark and line ends."""

from __future__ import annotations

import codecs
from functools import cached_property
from io import BytesIO
from itertools import filterfalse, islice

from anyshell.tools.schema import ToolError

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
BYTE_ORDER_MARKS = tuple(_MARKS)
_LINES_SAMPLED = 2000
# With the detector's rarer encodings too, nearly every Western file would be in doubt.
_IN_USE = [
    *("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "ascii"),
    *(f"cp{number}" for number in (866, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{number}" for number in (1, 2, 5, 7)),
    *("koi8-r", "koi8-u", "gb18030", "big5hkscs", "euc_jis_2004"),
]


def codec_named(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ToolError(f"{name!r} is not an encoding; try utf-8, utf-16 or cp1252") from None
    return codecs.lookup(name).name


def _candidates(content: bytes) -> list[str]:
    """The encodings that fit about as well as the best, which is first. Empty if it is binary."""
    text = content.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - content.count("\ufffd".encode()) if "\ufffd" in text else 0
    if "\0" not in text:
        # A few stray bytes do not make UTF-8 into something else.
        if not damaged or 3 * damaged <= len(text) - len(text.encode("ascii", "ignore")):
            return ["utf-8"]
        lines = BytesIO(content)  # a declaration is in the first two; other ASCII says nothing
        content = b"".join(
            [*islice(lines, 2), *islice(filterfalse(bytes.isascii, lines), _LINES_SAMPLED)]
        )
    import chardet

    found = chardet.detect_all(
        content,
        ignore_threshold=True,
        include_encodings=_IN_USE,
        compat_names=False,
    )
    # In a close race, the encoding that most such files have goes first.
    found.sort(key=lambda it: -it["confidence"] * (1.25 if it["encoding"] == "cp1252" else 1))
    best = found[0]["confidence"]
    enough = best * 0.6 if best >= 0.01 else 0
    names = [it["encoding"] for it in found if it["encoding"] and it["confidence"] >= enough]
    # The detector knows GBK by its superset, whose extra characters GBK's readers cannot show.
    is_gbk = "gb18030" in names and "\ufffd" not in content.decode("gbk", "replace")
    return ["gbk" if name == "gb18030" and is_gbk else codec_named(name) for name in names]


class TextFile:
    def __init__(self, content: bytes, encoding: str | None = None) -> None:
        """`encoding` is what the model says that it is. A byte-order mark says more."""
        self.mark = next(filter(content.startswith, _MARKS), b"")
        self._body = content[len(self.mark) :]
        given = encoding and codec_named(encoding).removesuffix("-sig")
        if given in ("utf-16", "utf-32"):
            given += "-le"
        names = [_MARKS[self.mark]] if self.mark else [given] if given else _candidates(content)
        if given and not self.mark and "\ufffd" in content.decode(given, "replace"):
            names += _candidates(content)  # models name UTF-8 out of habit
        self.encoding, *self._rivals = names or ["utf-8"]

    @property
    def _errors(self) -> str:
        return "surrogatepass" if self.encoding[:6] in ("utf-16", "utf-32") else "surrogateescape"

    @cached_property
    def text(self) -> str:
        """Without the mark. An undecodable byte is a lone surrogate, and so is kept."""
        return self._read_as(self.encoding)

    def _read_as(self, encoding: str) -> str:
        try:
            return self._body.decode(encoding, self._errors)
        except UnicodeError:
            return self._body.decode(encoding, "replace")  # to read; `changed` refuses it

    @cached_property
    def newline(self) -> str:
        """How most of its lines end."""
        text = self.text
        if "\r" not in text:
            return "\n"
        if "\n" not in text:
            return "\r"
        return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"

    @cached_property
    def doubt(self) -> str:
        """Says so if another likely encoding would read it differently."""
        others = [it for it in self._rivals if self._read_as(it) != self.text]
        if not others:
            return ""
        return (
            f"The encoding is not certain: it is read as {self.encoding}, but may be {others[0]}."
        )

    def changed(self, text: str) -> bytes:
        """The file with this text, which is an edit of its own."""
        if self.encoding != "utf-8" and self.text.encode(self.encoding, self._errors) != self._body:
            raise ToolError(
                f"the file is not plain {self.encoding}, so an edit would change other bytes too; "
                "nothing was changed. Name its 'encoding', or convert it with iconv."
            )
        return self.replaced(text)

    def replaced(self, text: str) -> bytes:
        """This text, saved in the file's encoding."""
        try:
            body = text.encode(self.encoding, self._errors)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"the file's encoding, {self.encoding}, has no {text[error.start]!r}, so nothing "
                "was changed. Leave it out, or convert the file with iconv first."
            ) from None
        # What the file already holds goes back as the same bytes, whichever encoding it has.
        added = "".join(set(text) - set(self.text)) if self._rivals else ""
        for rival in self._rivals:
            if added.encode(rival, "replace") != added.encode(self.encoding, "replace"):
                raise ToolError(
                    f"it is not certain whether the file is {self.encoding} or {rival}, which "
                    "store the new text differently, so nothing was changed. Name its "
                    "'encoding'."
                )
        return self.mark + body

    def conventions(self) -> str:
        """How it differs from plain UTF-8 with LF, as a phrase."""
        kept = [self.encoding] * (self.encoding != "utf-8") + ["byte-order mark"] * bool(self.mark)
        kept += {"\r\n": ["CRLF line ends"], "\r": ["CR line ends"]}.get(self.newline, [])
        return ", ".join(kept)
