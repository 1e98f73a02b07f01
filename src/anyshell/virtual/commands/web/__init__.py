"""Programs for web pages that need no network."""

PROGRAMS = {"html-to-markdown": "html_to_markdown:html_to_markdown"}
