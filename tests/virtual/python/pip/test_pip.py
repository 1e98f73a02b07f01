"""pip and venv in memory."""

import json

import pytest

import anyshell
from tests.runtimes.sites import site
from tests.virtual.python.pip.indexes import digest, index, sdist, wheel

LINUX = "cp314-cp314-manylinux_2_28_x86_64"
FALLBACK = "try:\n    from . import _core\nexcept ImportError:\n    pass\ndef main(): print('pure')"
DISTRIBUTIONS = dict(
    [
        wheel("base-1.0"),
        wheel("base-2.0", "Summary: The base", "Project-URL: Homepage, https://base.test"),
        wheel("base-2.1"),
        wheel("base-2.5"),
        wheel("base-3.0b1"),
        wheel("web-1.0", "base<2"),
        wheel("web-2.0", "base>=2", "Provides-Extra: more", "tool; extra == 'more'"),
        wheel("tool-1.0", "absent; sys_platform == 'win32'", "absent; python_version < '3.14'"),
        wheel("old-1.0", "base==1.0"),
        wheel("fast-1.0", files={"fast/_core.so": "", "fast/__init__.py": FALLBACK}, tag=LINUX),
        wheel("bound-1.0", files={"bound/_core.abi3.so": ""}, tag=LINUX),
        wheel("bound-0.9"),
        wheel("top-1.0", "base", "bound"),
        wheel("late-1.0", "Requires-Python: >=4"),
        wheel("both-1.0"),
        sdist("both-2.0"),
    ]
)
INDEX = index(
    DISTRIBUTIONS, {"base-2.1": "data-yanked", "base-2.5": 'data-requires-python="&gt;=4"'}
)
SITE = "/usr/local/lib/python3.14/site-packages"


@pytest.fixture
def box():
    files = {f"/opt/{name}": content for name, content in INDEX.items()}
    with anyshell.open(files=files, env={"PIP_INDEX_URL": "file:///opt/simple"}) as sandbox:
        yield sandbox


def output(box, script):
    result = box.run(f"set -e; {script}")
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("script", "installed"),
    [
        ("pip install base", "base==2.0"),
        ("pip install --pre base", "base==3.0b1"),
        ("pip install base==2.1", "base==2.1"),
        ("pip install 'base>2.5'", "base==3.0b1"),
        ("pip install Web", "base==2.0 web==2.0"),
        ("pip install 'web[more]'", "base==2.0 tool==1.0 web==2.0"),
        ("pip install web old", "base==1.0 old==1.0 web==1.0"),
        ("pip install --no-deps web", "web==2.0"),
        ("pip install --dry-run web", ""),
        ("pip install 'web; os_name == \"nt\"' tool", "tool==1.0"),
        ("pip install base==1.0; pip install base", "base==1.0"),
        ("pip install base==1.0; pip install -U base pip", "base==2.0"),
        ("pip install base==3.0b1; pip install -U base", "base==3.0b1"),
        ("pip install base==1.0; pip install --force-reinstall base", "base==2.0"),
        ("pip install base==1.0; pip install --ignore-installed base", "base==2.0"),
        ("pip install web==1.0; pip install --upgrade web", "base==2.0 web==2.0"),
        (
            "pip install base==2.1 web; pip install -U --upgrade-strategy eager --pre web",
            "base==3.0b1 web==2.0",
        ),
        ("echo 'base<2' >c; pip install -c c web", "base==1.0 web==1.0"),
        ("pip install --no-index --find-links /opt/files old", "base==1.0 old==1.0"),
        ("pip install -i file:///no --extra-index-url file:///opt/simple tool", "tool==1.0"),
        ("pip install --only-binary :all: both", "both==1.0"),
        ("pip install --prefer-binary both", "both==1.0"),
        ("pip install --no-binary both --use-pep517 both; python -m both", "both==2.0"),
        ("pip install --ignore-requires-python late", "late==1.0"),
        ("pip install fast; fast", "fast==1.0"),
        ("pip install web; pip uninstall --yes web absent", "base==2.0"),
        ("pip install web; echo y | pip uninstall base", "web==2.0"),
        ("pip install web; pip freeze >r; pip uninstall -y -r r; test ! -e /usr/local/bin/web", ""),
        ("pip install --user tool; ~/.local/bin/tool; pip list --user | grep tool", "tool==1.0"),
        ("pip install --target t web; PYTHONPATH=t t/bin/web; pip freeze --path t | grep web", ""),
        ("pip install --prefix p tool; test -x p/bin/tool", ""),
        (
            "pip download --dest d web; pip install --isolated --no-index -f d web",
            "base==2.0 web==2.0",
        ),
        ("pip wheel --wheel-dir w both; pip install --no-index -f w both", "both==2.0"),
        (
            "pip config set global.pre yes; pip config get global.pre; pip install base",
            "base==3.0b1",
        ),
        (
            "pip config --user set install.pre 1; pip config unset install.pre; pip install base",
            "base==2.0",
        ),
        (
            "python -m pip --no-input install --no-cache-dir --disable-pip-version-check --quiet "
            "--break-system-packages --root-user-action=ignore --progress-bar off --no-compile "
            "--timeout 9 --cache-dir /tmp/c --no-warn-conflicts tool; pip cache purge",
            "tool==1.0",
        ),
    ],
)
def test_what_gets_installed(box, script, installed):
    output(box, script)
    assert output(box, "pip freeze").split() == installed.split()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tool absent", "No matching distribution found for absent"),
        ("'base>9'", "(from versions: 1.0, 2.0, 2.1, 3.0b1)"),
        ("old web==2.0", "old 1.0 depends on base==1.0"),
        ("top", "bound needs native code"),
        ("bound", "bound==0.9 is pure Python"),
        ("-i 'http://[' tool", "is not a URL"),
        ("'http://[/a.whl'", "is not a URL"),
        ("base=1", "Did you mean == ?"),
        ("/opt/files/late-1.0-py3-none-any.whl", "requires a different Python"),
        ("./absent", "No such file or directory"),
        (".", "Neither 'setup.py' nor 'pyproject.toml' found"),
        ("-r absent", "Could not open requirements file"),
        ("--require-hashes tool", "Hashes are required"),
        ("--require-virtualenv tool", "Could not find an activated virtualenv"),
        ("git+file:///opt/repository", "git clone"),
        ("", "at least one requirement"),
    ],
)
def test_a_failure_names_its_cause_and_installs_nothing(box, arguments, message):
    result = box.run(f"pip install {arguments}")
    assert result.exit_code == 1 and message in result.stderr
    assert output(box, "pip freeze") == ""


@pytest.mark.parametrize(
    "content",
    [
        b"not a zip",
        wheel("bad-1.0")[1][:-30],
        wheel("bad-1.0", files={"../../../bin/x": ""})[1],
        wheel("bad-1.0", files={"bad-1.0.dist-info/METADATA": ""})[1],
        wheel("bad-1.0", files={"bad-1.0.data/nowhere/x": ""})[1],
    ],
    ids=["text", "cut short", "climbing", "nameless", "placeless"],
)
def test_a_damaged_wheel_is_refused(box, content):
    box.write_bytes("bad-1.0-py3-none-any.whl", content)
    result = box.run("pip install bad-*.whl; echo $?; find /usr/local -type f")
    assert result.stdout.endswith("\n1\n") and "is invalid" in result.stderr


@pytest.mark.parametrize("text", ["[project", "project = 1", '[build-system]\nrequires = "a"'])
def test_a_damaged_project_is_refused(box, text):
    box.write_text("pyproject.toml", text)
    assert "Error parsing /workspace/pyproject.toml" in box.run("pip install .").stderr


def test_a_full_disk_leaves_the_old_version():
    files = dict([wheel("big-1.0"), wheel("big-2.0", files={"big/z": "0" * (9 << 20)})])
    with anyshell.open(files=files, limits=anyshell.Limits(disk=4 << 20)) as box:
        result = box.run(f"pip install -q big-1*; pip install -q big-2*; big; ls {SITE}")
    assert result.stdout == "big-1.0\nbig\nbig-1.0.dist-info\n" and "ERROR" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_files(box, encoding):
    text = (
        "# réglages\r\n--no-index\r\n-f ../opt/files\r\n-r sub/more.txt\r\n-c sub/pins.txt\r\n"
        "${NAME} \\\r\n  >=1  # continued\r\nabsent ; python_version < '3'"
    )
    box.write_bytes("r é.txt", text.encode(encoding))
    box.write_text("sub/more.txt", "-r last.txt")
    box.write_text("sub/last.txt", "tool @ file:///opt/files/tool-1.0-py3-none-any.whl")
    box.write_text("sub/pins.txt", "base==1.0\nabsent==9")
    frozen = output(box, "NAME=web pip install -qr 'r é.txt'; pip freeze | cut -d# -f1")
    assert frozen == "base==1.0\ntool @ file:///opt/files/tool-1.0-py3-none-any.whl\nweb==1.0\n"


def test_hashes_are_checked(box):
    right = digest(DISTRIBUTIONS["tool-1.0-py3-none-any.whl"])
    box.write_text("wrong", "tool==1.0 --hash=sha256:00")
    box.write_text("right", f"tool==1.0 \\\n  --hash=sha256:00 \\\n  --hash=sha256:{right}")
    assert "DO NOT MATCH" in box.run("pip install -r wrong").stderr
    assert output(box, "pip install -qr right; tool") == "tool-1.0\n"
    changed = "cd /opt/files; cp base-1.0* base-2.0*; pip install base"
    assert "DO NOT MATCH" in box.run(changed).stderr


def test_dependency_groups(box):
    box.write_text(
        "pyproject.toml", '[dependency-groups]\na = ["tool"]\nb = [{include-group = "a"}]'
    )
    assert output(box, "pip install -q --group b; pip freeze") == "tool==1.0\n"


def test_an_upgrade_leaves_nothing_of_the_old_version(box):
    listing = output(
        box, f"pip install -q base==1.0; pip install -qU base; cd {SITE}; echo * base/*"
    )
    assert listing == "base base-2.0.dist-info base/__init__.py base/only_in_2_0.py\n"


def test_listing(box):
    output(box, "pip install web")
    assert output(box, "pip list") == (
        "Package Version\n------- -------\nbase    2.0\npip     25.3\nweb     2.0\n"
    )
    assert output(box, "pip show base") == (
        "Name: base\nVersion: 2.0\nSummary: The base\nHome-page: https://base.test\nAuthor: \n"
        f"Author-email: \nLicense: \nLocation: {SITE}\nRequires: \nRequired-by: web\n"
    )
    assert "  ../../../bin/web\n" in output(box, "pip show --files --verbose web")
    assert box.run("pip show absent").exit_code == 1
    assert output(box, "pip list --not-required --exclude pip --format freeze") == "web==2.0\n"
    assert output(box, "pip freeze --all --local --exclude-editable").count("\n") == 3
    assert output(box, "pip index versions web").startswith("web (2.0)\nAvailable versions: 2.0, 1")
    assert output(box, "pip check") == "No broken requirements found.\n"
    assert "web 2.0 requires base>=2, but you have base 1.0" in box.run("pip install old").stderr
    assert (
        box.run("pip check").stdout == "web 2.0 has requirement base>=2, but you have base 1.0.\n"
    )
    assert json.loads(output(box, "pip list --outdated --format=json")) == [
        {"name": "base", "version": "1.0", "latest_version": "2.0", "latest_filetype": "wheel"}
    ]
    assert output(box, "pip list --uptodate --format=freeze") == "old==1.0\nweb==2.0\n"


PROJECT = (
    '[project]\nname = "calc"\nversion = "1"\ndescription = ""\n'
    '[project.optional-dependencies]\ndev = ["tool"]\n[project.scripts]\ncalc = "calc:main"\n'
)
BUILD = '[build-system]\nrequires = ["{}"]\nbuild-backend = "{}"\n'
BACKENDS = {
    "none": {"pyproject.toml": PROJECT},
    "hatchling": {"pyproject.toml": PROJECT + BUILD.format("hatchling", "hatchling.build")},
    "flit": {"pyproject.toml": PROJECT + BUILD.format("flit_core<4", "flit_core.buildapi")},
    "poetry": {"pyproject.toml": PROJECT + BUILD.format("poetry-core", "poetry.core.masonry.api")},
    "uv": {"pyproject.toml": PROJECT + BUILD.format("uv_build", "uv_build")},
    "setup.py": {
        "setup.py": "from setuptools import setup\nsetup(name='calc', version='1', "
        "extras_require={'dev': ['tool']}, entry_points={'console_scripts': ['calc=calc:main']})"
    },
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_project_installs_editable_or_as_a_copy(box, backend):
    files = BACKENDS[backend] | {"src/calc/__init__.py": "def main():\n    print(1 + 2)\n"}
    for name, text in files.items():
        box.write_text(f"my prójet/{name}", text)
    script = """cd my*; pip install -qe '.[dev]'; calc; sed -i s/+/-/ src/calc/*.py; calc; tool
        pip freeze | grep -e ^-e; pip list --editable | grep -c calc
        pip install -q .; rm -r src; calc; pip uninstall -qy calc tool; find /usr/local -type f"""
    assert output(box, script) == "3\n-1\ntool-1.0\n-e /workspace/my prójet\n1\n-1\n"


def test_a_backend_gets_its_requirements_and_settings(box):
    box.write_text("pyproject.toml", BUILD.format("tool", "own") + 'backend-path = ["."]')
    box.write_text(
        "own.py",
        """import shutil, tool
def get_requires_for_build_wheel(settings): return ["old"]
def build_wheel(folder, settings):
    import old
    return shutil.copy(f"/opt/files/{settings['take']}", folder).rpartition("/")[2]
""",
    )
    install = "pip install -q . --config-settings take=base-2.0-py3-none-any.whl"
    assert output(box, f"{install}; pip list --format freeze") == "base==2.0\npip==25.3\n"
    assert (
        output(box, f"pip install -q tool old; {install} --no-index --no-build-isolation; base")
        == "base-2.0\n"
    )
    assert "TypeError" in box.run("sed -i s/shutil.copy/len/ own.py; " + install).stderr


def test_a_project_with_an_extension_says_what_it_needs(box):
    setup = "from setuptools import *\nsetup(name='c', ext_modules=[Extension('c', ['c.c'])])"
    box.write_text("setup.py", setup)
    assert "needs native code" in box.run("touch c.c; pip install . 2>/dev/null").stderr


@pytest.mark.parametrize("name", [".venv", "an env"])
def test_a_virtual_environment_is_apart(box, name):
    script = f"""pip install -q tool; python -m venv '{name}'; '{name}/bin/pip' install -q base
        . '{name}/bin/activate'; pip install -q web; web; python -m pip freeze
        python -c 'import sys; print(sys.prefix)'; ! python -c 'import tool' 2>/dev/null
        deactivate; pip freeze; pip --python '{name}' uninstall -qy web; '{name}/bin/pip' freeze"""
    assert output(box, script).splitlines() == [
        *("web-2.0", "base==2.0", "web==2.0", f"/workspace/{name}", "tool==1.0", "base==2.0")
    ]
    assert not box.changes().added


def test_a_virtual_environment_may_see_the_sandboxs_packages(box):
    script = """pip install -q base==1.0 tool; python -m venv --system-site-packages v
        v/bin/pip install -qU base; v/bin/pip uninstall -qy tool; v/bin/pip freeze; base"""
    assert output(box, script) == "base==2.0\ntool==1.0\nbase-1.0\n"


def test_the_hosts_packages_count_as_installed_and_stay_as_they_are():
    with anyshell.open(python_packages=["iniconfig"]) as box:
        assert "already satisfied" in output(box, "pip install iniconfig")
        assert output(box, f"pip uninstall -qy iniconfig; ls {SITE}") == ""
    with anyshell.open(python_packages=["iniconfig"]) as box:
        assert output(box, "pip freeze").startswith("iniconfig==")


def test_an_index_is_asked_only_as_the_policy_allows(tmp_path):
    with site(tmp_path) as server:
        for name, content in INDEX.items():
            (server.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (server.folder / name).write_bytes(content)
        url = f"{server.url}/v1/simple".replace("//", "//me:s3cret@")
        with anyshell.open() as box:
            assert "no network" in box.run(f"pip install -i {url} web 2>/dev/null").stderr
        with anyshell.open(network=server.policy(f"{server.url}/v1/simple/")) as box:
            refused = box.run(f"pip install -i {url} web")
        assert "allows only" in refused.stderr and len(server.seen) == 1
        with anyshell.open(network=server.policy()) as box:
            shown = output(box, f"pip install -i {url} web; web")
    assert shown.endswith("Successfully installed base-2.0 web-2.0\nweb-2.0\n")
    assert "s3cret" not in shown + refused.stderr
    assert all(headers["Authorization"] for _, _, headers in server.seen)


def test_an_index_in_the_sandbox_may_answer_in_json(box):
    name = "tool-1.0-py3-none-any.whl"
    page = {"files": [{"filename": name, "url": f"/files/{name}", "hashes": {}, "yanked": False}]}
    box.write_text("/opt/page.json", json.dumps(page))
    box.write_text(
        "serve.py",
        """import http.server as h
class Handler(h.SimpleHTTPRequestHandler):
    def translate_path(self, path): return "/opt/page.json" if path[-1] == "/" else "/opt" + path
server = h.HTTPServer(("", 8000), Handler); print(flush=True); server.serve_forever()""",
    )
    install = "pip install -qi http://localhost:8000 --trusted-host localhost tool"
    assert output(box, f"read < <(python serve.py 2>/dev/null); {install}; tool") == "tool-1.0\n"
