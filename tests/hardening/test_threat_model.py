import re

from tests.hardening.corpus import TESTS


def test_each_promise_names_a_test_that_exists():
    page = (TESTS.parent / "docs" / "security.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (?!.*\| Test \|)(.*)", page.partition("## Promises")[2])
    sources = [*TESTS.rglob("test_*.py"), *TESTS.parent.glob("src/anyshell/testing/*.py")]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    assert rows
    for row in rows:
        named = re.findall(r"`(test_\w+)`", row)
        assert named, row
        assert [name for name in named if f"def {name}(" not in code] == []
