"""The lines that begin a function, which head a hunk. A `diff=LANGUAGE` attribute picks a kind."""

from __future__ import annotations

import re
from collections.abc import Callable

from anyshell.virtual.patterns import BRE, ERE, compile_regex

from ..core.attributes import Attributes
from ..core.session import Git

Heading = Callable[[bytes], bytes | None]
_USUAL = re.compile(rb"[A-Za-z_$].*")
_KEYWORDS = rb"(?:catch|do|else|for|if|instanceof|new|return|switch|throw|while|using|foreach)\b"
_METHOD = rb"(?!" + _KEYWORDS + rb")(?:[\w<>\[\],.?&@]++[ \t]++)++\w++[ \t]*+\([^;]*$"
_TYPE = rb"(?:[a-z-]++[ \t]++){0,6}?(?:class|enum|interface|record|struct|namespace)[ \t].*"
_LANGUAGES = {
    "python": rb"(?:class|(?:async[ \t]+)?def)[ \t].*",
    "ruby": rb"(?:class|module|def)[ \t].*",
    "golang": rb"func.*|type[ \t].*(?:struct|interface)[ \t]*\{?",
    "rust": rb"(?:(?:pub(?:\([^)]+\))?|async|const|unsafe|extern[ \t]+\"[^\"]+\")[ \t]+){0,4}"
    rb"(?:struct|enum|union|mod|trait|fn|impl|macro_rules!)[< \t][^;]*$",
    "cpp": rb"(?<![ \t])(?!\w+:\s*(?:$|/[/*]))(?:::\s*)?[A-Za-z_].*",
    "java": _TYPE + b"|" + _METHOD,
    "csharp": _TYPE + b"|" + _METHOD,
    "kotlin": rb"(?:[a-z]++[ \t]++){0,6}?(?:fun|class|interface).*",
    "php": rb"(?:(?:public|protected|private|static|abstract|final)[ \t]+){0,4}"
    rb"(?:function|class|enum|interface|trait).*",
    "perl": rb"(?<![ \t])(?:package .*|sub [\w':]+[^;]*$|=head[0-9] .*)",
    "bash": rb"(?:function[ \t]+\w+(?:[ \t]*\([ \t]*\))?|\w+[ \t]*\([ \t]*\))[ "
    rb"\t]*(?:\{|\(\(?|\[\[)",
    "elixir": rb"(?:def(?:macro|module|impl|protocol|p)?|test)[ \t].*",
    "html": rb"<[Hh][1-6](?:[ \t].*)?>.*",
    "css": rb"(?<![ \t])(?!.*[:;]\s*$)[:\[@.#]?\w.*",
    "tex": rb"(?<![ \t])\\(?:(?:sub)*section|chapter|part)\*?\{.*",
}
_PATTERNS = {name: rb"[ \t]*+(" + body + b")" for name, body in _LANGUAGES.items()}
_PATTERNS["markdown"] = rb"( {0,3}#{1,6}[ \t].*)"


def _configured(lines: str, dialect: int) -> Heading:
    rules = [
        (it[:1] == "!", compile_regex(it.removeprefix("!"), dialect)) for it in lines.split("\n")
    ]

    def heading(line: bytes) -> bytes | None:
        for negated, regex in rules:
            if found := regex.search(line.rstrip(b"\r\n")):
                return None if negated else next(iter(found.groups()), None) or found[0]
        return None

    return heading


def heading_finder(git: Git, path: str) -> Heading:
    """Gives the text that a line contributes as a heading, if it is one."""
    language = git.the(Attributes).of(path).get("diff")
    pattern = _USUAL
    if isinstance(language, str):
        for key, dialect in (("xfuncname", ERE), ("funcname", BRE)):
            if lines := git.config.get(f"diff.{language}.{key}"):
                return _configured(lines, dialect)
        if language in _PATTERNS:
            pattern = re.compile(_PATTERNS[language])

    def heading(line: bytes) -> bytes | None:
        found = pattern.match(line, 0, 1000)
        return found and found[pattern.groups]

    return heading
