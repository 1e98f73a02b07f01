"""yq's command line."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.jq import program  # noqa: F401 (it registers the compiler's rules)
from anyshell.virtual.lib.jq.arguments import join_values, take_arguments
from anyshell.virtual.lib.jq.code import START, Scope, compile_paths, compile_values
from anyshell.virtual.lib.jq.context import clean
from anyshell.virtual.lib.jq.errors import CompileError, Halt, InputError, JqError
from anyshell.virtual.lib.jq.parser import Parser
from anyshell.virtual.lib.jq.printer import to_json
from anyshell.virtual.lib.jq.tree import EACH
from anyshell.virtual.lib.jq.values import CONTAINERS, truthy
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import read_operand

from . import builtins, formats  # noqa: F401 (builtins fills the table)
from .dialect import YqParser, over_all_documents
from .formats import Settings
from .places import HERE, NOWHERE, Workspace, is_known, locate
from .table import BUILTINS
from .yaml_reader import REPEAT, Document, read_yaml
from .yaml_scalars import plain_text
from .yaml_writer import Layout, Place, YamlWriter

Evaluate = Callable[[Any, Place], Iterator[tuple[Any, Place]]]
_FORMATS = {
    **{name: name for name in ("yaml", "json", "props", "csv", "tsv", "xml", "toml", "shell")},
    **{name[0]: name for name in ("yaml", "json", "props", "csv", "tsv", "xml", "shell")},
    "yml": "yaml",
    "properties": "props",
}
_SUBCOMMANDS = {"e": False, "eval": False, "ea": True, "eval-all": True}
_FRONT_MATTER = re.compile(r"(.*?\n)(---.*)|(.*)", re.DOTALL)
_OPENED = re.compile(r"(?:[ \t]*(?:[#%].*)?\n)*+---\s")
_BYTES_PER_CHARACTER = 12
_BOM = "\ufeff"

OPTIONS = {
    "-i --inplace --in-place": "rewrite the first FILE, keeping its comments and layout",
    "-p --input-format=FORMAT": "yaml, json, toml, xml, csv, tsv or props; by default as FILE ends",
    "-o --output-format=FORMAT": "one of those or shell; by default as the first FILE ends",
    "-j --tojson": "the same as -o json",
    "-r --unwrapScalar --raw-output": "print scalars bare, as is the default for YAML",
    "--wrapScalar": "print scalars with their quotes and comments (also -r=false)",
    "-P --prettyPrint": "use block style and no needless quotes",
    "-I --indent=N": "indent by N; 0 puts JSON on one line",
    "-c --yaml-compact-seq-indent": "count a sequence's dash as part of its indentation",
    "-n --null-input": "read nothing, and start from null",
    "-e --exit-status": "fail unless some result is neither null nor false",
    "-N --no-doc": "print no --- between documents",
    "-0 --nul-output": "end each result with a NUL",
    "-M --no-colors": "print no colours, as is always the case here",
    "-f --front-matter=MODE": "read only front matter; MODE `process` prints the rest too",
    "-s --split-exp=EXPRESSION": "write each result to the file that EXPRESSION names; see $index",
    "--expression=EXPRESSION": "give the expression, so that all operands are files",
    "--from-file=FILE": "read the expression from FILE",
    "-y -Y --yaml-output": "take the expression as plain jq and print YAML, as the Python yq does",
    "--arg=NAME VALUE": "set $NAME to a string",
    "--argjson=NAME JSON": "set $NAME to a JSON value",
    "--csv-separator=CHARACTER": "what separates the cells of CSV",
    "--csv-auto-parse --tsv-auto-parse[=BOOLEAN]": "whether cells may hold YAML or JSON",
    "--xml-attribute-prefix=PREFIX": "marks the keys that are attributes (+@)",
    "--xml-content-name=NAME": "the key for an element's text (+content)",
    "--properties-separator=TEXT": "what is written between a property and its value",
    "--properties-array-brackets": "name items a[0] rather than a.0",
    "--shell-key-separator=TEXT": "what joins keys into a variable's name (_)",
    "--yaml-fix-merge-anchor-to-spec[=BOOLEAN]": "own keys beat merged ones, as always here",
    "-V": "print the version",
    "-C --colors": None,
    "-v --verbose": None,
}


def _rewrite(words: list[str]) -> list[str]:
    """Go's flags allow -o=json and -r=false."""
    unwrapping = {"false": "--wrapScalar", "true": "-r"}
    rewritten = []
    for word in words:
        if match := re.fullmatch("(?:-r|--unwrapScalar)=(true|false)", word):
            word = unwrapping[match[1]]
        rewritten.append(re.sub("^(-[A-Za-z]*[opIfs])=", r"\1", word))
    return join_values(rewritten)


def _format(options: Options, key: str, default: str) -> str:
    name = options.get(key, "auto")
    if name in ("a", "auto"):
        return default
    if name not in _FORMATS or (key == "input-format" and _FORMATS[name] == "shell"):
        raise NotImplementedError(f"the format '{name}' is not supported in this sandbox")
    return _FORMATS[name]


def _settings(options: Options) -> Settings:
    indent, separator = options.get("indent", "2"), options.get("csv-separator", ",")
    if not re.fullmatch("[0-9]", indent):
        raise UsageError(f'invalid argument "{indent}" for "-I, --indent" flag')
    if len(separator := separator.replace("\\t", "\t")) != 1 or separator in '"\r\n':
        raise UsageError(f'invalid argument "{separator}" for "--csv-separator" flag')
    return Settings(
        int(indent),
        separator,
        options.get("csv-auto-parse") != "false",
        options.get("xml-attribute-prefix", "+@"),
        options.get("xml-content-name", "+content"),
        options.get("properties-separator", " = "),
        "properties-array-brackets" in options,
        options.get("shell-key-separator", "_"),
    )


def _read(process: Process, name: str) -> str:
    try:
        data = read_operand(process, name)
        process.reserve(len(data) * _BYTES_PER_CHARACTER)
        return data.decode()
    except OSError as error:
        raise JqError(f"open {name}: {str(error.strerror).lower()}") from None
    except UnicodeDecodeError:
        raise JqError(f"bad file '{name}': invalid UTF-8") from None


class _Job:
    def __init__(self, workspace: Workspace, options: Options, names: list[str]) -> None:
        self.workspace, self.options, self.names = workspace, options, names
        self.in_place = "inplace" in options
        suffix = names[0].rpartition(".")[2].lower() if names else ""
        by_suffix = (
            _FORMATS.get(suffix, "yaml") if len(suffix) > 1 and suffix != "shell" else "yaml"
        )
        self.reads = _format(options, "input-format", by_suffix)
        explicit = "input-format" in options and not self.in_place
        default = "yaml" if explicit or "yaml-output" in options else self.reads
        self.writes = "json" if "tojson" in options else _format(options, "output-format", default)
        self.settings = _settings(options)
        self.original = self.trailer = ""  # the first file, and what follows its front matter
        self.held: list[str] = []
        self.results: list[Any] = []  # what the held text has to mean
        self.previous: Document | None = None
        self.matched = False
        self.count = 0

    def load(self, name: str, file_index: int) -> list[Document]:
        text = _read(self.workspace.process, name)
        if not file_index:
            self.original = text
        text = text.removeprefix(_BOM)
        if self.reads in ("yaml", "toml", "props"):
            text = text.replace("\r\n", "\n")
        if "front-matter" in self.options and (parts := _FRONT_MATTER.fullmatch(text)):
            text = parts[1] or parts[3]
            if self.options["front-matter"] == "process":
                self.trailer = parts[2] or ""
        if self.in_place and not file_index and self.reads == self.writes:
            self.settings = self.settings._replace(original=text)
        try:
            if self.reads == "yaml":
                documents = read_yaml(text)
                if not documents and text.strip():
                    documents = [Document(None)]
                    documents[0].header = text.splitlines()
            else:
                documents = list(map(Document, formats.READERS[self.reads](text, self.settings)))
        except InputError as error:
            raise JqError(f"bad file '{name}': {error}") from None
        for index, document in enumerate(documents):
            document.filename, document.file_index, document.index = clean(name), file_index, index
            self.workspace.remember(document)
        return documents

    def run(self, evaluate: Evaluate, together: bool) -> None:
        workspace, documents = self.workspace, self.workspace.documents

        def evaluate_from(first: int) -> None:
            for number, document in enumerate(documents[first:], first):
                workspace.current = document
                for value, place in evaluate(document.value, (number,)):
                    self.emit(value, place)

        for file_index, name in enumerate(self.names):
            first = len(documents)
            documents += self.load(name, file_index)
            if not together:
                evaluate_from(first)
        if not documents:
            documents.append(Document(None))
            if not together:
                evaluate_from(0)
        if together:
            workspace.current = documents[0]
            for value, place in evaluate([document.value for document in documents], ()):
                self.emit(value, place)

    def _yaml(self, value: Any, place: Place, bare: bool) -> str:
        workspace, options = self.workspace, self.options
        document = workspace.document_at(place)
        old = document.value
        is_alike = not is_known(place) and type(value) is type(old) in CONTAINERS
        if is_alike and (self.in_place or (type(old) is dict and old.keys() <= value.keys())):
            place = (workspace.documents.index(document),)  # a merge, most likely
        entry, whole = workspace.entry_at(place), is_known(place) and len(place) == 1
        unchanged = entry is not None and entry.origin.value is value
        if (
            whole
            and value is None
            and self.names
            and (entry is None or (unchanged and not self.in_place))
        ):
            lines = [line for line in document.header if not (document.index and line == "---")]
            return (
                "\n".join(lines + ([entry.origin.text] if entry and entry.origin.text else []))
                + "\n"
            )
        if bare and type(value) not in CONTAINERS and not self.in_place:
            return (entry.origin.text if entry and unchanged else plain_text(value)) + "\n"
        layout = Layout(
            max(self.settings.indent, 2) if self.settings.indent else 4,
            "yaml-compact-seq-indent" in options,
            "prettyPrint" in options,
            self.in_place and not options.last("indent", "prettyPrint", "yaml-compact-seq-indent"),
        )
        writer = YamlWriter(layout, workspace.marks, workspace.origins, workspace.bare_keys)
        return writer.document(value, entry, place, document if whole else None)

    def emit(self, value: Any, place: Place) -> None:
        workspace, options = self.workspace, self.options
        self.matched = self.matched or truthy(value)
        choice = options.last("unwrapScalar", "wrapScalar")
        bare = choice == "unwrapScalar" if choice else self.writes != "json"
        if self.writes == "yaml":
            text, document = self._yaml(value, place, bare), workspace.document_at(place)
            belongs = is_known(place) or type(value) is dict or self.in_place
            is_new = workspace.split_results or (belongs and document is not self.previous)
            if is_new and self.previous and not options.last("no-doc", "nul-output", "split-exp"):
                text = text if _OPENED.match(text) else "---\n" + text
            self.previous = document
        elif bare and self.writes == "json" and type(value) is str:
            text = value + "\n"
        else:
            text = formats.write(self.writes, value, self.settings)
        text = text.replace(REPEAT, "")
        if "nul-output" in options:
            text = text.removesuffix("\n") + "\0"
        if "split-exp" in options:
            self._write_apart(text, value, place)
        elif self.in_place:
            self.held.append(text)
            self.results.append(value)
        else:
            workspace.process.print(text, end="")

    def _write_apart(self, text: str, value: Any, place: Place) -> None:
        self.workspace.variables["$index"] = self.count
        self.count += 1
        for name, _ in _compile(self.workspace, self.options["split-exp"])(value, place):
            path = plain_text(name)
            if not re.search(r"\.\w+$", path):
                path += {"yaml": ".yml", "props": ".properties"}.get(self.writes, "." + self.writes)
            self.workspace.process.makedirs(path.rpartition("/")[0] or ".")
            self.workspace.process.write_file(path, text.encode())

    def finish(self) -> None:
        if "exit-status" in self.options and not self.matched:
            raise JqError("no matches found")
        if not self.in_place:
            self.workspace.process.print(self.trailer, end="")
            return
        text = "".join(self.held)
        if self.writes == "yaml":
            try:
                documents = read_yaml(text)
            except InputError as error:
                raise JqError(
                    f"{self.names[0]} is left as it was, since it would not parse: {error}"
                ) from None
            # A mark, such as a style or a tag, may change what a value means.
            if len(documents) == len(self.results) and not self.workspace.marks:
                values = [document.value for document in documents]
                if not _mean_the_same(values, self.results):
                    raise JqError(
                        f"{self.names[0]} is left as it was, since other data would change"
                    )
        text += self.trailer
        if self.original.count("\r\n") == self.original.count("\n") > 0:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        bom = _BOM if self.original.startswith(_BOM) else ""
        self.workspace.process.write_file(self.names[0], (bom + text).encode())


def _mean_the_same(written: Any, meant: Any) -> bool:
    if type(written) is type(meant) is dict:
        if any(REPEAT in key or key == "<<" for key in (*written, *meant)):
            return True
        return written.keys() == meant.keys() and all(
            _mean_the_same(written[key], meant[key]) for key in meant
        )
    if type(written) is type(meant) is list:
        return len(written) == len(meant) and all(map(_mean_the_same, written, meant))
    return bool(written == meant) or written != written


def _compile(
    workspace: Workspace, source: str, *, as_jq: bool = False, together: bool = False
) -> Evaluate:
    scope = Scope(workspace).allocate(HERE)
    if as_jq:
        results = compile_values(Parser(source).program().body, scope).many
        return lambda value, place: ((x, NOWHERE) for x in results(value, (*START, place)))
    workspace.extensions = BUILTINS
    node = YqParser(source).program().body
    track = compile_paths(locate(over_all_documents(node, EACH) if together else node), scope)
    return lambda value, place: (
        (result, at or NOWHERE) for result, at in track(value, place, (*START, place))
    )


def _expression(process: Process, options: Options, operands: list[str]) -> str:
    """Takes the expression from the operands, if it is there."""
    if "from-file" in options:
        return _read(process, options["from-file"])
    if "expression" in options:
        return clean(options["expression"])
    if not operands or operands[0] == "-":
        return "."
    if process.exists(operands[0]) and not process.is_dir(operands[0]):
        return _read(process, operands.pop(0)) if operands[0].endswith(".yq") else "."
    return clean(operands.pop(0))


def _run(workspace: Workspace, options: Options) -> None:
    operands = take_arguments(workspace, options)
    together = _SUBCOMMANDS[operands.pop(0)] if operands and operands[0] in _SUBCOMMANDS else False
    source = _expression(workspace.process, options, operands)
    if "inplace" in options and operands[:1] in ([], ["-"]):
        raise JqError(
            "write in place flag only applicable when giving an expression and at least one file"
        )
    if "null-input" in options and operands:
        raise JqError("cannot pass files in when using null-input flag")
    job = _Job(workspace, options, [] if "null-input" in options else operands or ["-"])
    try:
        evaluate = _compile(workspace, source, as_jq="yaml-output" in options, together=together)
        job.run(evaluate, together)
    except CompileError as error:
        message = error.message.removesuffix(" (Unix shell quoting issues?)")
        if message.endswith("is not defined") and message[0] != "$":
            raise NotImplementedError(f"{message} in this sandbox") from None
        raise JqError(f"bad expression, please check expression syntax: {message}") from None
    job.finish()


@command(
    "yq [eval | eval-all] [OPTION]... [EXPRESSION] [FILE]...",
    "Query or edit YAML, JSON, TOML, XML, CSV and properties. The syntax is mikefarah's yq 4,"
    " with jq's builtins and `if` as well.",
    OPTIONS,
    rewrite=_rewrite,
    differences="-i keeps blank lines and indentation too. To set a key that `<<` brought in"
    " overrides it there. Arithmetic has the usual precedence. ref is missing."
    " XML comments are kept only by -i, which gathers those of one element.",
)
def yq(process: Process, options: Options) -> int:
    if "V" in options:
        process.print("yq (https://github.com/mikefarah/yq/) version v4.53.2")
        return 0
    try:
        _run(Workspace(process), options)
    except NotImplementedError as error:
        process.report(f"Error: {error}", prefix=False)
    except JqError as error:
        problem = error.value
        process.write_error(f"Error: {problem if type(problem) is str else to_json(problem)}\n")
    except Halt as halt:
        return halt.status
    else:
        return 0
    return 1
