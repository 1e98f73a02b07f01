"""Calls on the real-process runtimes, side by side with Strands' sandboxes and `kubectl exec`.

    pip install strands-agents
    .ci/services python bench/runtimes.py

Each figure is a median in milliseconds. The two sides take turns, so load affects both alike.
Rows whose service is not running are left out.
"""

import asyncio
import os
import subprocess
import time
from statistics import median

from strands.sandbox.docker import DockerSandbox
from strands.sandbox.not_a_sandbox_local_environment import NotASandboxLocalEnvironment
from strands.sandbox.ssh import SshSandbox

import anyshell

ROUNDS = 15
loop = asyncio.new_event_loop()


def timed(call, expected="hi\n"):
    began = time.perf_counter()
    result = call()
    took = (time.perf_counter() - began) * 1000
    assert getattr(result, "stdout", expected) == expected, result
    return took


def compare(name, ours, theirs):
    ours(), theirs()
    rounds = [([timed(ours) for _ in range(10)], timed(theirs)) for _ in range(ROUNDS)]
    mine = median(took for batch, _ in rounds for took in batch)
    other = median(took for _, took in rounds)
    print(f"{name:<34}{mine:>9.2f}{other:>9.1f}{other / mine:>8.1f}x")


def against_strands(name, box, peer):
    session = box.session()

    def echo():
        return loop.run_until_complete(peer.execute("echo hi"))

    def code():
        return loop.run_until_complete(peer.execute_code("print('hi')", "python3"))

    compare(f"{name}: echo", lambda: box.run("echo hi"), echo)
    compare(f"{name}: echo in a session", lambda: session.run("echo hi"), echo)
    compare(f"{name}: Python", lambda: box.run_code("print('hi')"), code)


def transfer(name, box):
    data = os.urandom(200 << 20)
    inward = timed(lambda: box.write_bytes("large", data))
    began = time.perf_counter()
    back = box.read_bytes("large")
    outward = (time.perf_counter() - began) * 1000
    assert back == data
    box.remove("large")
    print(f"{name + ': 200 MB in, out':<34}{inward:>9.0f}{outward:>9.0f}")


def pooled(runtime, **options):
    taken, opened = [], []
    with anyshell.Pool(runtime, size=2, **options) as pool:
        for _ in range(5):
            pool.wait()
            boxes = []
            taken.append(timed(lambda: boxes.append(pool.acquire())))  # noqa: B023
            pool.wait()
            opened.append(timed(lambda: boxes.append(anyshell.open(runtime, **options))))  # noqa: B023
            for box in boxes:
                box.close()
    print(f"{runtime + ': from a pool, opened':<34}{median(taken):>9.2f}{median(opened):>9.1f}")


def main():
    print(f"{'':<34}{'anyshell':>9}{'peer':>9}{'ratio':>9}")
    with anyshell.open("local") as box:
        against_strands("local", box, NotASandboxLocalEnvironment())
        transfer("local", box)
    pooled("jail")
    if image := os.environ.get("ANYSHELL_TEST_DEBIAN"):
        with anyshell.open("docker", image=image) as box:
            against_strands("docker", box, DockerSandbox(box.container))
            transfer("docker", box)
        pooled("docker", image=image)
    if keys := os.environ.get("ANYSHELL_TEST_SSH_KEYS"):
        options = {
            "port": int(os.environ["ANYSHELL_TEST_SSH_PORT"]),
            "identity_file": f"{keys}/id",
            "ssh_options": [f"UserKnownHostsFile={keys}/known_hosts"],
        }
        with anyshell.SshSandbox("127.0.0.1", **options) as box:
            peer = SshSandbox(
                "127.0.0.1", working_dir=box.workdir, allow_unsafe_ssh_options=True, **options
            )
            against_strands("ssh", box, peer)
            transfer("ssh", box)
    if os.environ.get("ANYSHELL_TEST_KUBERNETES"):
        with anyshell.open("kubernetes", image=image) as box:
            kubectl = ["kubectl", "exec", box.pod, "--", "echo", "hi"]
            compare(
                "kubernetes: echo (kubectl exec)",
                lambda: box.run("echo hi"),
                lambda: subprocess.run(kubectl, capture_output=True, text=True),
            )
            transfer("kubernetes", box)
        pooled("kubernetes", image=image)


if __name__ == "__main__":
    main()
