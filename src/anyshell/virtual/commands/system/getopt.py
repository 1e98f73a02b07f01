from __future__ import annotations

import re
from collections.abc import Iterator

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, UsageError, command

_TEST_STATUS = 4


@command(
    "getopt [OPTION]... -o LETTERS [--] ARGUMENT...",
    "Print the ARGUMENTs of a script with its options first, each apart. A colon after an\n"
    "option means that it needs a value, and two that it may have one.",
    {
        "-a --alternative": "let long options start with one dash",
        "-l --longoptions=NAMES": "the long options, with commas between them",
        "-n --name=NAME": "the name to give in error messages",
        "-o --options=LETTERS": "the short options",
        "-q --quiet": "print no error messages",
        "-Q --quiet-output": "print no result",
        "-s --shell=SHELL": "quote for sh or bash",
        "-T --test": "exit with 4, which tells this getopt from older ones",
        "-u --unquoted": "do not quote the result",
    },
    usage_status=2,
    stop_at_operand=True,
    version="from util-linux 2.38.1",
)
def getopt(process: Process, options: Options) -> int:
    if "test" in options:
        return _TEST_STATUS
    if options.get("shell", "sh") not in ("sh", "bash"):
        raise UsageError("unknown shell after -s or --shell argument")
    words = options.operands
    if "options" not in options and not words:
        raise UsageError("missing optstring argument")
    letters = options["options"] if "options" in options else words.pop(0)
    scanner = _Scanner(
        letters, options, quoted="unquoted" not in options and process.argv[1][:1] == "-"
    )
    result = scanner.scan(words, stops=letters[:1] == "+" or "POSIXLY_CORRECT" in process.env)
    if "quiet" not in options and not letters.lstrip("+-").startswith(":"):
        name = options.get("name", "getopt")
        process.write_error("".join(f"{name}: {problem}\n" for problem in scanner.problems))
    if "quiet-output" not in options:
        process.print("".join(f" {word}" for word in result))
    return int(bool(scanner.problems))


class _Scanner:
    def __init__(self, letters: str, options: Options, quoted: bool) -> None:
        self._in_place = letters[:1] == "-"
        self._short = dict(re.findall(r"([^:])(:{0,2})", letters.lstrip("+-")))
        self._long = dict(re.findall(r"([^:,\s]+)(:{0,2})", ",".join(options.all("longoptions"))))
        self._one_dash = "alternative" in options
        self._quoted = quoted
        self.problems: list[str] = []

    def _quote(self, word: str) -> str:
        return "'" + word.replace("'", "'\\''") + "'" if self._quoted else word

    def scan(self, words: list[str], stops: bool) -> list[str]:
        found: list[str] = []
        operands: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                break
            if len(word) < 2 or word[0] != "-":
                (found if self._in_place else operands).append(self._quote(word))
                if stops:
                    break
            elif word[1] == "-" or self._is_long_with_one_dash(word):
                found += self._long_option(word, rest)
            else:
                found += self._short_options(word, rest)
        return [*found, "--", *operands, *map(self._quote, rest)]

    def _is_long_with_one_dash(self, word: str) -> bool:
        if not self._one_dash or word[1] not in self._short:
            return self._one_dash
        return len(word) > 2 and any(
            name.startswith(word[1:].partition("=")[0]) for name in self._long
        )

    def _long_option(self, word: str, rest: Iterator[str]) -> list[str]:
        dashes = "--" if word[1] == "-" else "-"
        start, equals, given = word[len(dashes) :].partition("=")
        names = (
            [start]
            if start in self._long
            else [name for name in self._long if name.startswith(start)]
        )
        if len(names) != 1:
            listed = "".join(f" '{dashes}{name}'" for name in names)
            ambiguity = f"option '{word}' is ambiguous; possibilities:{listed}"
            self.problems.append(ambiguity if names else f"unrecognized option '{word}'")
            return []
        name, colons = names[0], self._long[names[0]]
        value = next(rest, None) if colons == ":" and not equals else given
        if value is None or (equals and not colons):
            problem = "requires an argument" if value is None else "doesn't allow an argument"
            self.problems.append(f"option '{dashes}{name}' {problem}")
            return []
        return [f"--{name}", self._quote(value)] if colons else [f"--{name}"]

    def _short_options(self, word: str, rest: Iterator[str]) -> Iterator[str]:
        for end, letter in enumerate(word[1:], 2):
            colons = self._short.get(letter)
            if colons is None:
                self.problems.append(f"invalid option -- '{letter}'")
            elif not colons:
                yield f"-{letter}"
            else:
                value = word[end:] or (next(rest, None) if colons == ":" else "")
                if value is None:
                    self.problems.append(f"option requires an argument -- '{letter}'")
                else:
                    yield from (f"-{letter}", self._quote(value))
                return
