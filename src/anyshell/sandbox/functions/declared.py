"""One of the application's functions: how it is described, and the check of its arguments."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_type_hints

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class _Shown(str):
    """An annotation that a signature prints as it is."""

    __repr__ = str.__str__


def _shown(annotation: Any) -> Any:
    if annotation is inspect.Parameter.empty:
        return annotation
    import re

    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return _Shown(re.sub(r"(?<![\w'\"])(?:(?:\w+|<locals>)\.)+(?=[A-Za-z_])", "", text))


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        name = getattr(function, "__name__", "")
        if not callable(function):
            raise TypeError(f"functions= takes functions, not {type(function).__name__}")
        if not name.isidentifier() or keyword.iskeyword(name) or name == "HostError":
            raise ValueError(f"{function!r} has no name that Python could import; set its __name__")
        self.name: str = name
        self._function = function
        self._signature = inspect.signature(function)
        self._adapters = {
            name: self._adapter(parameter)
            for name, parameter in self._signature.parameters.items()
            if parameter.annotation is not parameter.empty
        }

    def _adapter(self, parameter: inspect.Parameter) -> TypeAdapter[Any]:
        from pydantic import PydanticUserError, TypeAdapter

        def holder() -> None: ...

        # One at a time, since the return type may be a name that is only there for type checkers.
        holder.__annotations__ = {"it": parameter.annotation}
        names = getattr(inspect.unwrap(self._function), "__globals__", {})
        try:
            kind = get_type_hints(holder, names, include_extras=True)["it"]
            if parameter.kind is parameter.VAR_POSITIONAL:
                kind = tuple[kind, ...]  # type: ignore[valid-type]
            elif parameter.kind is parameter.VAR_KEYWORD:
                kind = dict[str, kind]  # type: ignore[valid-type]
            return TypeAdapter(kind | None if parameter.default is None else kind)
        except (PydanticUserError, NameError) as error:
            raise TypeError(
                f"JSON cannot be checked against the type of {self.name}()'s {parameter.name!r}: "
                + str(error).partition("\n")[0]
            ) from None

    @cached_property
    def description(self) -> str:
        """Its signature and docstring, with the fields of any argument that has some."""
        signature = self._signature
        parameters = [
            it.replace(annotation=_shown(it.annotation)) for it in signature.parameters.values()
        ]
        returned = _shown(signature.return_annotation)
        lines = [
            f"{self.name}{signature.replace(parameters=parameters, return_annotation=returned)}"
        ]
        lines += (inspect.getdoc(self._function) or "").splitlines()
        for name, adapter in self._adapters.items():
            if {"properties", "$defs"} & (schema := adapter.json_schema()).keys():
                from pydantic_core import to_json

                lines.append(f"JSON schema of {name}: {to_json(schema).decode()}")
        return "\n    ".join(lines)

    def named(self, positional: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        """The checked arguments by name, defaults included."""
        try:
            bound = self._signature.bind(*positional, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        bound.arguments = self.check(bound.arguments)
        bound.apply_defaults()
        return dict(bound.arguments)

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        from pydantic import ValidationError

        checked = dict(arguments)
        for name, value in arguments.items():
            if name not in self._signature.parameters:
                raise TypeError(f"{self.name}() has no argument {name!r}")
            if name in self._adapters and value is not self._signature.parameters[name].default:
                try:
                    checked[name] = self._adapters[name].validate_python(value)
                except ValidationError as error:
                    first = error.errors()[0]
                    place = ".".join(map(str, (name, *first["loc"])))
                    raise TypeError(f"{self.name}(): {place}: {first['msg']}") from None
        return checked

    def call(self, arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(self._signature, arguments)
        result = self._function(*bound.args, **bound.kwargs)
        if inspect.isawaitable(result):
            from anyshell.sandbox.aio import resolve

            return resolve(result)
        return result
