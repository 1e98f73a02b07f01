"""find's command line."""

from __future__ import annotations

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import decode, read_operand, split_lines

from .actions import Actions
from .expression import Expression, Question, starts_expression
from .walk import Search, Stop

_SUMMARY = """Walk each PATH (by default, the working directory), applying EXPRESSION to every file.

Operators: ( EXPR )  ! -not  -a -and  -o -or  ,
Options: -maxdepth N  -mindepth N  -depth  -xdev  -mount  -follow  -daystart  -regextype TYPE
  -files0-from FILE  -ignore_readdir_race  -noignore_readdir_race  -noleaf  -warn  -nowarn
Tests (N may be +N or -N): -name -iname -path -ipath -wholename -iwholename -lname -ilname GLOB
  -regex -iregex PATTERN  -type -xtype [fdlpcbs]  -size N[bcwkMG]  -empty  -perm [-/]MODE
  -mtime -atime -ctime -mmin -amin -cmin -used N  -newer -anewer -cnewer FILE  -newerXY WHEN
  -user -group NAME  -uid -gid -links -inum N  -nouser  -nogroup  -samefile FILE  -fstype TYPE
  -readable  -writable  -executable  -true  -false
Actions: -print  -print0  -printf FORMAT  -ls  -fprint -fprint0 -fls FILE  -fprintf FILE FORMAT
  -exec -execdir COMMAND ; or COMMAND {} +  -ok -okdir COMMAND ;  -delete  -prune  -quit"""


@command(
    "find [-H] [-L] [-P] [PATH]... [EXPRESSION]",
    _SUMMARY,
    {
        "-P": "never follow a symbolic link (the default)",
        "-L": "follow every symbolic link",
        "-H": "follow only the links among the PATHs",
        "-O=LEVEL": "accepted at any level: tests always run in the order written",
        "-D=DEBUG": None,
    },
    raw=True,
    version="(GNU findutils) 4.9.0",
    differences="A directory in memory is read in order of name. Files have no birth time.",
)
def find(process: Process, options: Options) -> int:
    search = Search(process)
    words = options.operands
    first = 0
    for word in words:
        if word in ("-H", "-L", "-P"):
            search.follow = word[1]
        elif word == "-D":
            process.report("option '-D' is not supported in this sandbox")
            return 1
        elif not (word == "--" or (word.startswith("-O") and word[2:].isdecimal())):
            break
        first += 1
    last = next((i for i in range(first, len(words)) if starts_expression(words[i])), len(words))
    starts = words[first:last]
    actions = Actions(search)
    try:
        expression = Expression(search, actions, words[last:])
        if expression.starts_file is not None:
            starts = _listed_starts(search, expression.starts_file, starts)
        else:
            starts = starts or ["."]
        try:
            for start in starts:
                search.run(start, expression.test)
        except Stop:
            pass
        actions.finish()
    except Question as question:
        find.parse(process, [f"--{question}"])
    finally:
        actions.close()
    return search.status


def _listed_starts(search: Search, name: str, operands: list[str]) -> list[str]:
    process = search.process
    if operands:
        process.error(f"extra operand {curly_quote(operands[0])}")
        raise Failure("file operands cannot be combined with -files0-from")
    try:
        data = read_operand(process, name)
    except OSError as error:
        raise Failure(f"cannot open {curly_quote(name)} for reading: {error.strerror}") from None
    starts = list(map(decode, split_lines(data, b"\0")))
    for number, start in enumerate(starts, 1):
        if not start:
            shown = curly_quote("(standard input)" if name == "-" else name)
            search.say(f"{shown}:{number}: invalid zero-length file name")
            search.status = 1
    return list(filter(None, starts))
