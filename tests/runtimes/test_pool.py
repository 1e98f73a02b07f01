import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import anyshell
from anyshell import Pool, SandboxUnavailable
from anyshell.testing.support import until


class Factory:
    def __init__(self, runtime="memory"):
        self.runtime, self.made, self.most, self.broken = runtime, [], 0, False

    def __call__(self):
        if self.broken:
            raise SandboxUnavailable("broken")
        self.made.append(box := anyshell.open(self.runtime))
        self.most = max(self.most, len(self.open))
        return box

    @property
    def open(self):
        return [box for box in self.made if not box._runtime.closed]


@pytest.mark.parametrize("runtime", ["memory", "local"])
def test_each_sandbox_is_restored_and_handed_out_once(runtime, tmp_path):
    with anyshell.open(runtime) as box:
        box.session().run("echo base > file; export READY=yes")
        box.snapshot(tmp_path / "saved")
    with Pool(runtime, size=2, snapshot=tmp_path / "saved", env={"GIVEN": "env"}) as pool:
        assert pool.ready == 2
        for _ in range(5):
            with pool.acquire() as box:
                result = box.session().run("cat file; echo $READY $GIVEN; echo used > file")
                assert result.stdout == "base\nyes env\n"


def test_the_bound_counts_those_in_use():
    make = Factory()

    def use(number):
        with pool.acquire() as box:
            return box.run(f"ls; touch used; sleep 0.02; echo {number}").stdout

    with Pool(make, size=2, max_size=3) as pool:
        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(use, range(16))) == [f"{number}\n" for number in range(16)]
        held = [pool.acquire() for _ in range(3)]
        with pytest.raises(TimeoutError):
            pool.acquire(timeout=0.1)
        held.pop().close()
        held.append(asyncio.run(pool.aio.acquire()))
    assert make.most == 3 and set(make.open) == set(held)
    with pytest.raises(SandboxUnavailable, match="closed"):
        pool.acquire()


def test_one_that_died_or_grew_old_is_replaced():
    make = Factory("local")
    with Pool(make, size=1) as pool:
        make.made[0]._runtime.disconnect()
        with pool.acquire() as box:
            assert box is not make.made[0]
    with Pool(make := Factory(), size=1, max_idle=0.05):
        until(lambda: len(make.made) > 1)
    assert not make.open


def test_a_failure_to_start_reaches_the_caller_and_can_pass():
    with pytest.raises(anyshell.Unsupported):
        Pool("local", network=False)
    make = Factory()
    with Pool(make, size=0) as pool:
        make.broken = True
        with pytest.raises(SandboxUnavailable, match="broken"):
            pool.acquire()
        make.broken = False
        pool.acquire().close()
