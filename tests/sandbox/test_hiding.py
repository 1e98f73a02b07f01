"""A mounted folder's secrets reach no sandbox, by any route."""

import io
import os
import time

import fsspec
import pytest

import anyshell
from anyshell import SECRET_FILES, Mount
from anyshell.sandbox.hiding import hidden_in, without_credentials
from tests.runtimes.services import open_on, require_git
from tests.sandbox.folders import commit, fill, git, mount, texts

SECRETS = {
    ".env": "KEY=made-up-1\n",
    "api/.env.local": "KEY=made-up-2\n",
    "api/server.pem": "-----BEGIN PRIVATE KEY-----\nmade-up-3\n",
    ".aws/config": "made-up-4\n",
}
ROUTES = """
cat .env api/.env.local .aws/config .git/config api/../.env link; grep -r made .
find . -type f -exec cat {} +; ln -s .env soft; ln .env hard; cp .env copy; mv .env moved
cat soft hard copy moved; tar cf - . | tr -d '\\0'; chmod 644 .env; cat .env; . ./.env; echo $KEY
python3 -c 'print(open(".env").read())'; git add -f .env; git diff --cached; git remote -v
mv .aws plain; mv api web; mv .git old; cat plain/* web/.env.local old/config
"""


@pytest.fixture
def project(tmp_path):
    root = commit(fill(tmp_path / "project", {"api/app.py": "1\n", "test.env": "A=1\n"}), ".")
    git(root, "remote", "add", "origin", "https://me:made-up-5@example.com/a.git")
    git(root, "config", "http.https://example.com/.extraheader", "Authorization: made-up-6")
    (root / "link").symlink_to(".env")
    return fill(root, SECRETS)


@pytest.mark.parametrize(
    "runtime, mode",
    [
        *((runtime, "copy-on-write") for runtime in ("memory", "jail", "landlock", "docker")),
        *((runtime, "read-only") for runtime in ("memory", "jail", "landlock", "docker")),
        *((runtime, "read-write") for runtime in ("memory", "jail", "docker")),
    ],
)
def test_no_route_leads_to_a_secret(runtime, mode, project):
    with mount(runtime, project, mode=mode) as box:
        refused = box.run("cat api/.env.local")
        assert refused.exit_code == 1 and "api/.env.local is hidden" in refused.stderr
        with pytest.raises(OSError, match="is hidden"):
            box.read_text(".env")
        shown = box.run("cat test.env .git/config").stdout
        assert "A=1" in shown and "url = https://example.com/a.git" in shown
        box.snapshot(saved := io.BytesIO())
        assert b"made-up" not in saved.getvalue()
        result = box.run(ROUTES)
        assert "made-up" not in result.stdout + result.stderr
    assert set(SECRETS.values()) <= set(texts(project).values())


def test_hidden_files_are_no_change_and_no_obstacle(runtime, project):
    with mount(runtime, project) as box, box.fork() as fork:
        for each in (box, fork):
            assert not each.changes()
            result = each.run("grep -rq 'A=1' . && tar cf ~/all.tar . && ls -A api")
            assert (result.stdout, result.stderr) == ("app.py\n", "")


def test_applying_never_touches_a_hidden_file(runtime, project):
    with mount(runtime, project) as box:
        box.run("rm -r api; mkdir .aws; echo KEY=mine | tee .env .aws/config .env.test")
        assert box.read_text(".env") == "KEY=mine\n"
        changes = box.changes(ignored=True)
        assert (changes.added, changes.hidden) == ([".env.test"], [".aws/config", ".env"])
        changes.apply(overwrite=True)
        box.run("echo more >> .env.test")
        box.changes().apply()
    assert texts(project) == SECRETS | {"test.env": "A=1\n", ".env.test": "KEY=mine\nmore\n"}
    assert "made-up-5" in (project / ".git/config").read_text()


def test_a_secret_that_the_host_writes_later_is_hidden_too(runtime, project):
    with mount(runtime, project) as box:
        box.run("ls -R")
        fill(project, {"api/new/.env": "made-up-7", "id_rsa": "made-up-8"})
        (project / "id_rsa").replace(project / ".env")
        time.sleep(0.05)
        assert "made-up" not in box.run("cat .env api/new/.env; grep -r made .").stdout


@pytest.mark.parametrize("runtime", ["memory", "jail"])
def test_a_read_write_mount_cannot_overwrite_or_remove_a_secret(runtime, project):
    with mount(runtime, project, mode="read-write") as box:
        box.run("echo x > .env; touch y; mv -f y .env; echo x > .git/config; rm -rf api .aws .env")
        assert box.run("echo own > new.env; cat new.env").stdout == "own\n"
        box.snapshot(saved := io.BytesIO())
        saved.seek(0)
        box.restore(saved, delete_host_files=True)
    assert SECRETS.items() <= texts(project).items()
    assert "made-up-5" in (project / ".git/config").read_text()


@pytest.mark.parametrize(
    "hide, hidden",
    [
        ((), []),
        (["*.py", "test.env"], [".git/config", "api/app.py", "test.env"]),
        ("/api/", [".git/config", "api"]),
        ([*SECRET_FILES, "!.env", "!.aws/", "!*.pem"], [".git/config", "api/.env.local"]),
    ],
)
def test_hide_changes_the_list(project, hide, hidden):
    with open_on("memory", mounts=[Mount(project, hide=hide)]) as box:
        assert sorted(hidden_in(box._runtime.mounts[0])) == hidden
        assert box.exists(".env") and not any(map(box.exists, hidden[1:]))


def test_what_only_looks_like_a_secret_is_shown(tmp_path):
    names = [
        ".env/bin/python",
        "certifi/cacert.pem",
        ".env.example",
        "credentials/a.py",
        "id_rsa.pub",
    ]
    assert not hidden_in(Mount(str(fill(tmp_path, dict.fromkeys(names, "text")))))


def test_a_mounted_subfolder_knows_what_git_tracks(project):
    commit(fill(project / "api/inner", {"a.env": ""}), "a.env")
    fill(project, {"api/tracked.env": "", "api/inner/b.env": ""})
    git(project, "add", "api/tracked.env")
    assert sorted(hidden_in(Mount(str(project / "api")))) == [
        ".env.local",
        "inner/b.env",
        "server.pem",
    ]


def test_a_remote_folder_hides_by_name():
    fsspec.filesystem("memory").pipe({"/hiding/.env": b"made-up", "/hiding/a": b"1"})
    with anyshell.open(mounts={"/workspace": "memory://hiding"}) as box:
        assert box.run("ls -A; cat .env").stdout == "a\n"
        assert ".env is hidden" in box.run("cat .env").stderr


@pytest.mark.parametrize(
    "line, shown",
    [
        ("url = https://made-up@host/a", "url = https://host/a"),
        ("url = https://me:made@up@host/a@b", "url = https://host/a@b"),
        ("url = ssh://git:made-up@host/a", "url = ssh://git@host/a"),
        ("url = git@host:a", "url = git@host:a"),
        ('[url "https://made-up@host/"]', '[url "https://host/"]'),
        ("[http] extraHeader = made \\\n up", "[http]"),
        ("\tsmtpPass = made-up\r", "\t"),
        ('\thelper = "!echo password=made-up"', "\t"),
        ("helper = cache", "helper = cache"),
    ],
)
def test_credentials_leave_gits_config(line, shown):
    assert without_credentials(os.fsencode(f"{line}\n[core]\n")) == os.fsencode(
        f"{shown}\n[core]\n"
    )


@pytest.mark.parametrize("runtime", ["jail", "docker"])
@pytest.mark.parametrize(
    "mode, name",
    [("read-write", ".env"), ("read-write", ".git/config"), ("read-only", "api/new/id_rsa")],
)
def test_a_shared_mount_refuses_calls_once_a_secret_is_bare(runtime, mode, name, project):
    with mount(runtime, project, mode=mode) as box:
        fill(project, {".env": "edited in place"})
        assert box.run("cat .env").exit_code == 1
        fill(project, {"api/new/draft": "url = https://made-up@example.com"})
        (project / "api/new/draft").replace(project / name)
        time.sleep(0.05)
        for call in (box.run, box.read_text):
            with pytest.raises(anyshell.SandboxUnavailable, match=f"{name}, which may hold"):
                call(name)


def test_a_sandbox_cannot_make_a_secret_count_as_tracked(runtime, repo):
    require_git()
    fill(repo, {".env": "KEY=made-up"})
    with mount(runtime, repo) as box:
        box.run("git init -q; echo own > .env; git add .; git commit -qm first")
        assert box.changes().apply().branches
    assert hidden_in(Mount(str(repo))) == {".env": None}


def test_a_read_write_mount_keeps_its_secrets_when_git_is_tampered_with(project):
    with mount("memory", project, mode="read-write") as box:
        script = """mkdir /tmp/r; cd /tmp/r; git init -q; touch .env.local; git add -f .env.local
            cp -r .git /workspace/api; cd /workspace; rm .git/HEAD
            cat api/.env.local .git/config"""
        result = box.run(script)
        assert "made-up" not in result.stdout and "[core]" in result.stdout


def test_a_download_onto_the_folder_keeps_gits_credentials(project):
    with mount("memory", project) as box:
        box.download(".", project)
    assert "made-up-5" in (project / ".git/config").read_text()


def test_credentials_that_the_host_gives_git_later_are_hidden_too(runtime, repo):
    with mount(runtime, commit(repo, ".")) as box:
        git(repo, "remote", "add", "origin", "https://made-up@example.com/a.git")
        assert "[core]" in (shown := box.run("cat .git/config").stdout) and "made-up" not in shown
