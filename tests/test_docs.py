"""Runs the manual's Python examples, and follows its links."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# An example that needs a service or a model's key follows a comment that says so.
EXAMPLES = [
    pytest.param(found["code"], bool(found["needs"]), id=f"{page.stem}-{number}")
    for page in PAGES
    for number, found in enumerate(
        re.finditer(
            r"(?P<needs><!-- needs .*? -->\n)?```python\n(?P<code>(?s:.*?))```",
            page.read_text(encoding="utf-8"),
        )
    )
]


@pytest.mark.parametrize("code, needs_more", EXAMPLES)
def test_example(code, needs_more, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    compile(code, "example", "exec")
    runnable = "\n".join(re.findall(r"(?m)^(?:import|from) [^(\n]*$", code)) if needs_more else code
    (tmp_path / "example.py").write_text(runnable, encoding="utf-8")
    runpy.run_path("example.py", run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert reference["PAGE"].read_text(encoding="utf-8") == reference["page"]()


def test_the_api_reference_is_current_and_every_name_is_explained():
    reference = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))
    modules = reference["modules"]()
    assert all(modules.values()), "a module lacks __all__"
    unexplained = [name for each in modules.values() for name in each if not each[name].docstring]
    assert not unexplained
    assert reference["PAGE"].read_text(encoding="utf-8") == reference["page"](modules)
