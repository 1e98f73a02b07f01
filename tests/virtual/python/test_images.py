"""A program that starts from an image must do just what it would have done without one."""

import uuid

import pytest

import anyshell
from anyshell.virtual.python import images


def _heavy(body=""):
    """A package with enough modules to be worth an image. Each call gives a new one."""
    files = {f"big/m{number}.py": f"value = {number}\n" for number in range(50)}
    imports = "".join(f"from . import m{number}\n" for number in range(50))
    return files | {"big/__init__.py": f"# {uuid.uuid4()}\n{imports}{body}\n"}


def _open(body="", files=None, **options):
    return anyshell.open(files=_heavy(body) | (files or {}), in_process=True, **options)


@pytest.fixture(autouse=True)
def _forget():
    images._images.clear()
    images._fruitless.clear()


def _said(box, script):
    result = box.run(script)
    return result.stdout + result.stderr


def test_one_image_serves_programs_that_begin_alike():
    main = '"""Doc."""\n# note\nfrom big import (m1,\n m2)\nimport sys; print(sys.argv, m2.value)'
    with _open("import sys; out = sys.stdout", {"a.py": main}) as box:
        assert _said(box, "python a.py x") == "['a.py', 'x'] 2\n"
        script = "echo 'import big\nprint(__file__, file=big.out); 1/0' > b.py; python b.py"
        assert _said(box, script).startswith(
            '/workspace/b.py\nTraceback (most recent call last):\n  File "/workspace/b.py", line 2'
        )
        assert len(images._images) == 1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("sed -i s/1/9/ big/m1.py", "9 text False None"),
        ("mkdir big/m1; echo value=7 > big/m1/__init__.py", "7 text False None"),
        ("printf next > data", "1 next False None"),
        ("touch flag", "1 text True None"),
        ("export MODE=on", "1 text False on"),
        ("export TZ=Asia/Tokyo OTHER=1", "1 text False None"),
        ("echo 'print(5)' > json.py", "5\n1 text False None"),
    ],
)
def test_a_change_to_anything_that_the_imports_saw_is_seen(change, expected):
    body = "import json, os; seen = open('data').read(), os.path.exists('flag'), os.getenv('MODE')"
    run = "python -c 'import big; print(big.m1.value, *big.seen)'"
    with _open(body, {"data": "text"}) as box:
        assert _said(box, run) == "1 text False None\n" and images._images
        assert _said(box, f"{change}; {run}") == f"{expected}\n"


@pytest.mark.parametrize(
    "source",
    [
        "time.time_ns()",
        "random.random()",
        "random.Random().getrandbits(64)",
        "uuid.uuid4()",
        "os.getpid()",
        "dict(os.environ)['NAME']",
        "os.environ.pop('NAME')",
        "sys.argv[0]",
        "sys.modules['__main__'].__file__",
        "os.path.basename(inspect.stack(0)[-1].filename)",
        "os.stat('.').st_mtime_ns",
        "sys.stdin.readline()",
        "open('/dev/urandom', 'rb').read(9)",
    ],
)
def test_what_differs_between_runs_still_differs(source):
    with _open(f"import inspect, os, random, sys, time, uuid; value = {source}") as box:
        script = "echo 'import big\nprint(big.value)' > {0}.py; echo {0} | NAME={0} python {0}.py"
        first, second = (box.run(script.format(name)).stdout for name in "ab")
        assert first and first != second and "~" not in first


def test_a_variable_that_the_imports_did_not_read_is_the_new_programs_own():
    show = 'python -c \'import big, os; os.system("echo $A $B"); print(os.environ["A"])\''
    with _open("import os; os.environ.setdefault('B', 'set')") as box:
        assert _said(box, f"A=1 {show}; A=2 {show}") == "1 set\n1\n2 set\n2\n"
        assert len(images._images) == 1
        assert _said(box, f"A=3 B=own {show}") == "3 own\n3\n"


def test_the_compilers_warnings_show_once_and_then_allow_an_image():
    with _open("1 is 1") as box:
        assert _said(box, "python -c 'import big'").count("SyntaxWarning") == 1
        assert _said(box, "python -c 'import big.m1'") == "" and images._images


def test_imports_in_a_try_statement_count():
    main = "try:\n    import os\nexcept OSError:\n    import no\nelse:\n    import big\nprint(1)"
    with _open(files={"a.py": main}) as box:
        assert _said(box, "python a.py") == "1\n" and images._images


def test_generators_that_the_imports_made_are_seeded_anew():
    with _open("import random; own, fixed = random.Random(), random.Random(1)") as box:
        script = "python -c 'import big; print(big.own.random(), big.random.random(), "
        first, second = (_said(box, script + "big.fixed.random())'").split() for _ in range(2))
        assert images._images
        assert [a == b for a, b in zip(first, second, strict=True)] == [False, False, True]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("print('hi')", "hi\nhi\n"),
        ("open('log', 'a').write('x')", "xx"),
        ("import atexit; atexit.register(print, 'bye')", "bye\nbye\n"),
        ("import os, atexit as e; os.putenv('A', 'a'); e.register(os.system, 'echo $A')", "a\na\n"),
        ("import warnings; warnings.warn('old', DeprecationWarning, 2)", "<string>:1: Dep"),
        ("raise KeyError(1)", 'Traceback (most recent call last):\n  File "<string>", line 1'),
    ],
)
def test_what_the_imports_do_happens_once_in_each_run(body, expected):
    with _open(body) as box:
        said = _said(box, "python -c 'import big'; python -c 'import big'; cat log 2>/dev/null")
        assert said == expected if len(expected) < 9 else said.count(expected) == 2


def test_sandboxes_share_an_image_only_if_they_have_the_same_files():
    files, script = _heavy(), "python -c 'import big; print(big.m1.value)'"
    for changed, count in ({}, 1), ({}, 1), ({"big/m1.py": "value = 5\n"}, 2):
        with anyshell.open(files=files | changed, in_process=True) as box:
            assert _said(box, script) == ("5\n" if changed else "1\n")
        assert len(images._images) == count


def test_a_timeout_reaches_an_import_that_never_ends():
    with _open() as box:
        box.run("python -c 'import big'; echo 'print(1)\nwhile True: pass' >> big/m1.py")
        result = box.run("python -c 'import big'", timeout=2)
        assert result.timed_out and result.stdout == "1\n"


def test_preloaded_modules_are_there_and_keep_nothing():
    body = "import time; print('once'); started, items = time.time_ns(), []"
    code = "import sys; big = sys.modules['big']; big.items += [1]; print(big.started, big.items)"
    files = _heavy(body)
    with anyshell.open(files=files, preload=["big"], in_process=True) as box:
        first = box.run_code(code).stdout
        assert first.endswith(" [1]\n") and box.run_code(code, stdin="x").stdout == first
        box.write_text("big/m1.py", "value = 8")
        assert box.run_code("import big; print(big.m1.value)").stdout == "8\n"
    with anyshell.open(files=files, preload=["big"], in_process=True) as other:
        assert other.run_code(code).stdout != first


def test_a_module_that_cannot_be_preloaded_is_an_error_on_opening():
    with pytest.raises(ValueError, match="No module named 'not_a_module'"):
        anyshell.open(preload=["not_a_module"])
