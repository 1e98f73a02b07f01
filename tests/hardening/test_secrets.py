"""Names stay data, secrets stay out of sight, and logs and spans still say what happened."""

import asyncio
import logging
import traceback

import pytest

import anyshell
from anyshell import tools
from anyshell.sandbox.network import NetworkPolicy
from tests.hardening.children import in_new_interpreter
from tests.runtimes import services

SECRET = "hunter2-" + "s3cret"


@pytest.fixture(params=["memory", "local", "jail"])
def runtime(request):
    if request.param == "jail":
        services.require_jail()
    return request.param


_NAMES = [
    "$(touch pwned)",
    "`touch pwned`",
    "a'; touch pwned; '",
    'a"; touch pwned; "',
    "a\ntouch pwned\n",
    "--help",
    "a[$(touch pwned)]",
    "* ?~{a,b}\\ %s !! é",
]


def test_paths_and_variables_stay_data_in_sessions_tools_and_snapshots(runtime, tmp_path):
    with anyshell.open(runtime) as box:
        session = box.session()
        for name in _NAMES:
            folder = box.absolute(name)
            box.write_text(f"{name}/{name}", "old\n")
            tools.edit(box)(path=f"{name}/{name}", old_str="old", new_str="new")
            show = 'kept=$V; printf %s "$V"; cat "./$V"'
            expected = name.encode() + b"new\n"
            assert session.run(show, cwd=folder, env={"V": name}).stdout_bytes == expected
            box.snapshot(tmp_path / "saved")
            box.restore(tmp_path / "saved")
            assert session.run(f"V=$kept; {show}").stdout_bytes == expected
            with pytest.raises(ValueError, match="name of a"):
                session.run("true", env={name: "1"})
            with pytest.raises(anyshell.UnknownLanguage):
                box.run_code("", name)
        assert box.run("find . -name pwned").stdout == ""


@pytest.mark.parametrize("name", ["-oProxyCommand=touch pwned", "--privileged", "a b", "a\nb", ""])
@pytest.mark.parametrize("runtime", ["ssh", "docker", "kubernetes"])
def test_a_host_container_or_pod_name_is_never_an_option(runtime, name, monkeypatch, tmp_path):
    """The clients here are stand-ins which may only be asked for their settings."""
    (tmp_path / "ran").touch()
    for client in ("ssh", "docker", "kubectl"):
        (tmp_path / client).write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/ran; echo any')
        (tmp_path / client).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    classes = {"ssh": "SshSandbox", "docker": "DockerSandbox", "kubernetes": "KubernetesSandbox"}
    with pytest.raises(ValueError):
        getattr(anyshell, classes[runtime])(name)
    with pytest.raises(ValueError):
        anyshell.attach(f"{runtime}:{name}")
    assert set((tmp_path / "ran").read_text().split()) <= {"config"}


def _failure_of(call, *arguments, **options):
    with pytest.raises((anyshell.SandboxError, OSError, ValueError, TypeError)) as caught:
        call(*arguments, **options)
    return "".join(traceback.format_exception(caught.value)) + repr(caught.value)


def test_secrets_stay_out_of_logs_reprs_descriptions_and_errors(runtime, caplog):
    caplog.set_level(logging.DEBUG)
    env = {"TOKEN": SECRET}
    box = anyshell.open(runtime, env=env)
    session, running = box.session(), box.spawn(f"cat # {SECRET}", env=env)
    assert session.run(f"echo $TOKEN # {SECRET}", env=env, stdin=SECRET).stdout == SECRET + "\n"
    box.run_code(f"print({SECRET!r})")
    kit = tools.toolset(box)
    shown = [box, box.id, box.aio, box.restricted(), box.describe(), session, running, kit]
    shown += [tool.description for tool in kit]
    shown += [
        _failure_of(box.run, f"echo {SECRET}", env=env, cwd="missing"),
        _failure_of(box.run, "true", env={"TOKEN": SECRET + "\0"}),
        _failure_of(box.run, "true", env={"TOKEN": SECRET.encode()}),
        _failure_of(box.run, "true", env={f"TOKEN={SECRET}": ""}),
        _failure_of(box.run, SECRET.encode()),
        _failure_of(box.run_code, SECRET, "nothing", env=env),
        _failure_of(box.write_text, ".", SECRET),
    ]
    box.close()
    shown += [_failure_of(box.run, SECRET, env=env), _failure_of(session.run, SECRET, env=env)]
    shown += [caplog.text, *(record.args for record in caplog.records)]
    assert [it for it in shown if SECRET in repr(it)] == []


def test_a_policys_headers_are_in_no_repr_description_or_file():
    prefix = "https://service.invalid/"
    policy = NetworkPolicy([prefix], headers={prefix: {"Authorization": SECRET}})
    with anyshell.open(network=policy) as box:
        seen = box.run(f"env; declare -p; grep -rsl {SECRET} /etc /home /tmp /var").stdout
        assert SECRET not in f"{policy!r} {policy} {box.describe()} {tools.bash(box).description}"
        assert seen.count(SECRET) == 1  # the command's own text


def test_each_call_is_one_log_record(runtime, caplog):
    with anyshell.open(runtime) as box, caplog.at_level(logging.DEBUG, "anyshell"):
        box.run("exit 3")
        box.session().run("sleep 100", timeout=0.05)
        box.run_code("true", "bash")
    records = [it for it in caplog.records if it.name == "anyshell"]
    assert {record.levelname for record in records} == {"DEBUG"}
    assert [record.getMessage().partition(" in ")[0] for record in records] == [
        f"{box.id} ran a command: exit 3",
        f"{box.id} ran a command: exit 124",
        f"{box.id} ran bash: exit 0",
    ]


def trace_calls():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    with (
        anyshell.open(env={"TOKEN": SECRET}) as box,
        trace.get_tracer("agent").start_as_current_span("turn") as turn,
    ):
        box.run(f"echo {SECRET}; exit 3", max_output=2)
        box.run_code("sleep 100", "bash", timeout=0.05)
        asyncio.run(box.aio.run("true"))
        tools.bash(box)(command="echo $TOKEN")
        box.spawn("exit 4").wait()
        with pytest.raises(FileNotFoundError):
            box.run(SECRET, cwd="missing")
    *spans, _ = exporter.get_finished_spans()
    assert [(span.name, span.attributes.get("process.exit.code")) for span in spans] == [
        ("anyshell.run", 3),
        ("anyshell.run_code", 124),
        ("anyshell.run", 0),
        ("anyshell.run", 0),
        ("anyshell.run", 4),
        ("anyshell.run", None),
    ]
    assert spans[0].attributes["anyshell.truncated"] and spans[1].attributes["anyshell.timed_out"]
    assert spans[-1].status.status_code == trace.StatusCode.ERROR
    for number, span in enumerate(spans):
        assert span.parent and span.parent.span_id == turn.get_span_context().span_id, number
        assert span.attributes["anyshell.sandbox.id"] == box.id
        assert SECRET not in span.to_json()


def test_each_call_is_a_span_under_the_callers_own():
    in_new_interpreter(trace_calls)
