"""The one option parser. A command's declaration also yields its `--help` and its docs.

    @command(
        "head [OPTION]... [FILE]...",
        "Print the start of each FILE.",
        {
            "-n --lines=NUM": "print the first NUM lines",
            "-q --quiet --silent": "never name the files",
            "--color[=WHEN]": "an optional value",
            "-w=COLS": "a short option with a value and no long name",
            "--follow": None,  # GNU has it and we do not: it fails by name
        },
        numeric="lines",  # -5 means --lines=5
    )
    def head(process: Process, options: Options) -> int: ...

An option's key is its first long name, or else its letter.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn, TypedDict, TypeVar, Unpack, overload

from anyshell.virtual.kernel import Exit, Process

T = TypeVar("T")
_NO_VALUE, _NEEDS_VALUE, _MAY_HAVE_VALUE = range(3)
_MOST_WORDS = 256
_LONGEST_WORD = 64
_MOST_KEPT_WORDS = 16
_LONGEST_LINE = 512
OPERAND = ""
"""The key under which `Options.ordered` lists operands."""


class UsageError(Exception):
    """Ends the command with the message, GNU's "Try 'NAME --help'" and its usage status."""


class _BadChoice(UsageError):
    """GNU's programs exit with 1 for this, whatever their usage status."""


class Options(dict[str, str]):
    """The last value of each option given, by key. One given without a value has ""."""

    __slots__ = ("_plan", "operands", "ordered")
    _plan: list[Any]
    operands: list[str]
    ordered: list[tuple[str, str]]
    """Every option and operand, in the order given."""

    def plan(self, make: Callable[[Options], T]) -> T:
        """What `make` works out, without the operands. A command that `repeats` keeps it."""
        if not self._plan:
            self._plan.append(make(self))
        return self._plan[0]  # type: ignore[no-any-return]

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.ordered if name == key] if key in self else []

    def last(self, *keys: str) -> str | None:
        """Which of these rival options came last."""
        for name, _ in reversed(self.ordered):
            if name in keys:
                return name
        return None

    @overload
    def choice(self, key: str, choices: Mapping[str, T], default: T) -> T: ...
    @overload
    def choice(self, key: str, choices: Mapping[str, T]) -> T | None: ...
    def choice(self, key: str, choices: Mapping[str, T], default: T | None = None) -> T | None:
        """What the option's value, or an unambiguous start of one, stands for in `choices`."""
        word = self.get(key)
        if word is None:
            return default
        if word in choices:
            return choices[word]
        found = [meaning for name, meaning in choices.items() if name.startswith(word)]
        if found and all(meaning == found[0] for meaning in found):
            return found[0]
        meanings = [meaning for name, meaning in choices.items() if name]
        synonyms: dict[int, list[str]] = {}
        for name in filter(None, choices):
            synonyms.setdefault(meanings.index(choices[name]), []).append(f"‘{name}’")
        valid = "".join(f"\n  - {', '.join(names)}" for names in synonyms.values())
        problem = "ambiguous" if found else "invalid"
        raise _BadChoice(f"{problem} argument ‘{word}’ for ‘--{key}’\nValid arguments are:{valid}")


class _Option(NamedTuple):
    key: str
    takes: int
    supported: bool


_Word = tuple[list[tuple[str, str]], str]
"""The keys and values in one argument, and the key that takes the next argument, if one does."""

Body = Callable[[Process, Options], int]


class Traits(TypedDict, total=False):
    usage_status: int
    """The exit status for bad usage: 1 by default."""
    usage_in_hint: bool
    """Whether a usage error repeats the usage line, as grep's do."""
    numeric: str
    """The key that `-NUM` sets."""
    stop_at_operand: bool
    """Options end at the first operand, as for `env` and `xargs`."""
    raw: bool
    """Every word is an operand, for a command such as `find` that parses them itself."""
    repeats: bool
    """Loops run it over and over, so its `Options` are kept, and it must not change them."""
    rewrite: Callable[[list[str]], list[str]]
    """Turns an older syntax into options first."""
    version: str
    """What follows the name on the first line of `--version`."""
    banner: str
    """That whole line, if it does not start with the name."""
    heading: str
    """A line that `--help` starts with, before the usage."""
    differences: str
    """How it departs from the real program, for `--help` and the docs."""


class Command:
    """A declared program. Calling it with a process parses the arguments and runs it."""

    def __init__(
        self,
        body: Body,
        usage: str,
        summary: str,
        options: Mapping[str, str | None],
        **traits: Unpack[Traits],
    ) -> None:
        self.body = body
        self.usage = usage
        self.name = usage.partition(" ")[0]
        self.summary = summary
        self.options = options
        self.usage_status = traits.get("usage_status", 1)
        self.usage_in_hint = traits.get("usage_in_hint", False)
        self.numeric = traits.get("numeric")
        self.stop_at_operand = traits.get("stop_at_operand", False)
        self.raw = traits.get("raw", False)
        self.rewrite = traits.get("rewrite")
        version = traits.get("version", "(GNU coreutils) 9.1")
        self.banner = traits.get("banner", f"{self.name} {version}")
        self.heading = traits.get("heading", "")
        self.differences = traits.get("differences", "")
        self._spellings: dict[str, _Option] = {}
        self._words: dict[str, _Word] = {}
        self._repeats = traits.get("repeats", False)
        self._lines: dict[tuple[str, ...], Options] = {}
        self._starts: dict[tuple[str, ...], Options] = {}

    def __call__(self, process: Process) -> int:
        try:
            if self._repeats:
                line = tuple(process.argv)
                options = self._lines.get(line)
                return self.body(process, self._new(process, line) if options is None else options)
            return self.body(process, self.parse(process, process.argv[1:]))
        except UsageError as error:
            process.error(f"{error}\n{self._hint(process)}")
            return 1 if isinstance(error, _BadChoice) else self.usage_status

    def _new(self, process: Process, line: tuple[str, ...]) -> Options:
        """Often only the file at the end is new, and then the options and the plan still hold."""
        start, last = line[:-1], line[-1]
        is_operand = last[:1] not in ("-", "+")
        if is_operand and (known := self._starts.get(start)) is not None:
            options = Options(known)
            options.operands = [*known.operands[:-1], last]
            options.ordered = [*known.ordered[:-1], (OPERAND, last)]
            options._plan = known._plan
            return options
        options = self.parse(process, process.argv[1:])
        if len(line) <= _MOST_KEPT_WORDS and sum(map(len, line)) <= _LONGEST_LINE:
            if len(self._lines) >= _MOST_WORDS:
                self._lines.clear()
                self._starts.clear()
            self._lines[line] = options
            if is_operand and start and options.ordered[-1:] == [(OPERAND, last)]:
                self._starts[start] = options
        return options

    def _hint(self, process: Process) -> str:
        usage = f"Usage: {self.usage}\n" if self.usage_in_hint else ""
        return f"{usage}Try '{process.name} --help' for more information."

    def _index(self) -> dict[str, _Option]:
        spellings = {}
        for declaration, meaning in self.options.items():
            names, equals, _ = declaration.partition("=")
            takes = (
                _MAY_HAVE_VALUE if names.endswith("[") else _NEEDS_VALUE if equals else _NO_VALUE
            )
            words = names.rstrip("[").split()
            key = next((word[2:] for word in words if word.startswith("--")), words[0][1:])
            for word in words:
                # As in GNU, "-p --preserve[=LIST]" gives only the long form a value.
                bare = takes == _MAY_HAVE_VALUE and len(words) > 1 and not word.startswith("--")
                spellings[word] = _Option(key, _NO_VALUE if bare else takes, meaning is not None)
        for key in ("help", "version"):
            spellings.setdefault(f"--{key}", _Option(key, _NO_VALUE, True))
        self._spellings = spellings
        return spellings

    def parse(self, process: Process, words: list[str]) -> Options:
        """As `getopt_long` does. Answers `--help` and `--version` and ends the process."""
        parsed = Options()
        parsed._plan = []
        operands = parsed.operands = []
        ordered = parsed.ordered = []
        if self.raw:
            if words in (["--help"], ["--version"]):
                self._answer(process, words[0][2:])
            operands += words
            return parsed
        if self.rewrite is not None:
            words = self.rewrite(words)
        rest = iter(words)
        for word in rest:
            if word[:1] != "-" or word == "-":
                operands.append(word)
                ordered.append((OPERAND, word))
                if self.stop_at_operand:
                    break
            elif word == "--":
                break
            else:
                pairs, wanting = self._words.get(word) or self._read(process, word)
                if wanting:
                    pairs = [*pairs, (wanting, self._value(word, next(rest, None)))]
                parsed.update(pairs)
                ordered += pairs
        for word in rest:
            operands.append(word)
            ordered.append((OPERAND, word))
        return parsed

    def _read(self, process: Process, word: str) -> _Word:
        """Takes one argument apart, and remembers it for the loops that repeat a command."""
        pairs, wanting, following = [], "", word[1:]
        while following:
            if word[1] == "-":
                option, value = self._long(process, word)
                following = ""
            else:
                option, value, following = self._short(process, following)
            if option.key in ("help", "version") and option.takes == _NO_VALUE:
                self._answer(process, option.key)
            if value is None:
                wanting = option.key
            else:
                pairs.append((option.key, value))
        if len(word) <= _LONGEST_WORD:
            if len(self._words) >= _MOST_WORDS:
                self._words.clear()
            self._words[word] = pairs, wanting
        return pairs, wanting

    def _value(self, word: str, following: str | None) -> str:
        if following is None:
            raise UsageError(
                f"option '{self._full_name(word)}' requires an argument"
                if word[1] == "-"
                else f"option requires an argument -- '{word[-1]}'"
            )
        return following

    def _full_name(self, start: str) -> str:
        return min(spelling for spelling in self._spellings if spelling.startswith(start))

    def _long(self, process: Process, word: str) -> tuple[_Option, str | None]:
        """The option and its value, or `None` for a value that is in the next word."""
        spellings = self._spellings or self._index()
        name, equals, value = word.partition("=")
        if name not in spellings:
            names = [spelling for spelling in spellings if spelling.startswith(name)]
            if not names:
                self._reject(process, name, f"unrecognized option '{word}'")
            if len({spellings[spelling] for spelling in names}) > 1:
                listed = " ".join(f"'{spelling}'" for spelling in names)
                raise UsageError(f"option '{word}' is ambiguous; possibilities: {listed}")
            name = names[0]
        option = spellings[name]
        if not option.supported:
            self._refuse(process, f"option '{name}' is not supported in this sandbox")
        if equals and option.takes == _NO_VALUE:
            raise UsageError(f"option '{name}' doesn't allow an argument")
        return option, None if option.takes == _NEEDS_VALUE and not equals else value

    def _short(self, process: Process, letters: str) -> tuple[_Option, str | None, str]:
        """The first option of a cluster, its value, and the rest of the cluster."""
        option = (self._spellings or self._index()).get("-" + letters[0])
        if option is None:
            rest = letters.lstrip("0123456789")
            if self.numeric is None or rest == letters:
                self._reject(process, f"-{letters[0]}", f"invalid option -- '{letters[0]}'")
            return _Option(self.numeric, _NEEDS_VALUE, True), letters.removesuffix(rest), rest
        if not option.supported:
            self._refuse(process, f"option '-{letters[0]}' is not supported in this sandbox")
        if option.takes == _NO_VALUE:
            return option, "", letters[1:]
        return option, letters[1:] or (None if option.takes == _NEEDS_VALUE else ""), ""

    def _reject(self, process: Process, option: str, message: str) -> NoReturn:
        """For an option that is not declared."""
        from . import originals

        if question := originals.question(self.name, self.banner, option):
            self._answer(process, question)
        if originals.is_lacking(self.name, option):
            self._refuse(process, f"option '{option}' is not supported in this sandbox")
        if originals.are_all_known(self.name, self.banner):
            raise UsageError(message)
        self._refuse(process, message)

    def _refuse(self, process: Process, message: str) -> NoReturn:
        process.report(message)
        process.write_error(self._hint(process) + "\n")
        raise Exit(self.usage_status)

    def _answer(self, process: Process, question: str) -> NoReturn:
        version = f"{self.banner}\nReimplemented by anyshell."
        process.print(self.help() if question == "help" else version)
        raise Exit(0)

    def help(self) -> str:
        lines = [*filter(None, [self.heading]), f"Usage: {self.usage}", self.summary, ""]
        for declaration, meaning in self.options.items():
            if meaning is not None:
                names = declaration.replace(" -", ", -")
                if "--" not in names:
                    names = names.replace("[=", "[").replace("=", " ")
                lines.append(f"  {names:<28}  {meaning}")
        if self.differences:
            lines += ["", f"In this sandbox: {self.differences}"]
        return "\n".join(lines).rstrip() + f"\n\nanyshell's own program, after {self.banner}."


def command(
    usage: str,
    summary: str,
    options: Mapping[str, str | None] | None = None,
    **traits: Unpack[Traits],
) -> Callable[[Body], Command]:
    """Declares a program."""
    return lambda body: Command(body, usage, summary, options or {}, **traits)
