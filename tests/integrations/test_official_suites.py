"""The frameworks' own suites. One removes `/`, so they run only in memory and in the jail."""

from contextlib import ExitStack

import pytest
from langchain_tests.integration_tests import SandboxIntegrationTests
from pydantic_ai.workspaces.conformance import WorkspaceBackendSuite

import anyshell
from anyshell.integrations import deepagents, pydantic_ai
from tests.oracle import require_real


class TestPydanticAi(WorkspaceBackendSuite):
    @pytest.fixture
    def opened(self):
        return {}

    @pytest.fixture
    def fresh_backend(self, runtime, opened):
        with ExitStack() as stack:

            def open_one():
                box = stack.enter_context(anyshell.open(runtime))
                return opened.setdefault(box.id, box)

            yield lambda: pydantic_ai.as_sandbox(open_one)

    @pytest.fixture
    def backend(self, fresh_backend):
        return fresh_backend()

    @pytest.fixture
    def attach_backend(self, opened):
        return lambda ref: pydantic_ai.as_sandbox(opened[ref.id])

    @pytest.fixture
    def destroy_environment(self):
        return lambda backend: backend.sandbox.aio.destroy()


class TestDeepagents(SandboxIntegrationTests):
    @pytest.fixture(scope="class", params=["memory", "jail"])
    def sandbox(self, request):
        if request.param == "jail":
            require_real("python3")
        # Two of the tests call `python`, which Debian does not have.
        with anyshell.open(request.param, env={"PATH": "/tmp/bin:/usr/bin:/bin"}) as box:
            box.run("mkdir /tmp/bin; ln -s /usr/bin/python3 /tmp/bin/python")
            yield deepagents.as_sandbox(box)


# The suite expects relative paths and folders from `glob`, and `write` to refuse to overwrite.
# deepagents' own base class does none of that, so its stock backend fails the same seven.
def _expected_to_fail(name):
    def test(self, sandbox_backend, sandbox_test_root):
        getattr(SandboxIntegrationTests, name)(self, sandbox_backend, sandbox_test_root)

    reason = "the suite is out of step with deepagents"
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)(test)


for _name in (
    "test_glob",
    "test_glob_basic_pattern",
    "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class",
    "test_glob_with_directories",
    "test_glob_with_question_mark",
    "test_write_existing_file_fails",
):
    setattr(TestDeepagents, _name, _expected_to_fail(_name))
