from __future__ import annotations

import re

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Exit, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import decode
from anyshell.virtual.lib.substitutions import CASES, CLOSERS, Rule, delimited, expand

_FLAGS = {
    "i": patterns.IGNORE_CASE,
    "x": patterns.VERBOSE,
    "s": patterns.DOT_ALL,
    "m": patterns.MULTILINE,
    "g": 0,
}


@command(
    "rename [OPTION]... EXPRESSION [FILE]...",
    "Rename each FILE, or each line of standard input, as Perl's EXPRESSION changes its name.",
    {
        "-v --verbose": "name each file that is renamed",
        "-0 --null": "names on standard input end with NUL",
        "-n --nono": "only show what would be done",
        "-f --force": "overwrite files that exist",
        "--path --fullpath": "change the whole path (the default)",
        "-d --filename --nopath --nofullpath": "change only the last name",
        "-e -E=EXPRESSION": "give the expression; may be repeated",
    },
    usage_status=2,
    version="(File::Rename) 2.01",
    differences="EXPRESSION may hold only s///, y///, tr/// and $_ = lc or uc, joined by ';'.",
)
def rename(process: Process, options: Options) -> int:
    paths = options.operands
    if "e" not in options and not paths:
        raise UsageError("missing expression")
    expression = ";".join(options.all("e") or [paths.pop(0)])
    try:
        rules = _parse(expression)
    except (ValueError, patterns.PatternError) as error:
        process.report(f"cannot run '{expression}' in this sandbox: {error}")
        raise Exit(255) from None
    if not paths:
        paths = list(
            filter(
                None, decode(process.stdin.read_all()).split("\0" if "null" in options else "\n")
            )
        )
    status = 0
    for old in paths:
        start = old.rfind("/") + 1 if "filename" in options else 0
        new = old[start:]
        for rule in rules:
            new = rule(new)
        new = old[:start] + new
        process.check()
        if new == old:
            continue
        if process.exists(new) and "force" not in options:
            process.write_error(f"{old} not renamed: {new} already exists\n")
            status = 1
        elif "nono" in options:
            process.print(f"rename({old}, {new})")
        else:
            try:
                process.rename(old, new)
            except OSError as error:
                process.write_error(f"Can't rename {old} {new}: {error.strerror}\n")
                status = 1
                continue
            if "verbose" in options:
                process.print(f"{old} renamed as {new}")
    return status


def _parse(text: str) -> list[Rule]:
    rules = []
    while text := text.lstrip("; \t\n"):
        if case := re.match(r"\$_\s*=\s*([lu]c(?:first)?)\s*(?:\$_|\(\$_\))?\s*(?:;|$)", text):
            rules.append(CASES[case[1]])
            text = text[case.end() :]
            continue
        head = re.match(r"(?:\$_\s*=~\s*)?(s|y|tr)(?=[^\w\s])", text)
        if head is None:
            raise ValueError("only s///, y/// and tr/// are supported")
        text = text[head.end() :]
        first, rest = delimited(text)
        second, rest = delimited(rest.lstrip() if text[0] in CLOSERS else text[0] + rest)
        flags, _, text = rest.partition(";")
        rules.append(
            (_substitution if head[1] == "s" else _translation)(first, second, flags.strip())
        )
    return rules


def _substitution(pattern: str, template: str, flags: str) -> Rule:
    if unknown := set(flags) - set(_FLAGS):
        raise ValueError(f"the flag '{min(unknown)}' is not supported")
    regex = patterns.compile_regex(pattern, patterns.PCRE, sum(_FLAGS[flag] for flag in set(flags)))
    tokens = re.findall(r"[$\\][0-9]+|\$\{[0-9]+\}|\$[&_A-Za-z]|\\.|.", template, re.DOTALL)
    if any(token[0] == "$" and token[1:].isalpha() for token in tokens):
        raise ValueError("variables are not supported")

    def rule(name: str) -> str:
        return regex.substitute(lambda match: expand(tokens, match, name), name, "g" not in flags)[
            0
        ]

    return rule


def _translation(first: str, second: str, flags: str) -> Rule:
    if flags not in ("", "d"):
        raise ValueError(f"the flags '{flags}' are not supported")
    old, new = _characters(first), _characters(second)
    new = new if flags else (new or old).ljust(len(old), (new or " ")[-1])
    table = {ord(each): new[index : index + 1] for index, each in reversed(list(enumerate(old)))}
    return lambda name: name.translate(table)


def _characters(text: str) -> str:
    ranges = re.findall(r"\\?(.)(?:-\\?(.))?", text, re.DOTALL)
    return "".join(
        chr(code) for low, high in ranges for code in range(ord(low), ord(high or low) + 1)
    )
