"""The formats other than YAML: each is read into JSON values and written from them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from anyshell.virtual.lib.jq.errors import InputError, JqError
from anyshell.virtual.lib.jq.limits import reserve_text
from anyshell.virtual.lib.jq.numbers import NUMBERS, Spelled, literal
from anyshell.virtual.lib.jq.paths import Editor
from anyshell.virtual.lib.jq.printer import Style, to_json
from anyshell.virtual.lib.jq.reader import parse_all
from anyshell.virtual.lib.jq.tracking import children
from anyshell.virtual.lib.jq.values import CONTAINERS, equal

from .yaml_reader import REPEAT, distinct, read_value, resolve
from .yaml_scalars import TIMESTAMP, integer_of, plain_text


class Settings(NamedTuple):
    indent: int = 2
    csv_separator: str = ","
    parse_cells: bool = True
    attribute_prefix: str = "+@"
    content_name: str = "+content"
    properties_separator: str = " = "
    array_brackets: bool = False
    key_separator: str = "_"
    # The text of a file that is being edited in place, whose comments must survive.
    original: str | None = None


def tag_of(value: Any) -> str:
    if type(value) in NUMBERS:
        return "!!float" if integer_of(value) is None else "!!int"
    return {dict: "!!map", list: "!!seq", str: "!!str", bool: "!!bool"}.get(type(value), "!!null")


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if type(value) not in CONTAINERS:
        yield path, value
        return
    for key, item in children(value):
        yield from _leaves(item, (*path, key))


def _for_json(value: Any) -> Any:
    """JSON has no 0644 or 0x1F."""
    if type(value) is dict:
        return dict(zip(value, map(_for_json, value.values()), strict=True))
    if type(value) is list:
        return list(map(_for_json, value))
    integer = integer_of(value) if type(value) is Spelled else None
    return value if integer is None else literal(str(integer))


def _write_json(value: Any, settings: Settings) -> str:
    return to_json(_for_json(value), Style(" " * settings.indent)) + "\n"


def _cell(text: str) -> Any:
    if text[:1] in ("[", "{"):
        try:
            return read_value(text)
        except InputError:
            return text
    value = resolve(text)
    # A number is one only if it would be written back the same: 007 and 1e5 may well be codes.
    return text if type(value) in NUMBERS and plain_text(_for_json(value)) != text else value


def _read_table(text: str, settings: Settings) -> list[Any]:
    try:
        rows = list(filter(None, csv.reader(io.StringIO(text), delimiter=settings.csv_separator)))
    except csv.Error as error:
        raise InputError(str(error)) from None
    convert = _cell if settings.parse_cells else lambda cell: cell and resolve(cell)
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(f"record on line {number}: wrong number of fields")
    names: dict[str, None] = {}
    for name in rows[0] if rows else ():
        names[distinct(name, names)] = None
    return [[dict(zip(names, map(convert, row), strict=True)) for row in rows[1:]]] if rows else []


def _write_table(value: Any, settings: Settings) -> str:
    if type(value) is dict:
        raise JqError("csv encoding only works for arrays, got: !!map")
    if type(value) is not list:
        return plain_text(value) + "\n"
    rows: list[Any] = value if value and type(value[0]) in CONTAINERS else [value] if value else []
    if rows and all(type(row) is dict for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        rows = [names, *([row.get(name) for name in names] for row in rows)]
    for row in rows:
        if type(row) is not list or not CONTAINERS.isdisjoint(map(type, row)):
            raise JqError("csv encoding only works for arrays of scalars (string/numbers/booleans)")
    output = io.StringIO()
    writer = csv.writer(output, delimiter=settings.csv_separator, lineterminator="\n")
    writer.writerows([["" if cell is None else plain_text(cell) for cell in row] for row in rows])
    return output.getvalue()


def _with_tabs(convert: Callable[[Any, Settings], Any]) -> Callable[[Any, Settings], Any]:
    return lambda data, settings: convert(data, settings._replace(csv_separator="\t"))


def _dates_as_text(value: Any) -> Any:
    if type(value) is dict:
        return {key: _dates_as_text(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_dates_as_text, value))
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else value


def _read_toml(text: str, settings: Settings) -> list[Any]:
    import tomllib

    try:
        table = tomllib.loads(text, parse_float=lambda number: literal(number.replace("_", "")))
    except ValueError as error:
        raise InputError(f"toml: {error}") from None
    return [_dates_as_text(table)]


def _for_toml(value: Any) -> Any:
    if type(value) is dict:
        return {key: _for_toml(item) for key, item in value.items() if item is not None}
    if value is None:
        raise JqError("TOML has no null")
    if type(value) is list:
        return list(map(_for_toml, value))
    if type(value) is Spelled:
        return float(value) if (integer := integer_of(value)) is None else integer
    return value


def _revise_toml(target: Any, old: Any, new: Any) -> None:
    """Makes in tomlkit's tree only the changes that lead from `old` to `new`."""
    if type(new) is dict:
        new = {key: item for key, item in new.items() if item is not None}
        gone = [key for key in old if key not in new]
    else:
        kept = iter(new)
        wanted, gone = next(kept, None), []
        for at, item in enumerate(old):
            if equal(item, wanted) or len(gone) >= len(old) - len(new):
                wanted = next(kept, None)
            else:
                gone.insert(0, at)
        old = [item for at, item in enumerate(old) if at not in gone]
    for key in gone:
        del target[key]
    for key, item in children(new):
        if type(new) is list and key >= len(old):
            target.append(_for_toml(item))
        elif type(new) is dict and key not in old:
            target[key] = _for_toml(item)
        elif type(item) is type(old[key]) in CONTAINERS:
            _revise_toml(target[key], old[key], item)
        elif not equal(item, old[key]):
            import tomlkit

            is_date = hasattr(target[key], "isoformat") and TIMESTAMP.fullmatch(plain_text(item))
            target[key] = tomlkit.value(item) if is_date else _for_toml(item)


def _write_toml(value: Any, settings: Settings) -> str:
    import tomlkit

    if type(value) not in CONTAINERS:
        return plain_text(value) + "\n"
    try:
        if type(value) is list:
            array = tomlkit.array()
            array.extend(_for_toml(value))
            return array.as_string() + "\n"
        if settings.original is None:
            return tomlkit.dumps(_for_toml(value))
        document = tomlkit.parse(settings.original)
        _revise_toml(document, _read_toml(settings.original, settings)[0], value)
        return document.as_string()
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise JqError(f"toml: {error}") from None


def _read_xml(text: str, settings: Settings) -> list[Any]:
    from xml.parsers.expat import ExpatError

    import xmltodict

    try:
        tree = xmltodict.parse(
            text,
            attr_prefix=settings.attribute_prefix,
            cdata_key=settings.content_name,
            process_comments=settings.original is not None,
        )
    except (ExpatError, ValueError) as error:
        raise InputError(f"XML syntax error: {error}") from None
    prologue = {}
    if declaration := re.match(r"<\?xml\s+(.*?)\s*\?>", text):
        prologue["+p_xml"] = declaration[1]
    if directive := re.search(r"<!(DOCTYPE[^>\[]*)>", text):
        prologue["+directive"] = directive[1]
    return [prologue | tree]


def _as_text(value: Any) -> Any:
    if type(value) is dict:
        return {key: _as_text(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_as_text, value))
    return None if value is None else plain_text(value)


def _write_xml(value: Any, settings: Settings) -> str:
    import xmltodict

    if type(value) is list:
        raise JqError("cannot encode !!seq to XML - only maps can be encoded")
    if type(value) is not dict:
        return plain_text(value) + "\n"
    parts = []
    for key, item in _as_text(value).items():
        if key.startswith("+p_") or key == "+directive":
            parts.append(f"<!{item}>" if key == "+directive" else f"<?{key[3:]} {item}?>")
            continue
        for element in item if type(item) is list else [item]:
            try:
                text = xmltodict.unparse(
                    {key: element},
                    full_document=False,
                    pretty=settings.indent > 0,
                    indent=" " * settings.indent,
                    attr_prefix=settings.attribute_prefix,
                    cdata_key=settings.content_name,
                )
            except (ValueError, TypeError) as error:
                raise JqError(f"cannot encode to XML: {error}") from None
            parts.append(text.rstrip("\n"))
    return "\n".join(parts) + "\n"


def _well_formed(text: str, old: Any = None) -> str:
    """An escape may name half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def _read_properties(text: str, settings: Settings) -> list[Any]:
    import javaproperties

    tree: Any = {}
    editor = Editor()
    try:
        for name, value in javaproperties.loads(text).items():
            name = _well_formed(name)
            parts = (re.sub(r"\[(\d+)]", r".\1", name) if settings.array_brackets else name).split(
                "."
            )
            path = [
                int(p) if at and re.fullmatch(r"\d{1,4}", p) else p for at, p in enumerate(parts)
            ]
            tree = editor.update(tree, path, partial(_well_formed, value))
    except ValueError as error:
        raise InputError(str(error)) from None
    except JqError:
        raise InputError(f"the property {name} is both a value and a group") from None
    return [tree]


def _write_properties(value: Any, settings: Settings) -> str:
    import javaproperties

    if type(value) not in CONTAINERS:
        return plain_text(value) + "\n"
    step = "[{}]" if settings.array_brackets else ".{}"
    pairs = {
        "".join(step.format(k) if type(k) is int else f".{k}" for k in path).removeprefix("."): leaf
        for path, leaf in _leaves(_as_text(value))
    }
    file = javaproperties.PropertiesFile.loads(settings.original or "")
    for name in [name for name in file if name not in pairs]:
        del file[name]
    for name, text in pairs.items():
        if settings.original is None or (text is not None and file.get(name) != text):
            file[name] = "null" if text is None else text
    written = file.dumps(separator=settings.properties_separator, ensure_ascii=False)
    return written if settings.original else re.sub(r"(?<!\\)\\([:=#!])(?!.* = )", r"\1", written)


def _write_shell(value: Any, settings: Settings) -> str:
    import shlex

    lines = []
    for path, leaf in _leaves(value):
        parts = [re.sub(r"[^A-Za-z0-9_]", "_", str(key)) for key in path] or ["value"]
        name = re.sub(r"^(?=\d)", "_", settings.key_separator.join(parts))
        text = plain_text(leaf)
        lines.append(f"{name}={shlex.quote(text) if text else ''}\n")
    return "".join(lines)


READERS: dict[str, Callable[[str, Settings], list[Any]]] = {
    "json": lambda text, settings: parse_all(text.encode()),
    "csv": _read_table,
    "tsv": _with_tabs(_read_table),
    "toml": _read_toml,
    "xml": _read_xml,
    "props": _read_properties,
}
_WRITERS: dict[str, Callable[[Any, Settings], str]] = {
    "json": _write_json,
    "csv": _write_table,
    "tsv": _with_tabs(_write_table),
    "toml": _write_toml,
    "xml": _write_xml,
    "props": _write_properties,
    "shell": _write_shell,
}


def write(name: str, value: Any, settings: Settings) -> str:
    reserve_text([value])
    return _WRITERS[name](value, settings).replace(REPEAT, "")
