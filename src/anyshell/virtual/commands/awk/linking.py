"""A compiled program apart from any one run, so that a loop that repeats it compiles it once."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.patterns import Regex

from .inputs import Plan
from .runtime import Runtime
from .scopes import Slot
from .splitters import Splitter
from .tree import Program
from .values import Value, new_array

# What compiled code may name of a run, by its path from the `Runtime`.
_PARTS = (
    *("record", "input", "redirections", "output.parts", "subscripts", "regexes"),
    *("splitters", "ticks", "sorter", "random"),
)
_TIMELESS = (type, str, float, Regex, re.Pattern, Splitter, Plan, Conversion, ModuleType)
_Link = Callable[[Runtime], object]


class Compiled(NamedTuple):
    program: Program
    code: CodeType
    slots: dict[str, Slot]
    scalars: dict[str, Value]
    arrays: dict[str, Value]
    """The value that each array's missing elements have."""
    functions: dict[str, tuple[bool, list[bool]]]
    """As `Runtime.functions`, without the code."""
    keeps_strings: bool

    def install(self, runtime: Runtime, objects: dict[str, Any]) -> dict[str, Callable[[], None]]:
        """The sections by name, and the record loop as "main". The code names `objects`."""
        variables = runtime.variables
        runtime.program, runtime.slots = self.program, self.slots
        runtime.record.keeps_types = self.program.asks_types
        runtime.record.keeps_strings = self.keeps_strings
        variables.update(self.scalars | variables)
        variables.update(objects)
        for name, unset in self.arrays.items():
            variables[name] = new_array(unset)
        exec(self.code, variables)
        for name, signature in self.functions.items():
            runtime.functions[name] = variables[f"${name}"], *signature
        sections = (*self.program.sections, "main")
        return {name: variables[name] for name in sections if name in variables}


class Links(NamedTuple):
    """The objects that a program's code names, with those of a run replaced by a way to them."""

    shared: dict[str, object]
    of_run: dict[str, _Link]

    def objects(self, runtime: Runtime) -> dict[str, object]:
        return self.shared | {name: link(runtime) for name, link in self.of_run.items()}


def unlink(objects: dict[str, object], runtime: Runtime) -> Links | None:
    """None if some object is neither a known part of the run nor sure to be the same in all."""
    paths = {id(attrgetter(path)(runtime)): path for path in _PARTS}
    links = Links({}, {})
    for name, thing in objects.items():
        owner = getattr(thing, "__self__", None)
        if thing is runtime:
            links.of_run[name] = lambda runtime: runtime
        elif id(thing) in paths:
            links.of_run[name] = attrgetter(paths[id(thing)])
        elif owner is runtime or id(owner) in paths:
            path = f"{paths.get(id(owner), '')}.{thing.__name__}"  # type: ignore[attr-defined]
            links.of_run[name] = attrgetter(path.lstrip("."))
        elif _is_timeless(thing if owner is None else owner):
            links.shared[name] = thing
        else:
            return None
    return links


def _is_timeless(thing: object) -> bool:
    if isinstance(thing, FunctionType):
        return thing.__closure__ is None
    if isinstance(thing, partial):  # the way that a bounded engine searches
        return all(type(item) is BuiltinFunctionType for item in thing.args)
    return isinstance(thing, (*_TIMELESS, BuiltinFunctionType))
