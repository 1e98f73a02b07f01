"""`declare`, `local`, `export` and `readonly`."""

from __future__ import annotations

from collections.abc import Iterable

from anyshell.syntax.arithmetic import subscript_end
from anyshell.syntax.parser import parse_array
from anyshell.syntax.tree import ParseError

from ..arguments import ListArgument
from ..assignments import ArrayValue, compile_list
from ..faults import Abort, BuiltinError, Refused
from ..shell import Shell
from ..state import Function
from ..variables import (
    ARRAY,
    ASSOCIATIVE,
    CAPITAL,
    DYNAMIC,
    EXPORT,
    INDEXED,
    LETTERS,
    LOWER,
    NAMEREF,
    READONLY,
    UPPER,
    Frame,
    Subscript,
    is_name,
)
from .usage import parse_options, print_lines

_CASES = LOWER | UPPER | CAPITAL


class _Request:
    """What one call asks for each of its operands."""

    __slots__ = ("builtin", "frame", "inherits", "is_global", "off", "on")

    def __init__(self, builtin: str, options: dict[str, str], frame: Frame | None) -> None:
        self.builtin = builtin
        self.on = self.off = 0
        for letter, sign in options.items():
            if sign == "-":
                self.on |= LETTERS.get(letter, 0)
            else:
                self.off |= LETTERS.get(letter, 0)
        if self.on & _CASES:
            self.off |= _CASES
            if (self.on & _CASES).bit_count() > 1:
                self.on &= ~_CASES
        self.is_global = "g" in options
        self.inherits = "I" in options
        self.frame = None if self.is_global else frame

    def fail(self, sh: Shell, message: str) -> Refused:
        return sh.refuse(f"{self.builtin}: {message}")


def _split(word: str) -> tuple[str, str | None, bool, str | None]:
    """The name, the subscript, whether it appends, and the value."""
    name, equals, value = word.partition("=")
    subscript = None
    if "[" in name and (end := subscript_end(word, start := name.index("["))) > 0:
        rest, equals, value = word[end + 1 :].partition("=")
        if rest in ("", "+"):
            name, subscript = word[:start] + rest, word[start + 1 : end]
    append = bool(equals) and name[-1:] == "+"
    return name[:-1] if append else name, subscript, append, value if equals else None


def _expand_list(sh: Shell, request: _Request, word: ListArgument) -> ArrayValue:
    name = word.assignment.name
    is_new = request.frame is not None and name not in request.frame.hidden
    associative = request.on & ASSOCIATIVE or (not is_new and sh.attributes(name) & ASSOCIATIVE)
    word.expand = word.expand or compile_list(word.assignment.elements or [])
    elements: ArrayValue = word.expand(sh, bool(associative))
    return elements


def _make_reference(sh: Shell, request: _Request, name: str, target: str | None) -> None:
    flags = sh.flags.get(name, 0)
    if flags & ARRAY:
        raise request.fail(sh, f"{name}: reference variable cannot be an array")
    if target is None and not flags & NAMEREF:
        target = sh.get(name)
    if target is not None:
        if sh.split_reference(target) is None:
            problem = "invalid variable name for name reference" if target else ""
            raise request.fail(sh, f"`{target}': {problem or 'not a valid identifier'}")
        if target.partition("[")[0] == name:
            if request.frame is None:
                raise request.fail(sh, f"{name}: nameref variable self references not allowed")
            sh.error(f"{request.builtin}: warning: {name}: circular name reference")
            sh.error(f"warning: {name}: circular name reference")
            target = sh.lend_global(name, request.frame) + target[len(name) :]
        sh.point(name, target)
    sh.values[name] = None
    sh.set_flags(name, flags & ~(request.off | DYNAMIC) | request.on)


def _check_kind(sh: Shell, request: _Request, name: str, flags: int, value: object) -> None:
    """An array stays one, and of the kind that it is."""
    if request.off & flags & ARRAY:
        raise request.fail(sh, f"{name}: cannot destroy array variables in this way")
    if (request.on | flags) & ARRAY == ARRAY:
        kinds = "indexed to associative" if request.on & ASSOCIATIVE else "associative to indexed"
        if isinstance(value, ArrayValue):
            raise sh.abort(f"{name}: cannot convert {kinds} array")
        raise request.fail(sh, f"{name}: cannot convert {kinds} array")


def _apply(
    sh: Shell,
    request: _Request,
    name: str,
    subscript: str | None,
    append: bool,
    value: str | ArrayValue | None,
) -> None:
    on, off, flags = request.on, request.off, sh.flags.get(name, 0)
    if flags & NAMEREF and off & NAMEREF and not flags & READONLY:
        target = sh.others.get(name)
        sh.rebind(name, (target if isinstance(target, str) else None, flags & ~NAMEREF, None))
    elif flags & NAMEREF and not (on | off) & NAMEREF:
        name, inner, _, _ = _split(sh.resolve(name))
        subscript = subscript or inner
        if not name:
            raise Refused
    flags = sh.flags.get(name, 0)
    if flags & READONLY and (value is not None or off & READONLY or (on | off) & NAMEREF):
        if request.builtin in ("export", "readonly") or isinstance(value, ArrayValue):
            raise sh.refuse(f"{name}: readonly variable")
        raise request.fail(sh, f"{name}: readonly variable")
    if on & NAMEREF and not isinstance(value, ArrayValue):
        if subscript is not None:
            raise request.fail(sh, f"{name}[{subscript}]: reference variable cannot be an array")
        old = sh.others.get(name) if append else None
        _make_reference(sh, request, name, old + value if isinstance(old, str) and value else value)
        return
    _check_kind(sh, request, name, flags, value)
    if subscript is not None and not (on | flags) & ARRAY:
        on |= INDEXED
    if value is not None and "allexport" in sh.options:
        on |= EXPORT
    sh.set_flags(name, flags & ~off | on & ~(READONLY | NAMEREF))
    if on & ARRAY and sh.values[name] is not None:
        sh.own_array(name)
    takes_list = (on | flags) & ARRAY and (subscript is None or request.on & ARRAY)
    if takes_list and isinstance(value, str) and value[:1] + value[-1:] == "()":
        value = _parse_list(sh, name, value)
    if isinstance(value, ArrayValue):
        value.store(sh, name, append)
    elif value is not None and subscript is not None:
        sh.assign_element(name, Subscript(subscript), value, append)
    elif value is not None:
        sh.assign(name, value, append)
    if on & READONLY:
        sh.set_flags(name, sh.flags.get(name, 0) | READONLY)


def _parse_list(sh: Shell, name: str, text: str) -> ArrayValue:
    try:
        words = parse_array(text)
    except ParseError as error:
        sh.error(error.message, within="array assign")
        raise Abort from None
    return compile_list(words)(sh, bool(sh.flags.get(name, 0) & ASSOCIATIVE))


def _declare(sh: Shell, request: _Request, word: str, elements: ArrayValue | None) -> None:
    value: str | ArrayValue | None
    name, subscript, append, value = _split(word)
    if isinstance(word, ListArgument):
        append, value = word.assignment.append, elements
    lasting = request.builtin in ("export", "readonly")
    if not is_name(name) or subscript == "" or (subscript and lasting):
        shown = f"{name}[{subscript}]" if subscript and lasting else word
        raise request.fail(sh, f"`{shown}': not a valid identifier")
    if request.frame is not None:
        if sh.is_readonly_global(name):
            raise request.fail(sh, f"{name}: readonly variable")
        inherit = request.inherits or "localvar_inherit" in sh.options
        sh.make_local(name, request.frame, inherit=inherit)
    elif request.on & (EXPORT | READONLY):
        sh.keep_binding(name)
    swapped = request.is_global and sh.swap_global(name)
    try:
        _apply(sh, request, name, subscript, append, value)
    finally:
        if swapped:
            sh.swap_global(name)


def _declare_all(sh: Shell, request: _Request, operands: list[str]) -> int:
    lists = [
        _expand_list(sh, request, w) if isinstance(w, ListArgument) else None for w in operands
    ]
    status = 0
    for word, elements in zip(operands, lists, strict=True):
        if request.frame is not None:
            request.frame = sh.function_frame()  # making a local may have copied it
        try:
            _declare(sh, request, word, elements)
        except Refused:
            if elements is not None and request.frame is None:
                raise Abort from None
            status = 1
    is_grave = sh.plain_sh or any("=" in word for word in operands)
    if status and is_grave and request.builtin in ("export", "readonly"):
        raise BuiltinError("")
    return status


def _list(sh: Shell, names: Iterable[str], wanted: int, builtin: str = "") -> int:
    from ..quoting import declaration

    kinds, others = wanted & ARRAY, wanted & ~ARRAY
    chosen = [
        name
        for name in names
        if (flags := sh.flags.get(name, 0)) & kinds == kinds and (not others or flags & others)
    ]
    lines = [declaration(sh, name) for name in chosen]
    if builtin and "posix" in sh.options:
        lines = [f"{builtin} {line.split(' ', 2)[2]}" for line in lines]
    print_lines(sh, lines)
    return 0


def _show(sh: Shell, builtin: str, names: list[str], known: Iterable[str]) -> int:
    status, declared = 0, set(known)
    for name in names:
        if name in declared:
            _list(sh, [name], 0)
        else:
            sh.error(f"{builtin}: {name}: not found")
            status = 1
    return status


def _function_text(sh: Shell, name: str, options: dict[str, str], listing: bool) -> list[str]:
    function = sh.functions[name]
    declaration = f"declare -f{function.attributes} {name}"
    if "F" not in options:
        return [function.text(), *[declaration] * (listing and bool(function.attributes))]
    if "extdebug" in sh.options and not listing:
        return [f"{name} {function.node.line} {function.source}"]
    return [declaration if listing else name]


def _functions(sh: Shell, builtin: str, options: dict[str, str], names: list[str]) -> int:
    on = {letter for letter in "rtx" if options.get(letter) == "-"}
    off = {letter for letter in "tx" if options.get(letter) == "+"}
    if not names:
        names = [name for name, f in sorted(sh.functions.items()) if not on or on & {*f.attributes}]
        print_lines(
            sh, [line for name in names for line in _function_text(sh, name, options, True)]
        )
        return 0
    status = 0
    for name in names:
        function = sh.functions.get(name)
        if function is None:
            if builtin in ("export", "readonly"):
                sh.error(f"{builtin}: {name}: not a function")
            elif "=" in name:
                raise BuiltinError("cannot use `-f' to make functions")
            elif "p" in options:
                sh.error(f"{builtin}: {name}: not found")
            status = 1
        elif on or off:
            attributes = "".join(sorted(({*function.attributes} | on) - off))
            changed = Function(function.node, function.source, attributes)
            sh.functions, sh.exported = {**sh.functions, name: changed}, None
        else:
            print_lines(sh, _function_text(sh, name, options, "p" in options))
    return status


def builtin_declare(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "aAcfFgiIlnprtux", signs="-+")
    builtin, frame = argv[0], sh.function_frame()
    if "f" in options or "F" in options:
        return _functions(sh, builtin, options, operands)
    request = _Request(builtin, options, frame)
    if operands and "p" not in options:
        return _declare_all(sh, request, operands)
    is_local = builtin == "local" and frame is not None
    names = sorted(frame.hidden) if is_local and frame else sh.names()
    if operands:
        return _show(sh, builtin, operands, names)
    if request.on or "p" in options or is_local:
        return _list(sh, names, request.on)
    return sh.builtins["set"](sh, ["set"])


def builtin_local(sh: Shell, argv: list[str]) -> int:
    frame = sh.function_frame()
    if frame is None:
        raise BuiltinError("can only be used in a function")
    place = 1
    inherits = "localvar_inherit" in sh.options
    if frame is sh.frame and not inherits and ListArgument not in map(type, argv):
        values, hidden = sh.values, frame.hidden
        for word in argv[1:]:  # without attributes, a name needs only to be hidden and set
            name, equals, value = word.partition("=")
            if name in sh.guarded or not (name in values or is_name(name)):
                break
            if name not in hidden:
                hidden[name] = (values[name], 0, None) if name in values else None
                values[name] = None
            if equals:
                values[name] = value
            place += 1
        if 1 < place == len(argv):
            return 0
    operands = argv[place:]
    if "-" in operands:
        options = sh.options
        frame.cleanups = (lambda sh: sh.set_options(options), *frame.cleanups)
        if not (operands := [word for word in operands if word != "-"]):
            return 0
    return builtin_declare(sh, ["local", *["--"] * (place > 1), *operands])


def _mark(sh: Shell, argv: list[str], letter: str) -> int:
    options, operands = parse_options(sh, argv, "aAfnp")
    options[letter] = "+" if options.pop("n", None) and operands else "-"
    if "f" in options:
        return _functions(sh, argv[0], options, operands)
    request = _Request(argv[0], options, None)
    if not operands:
        return _list(sh, sh.names(), request.on, argv[0])
    if not any("=" in word or isinstance(word, ListArgument) for word in operands):
        request.on &= ~ARRAY
    request.off &= ~READONLY
    return _declare_all(sh, request, operands)


def builtin_export(sh: Shell, argv: list[str]) -> int:
    return _mark(sh, argv, "x")


def builtin_readonly(sh: Shell, argv: list[str]) -> int:
    return _mark(sh, argv, "r")
