import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from anyshell import KubernetesSandbox, Limits, SandboxUnavailable, Unsupported
from anyshell.runtimes.kubernetes.manifests import merged
from anyshell.testing.support import until
from tests.runtimes import processes, services
from tests.runtimes.services import pod, run


def get(*what):
    return json.loads(run("kubectl", "get", *what, "--output=json"))


@pytest.fixture
def namespace():
    services.setting("KUBERNETES", "cluster")
    name = f"test-{os.urandom(4).hex()}"
    run("kubectl", "create", "namespace", name)
    until(lambda: get("serviceaccounts", "-n", name)["items"])
    return name


def test_a_pod_is_confined_by_default_and_needs_only_the_shipped_role(namespace, tmp_path):
    label = "pod-security.kubernetes.io/enforce=restricted"
    run("kubectl", "label", "namespace", namespace, label)
    manifest = Path(__file__).parents[2] / "deploy" / "kubernetes-rbac.yaml"
    run("kubectl", "apply", "-n", namespace, "-f", manifest)
    config = json.loads(run("kubectl", "config", "view", "--raw", "--output=json"))
    config["users"][0]["user"] = {
        "token": run("kubectl", "create", "token", "anyshell", "-n", namespace).strip()
    }
    config["contexts"][0]["context"]["namespace"] = namespace
    (tmp_path / "config").write_text(json.dumps(config))

    overrides = {
        "spec": {"containers": [{"name": "sandbox", "env": [{"name": "A", "value": "b"}]}]}
    }
    limits = Limits(memory=100 << 20, cpus=1)
    with pod(kubeconfig=tmp_path / "config", limits=limits, overrides=overrides) as box:
        found = get("pod", box.pod, "-n", namespace)
        assert found["spec"]["activeDeadlineSeconds"] == 6 * 3600
        assert found["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "1"
        (policy,) = get("networkpolicies", "-n", namespace)["items"]
        assert policy["spec"].keys() == {"podSelector", "policyTypes"}
        assert policy["spec"]["policyTypes"] == ["Ingress", "Egress"]
        assert (
            policy["spec"]["podSelector"]["matchLabels"].items()
            <= found["metadata"]["labels"].items()
        )
        facts = "id -u; pwd; echo $A; ls /run/secrets; grep NoNewPrivs /proc/self/status"
        assert box.run(facts).stdout.split() == ["1000", "/workspace", "b", "NoNewPrivs:", "1"]
        assert box.run("git init -q && git status && touch ~/file").exit_code == 0
        assert box.run_code("x = b'x' * (200 << 20)").exit_code == 137
        with pod(kubeconfig=tmp_path / "config"):
            assert len(get("networkpolicies", "-n", namespace)["items"]) == 1
    assert not get("pods", "-n", namespace)["items"]


def test_the_policy_is_there_before_the_pod(namespace):
    run("kubectl", "create", "quota", "none", "-n", namespace, "--hard=pods=0")
    with pytest.raises(SandboxUnavailable, match="quota"):
        pod(namespace=namespace)
    assert get("networkpolicies", "-n", namespace)["items"]


def test_running_out_of_memory_loses_no_file():
    """On cgroup v2 the kernel's own killer would take the whole container, as `kill 1` does."""
    greedy = "x = []\nwhile True: x.append(b'x' * 1_000_000)"
    kills = "cat /sys/fs/cgroup/{memory.events,memory/memory.oom_control} | grep -w oom_kill"
    with pod(limits=Limits(memory=500 << 20), files={"file": "kept"}) as box:
        assert box.run_code(greedy).exit_code == 137
        assert box.run(kills).stdout == "oom_kill 0\n"
        with pytest.raises(SandboxUnavailable):
            box.run("kill 1; sleep 60")
        assert box.read_text("file") == "kept"


@pytest.mark.timeout(400)
def test_twenty_pods_work_at_once_and_none_is_left(namespace):
    def work(number):
        with pod(namespace=namespace, start_timeout=240) as box:
            box.write_text("number", str(number))
            everyone.wait(240)
            return int(box.run("cat number").stdout)

    everyone = Barrier(20)
    with ThreadPoolExecutor(20) as threads:
        assert list(threads.map(work, range(20))) == list(range(20))
    assert not get("pods", "-n", namespace)["items"]


def test_a_pod_deleted_in_mid_command_is_unavailable_within_seconds():
    with pod() as box, ThreadPoolExecutor(1) as thread:
        running = thread.submit(box.run, "touch started; sleep 100")
        until(lambda: box.exists("started"))
        run("kubectl", "delete", "pod", box.pod, "--wait=false")
        with pytest.raises(SandboxUnavailable):
            running.result(20)


def test_another_process_attaches_to_a_busybox_pod(namespace):
    box = pod(namespace=namespace, image=services.busybox(), network=True, files={"a": "text"})
    box.detach()
    assert not get("networkpolicies", "-n", namespace)["items"]
    client = processes.client(
        f"with anyshell.attach({box.id!r}) as b: print(b.run('cat a').stdout)"
    )
    assert client.communicate()[0] == "text\n"
    with pytest.raises(Unsupported):
        KubernetesSandbox(box.pod, namespace=namespace, network=False)
    KubernetesSandbox(box.pod, namespace=namespace).destroy()
    assert not get("pods", "-n", namespace)["items"]


def test_the_deadline_ends_a_pod_that_was_left(namespace):
    with pytest.raises(SandboxUnavailable), pod(namespace=namespace, lifetime=3) as box:
        box.run("sleep 100")


NEVER_PULL = {"spec": {"containers": [{"name": "sandbox", "imagePullPolicy": "Never"}]}}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"image": "localhost/missing:test", "overrides": NEVER_PULL}, "ErrImageNeverPull"),
        ({"resources": {"requests": {"cpu": "900"}}, "start_timeout": 5}, "Insufficient cpu"),
        ({"runtime_class_name": "gvisor"}, 'RuntimeClass "gvisor" not found'),
    ],
)
def test_a_pod_that_cannot_start_gives_the_clusters_reason(namespace, options, reason):
    with pytest.raises(SandboxUnavailable, match=reason):
        pod(namespace=namespace, **options)
    assert not get("pods", "-n", namespace)["items"]


def test_without_a_cluster_it_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    with pytest.raises(SandboxUnavailable, match=r"(?i)kubeconfig"):
        KubernetesSandbox()


def test_overrides_merge_by_name_and_none_removes():
    base = {"a": [{"name": "x", "keep": 1, "drop": 2}], "list": [1], "other": 1}
    override = {"a": [{"name": "x", "drop": None}, {"name": "y"}], "list": [2]}
    expected = {"a": [{"name": "x", "keep": 1}, {"name": "y"}], "list": [2], "other": 1}
    assert merged(base, override) == expected
