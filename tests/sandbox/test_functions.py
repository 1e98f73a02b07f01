import asyncio
import gc
import threading
import weakref
from contextvars import ContextVar
from datetime import date
from time import sleep

import pytest
from pydantic import BaseModel

import anyshell
from anyshell import tools
from tests.oracle import require_real

user = ContextVar("user", default="nobody")


class OutOfStock(LookupError):
    pass


class Order(BaseModel):
    item: str
    due: date


def price(item: str, count: int = 1) -> dict:
    """What it costs."""
    if item == "gold":
        raise OutOfStock("none is left")
    return {"item": item, "total": 3 * count}


def postpone(order: Order) -> Order:
    return Order(item=order.item, due=order.due.replace(year=2031))


def echo(*values, **more):
    return values, more


async def whose():
    return user.get(), threading.current_thread().name


@pytest.fixture(params=["memory", "jail"])
def runtime(request):
    if request.param != "memory":
        require_real("python3")
    return request.param


@pytest.fixture
def box(runtime):
    options = {"functions": [price, postpone, echo, whose], "env": {"PYTHONPATH": "/workspace/lib"}}
    with anyshell.open(runtime, files={"lib/mine.py": ""}, **options) as sandbox:
        yield sandbox


def printed(box, code):
    result = box.run_code(f"from host import *\n{code}")
    assert result.stderr == ""
    return result.stdout


def test_every_way_of_running_python_can_call(box):
    code = "import mine; from host import price; print(price('pen', count=2)['total'])"
    box.write_text("main.py", code)
    kit = tools.toolset(box, persistent=True)
    with box.fork() as twin:
        assert [
            box.run_code(code).stdout,
            box.run("python3 main.py 2>/dev/null | cat").stdout,
            box.spawn("python3 main.py").wait().stdout,
            kit["bash"](command="export A=1; python3 main.py")["stdout"],
            kit["python_repl"](code=code)["output"],
            twin.session().run("python3 main.py").stdout,
        ] == ["6\n"] * 6
    assert "price(item: str, count: int = 1) -> dict\n    What it" in kit["python_repl"].description
    assert (
        "postpone(order: Order) -> Order\n    JSON schema of order" in tools.bash(box).description
    )
    assert "price" not in kit["bash"].description
    assert box.run("ls -A").stdout == "lib\nmain.py\n"


def test_values_of_any_size_go_both_ways_from_many_threads(box):
    code = r"""
from concurrent.futures import ThreadPoolExecutor
import datetime
values = [" é\\n\n'😀 " * n for n in (0, 1, 15, 16, 17, 60, 100_000)]
values += [None, 2**70, 1e400, {"a": [1]}]
with ThreadPoolExecutor(4) as pool:
    print([it[0][0] for it in pool.map(echo, values)] == values)
print(echo(a=1), postpone({"item": "pen", "due": datetime.date(2030, 1, 2)}))
"""
    assert printed(box, code) == "True\n[[], {'a': 1}] {'item': 'pen', 'due': '2031-01-02'}\n"


def test_bad_arguments_and_exceptions_can_be_caught(box):
    code = """
gold, two = lambda: price("gold"), lambda: price("pen", "two")
for call in (gold, two, price, lambda: postpone({"item": ""})):
    try:
        call()
    except (LookupError, TypeError) as error:
        print(type(error).__name__, isinstance(error, HostError), str(error)[:36])
"""
    assert printed(box, code).splitlines() == [
        "OutOfStock True none is left",
        "TypeError True price(): count: Input should be a va",
        "TypeError True price(): missing a required argument",
        "TypeError True postpone(): order.due: Field require",
    ]


async def test_an_async_function_runs_on_the_callers_loop_and_in_its_context(box):
    repl = tools.python_repl(box, persistent=True)
    for name in ("ada", "bob"):
        user.set(name)
        got = await repl.aio(code="from host import whose\nwhose()")
        assert got["output"] == f"['{name}', 'MainThread']\n"
    assert (await asyncio.to_thread(printed, box, "print(whose()[0])")) == "bob\n"


def test_hooks_and_approval_apply_even_in_the_background(box):
    asked = []

    def guard(call):
        if call.is_function and call.arguments["count"] > 9:
            return tools.Ask("so many")
        return {"item": "ink"} if call.is_function else None

    kit = tools.toolset(
        box,
        before=guard,
        approve=lambda call, reason: asked.append(call.tool),
        after=lambda call, result: result["item"] if call.is_function else None,
    )
    done = kit["python_repl"](
        code="from host import price\nprint(price('pen'))\nprice('pen', '10')"
    )
    assert done["output"] == "ink\n" and "PermissionError: the call needs approval" in done["error"]
    later = "until [ -e go ]; do sleep 0.01; done; python3 -c 'import host; host.price(\"a\", 10)'"
    kit["bash"](command=f"({later}; echo $? > s; mv s status) 2>/dev/null &")
    box.write_text("go", "")
    while not box.exists("status"):
        sleep(0.01)
    assert box.read_text("status") == "1\n" and asked == ["price", "price"]


def test_the_link_comes_back_after_it_was_killed(box):
    box.run("python3 -c 'import host'; kill -9 -1")
    for _ in range(100):
        if box.run_code("import host; print(host.price('a')['total'])").stdout == "3\n":
            return
    pytest.fail("it did not come back")


def test_a_snapshot_holds_nothing_of_the_link(box, tmp_path):
    box.session().run("A=1")
    box.snapshot(tmp_path / "saved")
    assert b"anyshell-host" not in (tmp_path / "saved").read_bytes()


def test_a_dropped_sandbox_is_freed(runtime):
    box = anyshell.open(runtime, functions=[price])
    box.run("true")
    alive = weakref.ref(box._runtime)
    del box
    for _ in range(200):
        gc.collect()
        if alive() is None:
            return
        sleep(0.02)
    pytest.fail("it is still there")


def test_functions_that_cannot_be_offered_are_refused():
    def opaque(lock: threading.Event): ...

    pytest.raises(ValueError, anyshell.open, functions=[lambda: 1]).match("__name__")
    pytest.raises(ValueError, anyshell.open, functions=[price, price]).match("two functions")
    pytest.raises(TypeError, anyshell.open, functions=[opaque]).match("opaque.*'lock'")
