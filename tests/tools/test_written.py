import pytest

import anyshell
from anyshell import tools
from anyshell.runtimes.processes.helper_driver import HelperDriver
from tests.oracle import require_real


@pytest.fixture(params=["memory", "in process", "jail", "jail without inotify"])
def box(request, repo, monkeypatch):
    runtime = "jail" if "jail" in request.param else "memory"
    if runtime == "jail":
        require_real("python3")
    if "without" in request.param:
        monkeypatch.setattr(HelperDriver, "written", lambda self: None)
    options = {"in_process": True} if request.param == "in process" else {}
    with anyshell.open(runtime, mounts={"/workspace": repo}, **options) as sandbox:
        yield sandbox


def files(tool, **arguments):
    reply = tool.reply(arguments)
    assert not reply.is_error and all(it.startswith("/workspace/") for it in reply.files)
    return [it.removeprefix("/workspace/") for it in reply.files]


def test_a_reply_lists_what_the_call_made_or_changed(box):
    bash = tools.bash(box)
    for command, expected in [
        ("cat README.md; ls >/dev/null; echo > /tmp/outside; exec 3<>old.txt 3>&-", []),
        ("mkdir -p a/b; echo 1 > 'a/b/é x'; echo 2 >> old.txt", ["a/b/é x", "old.txt"]),
        ("true", []),
        ("sed -i s/-/+/ src/app.py; echo > gone; rm gone README.md", ["src/app.py"]),
        ("mv a c; ln -s c link", ["c/b/é x"]),
        ("echo 3 > link/b/new; cp -r src /tmp/copy; cp -r /tmp/copy/. c", ["c/app.py", "c/b/new"]),
        ("tar cf /tmp/t.tar src; mkdir d; cd d; tar xf /tmp/t.tar; cd ..", ["d/src/app.py"]),
        ("chmod +x old.txt; chmod 700 src", ["old.txt"]),
        ("mkdir .git __pycache__; touch .git/index __pycache__/a.pyc", []),
        ("exec 4> log", ["log"]),
        ("echo later >&4; exec 4>&-", ["log"]),
        ("rm -r c; mkdir c; echo > c/again; false", ["c/again"]),
    ]:
        assert files(bash, command=command) == expected, command
    box.write_text("mine", "")
    box.run("touch also")
    assert files(bash, command="true") == []


def test_every_tool_lists_its_files(box):
    seen = []
    kit = tools.toolset(box, persistent=True, after=lambda call, _: seen.append(call.files))
    assert files(kit["write"], path="src/../a", content="1") == ["a"]
    assert files(kit["write"], path="/tmp/a", content="1") == files(kit["read"], path="a") == []
    assert files(kit["edit"], path="a", old_str="1", new_str="2") == ["a"]
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch"
    assert files(tools.apply_patch(box), input=patch) == ["b"]
    assert files(kit["python_repl"], code="file = open('c', 'w')") == ["c"]
    assert files(kit["python_repl"], code="1") == []
    assert files(kit["python_repl"], code="file.write('1'); file.close()") == ["c"]
    kit["bash"](command="touch d")
    assert seen[-1] == ["/workspace/d"]


def test_more_writes_than_the_system_reports_are_all_listed():
    require_real("python3")
    with anyshell.open("jail") as box:
        code = "for n in range(9000): open(str(n), 'w').write('1')"
        assert len(files(tools.python_repl(box), code=code)) == 9000
