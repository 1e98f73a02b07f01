import glob
import os
import subprocess

import pytest

import anyshell
from anyshell import SandboxUnavailable, SshSandbox, Unsupported
from anyshell.testing.support import until
from tests.runtimes import processes, services


def connect(**options):
    return SshSandbox("127.0.0.1", **{**services.ssh_options(), **options})


def test_the_users_config_agent_and_jump_host_apply(tmp_path, monkeypatch):
    options = services.ssh_options()
    keys = os.path.dirname(options["identity_file"])
    (tmp_path / "config").write_text(
        "Host inner\n ProxyJump outer\n ForwardAgent yes\n RequestTTY force\n"
        f"Host *\n HostName 127.0.0.1\n Port {options['port']}\n"
        f" UserKnownHostsFile {keys}/known_hosts\n"
    )
    socket = f"{keys}/agent-{os.getpid()}"
    agent = subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL)
    try:
        until(lambda: os.path.exists(socket))
        monkeypatch.setenv("SSH_AUTH_SOCK", socket)
        services.run("ssh-add", options["identity_file"])
        with SshSandbox("inner", config_file=tmp_path / "config") as box:
            assert box.run("echo ${SSH_AUTH_SOCK-no agent}").stdout == "no agent\n"
    finally:
        agent.terminate()
        agent.wait()


def test_host_keys_are_checked_and_nothing_prompts(tmp_path):
    port, known = services.ssh_options()["port"], tmp_path / "known_hosts"
    options = {"UserKnownHostsFile": known, "IdentityAgent": "none", "IdentitiesOnly": "yes"}
    with pytest.raises(SandboxUnavailable, match="Host key verification failed"):
        connect(ssh_options=options)
    connect(ssh_options=options, allow_unknown_hosts=True).close()
    services.run(
        "ssh-keygen", "-q", "-t", "ed25519", "-N", "a passphrase", "-f", tmp_path / "other"
    )
    with pytest.raises(SandboxUnavailable, match="Permission denied"):
        connect(ssh_options=options, identity_file=tmp_path / "other")
    known.write_text(f"[127.0.0.1]:{port} {(tmp_path / 'other.pub').read_text()}")
    with pytest.raises(SandboxUnavailable, match="Host key verification failed"):
        connect(ssh_options=options, allow_unknown_hosts=True)


def test_a_folder_can_be_named_left_and_found_again(tmp_path):
    with connect(workdir=str(tmp_path / "it's new")) as box:
        box.run("touch kept")
    assert os.listdir(tmp_path / "it's new") == ["kept"]

    box = connect(files={"file": "text"})
    box.detach()
    again = anyshell.attach(box.id, **services.ssh_options())
    assert again.read_text("file") == "text"
    again.destroy()
    assert not os.path.exists(box.workdir)


def test_hosts_and_ids_stay_data():
    with pytest.raises(ValueError, match="cannot be the name"):
        SshSandbox("-oProxyCommand=false")
    for details in ("ssh_options=ProxyCommand%3Dfalse", "temporary=/home", "key=%3Bfalse"):
        with pytest.raises(ValueError, match="not the id"):
            anyshell.attach(f"ssh:127.0.0.1?{details}")
    with pytest.raises(Unsupported):
        SshSandbox("127.0.0.1", network=False)


@pytest.mark.parametrize("host", ["direct", "inner"])
def test_closing_one_sandbox_cuts_off_no_other_connection(tmp_path, host):
    options = services.ssh_options()
    keys = os.path.dirname(options["identity_file"])
    (tmp_path / "config").write_text(
        "Host inner\n ProxyJump outer\n"
        f"Host *\n HostName 127.0.0.1\n Port {options['port']}\n IdentityFile {keys}/id\n"
        f" UserKnownHostsFile {keys}/known_hosts\n IdentityAgent none\n"
        f" ControlMaster auto\n ControlPath {keys}/{os.getpid()}-%n\n"
    )
    first = SshSandbox(host, config_file=tmp_path / "config")
    assert not glob.glob(f"{keys}/{os.getpid()}-*")
    with SshSandbox(host, config_file=tmp_path / "config") as second:
        session = second.session()
        session.run("kept=yes")
        first.close()
        assert session.run("echo $kept").stdout == "yes\n"


def test_destroy_ends_the_jobs_of_every_client_that_detached():
    sleep, box = processes.unique_sleep(), connect()
    sandbox_id = box.id
    for _ in range(2):
        box.run(f"setsid {sleep} &")
        box.detach()
        box = anyshell.attach(sandbox_id, **services.ssh_options())
    until(lambda: len(processes.running(sleep)) == 2)
    box.destroy()
    assert not processes.running(sleep)
