"""html-to-markdown."""

from __future__ import annotations

from io import BytesIO
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.limits import check_budget
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs

# The parse tree takes about this many times the page's size.
_TREE_COST = 32


def _language(block: Tag) -> str:
    classes = [
        name for tag in (block, block.code) if tag for name in tag.get_attribute_list("class")
    ]
    return next((name[9:] for name in classes if name and name.startswith("language-")), "")


class _Soup(BeautifulSoup):
    def handle_starttag(self, *arguments: Any, **options: Any) -> Any:
        check_budget()
        return super().handle_starttag(*arguments, **options)


class _Converter(MarkdownConverter):
    def process_tag(self, *arguments: Any, **options: Any) -> Any:
        check_budget()
        return super().process_tag(*arguments, **options)  # type: ignore[misc]


@command(
    "html-to-markdown [OPTION]... [FILE]...",
    "Convert HTML to Markdown, leaving out scripts, styles and the page's head.",
    {
        "-b --bullet=CHAR": "the mark for list items: - by default",
        "--heading-style=STYLE": "atx (# Title, the default) or setext (underlined)",
    },
    version="1.0",
)
def html_to_markdown(process: Process, options: Options) -> int:
    converter = _Converter(
        bullets=options.get("bullet") or "-",
        heading_style=options.choice(
            "heading-style", {"atx": "atx", "setext": "underlined"}, "atx"
        ),
        code_language_callback=_language,
    )
    inputs = Inputs(process, options.operands)
    for _, file in inputs:
        page = file.read_all()
        process.reserve(len(page) * _TREE_COST)
        soup = _Soup(BytesIO(page), "html.parser")
        for unseen in soup(["head", "script", "style", "noscript", "template"]):
            unseen.decompose()
        if text := converter.convert_soup(soup).strip():
            process.print(text)
    return inputs.status
