"""The data analyst's guide, unchanged but for its API's address, on each runtime that it suits."""

import json

import pytest

from tests.runtimes import services, sites
from tests.test_docs import EXAMPLE, ROOT


@pytest.mark.parametrize("runtime", ["auto", "landlock", "docker"])
def test_excel_an_api_and_a_chart(runtime, tmp_path, monkeypatch):
    for package in ("pandas", "openpyxl", "matplotlib", "requests"):
        pytest.importorskip(package)
    if runtime == "auto":
        services.require_jail()
    found = EXAMPLE.finditer((ROOT / "docs/guides/data-analyst.md").read_text())
    program = "".join(it["code"] for it in found if "a model" not in it["needs"])
    program = program.replace('anyshell.open(\n    "auto"', f"open_on({runtime!r}")
    monkeypatch.chdir(tmp_path)
    with sites.site(tmp_path) as site:
        (site.folder / "rates").write_text(json.dumps({"dollars_per_euro": 1.5}))
        program = program.replace("https://api.example.com", site.url)
        program = program.replace("anyshell.NetworkPolicy", "policy_for")
        exec(program, {"open_on": services.open_on, "policy_for": site.policy})
    assert [(method, path, headers["Authorization"]) for method, path, headers in site.seen] == [
        ("GET", "/v1/rates", "Bearer made-up-token")
    ]
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["sales.xlsx"]
