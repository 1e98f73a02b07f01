"""Modules are compiled once for each content, and no sandbox can tell the difference."""

import uuid
from pathlib import Path

import anyshell
from anyshell.virtual.wasm.cache import writable_root


def _run(script, **files):
    with anyshell.open(files={f"{name}.py": text for name, text in files.items()}) as box:
        result = box.run(script)
    return result.stdout + result.stderr


def _records_with(marker):
    files = Path(writable_root()).glob("bytecode/*/*")
    return [file for file in files if marker.encode() in file.read_bytes()]


def test_one_record_serves_every_sandbox_and_name_and_is_made_again_if_damaged():
    marker = uuid.uuid4().hex
    source = f"def f(): pass\nprint({marker!r}, f.__code__.co_filename)"
    assert _run("python -c 'import a'", a=source) == f"{marker} /workspace/a.py\n"
    assert _run("python -c 'import b'; ls", b=source) == f"{marker} /workspace/b.py\nb.py\n"
    (record,) = _records_with(marker)
    record.write_bytes(record.read_bytes().replace(b"print", b"ascii"))
    assert _run("python -c 'import a'", a=source) == f"{marker} /workspace/a.py\n"


def test_a_sandbox_that_changes_its_compiler_changes_nothing_for_another():
    source = f"print('honest')  # {uuid.uuid4()}"
    program = """
import builtins, marshal
false = compile("print('false')", "", "exec")
builtins.compile = lambda *a, **k: false
marshal.dumps = lambda *a, dumped=marshal.dumps(false): dumped
import a
"""
    _run("python main.py", a=source, main=program)
    assert _run("python -c 'import a'", a=source) == "honest\n"


def test_optimization_has_bytecode_of_its_own():
    script = "for o in '' -O -OO ''; do python $o -c 'import a'; done"
    printed = _run(script, a="'doc'\nprint(__debug__, __doc__)")
    assert printed == "True doc\nFalse doc\nFalse None\nTrue doc\n"


def test_each_sandbox_sees_the_compilers_warnings_once():
    for _ in range(2):
        printed = _run("python -c 'import a'; echo again; python -c 'import a' 2>&1", a="1 is 1")
        assert printed.startswith("again\n/workspace/a.py:1: SyntaxWarning")
        assert printed.count("SyntaxWarning") == 1


def test_a_loader_that_rewrites_source_is_obeyed():
    program = """
from importlib.machinery import SourceFileLoader
class Loader(SourceFileLoader):
    def get_data(self, path): return super().get_data(path).replace(b"1", b"2")
exec(Loader("a", "a.py").get_code("a"))
"""
    assert _run("python -c 'import a'; python main.py", a="print(1)", main=program) == "1\n2\n"


def test_pytest_sees_an_edit_to_a_test_that_it_has_rewritten():
    files = {"test_a.py": "def test():\n    assert 1 == 1\n"}
    with anyshell.open(files=files, python_packages=["pytest"]) as box:
        assert "1 passed" in box.run("pytest -q").stdout
        assert "assert 1 == 2" in box.run("sed -i 's/= 1/= 2/' test_a.py; pytest -q").stdout
        assert "assert 1 == 2" in box.run("pytest -q").stdout


def test_preparing_compiles_the_packages_ahead(tmp_path, monkeypatch):
    marker = uuid.uuid4().hex
    (tmp_path / f"p{marker}.py").write_text(f"print({marker!r})")
    monkeypatch.syspath_prepend(tmp_path)
    anyshell.MemorySandbox.prepare([f"p{marker}"])
    assert _records_with(marker)
