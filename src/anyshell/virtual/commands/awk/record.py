"""The current record. Its text and its fields are each worked out only when asked for."""

from collections.abc import Callable
from typing import Any

from .errors import Fatal
from .splitters import FIELD_GROWTH, Blanks, Splitter
from .values import LARGE_TEXT, Value, tag


class Record:
    __slots__ = (
        "_reserve",
        "_string",
        "fields",
        "joiner",
        "keeps_strings",
        "keeps_types",
        "splitter",
        "text",
    )

    def __init__(self, string: Callable[[Value], str], reserve: Callable[[int], None]) -> None:
        self.text: Any = ""  # None after a field has changed
        self.fields: list[Value] | None = None  # None until split
        self.splitter: Splitter = Blanks()
        self.joiner = " "
        self.keeps_strings = False  # whether to mark new text that looks like a number
        self.keeps_types = False  # for typeof()
        self._string = string
        self._reserve = reserve

    def split(self) -> list[Value]:
        if self.fields is None:
            if len(self.text) > LARGE_TEXT:
                self._reserve(len(self.text) * FIELD_GROWTH)
            self.fields = self.splitter.split(self.text)
        return self.fields

    def join(self) -> str:
        if self.text is None:
            fields = self.fields or []
            if len(self.joiner) > 8:
                self._reserve(len(fields) * len(self.joiner))
            try:
                self.text = self.joiner.join(fields)
            except TypeError:
                texts = [item if type(item) is str else self._string(item) for item in fields]
                self.text = self.joiner.join(texts)
            if self.keeps_strings:
                self.text = tag(self.text)
        text: str = self.text
        return text

    def get(self, index: int) -> Value:
        if index > 0:
            fields = self.split()
            return fields[index - 1] if index <= len(fields) else ""
        if index < 0:
            raise Fatal(f"attempt to access field {index}")
        return self.join()

    def set_text(self, text: str) -> None:
        self.text = text
        self.fields = None

    def set(self, index: int, value: Value) -> None:
        if index > 0:
            fields = self.fields or self.split()
            if index > len(fields):
                self.resize(index)
            # Digits stand for an integer just as well, and can be joined as they are.
            whole = type(value) is float and value.is_integer() and not self.keeps_types
            fields[index - 1] = str(int(value)) if whole else value
            self.text = None
        elif index:
            raise Fatal(f"attempt to access field {index}")
        else:
            self.set_text(self._string(value))

    def reach(self, index: int) -> None:
        """Merely naming a field as a target makes NF that large. The text stays as it is."""
        if index > 0 and index > len(self.split()):
            text = self.text
            self.resize(index)
            self.text = text

    def resize(self, count: int) -> None:
        if count < 0:
            raise Fatal("NF set to negative value")
        self._reserve(count * 8)
        fields = self.split()
        fields[count:] = [""] * (count - len(fields))
        self.text = None
