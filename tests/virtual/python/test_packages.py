"""`python_packages=` and `venv=` in memory."""

import json
import venv

import pytest

import anyshell
from tests.virtual.python.pip.indexes import wheel

PROJECT = {
    "stats.py": "def mean(values):\n    return sum(values) // len(values)\n",
    "tests/test_stats.py": """
import pytest
from stats import mean

@pytest.mark.parametrize("values, want", [([2, 4], 3), ([1, 2], 1.5)])
def test_mean(values, want):
    assert mean(values) == want

def test_fixtures(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f").write_text("text")
    __import__("os").system("cat f")
    assert capfd.readouterr().out == "text"
""",
}


def test_pytest_runs_a_small_project():
    with anyshell.open("memory", files=PROJECT, python_packages=["pytest"]) as box:
        result = box.run("python -m pytest -q")
        assert result.exit_code == 1, result.stderr
        assert "E       assert 1 == 1.5" in result.stdout
        assert "1 failed, 2 passed" in result.stdout
        fixed = box.run("sed -i 's|//|/|' stats.py; PYTHONPATH=. pytest")
        assert (fixed.exit_code, fixed.stderr) == (0, "")
        assert "3 passed" in fixed.stdout


def test_a_sandbox_sees_only_the_packages_that_it_named(box):
    code = "import iniconfig, importlib.metadata as m; print(len(list(m.distributions())))"
    with anyshell.open("memory", python_packages=["iniconfig"]) as other:
        assert other.run_code(code).stdout == "1\n"
    assert "No module named 'iniconfig'" in box.run_code(code).stderr


def test_a_module_that_pip_did_not_install(tmp_path, monkeypatch):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours/__init__.py").write_text("x = 1")
    (tmp_path / "ours/.env").write_text("secret")
    monkeypatch.syspath_prepend(tmp_path)
    with anyshell.open("memory", python_packages=["ours"]) as box:
        result = box.run_code(
            "import os, ours; print(ours.x, '.env' in os.listdir(*ours.__path__))"
        )
    assert result.stdout == "1 False\n"


def install(site, name, files, *, requires=(), points="", project=None):
    """Leaves what an installer would."""
    info = f"{name}-1.0.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1.0"]
    headers += [f"Requires-Dist: {text}" for text in requires]
    files = {**files, f"{info}/METADATA": "\n".join(headers), f"{info}/entry_points.txt": points}
    if project:
        origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
        files[f"{info}/direct_url.json"] = json.dumps(origin)
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    for path, text in files.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "my prójet"
    (root / "src/calc").mkdir(parents=True)
    (root / "src/calc/__init__.py").write_text("def main():\n    print(1 + 2, __file__)\n")
    (root / "src/calc/.env").write_text("secret")
    return root


@pytest.fixture
def environment(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv"


@pytest.fixture
def site(environment):
    return next(environment.glob("lib/*/site-packages"))


CALC = "[console_scripts]\ncalc = calc:main\n"
NATIVE = {"fast/__init__.py": "from . import _core", "fast/_core.abi3.so": ""}
EDITABLE_HOOKS = {
    "path": lambda src: {"calc.pth": f"{src}\n"},
    "setuptools finder": lambda src: {
        "__editable__.calc-1.0.pth": "import __editable___calc_1_0_finder",
        "__editable___calc_1_0_finder.py": f"MAPPING: dict = {{'calc': '{src}/calc'}}\n",
    },
    "redirection": lambda src: {
        "_calc.pth": "import _editable_impl_calc",
        "_editable_impl_calc.py": f"F.map_module('calc', '{src}/calc/__init__.py')\n",
    },
}


@pytest.mark.parametrize("hook", EDITABLE_HOOKS)
def test_an_editable_install_imports_the_sandboxs_copy(project, environment, site, hook):
    install(site, "calc", EDITABLE_HOOKS[hook](project / "src"), points=CALC, project=project)
    with anyshell.open(mounts={"/workspace": str(project)}, venv=environment) as box:
        result = box.run("calc; sed -i s/+/-/ src/calc/__init__.py; cd /; calc")
        assert result.stdout.split() == [
            *("3", "/workspace/src/calc/__init__.py", "-1", "/workspace/src/calc/__init__.py")
        ]
        assert box.changes().modified == ["src/calc/__init__.py"]


def test_python_packages_follows_an_editable_install_too(project, site, monkeypatch):
    install(site, "calc", EDITABLE_HOOKS["path"](project / "src"), points=CALC, project=project)
    monkeypatch.syspath_prepend(site)
    with anyshell.open(mounts={"/workspace": str(project)}, python_packages=["calc"]) as box:
        assert box.run("sed -i s/+/-/ src/calc/__init__.py; calc").stdout.startswith("-1 ")


def test_an_editable_install_elsewhere_shows_only_its_modules(project, environment, site):
    install(site, "calc", EDITABLE_HOOKS["path"](project / "src"), points=CALC, project=project)
    with anyshell.open(venv=environment) as box:
        result = box.run(f"calc; grep -r -e secret -e {project.parent} /usr/local")
    assert result.stdout == "3 /usr/local/lib/python3.14/site-packages/calc/__init__.py\n"


def test_a_mounted_environment_runs_by_its_own_paths(project, environment, site):
    install(site, "calc", EDITABLE_HOOKS["path"](project / "src"), project=project)
    script = environment / "bin/calc"
    script.write_text(f"#!{environment}/bin/python\nimport calc; calc.main()")
    script.chmod(0o755)
    with anyshell.open(mounts={"/workspace": str(project.parent)}, venv=environment) as box:
        result = box.run(
            "venv/bin/calc; venv/bin/python -c 'import calc; calc.main()'; "
            ". venv/bin/activate; python -c 'import calc; calc.main()'"
        )
        assert result.stdout == f"3 /workspace/{project.name}/src/calc/__init__.py\n" * 3
        assert not box.changes().added


@pytest.mark.parametrize("hook", EDITABLE_HOOKS)
def test_pip_removes_an_editable_install_of_the_hosts(project, environment, site, hook):
    install(site, "calc", EDITABLE_HOOKS[hook](project / "src"), project=project)
    with anyshell.open(mounts={"/workspace": str(project)}, venv=environment) as box:
        result = box.run(
            "pip uninstall -qy calc; ls /usr/local/lib/*/site-packages; python -c pass"
        )
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize("mode", ["copy-on-write", "read-write"])
def test_pip_never_changes_the_hosts_environment(environment, mode):
    before = sorted(environment.rglob("*"))
    mount = anyshell.Mount(str(environment.parent), "/workspace", mode)
    files = {f"/tmp/{name}": content for name, content in [wheel("tiny-1.0")]}
    with anyshell.open(mounts=[mount], venv=environment, files=files) as box:
        result = box.run("venv/bin/python -m pip install -q /tmp/*.whl; tiny; venv/bin/tiny")
    assert result.stdout == "tiny-1.0\n" * 2 and sorted(environment.rglob("*")) == before


def test_changes_to_packages_stay_in_one_sandbox(environment, site):
    install(site, "tiny", {"tiny.py": "print(1)"})
    with anyshell.open(venv=environment) as box, anyshell.open(venv=environment) as other:
        edit = "sed -i s/1/2/ /usr/local/lib/*/site-packages/tiny.py"
        assert box.run(f"{edit}; python -m tiny").stdout == "2\n"
        assert other.run("python -m tiny").stdout == "1\n"
    assert (site / "tiny.py").read_text() == "print(1)"


def test_a_link_in_a_package_does_not_lead_to_the_host(environment, site, project):
    install(site, "tiny", {"tiny/__init__.py": ""})
    (site / "tiny/link").symlink_to(project / "src/calc/.env")
    with anyshell.open(venv=environment) as box:
        assert box.run("cat /usr/local/lib/*/site-packages/tiny/link").exit_code == 1


def test_extras_and_markers_choose_the_dependencies(site, monkeypatch):
    requires = ["a", "b; extra == 'more'", "c; extra == 'other'", "d; python_version < '3.14'"]
    install(site, "top", {"top.py": ""}, requires=requires)
    for name in "abcd":
        install(site, name, {f"{name}.py": ""})
    monkeypatch.syspath_prepend(site)
    with anyshell.open(python_packages=["top[more]>=1"]) as box:
        assert (
            box.run("cd /usr/local/lib/*/site-packages; echo *.py").stdout == "a.py b.py top.py\n"
        )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no-such-package", "'no-such-package' is not installed on the host"),
        ("fast>1", "the host has 1.0"),
        ("fast", "fast needs native code.*jail"),
        ("top", "top depends on fast, which needs native code.*jail"),
    ],
)
def test_a_package_that_cannot_work_is_refused_on_opening(site, monkeypatch, name, message):
    install(site, "fast", NATIVE)
    install(site, "top", {"top.py": ""}, requires=["fast"])
    monkeypatch.syspath_prepend(site)
    with pytest.raises(anyshell.Unsupported, match=message):
        anyshell.open(python_packages=[name])


def test_a_folder_that_is_no_environment_is_refused(project):
    with pytest.raises(anyshell.Unsupported, match="not a virtual environment"):
        anyshell.open(venv=project)


@pytest.mark.parametrize(
    "files",
    [
        {"fast/__init__.py": "try:\n    from . import _core\nexcept ImportError:\n    pass"},
        {"fast/_core.py": ""},
    ],
    ids=["a fallback", "the source beside it"],
)
def test_compiled_speedups_are_left_out(site, monkeypatch, files):
    install(site, "fast", NATIVE | files)
    monkeypatch.syspath_prepend(site)
    with anyshell.open(python_packages=["fast"]) as box:
        result = box.run_code("import fast")
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_native_package_of_an_environment_says_so_on_import(environment, site):
    install(site, "fast", NATIVE, points="[pytest11]\nfast = fast\n")
    with anyshell.open(venv=environment, python_packages=["pytest"]) as box:
        assert box.run_code("import fast").stderr.count("fast needs native code") == 1
        assert box.run_code("try: import fast\nexcept ImportError: pass").stderr == ""
        assert box.run("pytest -q").exit_code == 5  # it starts, and finds no tests
        assert "cannot be imported: fast." in " ".join(box.describe().notes)
