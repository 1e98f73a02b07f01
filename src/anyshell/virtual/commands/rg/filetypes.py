"""The file types that -t and -T name."""

from __future__ import annotations

from anyshell.gitignore import Rules
from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.ignore_files import alternatives
from anyshell.virtual.lib.options import Options

_ZSH_STARTUP = "zshenv zprofile zshrc zlogin zlogout"
_BASH_STARTUP = "profile bash_profile bash_login bashrc bash_logout"


def _ends(suffixes: str) -> list[str]:
    return [f"*.{suffix}" for suffix in suffixes.split()]


def _hidden_or_not(names: str) -> list[str]:
    return [dot + name for name in names.split() for dot in ("", ".")]


def _and_templates(globs: list[str], *endings: str) -> list[str]:
    """With the files that Autoconf and Automake make them from."""
    return [glob + ending for glob in globs for ending in ("", *endings)]


# By a type's names: the suffixes of its files. A name selects what it does in ripgrep 13.
_BY_SUFFIX = {
    # Systems
    "asm": "s S asm",
    "c": "cats",
    "cpp": "inl",
    "d": "d",
    "fortran": "f F f77 F77 f90 F90 f95 F95 pfo",
    "go": "go",
    "h": "h hpp",
    "nim": "nim nims nimf nimble",
    "objc": "m h",
    "objcpp": "mm h",
    "pascal": "pas pp inc lpr dpr",
    "rust": "rs",
    "swift": "swift",
    "verilog": "v vh sv svh",
    "vhdl": "vhdl vhd",
    "zig": "zig",
    # The JVM and .NET
    "clojure": "clj cljs cljc cljx",
    "cs csharp": "cs",
    "fsharp": "fs fsi fsx",
    "groovy": "groovy gradle",
    "java": "java properties jsp jspx",
    "kotlin": "kt kts",
    "scala": "scala sbt",
    "vb": "vb",
    # Scripting and numerics
    "awk": "awk",
    "cython": "pyx pxd pxi",
    "dart": "dart",
    "fish": "fish",
    "julia jl": "jl",
    "jupyter": "ipynb jpynb",
    "lua": "lua",
    "matlab": "m",
    "perl": "pl pm t PL perl plh plx",
    "php": "php phtml php3 php4 php5",
    "ps": "ps1 psm1 psd1 ps1xml cdxml",
    "py": "py",
    "r": "R r Rmd Rnw",
    "ruby": "rb rbw gemspec",
    "sh": "sh bash zsh ksh csh tcsh bashrc kshrc cshrc",
    "sql": "sql psql",
    "tcl": "tcl",
    "vim vimscript": "vim",
    "zsh": "zsh",
    # Functional
    "elisp": "el",
    "elixir": "ex exs eex",
    "elm": "elm",
    "erlang": "erl hrl",
    "haskell": "hs lhs hsc cpphs c2hs",
    "hs": "hs lhs",
    "lisp": "lisp lsp el scm sc jl",
    "ocaml": "ml mli mll mly",
    "racket": "rkt",
    # The web
    "coffeescript": "coffee",
    "css": "css scss",
    "erb": "erb",
    "haml": "haml",
    "html": "html htm ejs",
    "jinja": "jinja jinja2 j2",
    "js": "js jsx vue",
    "less": "less",
    "minified": "min.js min.css min.html",
    "sass": "sass scss",
    "svg": "svg",
    "ts": "ts tsx",
    "twig": "twig",
    # Building and deploying
    "bazel": "bzl bazel bazelrc BUILD",
    "cmake": "cmake",
    "gradle": "gradle",
    "m4": "m4 ac",
    "make": "mk mak",
    "msbuild": "proj csproj fsproj vcxproj props targets",
    "nix": "nix",
    "tf": "tf",
    "yacc": "y",
    # Data and settings
    "avro": "avsc avpr avdl",
    "config": "ini cfg conf config",
    "csv": "csv",
    "json": "json",
    "jsonl": "jsonl",
    "lock": "lock",
    "log": "log",
    "protobuf": "proto",
    "thrift": "thrift",
    "toml": "toml",
    "xml": "xml xml.dist xhtml xsd xsl xslt dtd rng sch xjb",
    "yaml": "yaml yml",
    # Writing
    "asciidoc": "adoc asciidoc asc",
    "diff": "diff patch",
    "markdown md": "md markdown mdown mkdn",
    "org": "org org_archive",
    "pdf": "pdf",
    "po": "po",
    "rst": "rst",
    "tex": "tex ltx sty cls bib dtx ins",
    "txt": "txt",
    # Compressed
    "bzip2": "bz2 tbz2",
    "gzip": "gz tgz",
    "xz": "xz txz",
    "zstd": "zst zstd",
}
# The files that a suffix alone does not tell.
_BY_GLOB = {
    "bazel": ["BUILD", "WORKSPACE"],
    "c": _and_templates(_ends("[chH]"), ".in"),
    "cmake": ["CMakeLists.txt"],
    "cpp": _and_templates(_ends("cc hh [ch]pp [ch]xx [ChH]"), ".in"),
    "docker": ["*Dockerfile*"],
    "json": ["composer.lock"],
    "lock": ["package-lock.json"],
    "make": _and_templates(["[Mm]akefile", "[Gg][Nn][Uu]makefile"], ".in", ".am"),
    "meson": ["meson.build", "meson_options.txt"],
    "readme": ["README*", "*README"],
    "ruby": ["Gemfile", "Rakefile", "config.ru", ".irbrc"],
    "sh": [
        *_hidden_or_not(f"{_BASH_STARTUP} {_ZSH_STARTUP}"),
        *(".kshrc", ".cshrc", ".tcshrc", ".login", ".logout"),
    ],
    "toml": ["Cargo.lock"],
    "zsh": _hidden_or_not(_ZSH_STARTUP),
}


def definitions(options: Options) -> dict[str, list[str]]:
    """Each type's globs, after --type-clear and --type-add."""
    types = {name: _ends(it) for names, it in _BY_SUFFIX.items() for name in names.split()}
    types |= {name: types.get(name, []) + globs for name, globs in _BY_GLOB.items()}
    for name in options.all("type-clear"):
        types.pop(name, None)
    for definition in options.all("type-add"):
        name, *parts = definition.split(":")
        included = parts[1].split(",") if len(parts) == 2 and parts[0] == "include" else []
        if included and all(other in types for other in included):
            globs = [glob for other in included for glob in types[other]]
        else:
            globs = parts if len(parts) == 1 and parts[0] else []
        if not globs or not name.isalnum() or name == "all":
            raise Failure("invalid definition (format is type:glob, e.g., html:*.html)", 2)
        types[name] = types.get(name, []) + globs
    return types


def type_rules(options: Options) -> Rules | None:
    """Rules that keep the selected types and drop the unwanted ones."""
    if not options.keys() & {"type", "type-not", "type-add"}:
        return None
    types = definitions(options)
    rules = Rules(alternatives)
    for key in ("type", "type-not"):
        for name in options.all(key):
            if name != "all" and name not in types:
                raise Failure(f"unrecognized file type: {name}", 2)
            for each in types if name == "all" else [name]:
                for glob in types[each]:
                    rules.add(glob, keeps=key == "type")
    return rules
