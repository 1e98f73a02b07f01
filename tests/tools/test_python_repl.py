import gc
import os
import sys
from io import BytesIO
from time import sleep

import pytest
from PIL import Image

import anyshell
from anyshell import tools


def test_a_persistent_repl_is_like_a_notebook(anywhere):
    repl = tools.python_repl(anywhere, persistent=True)
    assert repl(code="x = 20\nprint('no end', end='')")["output"] == "no end"
    assert repl(code="x * 2 + 2") == {"output": "42\n", "error": "", "exit_code": 0}
    failed = repl(code="def f(): 1 / 0\nf()")
    assert failed["exit_code"] == 1 and "ZeroDivisionError" in failed["error"]
    assert "serve" not in failed["error"]
    assert "EOFError" in repl(code="input()")["error"]
    late = repl(code="import time; print('warm'); time.sleep(60)", timeout=0.5)
    assert (late["output"], late["exit_code"]) == ("warm\n", 124)
    assert repl(code="x")["output"] == ("" if "lost" in late["error"] else "20\n")
    assert "variables are lost" in repl(code="import os; os._exit(3)")["error"]
    assert "NameError" in repl(code="x")["error"]


def test_an_unknown_language_is_explained(box):
    assert "no 'cobol'" in tools.python_repl(box, language="cobol")(code="x")["error"]


def test_the_notebook_awaits_and_runs_commands(anywhere):
    repl = tools.python_repl(anywhere, persistent=True)
    repl(code="import asyncio\nqueue = asyncio.Queue()\nawait queue.put(5)\nword = 'hi'")
    assert repl(code="await queue.get()")["output"] == "5\n"
    assert repl(code="asyncio.run(asyncio.sleep(0, _ + 1))")["output"] == "6\n"
    cell = """%matplotlib inline
text = '''
!not a command'''
for n in range(2):
    !echo {word} {n} "it's" \\
      | awk '{print}'
lines = !printf 'a\\nb\\n'
lines, text"""
    assert repl(code=cell)["output"] == "hi 0 it's\nhi 1 it's\n(['a', 'b'], '\\n!not a command')\n"
    assert repl(code="!exit 3\nprint(1)") == {
        "output": "1\n",
        "error": "[exit 3]\n",
        "exit_code": 3,
    }
    assert repl(code="%cd /tmp\n!pwd")["output"] == repl(code="%%bash\npwd")["output"] == "/tmp\n"
    assert "no %timeit here" in repl(code="%timeit 1")["error"]
    assert "SyntaxError" in repl(code="!true\n1 +")["error"]
    assert "NameError" in repl(code="word", restart=True)["error"]


def test_the_notebook_says_why_a_module_is_missing(box):
    hint = tools.python_repl(box)(code="import numpy")["error"].splitlines()[-1]
    assert "native" in hint
    assert tools.python_repl(box, persistent=True)(code="import numpy")["error"].endswith(
        hint + "\n"
    )


def test_a_dropped_notebook_ends(anywhere):
    repl = tools.python_repl(anywhere, persistent=True)
    pid = repl(code="import os; os.getpid()")["output"].strip()
    assert anywhere.run(f"kill -0 {pid}").exit_code == 0
    del repl
    gc.collect()
    for _ in range(200):
        if anywhere.run(f"kill -0 {pid}").exit_code:
            return
        sleep(0.02)
    pytest.fail("the interpreter is still running")


RICH = """
class Picture:
    def _repr_png_(self): return open('a.png', 'rb').read()
class Note:
    def _repr_markdown_(self): return '# Note'
class Broken:
    def _repr_png_(self): return b'no image'
"""


@pytest.mark.parametrize("persistent", [False, True])
def test_display_gives_images_and_text(anywhere, persistent):
    Image.new("RGB", (2, 2)).save(file := BytesIO(), "PNG")
    anywhere.write_bytes("a.png", file.getvalue())
    repl, live = tools.python_repl(anywhere, persistent=persistent), []
    code = f"{RICH}display(Picture(), Note(), [1], Picture)"
    reply = repl.reply({"code": code}, lambda stream, data: live.append(stream))
    assert reply.images == [("image/png", file.getvalue())] and set(live) == {"stdout"}
    assert reply.value["output"] == "# Note\n[1]\n<class '__main__.Picture'>\n"
    assert reply.value["error"] == ""
    reply = repl.reply({"code": f"{RICH}display(Broken(), *[Picture()] * 11)"})
    assert len(reply.images) == 9 and "first 10 of 12" in reply.value["error"]
    assert "Image 1 is left out" in reply.value["error"]
    assert anywhere.list_dir(f"{anywhere.scratch_dir}/.anyshell-images") == []


@pytest.mark.parametrize("code", ["def f():\n 1 / 0\nf()", "1 +", "print(dir()); exit(3)"])
def test_code_that_may_show_something_runs_as_any_other(anywhere, code):
    repl = tools.python_repl(anywhere)
    assert repl(code=f"{code}\n# display()") == repl(code=f"{code}\n#")


def test_charts_come_back_as_images():
    with anyshell.open("local", env={"PATH": f"{os.path.dirname(sys.executable)}:/bin"}) as box:
        start = "import matplotlib; matplotlib.use('Agg')\nimport matplotlib.pyplot as plt\n"
        twice = "for n in (1, 2): plt.figure(figsize=(n, 1)); plt.plot([n]); plt.show()"
        narrow, wide = tools.python_repl(box).reply({"code": start + twice}).images
        assert Image.open(BytesIO(narrow.data)).width < Image.open(BytesIO(wide.data)).width
        repl = tools.python_repl(box, persistent=True)
        cells = [start + "plt.plot([1]);", "1", "plt.title('a'); plt.show()", "plt.figure()"]
        assert [len(repl.reply({"code": code}).images) for code in cells] == [1, 0, 1, 1]


@pytest.mark.parametrize("persistent", [False, True])
def test_python_gets_what_the_shell_exports(anywhere, persistent):
    kit = tools.toolset(anywhere, persistent=persistent)
    bash, repl = kit["bash"], kit["python_repl"]

    def seen():
        return repl(code="import os; print(os.environ.get('STAGE'), os.environ.get('OWN'))")[
            "output"
        ]

    assert seen() == "None None\n"
    anywhere.write_text(
        "on", "export STAGE='a\né' PYTHONPATH=$PWD/lib; OWN=1; off() { unset STAGE; }"
    )
    anywhere.write_text("lib/mine.py", "print('found')")
    bash(command=". ./on; (sleep 0.01; echo late; touch done) & false")
    while not anywhere.exists("done"):
        sleep(0.01)
    assert seen() == "a\né None\n" and repl(code="import mine")["output"] == "found\n"
    assert bash(command="echo $?")["stdout"] == "late\n1\n"
    bash(command="off")
    assert seen() == "None None\n"


def test_python_gets_the_variables_of_a_restored_shell(box, tmp_path):
    box.session().run("export STAGE=two")
    box.snapshot(tmp_path / "saved")
    with anyshell.open() as other:
        other.restore(tmp_path / "saved")
        code = "import os; print(os.environ['STAGE'])"
        assert tools.toolset(other)["python_repl"](code=code)["output"] == "two\n"
