"""The shipped contract suite, on every runtime of ours."""

import os
import shutil
import signal

import pytest

import anyshell
from anyshell.runtimes.processes import handshake
from anyshell.testing import CommandTests, ContractTests, SessionTests
from tests.runtimes import services


class TestMemory(ContractTests):
    disposable = True

    def open_sandbox(self, **options):
        return anyshell.open("memory", **options)

    def kill_sandbox(self, box):
        os.kill(box._runtime.worker.pid, signal.SIGKILL)


class TestMemoryInProcess(ContractTests):
    disposable = True

    def open_sandbox(self, **options):
        return anyshell.open("memory", in_process=True, **options)


class TestLocal(ContractTests):
    has_git = shutil.which("git") is not None

    def open_sandbox(self, **options):
        return anyshell.open("local", **options)


class TestJail(ContractTests):
    has_git = shutil.which("git") is not None
    disposable = True
    large_file = 200 << 20
    flood = 300_000_000

    def open_sandbox(self, **options):
        return services.jail(**options)


class TestLandlock(ContractTests):
    has_git = shutil.which("git") is not None

    def open_sandbox(self, **options):
        return services.landlock(**options)


class TestDockerDebian(ContractTests):
    has_git = disposable = True
    large_file = 200 << 20

    def open_sandbox(self, **options):
        return anyshell.DockerSandbox(image=services.debian(), **options)

    def kill_sandbox(self, box):
        services.run("docker", "kill", box.container)


class TestDockerBusybox(TestDockerDebian):
    has_bash = has_python = has_git = False
    large_file = 20 << 20

    def open_sandbox(self, **options):
        return anyshell.DockerSandbox(image=services.busybox(), **options)


class TestSsh(ContractTests):
    has_git = True
    large_file = 200 << 20

    def open_sandbox(self, **options):
        return anyshell.SshSandbox("127.0.0.1", **services.ssh_options(), **options)


class TestKubernetes(ContractTests):
    """A pod takes seconds to come and go, so most tests attach to one, each in its own folder."""

    has_git = disposable = True

    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls):
        with services.pod() as pod:
            yield pod

    @pytest.fixture
    def box(self, shared, request):
        needs_its_own = any(word in request.node.name for word in ("dead_sandbox", "fork"))
        workdir = f"/workspace/{os.urandom(4).hex()}"
        with (
            services.pod() if needs_its_own else anyshell.attach(shared.id, workdir=workdir) as box
        ):
            yield box

    def open_sandbox(self, **options):
        return services.pod(**options)

    def kill_sandbox(self, box):
        services.run("kubectl", "delete", "pod", box.pod)


class TestVercel(ContractTests):
    has_git = disposable = True
    large_file = flood = 4 << 20  # the loopback service keeps every log, in this process

    @pytest.fixture(autouse=True)
    def _service(self, vercel):
        self.service = vercel

    def open_sandbox(self, **options):
        return anyshell.VercelSandbox(**self.service.options, **options)

    def kill_sandbox(self, box):
        self.service.close()


class Textual(anyshell.CustomSandbox):
    """The least that a service may offer: no input, and output as text."""

    def __init__(self, **options):
        self.jail = services.jail()
        super().__init__(workdir="/workspace", **options)

    def execute(self, script):
        assert script.isascii() and len(script) <= self.longest_script
        result = self.jail.run(script, max_output=self.most_output)
        return result.exit_code, result.stdout, result.stderr

    def release(self):
        self.jail.close()


class TestCustom(ContractTests):
    has_git = disposable = True
    large_file = 2 << 20
    flood = 8 << 20

    def open_sandbox(self, **options):
        return Textual(**options)

    def kill_sandbox(self, box):
        box.jail.close()


class TestWithoutMarks(CommandTests, SessionTests):
    """As on macOS, where processes can be told only by their parents and groups."""

    @pytest.fixture(autouse=True)
    def _no_marks(self, monkeypatch):
        monkeypatch.setattr(handshake, "set_mark", lambda mark: ":")

    def open_sandbox(self, **options):
        box = services.jail(env={"PATH": "/tmp/bin:/usr/bin:/bin"}, **options)
        box.write_text("/tmp/bin/setsid", '#!/bin/sh\nexec "$@"')  # macOS has no real one
        box.run("chmod +x /tmp/bin/setsid")
        return box
