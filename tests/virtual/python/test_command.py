"""The command line, the streams and how programs end."""

import pytest

from tests.oracle import assert_same, ours

FILES = {
    "main.py": "import sys, helper\nprint(sys.argv, sys.path[0], helper.name, __name__)\n",
    "helper.py": "name = 'helper'\n",
    "pkg/__init__.py": "",
    "pkg/__main__.py": "import sys\nfrom . import part\nprint(sys.argv, __package__, part.x)\n",
    "pkg/part.py": "x = 1\n",
    "app/__main__.py": "import sys; print(sys.argv, sys.path[0])",
    "latin.py": b"# coding: latin-1\r\nprint('caf\xe9')\r\n",
    "bom é.py": b"\xef\xbb\xbfprint('bom')",
    "broken.py": "x = 1\nif x\n  pass\n",
}

SCRIPTS = [
    "python3 main.py a 'b c' -x --version; cd /; python3 workspace/main.py",
    "python3 -c 'import sys; print(sys.argv, repr(sys.path[0]))' -x -- y",
    "python3 -Bc'print(1)' -h; python3 -uc 'print(2)' -V",
    "python3 -m pkg a -c; python3 -mpkg.part; python3 app x",
    "python3 -m zipapp app -o app.pyz && python3 app.pyz y",
    "echo '{\"a\":[1]}' | python3 -m json.tool; echo aGk= | python3 -m base64 -d",
    "python3 - a <<< 'import sys; print(sys.argv, __file__, repr(sys.stdin.read()))'",
    "echo 'import sys; print(sys.argv)' | python3; python3 < /dev/null",
    "python3 latin.py; python3 'bom é.py'",
    "printf '#!/usr/bin/env python3\\nimport sys; print(sys.argv)' > s; chmod +x s; ./s 1",
    "printf '#!/usr/bin/python3 -O\\nassert 0; print(__debug__)' > s; chmod +x s; ./s",
    "python3 -OO -c 'import sys\ndef f(): \"doc\"\nprint(f.__doc__, sys.flags.optimize)'",
    "printf 'junk\\nprint(1)' > s; python3 -x s",
    "python3 nope.py; echo $?; python3 -m nope 2>&1 | cut -d: -f2",
    "python3 broken.py; echo $?; python3 -c 'import broken' 2>&1 | tail -4",
    'for s in 0 3 256 -1 None \'"no"\' True; do python3 -c "raise SystemExit($s)"; echo $?; done',
    "python3 -c 'import os; print(1); os._exit(5)'; echo $?",
    "python3 -c 'raise KeyboardInterrupt' 2>/dev/null; echo $?",
    "python3 - <<< 'def f(): raise ValueError(1)\ntry: f()\nexcept Exception: {}[2]'",
    "python3 - <<< 'import os; os.chmod(\"nope\", 0)'",
    "python3 -c 'import sys; sys.excepthook = lambda *a: print(a[0]); 1/0'; echo $?",
    "python3 -c 'import sys; print(1); print(2, file=sys.stderr)' 2>&1",
    "python3 -uc 'import sys; print(1); print(2, file=sys.stderr)' 2>&1",
    "python3 -c 'print(input(\"go? \")); input()' <<< yes 2>&1 | grep -v '^[ T]'",
    "yes | python3 -c 'print(input())'; python3 -c 'while 1: print(1)' 2>/dev/null | head -1",
    "seq 50000 | python3 -c 'import sys\nfor l in sys.stdin: print(int(l) * 2)' | "
    "python3 -c 'import sys; print(sum(map(int, sys.stdin)))'",
    "printf '\\xff\\r\\n' | python3 -c 'import sys; s = sys.stdin.read(); print(ascii(s), s)'",
    "A=é python3 -c 'import os, sys; print(os.environ[\"A\"], ascii(sys.argv[1]))' $'\\xff'",
    "PYTHONPATH=pkg python3 -c 'import part'; PYTHONPATH=pkg python3 -E -c 'import part' 2>&-",
    "python3 -I -c 'import helper' 2>&1 | tail -1; python3 -P main.py 2>&1 | tail -1",
    "PYTHONIOENCODING=latin-1 python3 -c 'print(\"é\")'",
    "python3 -W error -c 'import warnings; warnings.warn(\"w\")' 2>&1 | tail -1",
    "python3 -bb -c 'str(b\"\")' 2>&1 | tail -1",
    *(
        f"{start} -c 'import sys; print(sys.flags[:4], sys.flags[5:15], sys.flags[16])'"
        for start in (
            "python3 -R -b -q -s -S",
            "python3 -I -OO -X dev -X warn_default_encoding",
            "PYTHONHASHSEED=0 PYTHONOPTIMIZE=2 PYTHONSAFEPATH=1 python3 -d",
            "PYTHONOPTIMIZE=2 python3 -E --check-hash-based-pycs always",
        )
    ),
    "python3 -X int_max_str_digits=700 -c 'str(10**701)' 2>&1 | tail -1",
    "python3 -X importtime -c 'import helper' 2>&1 | grep -c '| helper$'",
    "python3 -X faulthandler -c 'import faulthandler as f; print(f.is_enabled())'",
    *(
        f"(python3 -X faulthandler -c 'import os; {end}; print(1)' 2>e; echo $?) 2>&-; head -1 e"
        for end in ("os.abort()", "os.kill(os.getpid(), 11)")
    ),
    "python3 -X a=b -c 'import sys; print(sys._xoptions)'",
    "printf 'x + 1\\nif x:\\n  print(3)\\n\\n' | python3 -ic 'x = 1' 2>/dev/null",
    "python3 -c 'import sys; print(sys.stdin)' <&-; python3 -c 'print(1)' >&-; echo $?",
    "python3 -c 'print(1)' > /dev/full 2>/dev/null; echo $?",
    "python3 -c 'print(open(3).read(), open(\"/dev/stdin\").read())' 3<<< a <<< b",
    "python3 -c 'import os; os.chdir(\"pkg\"); print(os.getcwd())'; pwd",
    "TZ=Asia/Tokyo python3 -c 'import time; print(time.ctime(0), time.tzname)'",
    "python3 -c 'import time; time.sleep(9)' & sleep 0.1; kill $!; wait $!; echo $?",
    "mkfifo f; python3 -c 'print(open(\"f\").read())' & echo x > f; wait",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_agrees_with_real_python(script):
    assert_same(script, FILES, needs=["python3"])


def test_a_traceback_is_that_of_cpython_3_14():
    files = {"main.py": "import json\ndef load():\n    return json.lods('1')\nload()\n"}
    assert ours("python3 main.py", files).stderr.decode() == (
        "Traceback (most recent call last):\n"
        '  File "/workspace/main.py", line 4, in <module>\n'
        "    load()\n"
        "    ~~~~^^\n"
        '  File "/workspace/main.py", line 3, in load\n'
        "    return json.lods('1')\n"
        "           ^^^^^^^^^\n"
        "AttributeError: module 'json' has no attribute 'lods'. Did you mean: 'loads'?\n"
    )
    assert ours("python -c 'x = 1/0'").stderr.decode() == (
        "Traceback (most recent call last):\n"
        '  File "<string>", line 1, in <module>\n'
        "    x = 1/0\n"
        "        ~^~\n"
        "ZeroDivisionError: division by zero\n"
    )


def test_the_version_is_the_interpreters():
    said = ours("python3 --version; python3 -c 'import platform; print(platform.python_version())'")
    first, second = said.stdout.decode().splitlines()
    assert first == f"Python {second}"


def test_an_unknown_option_is_named():
    outcome = ours("python3 -Z -c pass")
    assert outcome.exit_code == 2
    assert b"'Z'" in outcome.stderr


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("python3 -c 'import numpy'", "numpy has native code"),
        ("python3 -c 'import yaml'", "python_packages"),
        ("python3 -m pip install x", "python_packages"),
        ("pytest", "python_packages"),
        ("python3 -c 'import curses'", "curses is not in"),
        ("python3 -c 'import socket; socket.gethostbyname(\"a.invalid\")'", "no network"),
    ],
)
def test_what_is_missing_is_said_even_behind_a_redirection(script, advice):
    outcome = ours(f"{script} 2>/dev/null")
    assert outcome.exit_code == 1
    assert advice in outcome.stderr.decode()


def test_an_optional_import_makes_no_noise():
    assert ours("python3 -c 'try: import numpy\nexcept ImportError: print(1)'") == (b"1\n", b"", 0)


def test_each_call_is_a_new_interpreter_over_the_same_files(box):
    draw = "import random, json, uuid; print(random.random(), uuid.uuid4(), hasattr(json, 'x'))\n"
    first = box.run_code(draw + "json.x = kept = 1; open('f', 'w').write('stays')").stdout.split()
    second = box.run_code(draw + "print(open('f').read(), 'kept' in globals())").stdout.split()
    assert first[0] != second[0] and first[1] != second[1]
    assert second[2:] == ["False", "stays", "False"]


def test_code_of_any_size_with_its_own_input(box):
    box.write_text("helper.py", "x = 1")
    code = f"import helper\ns = '{'a' * 3_000_000}'\nprint(len(s), input(), helper.x)"
    assert box.run_code(code, stdin="line\n").stdout == "3000000 line 1\n"


def test_an_edit_within_the_same_second_is_seen(box):
    script = "for n in 1 2; do echo \"x = $n\" > m.py; python3 -c 'import m; print(m.x)'; done; ls"
    assert box.run(script).stdout == "1\n2\nm.py\n"


def test_it_answers_each_line_before_the_next_comes():
    script = """
        coproc python3 -uc 'import sys
for line in sys.stdin: print(eval(line))'
        for question in 1+1 2*3; do
            echo "$question" >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; echo "$answer"
        done
    """
    assert ours(script).stdout == b"2\n6\n"
