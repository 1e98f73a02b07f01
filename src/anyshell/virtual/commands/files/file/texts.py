"""The encoding, line endings and language of a text."""

from __future__ import annotations

import codecs
import csv
import json
import re

from .binaries import Verdict

_SAMPLE = 1 << 16
_SOURCE_SAMPLE = 8192
_LONG_LINE = 300
_ASCII = bytes([7, 8, 9, 10, 11, 12, 13, 27, *range(32, 127)])
_MARKED = {
    codecs.BOM_UTF32_LE: ("utf-32le", "Unicode text, UTF-32, little-endian"),
    codecs.BOM_UTF16_LE: ("utf-16le", "Unicode text, UTF-16, little-endian"),
    codecs.BOM_UTF16_BE: ("utf-16be", "Unicode text, UTF-16, big-endian"),
    codecs.BOM_UTF8: ("utf-8", "Unicode text, UTF-8 (with BOM)"),
}
_SHELL = "text/x-shellscript"
_PYTHON = ("Python script, {} executable", "text/x-script.python")
# In a description, {} stands for the encoding.
_INTERPRETERS = {
    "bash": ("Bourne-Again shell script, {} executable", _SHELL),
    "/bin/sh": ("POSIX shell script, {} executable", _SHELL),
    "zsh": ("Paul Falstad's zsh script, {} executable", _SHELL),
    "python": _PYTHON,
    "perl": ("Perl script text executable", "text/x-perl"),
    "ruby": ("Ruby script, {} executable", "text/x-ruby"),
    "node": ("Node.js script executable, {}", "application/javascript"),
    "awk": ("awk script, {} executable", "text/x-awk"),
    "gawk": ("GNU awk script, {} executable", "text/x-gawk"),
    "php": ("PHP script, {} executable", "text/x-php"),
}
_LANGUAGES = [
    (
        r"\A(?:<\?xml[^>]*>[^<]*(?:<!(?:--|DOCTYPE)[^<]*)?)?<svg",
        "SVG Scalable Vector Graphics image",
        "image/svg+xml",
    ),
    (r"\A<\?xml version=.1\.0", "XML 1.0 document, {}", "text/xml"),
    (r"\A<\?php", "PHP script, {}", "text/x-php"),
    (r"\Adiff ", "diff output, {}", "text/x-diff"),
    (r"\A--- .*\n\+\+\+ .*\n@@", "unified diff output, {}", "text/x-diff"),
    (
        r'\A"""|^from[ \t]+[\w.]+[ \t]+import|^import [\w.]+ as \w|^if __name__ == .__main__',
        *_PYTHON,
    ),
    (r"^[ \t]{0,50}def \w{1,100} ?\([\w, =*]{0,255}\):\r?$|^class \w+(?:\(.*\))?:\r?$", *_PYTHON),
    (
        r"(?i)<!doctype html|<(?:html|head|title|script|style|table)[ >]|<a href=",
        "HTML document, {}",
        "text/html",
    ),
    (r"^try:\r?\n(?:.*\n){1,20}?[ \t]{0,50}(?:except|finally)\b.*:", *_PYTHON),
    (
        r"""^(?:const|var|let) \w+ = require\(|^module\.exports\b|^import .{1,99} from ["']"""
        r"""|^["']use strict["']|^export (?:default|function|const) """,
        "JavaScript source, {}",
        "application/javascript",
    ),
    (r"^import [\w.*]+;\r?$", "Java source, {}", "text/x-java"),
    (
        r"^using namespace |^#include <[a-z]+>|^[ \t]{0,50}(?:template ?<|public:|private:)",
        "C++ source, {}",
        "text/x-c++",
    ),
    (
        r'^#include ?[<"]|^#(?:ifndef|pragma) |^(?:int|void) main ?\(|^struct \w',
        "C source, {}",
        "text/x-c",
    ),
    (
        r"^(?:CFLAGS|LDFLAGS|VPATH|SUBDIRS|all:|\.PRECIOUS|\.PHONY)",
        "makefile script, {}",
        "text/x-makefile",
    ),
    (r"\\documentclass", "LaTeX 2e document, {}", "text/x-tex"),
]


def identify_text(data: bytes, complete: bool) -> Verdict | None:
    """`complete` says whether `data` is the whole file."""
    decoded = _decoded(data[:_SAMPLE])
    if decoded is None:
        return None
    text, charset, encoding = decoded
    if complete and (kind := _json_kind(data)):
        return Verdict(*kind, charset)
    if _is_table(text):
        return Verdict("CSV text", "text/csv", charset)
    template, mime = _language(text[:_SOURCE_SAMPLE])
    if "{}" not in template:
        return Verdict(template, mime, charset)
    return Verdict(template.replace("{}", f"{encoding} text") + _remarks(text), mime, charset)


def _decoded(data: bytes) -> tuple[str, str, str] | None:
    """The text, and its encoding's name for programs and for people."""
    unusual = data.translate(None, _ASCII)
    if not unusual:
        return data.decode(), "us-ascii", "ASCII"
    mark = next((mark for mark in _MARKED if data.startswith(mark)), b"")
    charset, name = _MARKED.get(mark, ("utf-8", "Unicode text, UTF-8"))
    controls = min(unusual) < 128 and charset == "utf-8"
    if controls:
        return None
    try:
        return codecs.getincrementaldecoder(charset)().decode(data[len(mark) :]), charset, name
    except UnicodeError:
        if min(unusual) < 128:
            return None
    if min(unusual.replace(b"\x85", b"\xff")) >= 160:
        return data.decode("latin-1"), "iso-8859-1", "ISO-8859"
    return data.decode("latin-1"), "unknown-8bit", "Non-ISO extended-ASCII"


def _json_kind(data: bytes) -> tuple[str, str] | None:
    text = data.decode("latin-1").strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
        if end == len(text):
            return "JSON text data", "application/json"
        if text[end:].lstrip()[0] == text[0]:
            json.JSONDecoder().raw_decode(text[end:].lstrip())
            return "New Line Delimited JSON text data", "application/x-ndjson"
    except (ValueError, RecursionError):
        pass
    return None


def _is_table(text: str) -> bool:
    try:
        rows = list(csv.reader(text.split("\n", 10)[:-1]))
    except csv.Error:
        return False
    return len(rows) > 2 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1


def _language(text: str) -> tuple[str, str]:
    if line := re.match(r"#! ?(/usr/bin/env +)?(/?\S+)(.*)", text):
        program = line[2].rpartition("/")[2].rstrip("0123456789.")
        known = _INTERPRETERS.get(line[2]) or _INTERPRETERS.get(program)
        name = (line[2] + line[3]).strip().replace("{}", "")
        return known or (f"a {name} script, {{}} executable", "text/plain")
    for pattern, template, mime in _LANGUAGES:
        if re.search(pattern, text, re.MULTILINE):
            return template, mime
    return "{}", "text/plain"


def _remarks(text: str) -> str:
    remarks = []
    longest = max(map(len, re.split("[\r\n\x85]", text)))
    if longest > _LONG_LINE:
        remarks.append(f"very long lines ({longest})")
    rest = text.replace("\r\n", "")
    present = {
        "CRLF": "\r\n" in text,
        "CR": "\r" in rest,
        "LF": "\n" in rest,
        "NEL": "\x85" in rest,
    }
    endings = [name for name, found in present.items() if found]
    if endings != ["LF"]:
        remarks.append(f"{', '.join(endings) or 'no'} line terminators")
    remarks += ["escape sequences"] * ("\x1b" in text) + ["overstriking"] * ("\b" in text)
    return "".join(f", with {remark}" for remark in remarks)
