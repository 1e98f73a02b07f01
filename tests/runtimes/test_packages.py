"""`python_packages=` and `venv=` where there are real processes."""

import os
import platform
import subprocess
import sys
import zipfile

import pytest

import anyshell
from anyshell import Unsupported
from tests.runtimes import services
from tests.runtimes.test_python import other_python
from tests.runtimes.wheels import build_wheel


def install(wheel, site):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of the host's `sys.path`. pip on the host finds only the wheels beside it."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    (folder / "unnamed.py").write_text("SECRET = 1\n")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("ANYSHELL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return folder


@pytest.mark.parametrize("runtime", ["local", "ssh", *services.CONFINED])
def test_packages_come_with_their_native_code_and_commands(runtime, site):
    install(build_wheel(site.parent), site)
    with services.open_on(runtime, python_packages=["tiny", "orjson"]) as box:
        assert box.run("tiny")[:3] == box.session().run("tiny")[:3] == (0, b"tiny for any\n", b"")
        assert box.run_code("import orjson; print(orjson.dumps([1]))").stdout == "b'[1]'\n"
        assert "No module" in box.run("python -c 'import unnamed'").stderr
        assert "Python also has: tiny, orjson." in box.describe().notes
        assert not box.changes() and not box.list_dir()
        if runtime in ("jail", "landlock"):
            assert box.run(f"cat {site}/unnamed.py; echo >> {site}/tiny/__init__.py").exit_code
            with box.fork() as twin:
                assert twin.run("tiny").stdout == "tiny for any\n"


@pytest.mark.parametrize("runtime", ["local", "jail", "docker"])
def test_a_package_that_the_host_lacks_is_refused(runtime):
    with pytest.raises(Unsupported, match="not installed on the host"):
        services.open_on(runtime, python_packages=["no-such-package"])


def test_another_platforms_wheel_is_fetched_once(site, tmp_path):
    install(build_wheel(site, "cp311-cp311-macosx_11_0_arm64", native=True), site)
    with pytest.raises(Unsupported, match=r"manylinux.*cannot load the host's tiny==1\.0"):
        services.open_on("docker", python_packages=["tiny"])
    far = f"manylinux2014_{platform.machine()}"
    wheel = build_wheel(tmp_path, f"cp38-abi3-{far}", native=True)
    for _ in range(2):
        with services.open_on("docker", python_packages=["tiny"]) as box:
            assert box.run("tiny").stdout == f"tiny for {far}\n"
        wheel.unlink(missing_ok=True)


def test_an_image_without_python_cannot_have_packages():
    with pytest.raises(Unsupported, match="needs a python3"):
        anyshell.open("docker", image=services.busybox(), python_packages=["orjson"])


def test_they_are_there_again_after_a_dropped_connection():
    with services.open_on("ssh", python_packages=["orjson"]) as box:
        with pytest.raises(anyshell.SandboxUnavailable):
            box.run("kill -9 $PPID; sleep 60")
        assert box.run_code("import orjson").exit_code == 0


@pytest.mark.parametrize("runtime", services.JAILS)
def test_pip_puts_its_own_in_front_and_bytecode_is_kept(runtime, site, tmp_path):
    install(build_wheel(site, "py3-none-linux_x86_64"), site)
    wheel = build_wheel(tmp_path)
    files = {wheel.name: wheel.read_bytes()}
    with services.open_on(runtime, python_packages=["tiny"], files=files) as box:
        cached = "import os, tiny; print(os.path.exists(tiny.__cached__))"
        assert box.run_code(cached).stdout == "True\n"
        assert box.run(f"pip install -q --force-reinstall {wheel.name}").exit_code == 0
        assert box.run_code("import tiny; tiny.main()").stdout == "tiny for any\n"
    assert os.listdir(site / "tiny") == ["__init__.py"]


def make_project(root, python=sys.executable):
    """With an editable install, as pip leaves one."""
    subprocess.run([python, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    (site,) = root.glob(".venv/lib/*/site-packages")
    install(build_wheel(root), site)
    (root / "src").mkdir()
    (root / "src/calc.py").write_text("print('host')\n")
    (site / "calc.pth").write_text(f"{root}/src\n")
    (root / ".venv/bin/calc").write_text(f"#!{root}/.venv/bin/python\nimport calc\n")
    (root / ".venv/bin/calc").chmod(0o755)


@pytest.mark.parametrize("runtime", services.JAILS)
def test_an_editable_install_imports_the_sandboxs_copy(runtime, tmp_path):
    make_project(tmp_path)
    with services.open_on(runtime, mounts={"/workspace": tmp_path}, venv=tmp_path / ".venv") as box:
        box.write_text("src/calc.py", "print('sandbox')\n")
        assert box.run("tiny; python -c 'import calc'").stdout == "tiny for any\nsandbox\n"
        if runtime == "landlock":  # which has no way to show a folder at the host's path for it
            assert "host" not in box.run(".venv/bin/calc").stdout
            return
        by_its_own = box.run(".venv/bin/calc; . .venv/bin/activate; python -c 'import calc'")
        assert by_its_own.stdout == "sandbox\n" * 2


def test_a_virtual_environment_brings_its_own_python(tmp_path):
    make_project(tmp_path, other_python("3.13"))
    with services.jail(venv=tmp_path / ".venv") as box:
        code = "import sys, sqlite3, ssl, tiny; print(sys.version_info[:2])"
        assert box.run_code(code).stdout == "(3, 13)\n"
        assert not box.exists(tmp_path / "src")
    with pytest.raises(Unsupported, match="built for another Python"):
        services.jail(venv=tmp_path / ".venv", python_packages=["orjson"])
