"""The `awk` command: its options, and the order in which a program's parts run."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from anyshell.virtual.kernel import USER_ID, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import encode, open_operand
from anyshell.virtual.patterns import locale_flags

from . import kinds
from .compiler import Compiler
from .errors import CannotOpen, Exit, Fatal, NextFile, NextRecord, Rejected, Unsupported
from .inputs import ASSIGNMENT
from .linking import Compiled, Links, unlink
from .notations import Notation
from .parser import Loader
from .runtime import Runtime
from .state import FILE_NAME
from .tree import Program
from .values import Array, Value, new_array

_USAGE = (
    "Usage: {0} [POSIX or GNU style options] -f progfile [--] file ...\n"
    "Usage: {0} [POSIX or GNU style options] [--] 'program' file ...\n"
)
_LIBRARY_PATH = "/usr/share/awk/"
_MOST_KEPT = 64
_LONGEST_KEPT = 4096
_compiled: dict[tuple[object, ...], tuple[Compiled, Links] | None] = {}
_OPTIONS = {
    "-f --file=FILE": "read the program from FILE",
    "-e --source=TEXT": "add TEXT to the program",
    "-E --exec=FILE": "as -f, and take no operand as an assignment",
    "-i --include=FILE": "add FILE to the program once; `-i inplace` edits the input files",
    "-F --field-separator=FS": "split records into fields at FS",
    "-v --assign=NAME=VALUE": "set a variable before the program starts",
    "-b --characters-as-bytes": "take each byte as one character",
    "-r --re-interval": "allow {n,m} in regexes, as is the default",
    "-O --optimize": "compile the program well, as is the default",
    "-S --sandbox": "forbid redirections and system()",
    "-c --traditional": None,
    "-P --posix": None,
    "-n --non-decimal-data": "read 0x1F and 017 in the input as hexadecimal and octal",
    "-M --bignum": "keep integers exact at any size; PREC and ROUNDMODE are not supported",
    "-l --load=NAME": "add the functions of the ordchr, readfile or time extension",
    "--unknown=NAME": "warn and go on, as -W does with a name that is not listed here",
    "-N --use-lc-numeric": "use the locale's decimal point, which is always a full stop here",
    "-s --no-optimize": "has no effect on a program's results",
    "-C --copyright --copyleft": None,
    "-g --gen-pot": None,
    "-I --trace": None,
    "-t --lint-old": None,
    "-L --lint[=LEVEL]": None,
    "-d --dump-variables[=FILE]": None,
    "-D --debug[=FILE]": None,
    "-o --pretty-print[=FILE]": None,
    "-p --profile[=FILE]": None,
}
_LONG_NAMES = [*re.findall(r"--([a-z-]+)", " ".join(_OPTIONS)), "help", "version"]


def _long_options(words: list[str]) -> list[str]:
    """`-W name` means `--name`, or nothing if there is no such option. `-V` means `--version`."""
    result: list[str] = []
    rest = iter(words)
    for word in rest:
        if word.startswith("-W"):
            given = word[2:] or next(rest, "")
            known = any(name.startswith(given.partition("=")[0]) for name in _LONG_NAMES)
            result.append(f"--{given}" if known else f"--unknown={given}")
        elif word in ("-f", "-e", "-E", "-i", "-F", "-v", "-l"):
            result += [word, *islice(rest, 1)]
        elif word.startswith("-") and word not in ("-", "--"):
            result.append("--version" if word == "-V" else "--help" if word == "-h" else word)
        else:
            return [*result, word, *rest]
    return result


@command(
    "awk [OPTION]... {'PROGRAM' | -f FILE} [FILE | NAME=VALUE]...",
    "Run a program of patterns and actions on each record of the FILEs.",
    _OPTIONS,
    usage_status=1,
    stop_at_operand=True,
    rewrite=_long_options,
    banner="GNU Awk 5.2.1, API 3.2",
    differences="No SYMTAB, FUNCTAB or network files, and only three extensions. rand() has its own"
    " sequence. `for (k in a)` takes integers in ascending order, even scattered ones, and after a"
    " `delete` may take another order than gawk's. toupper, tolower and a printf precision"
    " keep bytes that are not UTF-8, which gawk loses.",
)
def awk(process: Process, options: Options) -> int:
    for name in options.all("unknown"):
        process.error(f"option `-W {name}' unrecognized, ignored")
    by_bytes = "characters-as-bytes" in options or locale_flags(process.env)
    runtime = Runtime(process, Program("ascii" if by_bytes else "utf-8"))
    if any(notation := Notation("non-decimal-data" in options, "bignum" in options)):
        runtime.program.notation = notation
    try:
        return _Run(runtime, options).start()
    except Rejected as error:
        for line in error.args:
            process.error(line)
        return 1
    except Unsupported as error:
        process.report(f"{error} is not supported in this sandbox")
        return 2
    except (Fatal, ZeroDivisionError) as error:
        _report_fatal(runtime, error)
        return 2
    finally:
        runtime.input.stop()
        runtime.input.finish_edit(keep=False)
        runtime.redirections.abandon()
        runtime.variables.clear()  # the compiled functions and their globals form a cycle


def _report_fatal(runtime: Runtime, error: Exception) -> None:
    from traceback import walk_tb

    frames = walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILE_NAME]
    has_run = "BEGIN" in runtime.program.sections or runtime.variables["$NR"]
    where = runtime.where(
        lines[-1] if lines and (has_run or type(error) is not CannotOpen) else None
    )
    message = error if isinstance(error, Fatal) else "division by zero attempted"
    runtime.output.flush()
    runtime.process.error(f"{where}fatal: {message}")
    runtime.redirections.close_all()


def _array(items: dict[str, Value]) -> Array:
    array = new_array()
    array.update(items)
    return array


def _assigned_kinds(words: list[str]) -> dict[str, int]:
    """A plain integer on the command line differs from a number only to typeof()."""
    assigned: dict[str, int] = {}
    for found in filter(None, map(ASSIGNMENT, words)):
        name, text = found.groups()
        kind = kinds.ANY if text.startswith("@/") else kinds.INPUT
        if text[-1:].isdigit() and re.fullmatch(r"0|-?[1-9][0-9]{0,10}", text):
            kind = kinds.INTEGER
        assigned[name] = kinds.join(assigned.get(name, 0), kind)
    return assigned


def _with_typeof(kind: int) -> int:
    return kinds.INPUT if kind == kinds.INTEGER else kind


class _Run:
    def __init__(self, runtime: Runtime, options: Options) -> None:
        self._runtime = runtime
        self._process = runtime.process
        self._options = options
        self._operands = list(map(self._text, options.operands))

    def _text(self, word: str) -> str:
        encoding = self._runtime.encoding
        return word if encoding == "utf-8" else encode(word).decode(encoding, "surrogateescape")

    def start(self) -> int:
        runtime, options = self._runtime, self._options
        settings = [
            self._text(f"FS={value}" if key == "field-separator" else value)
            for key, value in options.ordered
            if key in ("field-separator", "assign")
        ]
        for setting in settings:
            if "=" not in setting:
                self._process.error(f"`{setting}' argument to `-v' not in `var=value' form\n")
                return self._usage()
            if not ASSIGNMENT(setting):
                raise Fatal(f"`{setting.partition('=')[0]}' is not a legal variable name")
        text = None
        if options.keys().isdisjoint(("source", "file", "exec")):
            if not self._operands:
                return self._usage()
            text = self._operands.pop(0)
        runtime.redirections.forbidden = "sandbox" in options
        runtime.input.takes_assignments = "exec" not in options
        parts = self._install(text, _assigned_kinds([*settings, *self._operands]))
        self._fill_arrays()
        for setting in settings:
            name, _, text = setting.removeprefix("awk::").partition("=")
            runtime.assign(name, text)
        self._run(parts)
        return runtime.status

    def _usage(self) -> int:
        self._process.write_error(_USAGE.format(self._process.name))
        return 1

    def _install(self, text: str | None, assigned: dict[str, int]) -> dict[str, Callable[[], None]]:
        """Compiles the program, unless the same `text` was lately compiled."""
        runtime = self._runtime
        key = (text, runtime.encoding, *assigned.items())
        stands_alone = (
            self._options.keys().isdisjoint(("load", "include")) and not runtime.program.notation
        )
        known = _compiled.get(key) if stands_alone else None
        if known is not None:
            return known[0].install(runtime, known[1].objects(runtime))
        self._load(text)
        if "bignum" in self._options:
            assigned = dict.fromkeys(assigned, kinds.ANY)
        if runtime.program.asks_types:
            assigned = {name: _with_typeof(kind) for name, kind in assigned.items()}
        compiler = Compiler(runtime, assigned)
        if "bignum" in self._options and {"PREC", "ROUNDMODE"} & {*runtime.slots, *assigned}:
            raise Unsupported("-M with PREC or ROUNDMODE")
        compiled = compiler.compile()
        stands_alone &= len(runtime.program.sources) == 1 and not runtime.has_warned
        if text and len(text) <= _LONGEST_KEPT and stands_alone:
            if len(_compiled) >= _MOST_KEPT:
                _compiled.clear()
            # Most programs run once, so unlinking waits for the second time.
            links = unlink(compiler.py.objects, runtime) if key in _compiled else None
            _compiled[key] = links and (compiled, links)
        return compiled.install(runtime, compiler.py.objects)

    def _load(self, text: str | None) -> None:
        options = self._options
        loader = Loader(self._runtime.program, self._read_source, self._runtime.warn_of_text)
        for key, value in options.ordered:
            if key == "source":
                loader.add("cmd. line", self._text(value))
            elif key == "load":
                loader.program.load(value)
            elif key == "include":
                loader.include(value)
            elif key in ("file", "exec"):
                loader.add_file(value)
        if text is not None:
            loader.add("cmd. line", text)

    def _read_source(self, name: str) -> str:
        process = self._process
        folders = [] if "/" in name or name == "-" else process.env.get("AWKPATH", "").split(":")
        paths = [f"{folder or '.'}/{name}" for folder in folders] or [name]
        paths += [f"{path}.awk" for path in paths]
        stem = name.removeprefix(_LIBRARY_PATH).removesuffix(".awk")
        if stem.isidentifier() and not any(map(process.exists, paths)):
            if stem in ("passwd", "ns_passwd", "group", "have_mpfr"):
                raise Unsupported(f"the library `{stem}'")
            if (included := Path(__file__).with_name("library") / f"{stem}.awk").is_file():
                return included.read_text("ascii")
        try:
            with open_operand(process, next(filter(process.exists, paths), name)) as file:
                return file.read_all().decode(self._runtime.encoding, "surrogateescape")
        except OSError as error:
            raise Fatal(f"cannot open source file `{name}' for reading: {error.strerror}") from None

    def _fill_arrays(self) -> None:
        runtime, process = self._runtime, self._process
        words = [process.name, *self._operands]
        runtime.variables["$ARGC"] = len(words)
        runtime.variables["$ARGV"] = _array({str(n): word for n, word in enumerate(words)})
        if "ENVIRON" in runtime.slots:
            environment = {self._text(name): self._text(text) for name, text in process.env.items()}
            runtime.variables["$ENVIRON"] = _array(environment)
        if "PROCINFO" in runtime.slots:
            from .times import DEFAULT_FORMAT

            parent = float(process.parent.pid if process.parent else 0)
            runtime.variables["$PROCINFO"] = _array(
                {
                    **dict.fromkeys(("uid", "euid", "gid", "egid"), float(USER_ID)),
                    **dict.fromkeys(("ppid", "pgrpid"), parent),
                    "pid": float(process.pid),
                    "version": "5.2.1",
                    "platform": "posix",
                    "FS": "FS",
                    "strftime": DEFAULT_FORMAT,
                    "argv": _array({str(n): word for n, word in enumerate(process.argv)}),
                }
            )

    def _run(self, parts: dict[str, Callable[[], None]]) -> None:
        source = self._runtime.input
        source.begin_file, source.end_file = parts.get("BEGINFILE"), parts.get("ENDFILE")
        for names in (("BEGIN", "main"), ("END",)):
            try:
                for name in filter(parts.__contains__, names):
                    parts[name]()
            except Exit:
                pass
            except (NextRecord, NextFile) as jump:
                word = "next" if isinstance(jump, NextRecord) else "nextfile"
                raise Fatal(f"`{word}' cannot be called from a `{name}' rule") from None
            source.settle()
        self._runtime.redirections.close_all()
        source.finish_edit()
