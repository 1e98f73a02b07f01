import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import anyshell

pytest.register_assert_rewrite("tests.oracle")
pytest_plugins = ["tests.oracle.records"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws on the constants of whichever of our modules are loaded, so the examples
# would differ with the order of the tests, whatever the seed.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture
def box():
    with anyshell.open("memory") as sandbox:
        yield sandbox


@pytest.fixture
def repo(tmp_path):
    """A small host folder to mount."""
    root = tmp_path / "repo"
    (root / "src").mkdir(parents=True)
    (root / "src" / "app.py").write_text("def total(a, b):\n    return a - b\n")
    (root / "README.md").write_text("# Demo\n")
    (root / "old.txt").write_text("old\n")
    return root
