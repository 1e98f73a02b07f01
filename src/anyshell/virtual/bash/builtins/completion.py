"""`compgen`, and the specifications that `complete` keeps for it to list."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from anyshell.syntax.parser import parse_word
from anyshell.syntax.tree import Literal, ParseError, Word
from anyshell.virtual.kernel import HOSTNAME, USER_NAME
from anyshell.virtual.patterns import EXTGLOB, compile_glob, escape_glob

from ..arguments import fields_of
from ..calls import invoke
from ..faults import BuiltinError
from ..fields import splitter_for
from ..quoting import single_quoted
from ..settings import SET_OPTIONS, SHOPT_OPTIONS, SIGNALS
from ..shell import Shell
from ..substitutions import capture
from ..variables import ARRAY, EXPORT
from . import BUILTINS
from .usage import parse_options, print_lines

_KEYWORDS = (
    "if then else elif fi case esac for select while until do done in function time { } ! [[ ]]"
    " coproc"
)
_SHORT = {
    "a": "alias",
    "b": "builtin",
    "c": "command",
    "d": "directory",
    "e": "export",
    "f": "file",
    "g": "group",
    "j": "job",
    "k": "keyword",
    "s": "service",
    "u": "user",
    "v": "variable",
}
_STYLES = "bashdefault default dirnames filenames noquote nosort nospace plusdirs"
_VALUED = "GWPSXCF"


def _files(sh: Shell, word: str) -> list[str]:
    directory = word[: word.rfind("/") + 1]
    try:
        return [directory + name for name in sh.process.listdir(directory or ".")]
    except OSError:
        return []


def _commands(sh: Shell, word: str) -> list[str]:
    names = [*sorted(sh.aliases), *_KEYWORDS.split(), *sorted(sh.functions), *sorted(sh.builtins)]
    for directory in (sh.get("PATH") or "").split(":"):
        paths = _files(sh, f"{directory or '.'}/")
        names += [path.rpartition("/")[2] for path in paths if sh.process.access(path, 1)]
    return names


def _variables(flags: int) -> Callable[[Shell, str], list[str]]:
    return lambda sh, _: [
        name
        for name in sh.names()
        if sh.has_value(name) and (not flags or sh.attributes(name) & flags)
    ]


def _jobs(sh: Shell, word: str) -> list[str]:
    from anyshell.syntax.printer import show

    return [show(job.node).split()[0] for job in reversed(sh.jobs)]


_ACTIONS: dict[str, Callable[[Shell, str], Iterable[str]]] = {
    "alias": lambda sh, _: sorted(sh.aliases),
    "arrayvar": _variables(ARRAY),
    "binding": lambda sh, _: (),
    "builtin": lambda sh, _: sorted(BUILTINS),
    "disabled": lambda sh, _: sorted(BUILTINS.keys() - sh.builtins),
    "enabled": lambda sh, _: sorted(sh.builtins),
    "export": _variables(EXPORT),
    "function": lambda sh, _: sorted(sh.functions),
    "helptopic": lambda sh, _: sorted(BUILTINS),
    "hostname": lambda sh, _: ("localhost", HOSTNAME),
    "job": _jobs,
    "keyword": lambda sh, _: _KEYWORDS.split(),
    "running": _jobs,
    "setopt": lambda sh, _: SET_OPTIONS,
    "shopt": lambda sh, _: SHOPT_OPTIONS,
    "signal": lambda sh, _: ["EXIT", *("SIG" + name for name in SIGNALS.values())],
    "stopped": lambda sh, _: (),
    "variable": _variables(0),
    "command": _commands,
    "file": _files,
    "user": lambda sh, _: ("root", USER_NAME),
    "group": lambda sh, _: ("root", USER_NAME),
    "service": lambda sh, _: (),
    "directory": lambda sh, word: filter(sh.process.is_dir, _files(sh, word)),
}


def _read(sh: Shell, argv: list[str], own: str) -> tuple[dict[str, str], set[str], list[str]]:
    """The options, the names of the actions and styles, and the operands."""
    letters = "".join(_SHORT) + "".join(letter + ":" for letter in _VALUED + "Ao") + own
    options, operands = parse_options(sh, argv, letters)
    names = {_SHORT[letter] for letter in options if letter in _SHORT}
    given = argv[: len(argv) - len(operands)]
    for flag, value in zip(given, [*given[1:], ""], strict=True):
        if flag[:2] in ("-A", "-o"):
            name, kind = flag[2:] or value, "action" if flag[1] == "A" else "option"
            if name not in (_ACTIONS if kind == "action" else _STYLES.split()):
                raise BuiltinError(f"{name}: invalid {kind} name", 2)
            names.add(name)
    return options, names, operands


def _listed_words(sh: Shell, text: str) -> list[str]:
    """The list is split at IFS, and then each word is expanded."""
    try:
        parts = parse_word(text).parts
    except ParseError as error:
        raise BuiltinError(error.message) from None
    words = [Word("", [])]
    for part in parts:
        if type(part) is not Literal:
            words[-1].parts.append(part)
            continue
        first, *others = splitter_for(sh.ifs()).cut(part.text, 0)
        words[-1].parts += [Literal(first)] * bool(first)
        words += [Word("", [Literal(other)] * bool(other)) for other in others]
    for word in words:
        word.text = word.parts[0].text if [type(p) for p in word.parts] == [Literal] else ""
    options, sh.options = sh.options, sh.options | {"noglob"}
    try:
        return [field for word in words for field in fields_of(word)(sh)]
    finally:
        sh.options = options


def _generate(sh: Shell, options: dict[str, str], names: set[str], word: str) -> list[str]:
    found = [each for name in _ACTIONS if name in names for each in _ACTIONS[name](sh, word)]
    found = [each for each in found if each.startswith(word)]
    if "G" in options:
        found += filter(sh.process.exists, sh.glob(options["G"], options["G"]))
    if "W" in options:
        found += [each for each in _listed_words(sh, options["W"]) if each.startswith(word)]
    if "F" in options:
        sh.error("compgen: warning: -F option may not work as you expect")
        if options["F"] not in sh.functions:
            raise BuiltinError(f"function `{options['F']}' not found")
        invoke(sh, [options["F"], "compgen", word, ""])
        found += sh.elements("COMPREPLY")
        sh.unset("COMPREPLY")
    if "C" in options:
        sh.error("compgen: warning: -C option may not work as you expect")
        command = f"{options['C']} compgen {single_quoted(word)} ''"
        found += filter(None, capture(sh, lambda sh: sh.interpret(command, "eval")).split("\n"))
    if pattern := options.get("X", "").replace("&", escape_glob(word)):
        keeps = pattern[0] == "!" and not ("extglob" in sh.options and pattern[1:2] == "(")
        match = compile_glob(pattern[keeps:], EXTGLOB * ("extglob" in sh.options)).match
        found = [each for each in found if match(each) == keeps]
    return [options.get("P", "") + each + options.get("S", "") for each in found]


def builtin_compgen(sh: Shell, argv: list[str]) -> int:
    options, names, operands = _read(sh, argv, "")
    word = operands[0] if operands else ""
    found = _generate(sh, options, names, word)
    if "plusdirs" in names or (not found and "dirnames" in names):
        found += _generate(sh, {}, {"directory"}, word)
    if not found and "default" in names:
        found = _generate(sh, {}, {"file"}, word)
    print_lines(sh, found)
    return 0 if found or len(argv) == 1 else 1


def builtin_complete(sh: Shell, argv: list[str]) -> int:
    options, names, commands = _read(sh, argv, "prDEI")
    commands += [f"-{letter}" for letter in "DEI" if letter in options]
    if "r" in options or "p" in options or not options.keys() - {"D", "E", "I"}:
        if commands and "r" not in options and "p" not in options:
            sh.completions = sh.completions | dict.fromkeys(commands, "complete")
            return 0
        unknown = [name for name in commands if name not in sh.completions]
        for name in unknown:
            sh.error(f"complete: {name}: no completion specification")
        chosen = [name for name in commands or sh.completions if name in sh.completions]
        if "r" in options:
            sh.completions = {k: v for k, v in sh.completions.items() if k not in chosen}
        else:
            print_lines(sh, [f"{sh.completions[name]} {name}" for name in chosen])
        return 1 if unknown else 0
    if not commands:
        raise BuiltinError("", usage=True)
    words = ["complete", *(f"-o {name}" for name in _STYLES.split() if name in names)]
    words += [f"-{letter}" for letter, name in _SHORT.items() if name in names]
    words += [f"-A {name}" for name in _ACTIONS if name in names and name not in _SHORT.values()]
    for letter in filter(options.__contains__, _VALUED):
        words += f"-{letter}", options[letter] if letter == "F" else single_quoted(options[letter])
    sh.completions = sh.completions | dict.fromkeys(commands, " ".join(words))
    return 0


def builtin_compopt(sh: Shell, argv: list[str]) -> int:
    options, commands = parse_options(sh, argv, "o:DEI", signs="-+")
    if "o" in options and options["o"] not in _STYLES.split():
        raise BuiltinError(f"{options['o']}: invalid option name", 2)
    if not commands:
        raise BuiltinError("not currently executing completion function")
    for name in commands:
        if name not in sh.completions:
            raise BuiltinError(f"{name}: no completion specification")
    sh.process.report("compopt: there is no line editor to complete words in this sandbox")
    return 1
