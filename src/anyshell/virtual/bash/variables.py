"""Variables: their values, attributes and scopes.

Only the visible binding of each name is in the tables. A function's frame keeps the bindings that
its locals hide, so reading a variable is one look-up, and a subshell copies three small dicts.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from anyshell.virtual.lib.characters import tolower, toupper

from .arrays import Array, Associative, Indexed
from .faults import Abandon, ArithmeticFault, Refused

EXPORT, READONLY, INTEGER, LOWER, UPPER, CAPITAL, TRACE = 1, 2, 4, 8, 16, 32, 64
INDEXED, ASSOCIATIVE, NAMEREF, DYNAMIC = 128, 256, 512, 1024
ARRAY = INDEXED | ASSOCIATIVE
_CONVERTS = INTEGER | LOWER | UPPER | CAPITAL
LETTERS = {
    "a": INDEXED,
    "A": ASSOCIATIVE,
    "i": INTEGER,
    "n": NAMEREF,
    "r": READONLY,
    "t": TRACE,
    "x": EXPORT,
    "c": CAPITAL,
    "l": LOWER,
    "u": UPPER,
}
LARGE = 1 << 16
"""A value of this many characters is worth asking the budget about."""
_MAX_REFERENCES = 8
_BYTES_AN_ELEMENT = 64

Binding = tuple[str | int | None, int, Array | str | None] | None
"""A name's value, attributes and array or target, or None if it was not declared."""


def is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii()


class Subscript:
    """What stands between brackets. It is compiled when the array shows which kind it is."""

    __slots__ = ("index", "key", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.index: Callable[[Any], int] | None = None
        self.key: Callable[[Any], str] | None = None


class Frame:
    """A running function or sourced file, with the `source` that its code came from.

    One without a name holds the assignments before a command, and `source` is that command.
    """

    __slots__ = ("argv", "cleanups", "hidden", "line", "name", "parent", "source")

    def __init__(self, parent: Frame | None, argv: Sequence[str], source: str, line: int) -> None:
        self.parent = parent
        self.argv = argv
        self.name = argv[0]
        self.source = source
        self.line = line
        self.hidden: dict[str, Binding] = {}
        self.cleanups: tuple[Callable[[Any], object], ...] = ()
        """What a function's return has to undo, besides its locals."""

    def copy(self) -> Frame:
        other = type(self)(self.parent, self.argv, self.source, self.line)
        other.hidden = self.hidden.copy()
        return other


class FunctionFrame(Frame):
    __slots__ = ()


class Everything:
    def __contains__(self, name: object) -> bool:
        return True


class Variables:
    values: dict[str, str | int | None]
    """Scalars, kept as numbers where arithmetic made them. Any other declared name has None."""
    flags: dict[str, int]
    others: dict[str, Array | str]
    """Arrays, and the targets of namerefs."""
    guarded: Container[str]
    """The names that must go through `assign`. Any other may be stored straight into `values`."""
    exported: dict[str, str] | None
    """The environment, until something in it changes."""
    frame: Frame | None
    token: object
    options: frozenset[str]
    refers_to_lists = False
    """Whether a nameref has ever led to `array[@]`, so that `"$name"` may be many fields."""

    def error(self, message: str) -> None:
        raise NotImplementedError

    def reserve(self, size: int) -> None:
        raise NotImplementedError

    def reserve_joined(self, texts: Sequence[str]) -> None:
        raise NotImplementedError

    def evaluate(self, expression: str) -> int:
        raise NotImplementedError

    def compile_subscript(self, subscript: Subscript, associative: bool) -> Callable[[Any], Any]:
        raise NotImplementedError

    def split_reference(self, text: str) -> tuple[str, Subscript | None] | None:
        """The name and subscript in `name` or `name[subscript]`, or None for any other text."""
        raise NotImplementedError

    def dynamic(self, name: str) -> Array | str | None:
        raise NotImplementedError

    def assign_dynamic(self, name: str, value: str, key: int | str | None) -> None:
        raise NotImplementedError

    # Reading

    def resolve(self, name: str) -> str:
        """Where namerefs lead: a name, perhaps with a subscript, or "" if in a circle."""
        start = name
        for _ in range(_MAX_REFERENCES + 1):
            target = self.others.get(name)
            if type(target) is not str:
                return name
            name = target
        self.error(f"warning: {start}: circular name reference")
        return ""

    def get(self, name: str) -> str | None:
        value = self.values.get(name)
        if value is not None:
            return str(value)
        flags = self.flags.get(name)
        if not flags:
            return None
        other = self.dynamic(name) if flags & DYNAMIC else self.others.get(name)
        if isinstance(other, Array):
            return other.items.get(other.first)
        if other is None or flags & DYNAMIC:
            return other
        target = self.resolve(name)
        return self.get_reference(target) if "[" in target else self.get(target)

    def get_reference(self, text: str) -> str | None:
        name, subscript = self.split_reference(text) or ("", None)
        if subscript is None:
            return self.get(name)
        if subscript.text in ("@", "*"):
            ifs = self.get("IFS") if subscript.text == "*" else None
            joiner = " " if ifs is None else ifs[:1]
            return joiner.join(values) if (values := self.elements(name)) else None
        return self.item(name, self.key_of(name, subscript))

    def array(self, name: str) -> Array | None:
        other = self.others.get(name)
        if isinstance(other, str):
            other = self.others.get(name := self.resolve(name))
        if other is None and self.flags.get(name, 0) & DYNAMIC:
            other = self.dynamic(name)
        return other if isinstance(other, Array) else None

    def elements(self, name: str) -> list[str]:
        array = self.array(name)
        if array is not None:
            return array.values()
        value = self._as_element(name)
        return [] if value is None else [value]

    def _as_element(self, name: str) -> str | None:
        """A scalar counts as an array of one, but a nameref to an element does not."""
        return None if name in self.others and "[" in self.resolve(name) else self.get(name)

    def attributes(self, name: str) -> int:
        """Those of the variable that `name` leads to."""
        flags = self.flags.get(name, 0)
        return self.flags.get(self.resolve(name), 0) if flags & NAMEREF else flags

    def key_of(self, name: str, subscript: Subscript) -> Any:
        """Evaluates a subscript. An index is counted from the end; still negative, it is bad."""
        flags = self.flags.get(name, 0)
        if (self.attributes(name) if flags & NAMEREF else flags) & ASSOCIATIVE:
            return (subscript.key or self.compile_subscript(subscript, True))(self)
        index = (subscript.index or self.compile_subscript(subscript, False))(self)
        if index < 0:
            array = self.array(name)
            if isinstance(array, Indexed):
                index += array.end
        return index

    def item(self, name: str, key: Any) -> str | None:
        array = self.others.get(name)
        if not isinstance(array, Array):
            array = self.array(name)
        value = array.items.get(key) if array else self._as_element(name) if key == 0 else None
        if value is None and (key == "" or (type(key) is int and key < 0)):
            self.error(f"{name}: bad array subscript")
        return value

    def is_set(self, text: str) -> bool:
        """As `test -v`."""
        name, subscript = self.split_reference(text) or ("", None)
        if subscript is None:
            return self.get(name) is not None
        if subscript.text in ("@", "*") and not self.attributes(name) & ASSOCIATIVE:
            return bool(self.elements(name))
        return self.item(name, self.key_of(name, subscript)) is not None

    def names(self) -> list[str]:
        """Of every declared variable, sorted."""
        return sorted(filter(is_name, self.values.keys() | self.flags.keys()))

    def has_value(self, name: str) -> bool:
        if self.values.get(name) is not None or name in self.others:
            return True
        return bool(self.flags.get(name, 0) & DYNAMIC) and self.dynamic(name) is not None

    # Assigning

    def refuse(self, message: str) -> Refused:
        self.error(message)
        return Refused()

    def _converted(self, flags: int, value: str, old: str | None) -> str:
        """The value as the attributes make it. `old` is what it is appended to."""
        if flags & INTEGER:
            try:
                return str(self.evaluate(f"({old})+({value or 0})" if old else value))
            except ArithmeticFault as fault:
                self.error(str(fault))
                raise Abandon from None
        if old:
            if len(old) + len(value) > LARGE:
                self.reserve_joined((old, value))
            value = old + value
        if flags & _CONVERTS:
            value = toupper(value) if flags & UPPER else tolower(value)
        return toupper(value[:1]) + value[1:] if flags & CAPITAL else value

    def _target(self, name: str) -> str:
        """The name or element that an assignment to `name` changes, which is not read-only."""
        if self.flags.get(name, 0) & NAMEREF and not (name := self.resolve(name)):
            raise Refused
        if self.flags.get(name, 0) & READONLY:
            raise self.refuse(f"{name}: readonly variable")
        return name

    def assign(self, name: str, value: str, append: bool = False) -> None:
        if not append and name not in self.guarded:
            self.values[name] = value
            return
        flags = self.flags.get(name, 0)
        if flags & (NAMEREF | READONLY):
            name = self._target(name)
            flags = self.flags.get(name, 0)
            if "[" in name:
                self.assign_reference(name, value, append)
                return
        if flags & (ARRAY | NAMEREF | DYNAMIC):
            if flags & ARRAY:
                self.assign_item(name, "0" if flags & ASSOCIATIVE else 0, value, append)
            elif flags & DYNAMIC:
                self.assign_dynamic(name, self._converted(flags, value, None), None)
            elif self.split_reference(value) is None:
                raise self.refuse(f"`{value}': not a valid identifier")
            else:
                self.point(name, value)
            return
        if append or flags & _CONVERTS:
            value = self._converted(flags, value, self.get(name) if append else None)
        self.values[name] = value
        if self.guarded is not self.flags:
            flags = self.flags[name] = flags | EXPORT
        if flags & EXPORT:
            self.exported = None

    def point(self, name: str, target: str) -> None:
        """Gives a nameref its target."""
        self.others[name] = target
        self.refers_to_lists |= target.endswith(("[@]", "[*]"))

    def assign_reference(self, text: str, value: str, append: bool = False) -> None:
        """Assigns to `name` or `name[subscript]`, which the caller has checked."""
        if "[" not in text:
            self.assign(text, value, append)
            return
        name, subscript = self.split_reference(text) or (text, None)
        assert subscript is not None
        self.assign_element(name, subscript, value, append)

    def assign_element(self, name: str, subscript: Subscript, value: str, append: bool) -> None:
        text = subscript.text
        everything = text in "@*" and not (text and self.attributes(name) & ASSOCIATIVE)
        key = "" if everything else self.key_of(name, subscript)
        if key == -1 and self.values.get(name) is not None:
            key = 0
        if key == "" or (type(key) is int and key < 0):
            raise self.refuse(f"{name}[{text}]: bad array subscript")
        self.assign_item(name, key, value, append)

    def assign_item(self, name: str, key: Any, value: str, append: bool = False) -> None:
        array = self.others.get(name)
        flags = self.flags.get(name, 0)
        if flags & ~ARRAY or not isinstance(array, Array) or array.owner is not self.token:
            if flags & DYNAMIC:
                self.assign_dynamic(name, value, key)
                return
            flags = self.attributes(name)
            array = self.own_array(name)
        if append or flags & _CONVERTS:
            value = self._converted(flags, value, array.items.get(key) if append else None)
        array.put(key, value)

    def own_array(self, name: str, *, empty: bool = False) -> Array:
        """The array to change. A scalar becomes the first element of a new one."""
        name = self._target(name)
        if "[" in name:
            raise self.refuse(f"`{name}': not a valid identifier")
        old = self.others.get(name)
        if isinstance(old, Array) and not empty:
            if old.owner is not self.token:
                old = self.others[name] = old.copy(self.token)
            return old
        flags = self.flags.get(name, 0) & ~(NAMEREF | DYNAMIC)
        array: Array = Associative() if flags & ASSOCIATIVE else Indexed()
        array.owner = self.token
        value = self.values.get(name)
        if value is not None and not empty:
            array.put(array.first, str(value))
        self.values[name], self.others[name] = None, array
        self.set_flags(name, flags if flags & ASSOCIATIVE else flags | INDEXED)
        return array

    def assign_list(self, name: str, values: list[str], append: bool = False) -> None:
        """Fills an indexed array."""
        array: object = self.others.get(name)
        flags = self.flags.get(name, 0)
        if (
            flags != INDEXED
            or not append
            or type(array) is not Indexed
            or array.owner is not self.token
        ):
            flags = self.attributes(name)
            if flags & ASSOCIATIVE:
                raise self.refuse(f"{name}: cannot convert associative to indexed array")
            array = self.own_array(name, empty=not append)
        assert isinstance(array, Indexed)
        if flags & _CONVERTS:
            values = [self._converted(flags, value, None) for value in values]
        if len(values) > 1024:
            self.reserve((len(array.items) + len(values)) * _BYTES_AN_ELEMENT)
        array.extend(values)

    def set_flags(self, name: str, flags: int) -> None:
        """Also declares the name."""
        if (flags | self.flags.get(name, 0)) & EXPORT:
            self.exported = None
        self.values.setdefault(name, None)
        if flags:
            self.flags[name] = flags
        else:
            self.flags.pop(name, None)

    # Scopes

    def binding(self, name: str) -> Binding:
        if name in self.flags:
            return self.values.get(name), self.flags[name], self.others.get(name)
        return (self.values[name], 0, None) if name in self.values else None

    def rebind(self, name: str, binding: Binding) -> None:
        if name in self.flags:
            if self.flags.pop(name) & EXPORT:
                self.exported = None
            self.others.pop(name, None)
        if binding is None:
            self.values.pop(name, None)
            return
        self.values[name], flags, other = binding
        if flags:
            self.flags[name] = flags
            if flags & EXPORT:
                self.exported = None
            if other is not None:
                self.others[name] = other

    def frames(self) -> Iterator[Frame]:
        frame = self.frame
        while frame is not None:
            yield frame
            frame = frame.parent

    def function_frame(self) -> Frame | None:
        frame = self.frame
        while frame is not None and type(frame) is not FunctionFrame:
            frame = frame.parent
        return frame

    def leave_frame(self) -> None:
        frame = self.frame
        assert frame is not None
        self.frame = frame.parent
        for name, binding in frame.hidden.items():
            if name in self.flags or (binding and binding[1]):
                self.rebind(name, binding)
            elif binding:
                self.values[name] = binding[0]
            else:
                self.values.pop(name, None)

    def swap_frame(self) -> None:
        """Trades the top frame's bindings for those that they hide, and back on a second call."""
        assert self.frame is not None
        hidden = self.frame.hidden
        for name, binding in hidden.items():
            hidden[name] = self.binding(name)
            self.rebind(name, binding)

    def _own_frame(self, wanted: Frame) -> Frame:
        """A frame below the top may be a parent shell's too, so it is copied before a change."""
        frame = self.frame
        assert frame is not None
        while frame is not wanted:
            below = frame.parent
            assert below is not None
            frame.parent = frame = below.copy()
            if below is wanted:
                break
        return frame

    def is_readonly_global(self, name: str) -> bool:
        """Such a variable cannot be hidden by a local."""
        readonly = self.flags.get(name, 0) & READONLY
        return bool(readonly) and self._holder(name) is None

    def make_local(self, name: str, frame: Frame, *, inherit: bool = False) -> None:
        if name in frame.hidden:
            return
        binding = self.binding(name)
        flags = binding[1] if binding else 0
        if frame is not self.frame:
            frame = self._own_frame(frame)
            for inner in self.frames():
                if inner is frame:
                    break
                if name in inner.hidden:
                    frame.hidden[name] = inner.hidden.pop(name)
                    return
        outer = frame.parent
        if outer is not None and not outer.name and name in outer.hidden:
            frame.parent = outer = outer.copy()  # `name=value function` made this very local
            frame.hidden[name] = outer.hidden.pop(name)
            return
        frame.hidden[name] = binding
        if inherit:
            if binding and isinstance(binding[2], Array):
                self.others[name] = binding[2].copy(self.token)
            self.set_flags(name, flags & ~READONLY)
        elif flags:
            self.rebind(name, (None, flags & EXPORT, None))
        else:
            self.values[name] = None

    def bind_temporarily(self, name: str, value: str, append: bool) -> None:
        """For `name=value command`, in the frame that has been pushed for it."""
        assert self.frame is not None
        if name in self.flags:
            name = self._target(name).partition("[")[0]
        if append:
            value = self._converted(self.flags.get(name, 0), value, self.get(name))
        if name not in self.frame.hidden:
            self.frame.hidden[name] = self.binding(name)
        self.values[name], self.flags[name], self.exported = value, EXPORT, None
        self.others.pop(name, None)

    def keep_binding(self, name: str) -> None:
        """Makes an assignment before a running command outlast it."""
        holder = self._holder(name)
        if holder is not None and not holder.name and holder.source not in ("eval", "source", "."):
            del self._own_frame(holder).hidden[name]

    def _holder(self, name: str) -> Frame | None:
        """The frame that the visible binding belongs to."""
        frame = self.frame
        while frame is not None and name not in frame.hidden:
            frame = frame.parent
        return frame

    def lend_global(self, name: str, frame: Frame) -> str:
        """Another name for the global that a local hides, until the function returns."""
        alias = name + "\0"
        if alias not in self.values:
            self.swap_global(name)
            value, flags, other = self.binding(name) or (None, 0, None)
            self.rebind(alias, (value, flags & ~DYNAMIC, other))
            self.swap_global(name)
            frame.cleanups += (lambda variables: variables.return_global(name),)
        return alias

    def return_global(self, name: str) -> None:
        swapped = self.swap_global(name)
        binding = self.binding(name + "\0")
        self.rebind(name, None if binding == (None, 0, None) else binding)
        self.rebind(name + "\0", None)
        if swapped:
            self.swap_global(name)

    def swap_global(self, name: str) -> bool:
        """Trades the visible binding for the global one, and on a second call trades back."""
        holders = [frame for frame in self.frames() if name in frame.hidden]
        if holders:
            hidden = self._own_frame(holders[-1]).hidden
            outer, hidden[name] = hidden[name], self.binding(name)
            self.rebind(name, outer)
        return bool(holders)

    def unset(self, name: str) -> None:
        """A local stays local in its own function. Unset from further in, it is gone."""
        holder = self._holder(name)
        if holder is None:
            self.rebind(name, None)
        elif holder is self.function_frame() or "localvar_unset" in self.options:
            self.rebind(name, (None, 0, None))
        else:
            self.rebind(name, self._own_frame(holder).hidden.pop(name))
