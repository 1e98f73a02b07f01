"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import anyshell

ROOT = Path(anyshell.__file__).parent
LEAVES = {"errors", "gitformat", "syntax", "linediff", "gitignore"}
GROUPS = {"archives", "files", "net", "system", "text"}
MAY_IMPORT = {
    "gitignore": set(),
    "gitformat": set(),
    "errors": set(),
    "syntax": set(),
    "linediff": set(),
    "virtual": {"gitformat", "syntax", "linediff", "gitignore"},
    "sandbox": LEAVES,
    "runtimes": LEAVES | {"sandbox", "virtual"},
    "pool": LEAVES | {"sandbox", "runtimes"},
    "store": LEAVES | {"sandbox", "runtimes"},
    "tools": LEAVES | {"sandbox", "runtimes"},
    "testing": LEAVES | {"sandbox", "runtimes", "tools"},
    "integrations": LEAVES | {"sandbox", "runtimes", "tools", "__version__"},
    "cli": LEAVES | {"sandbox", "runtimes", "tools", "integrations", "pool", "__version__"},
}


def imports_of(path):
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def ours_imported_by(part):
    paths = [*ROOT.glob(f"{part}/**/*.py"), *ROOT.glob(f"{part}.py")]
    assert paths
    return {name for path in paths for name in imports_of(path) if name.startswith("anyshell.")}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    allowed = MAY_IMPORT[layer] | {layer}
    assert not {name for name in ours_imported_by(layer) if name.split(".")[1] not in allowed}


def test_the_kernel_knows_nothing_above_it():
    assert all(".virtual.kernel." in name for name in ours_imported_by("virtual/kernel"))


def test_commands_do_not_see_the_shell():
    assert not {name for name in ours_imported_by("virtual/commands") if ".bash" in name}


def test_every_exported_name_resolves():
    assert set(anyshell._LAZY) <= set(anyshell.__all__)
    for name in anyshell.__all__:
        assert getattr(anyshell, name)


def test_the_shared_library_knows_no_command_and_no_shell():
    assert not {name for name in ours_imported_by("virtual/lib") if ".virtual.commands." in name}
    assert not {name for name in ours_imported_by("virtual/lib") if ".virtual.bash." in name}


def _command_of(parts):
    """A command is a package of its own, or a module or package in one of the groups."""
    return tuple(parts[: 2 if parts[0] in GROUPS else 1])


def test_no_command_imports_another():
    commands = ROOT / "virtual" / "commands"
    for path in commands.glob("*/**/*.py"):
        own = _command_of(path.relative_to(commands).with_suffix("").parts)
        for name in imports_of(path):
            if name.startswith("anyshell.virtual.commands."):
                assert _command_of(name.split(".")[3:]) == own, path


@pytest.mark.parametrize(
    "package",
    ["sandbox", "runtimes/memory", "virtual/bash", "virtual/commands/awk", "virtual/lib/jq"],
)
def test_no_import_goes_round_in_a_circle(package):
    def name_of(path):
        return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)

    paths = {name_of(path): path for path in ROOT.glob(f"{package}/**/*.py")}
    graph = {
        name: {each if each in paths else each.rpartition(".")[0] for each in imports_of(path)}
        for name, path in paths.items()
    }
    assert list(TopologicalSorter(graph).static_order())
