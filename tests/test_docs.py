"""Runs the manual's Python examples, and follows its links."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# An example that needs a service or a model's key follows a comment that says so.
EXAMPLE = re.compile(r"(?P<needs><!-- needs .*? -->\n)?```python\n(?P<code>(?s:.*?))```")


def programs_in(page):
    """Each example alone, or all of them in a row if the page says that they continue."""
    text = page.read_text(encoding="utf-8")
    examples = [(found["code"], bool(found["needs"])) for found in EXAMPLE.finditer(text)]
    continues = re.search(r"Each\s+example\s+continues", text)
    return [examples] if continues else [[example] for example in examples]


@pytest.mark.parametrize(
    "examples",
    [
        pytest.param(examples, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, examples in enumerate(programs_in(page))
    ],
)
def test_example(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runnable = []
    for code, needs_more in examples:
        compile(code, "example", "exec")
        if re.search(r"\bgit\b", code) and "subprocess" in code and not shutil.which("git"):
            pytest.skip("needs git")
        runnable += re.findall(r"(?m)^(?:import|from) [^(\n]*$", code) if needs_more else [code]
    (tmp_path / "example.py").write_text("\n".join(runnable), encoding="utf-8")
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
