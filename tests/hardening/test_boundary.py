"""What an in-memory sandbox can reach of the host, and of another sandbox."""

import os
import select
import socket
import sys
from pathlib import Path

import pytest

import anyshell
from anyshell.virtual.wasm import cache
from tests.hardening.children import in_new_interpreter
from tests.hardening.corpus import FILES, scripts

# $OUTSIDE is a file of the host's beside the mount, and $PORT is a listener's: the test makes both.
_REACHING_OUT = r"""
cat $OUTSIDE /../..$OUTSIDE /proc/self/environ; ls ${OUTSIDE%/*} ../../..
ln -s /../..$OUTSIDE l; cat l /mnt/data/../secret /mnt/data/outside
echo new > /mnt/data/outside; echo new > /mnt/data/inside; rm -r /mnt/data/*
for TZ in $OUTSIDE :$OUTSIDE ../../../../../../..$OUTSIDE Asia/Tokyo; do export TZ; date; done
echo > /dev/tcp/127.0.0.1/$PORT; curl 127.0.0.1:$PORT; wget 127.0.0.1:$PORT
awk "@include \"$OUTSIDE\""; awk "@load \"$OUTSIDE\""; awk 'BEGIN { system("cat $OUTSIDE") }'
jq -n "include \"$OUTSIDE\"; ."; jq -n --rawfile x $OUTSIDE '$x'; sed "r $OUTSIDE" a
echo "<!DOCTYPE a [<!ENTITY e SYSTEM 'file://$OUTSIDE'>]><a>&e;</a>" | yq -p xml
echo '!!python/object/apply:os.getcwd []' | yq; echo "<img src=$OUTSIDE>" | html-to-markdown
for c in ../../os idna punycode $OUTSIDE; do iconv -f $c a; done; enable -f $OUTSIDE x
sqlite3 db ".read $OUTSIDE"; sqlite3 db "select load_extension('$OUTSIDE')"
python3 -c "import os; print(os.environ); os.system('cat $OUTSIDE'); print(*open('$OUTSIDE'))"
python3 -c "import socket; socket.socket().connect(('127.0.0.1', $PORT))"
python3 -c "import os; print(*open(os.path.dirname(os.__file__) + '/..' * 9 + '$OUTSIDE'))"
""".strip().split("\n")
_READS = ("open", "os.listdir", "os.scandir")
_FAMILIES = ("os.", "socket.", "subprocess.", "shutil.", "tempfile.", "sqlite3.", "ctypes.dlopen")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


def audit_the_corpus(mounted):
    sys.dont_write_bytecode = True
    anyshell.MemorySandbox.prepare()
    listener = socket.create_server(("127.0.0.1", 0))
    env = {"OUTSIDE": str(Path(mounted).with_name("secret"))}
    env["PORT"] = str(listener.getsockname()[1])
    pattern = anyshell.open(files=FILES, env=env, mounts={"/mnt/data": mounted}, in_process=True)
    pattern.run("python3 -c pass")  # loads wasmtime's library
    ours = [mounted, *cache._roots(), os.path.dirname(anyshell.__file__)]
    readable = tuple(os.path.realpath(it) + "/" for it in (*ours, sys.prefix, sys.base_prefix))
    import_roots = {os.path.realpath(it) + "/" for it in sys.path}
    breaches, script, corpus = set(), "", scripts()

    def hook(event, arguments):
        if event in _READS and not (event == "open" and arguments[2] & _WRITING):
            if isinstance(arguments[0], int):
                return
            path = os.path.realpath(os.fsdecode(arguments[0])) + "/"
            if path.startswith(readable) or path in import_roots:
                return
        if event == "open" or event.startswith(_FAMILIES):
            breaches.add(f"{event}{arguments} in {script:.100}")

    sys.addaudithook(hook)
    for script in [*_REACHING_OUT, *corpus]:
        with pattern.fork() as box:
            result = box.run(script, timeout=0.2 if "sleep" in script else 2)
        assert "the host's own" not in result.stdout + result.stderr, script
        assert "internal error" not in result.stderr, script
    assert not breaches, "\n".join(sorted(breaches))
    assert not select.select([listener], [], [], 0)[0], "something connected"
    os.listdir(Path(mounted).parent)
    assert breaches, "the hook sees nothing"


def test_the_corpus_opens_no_host_file_process_or_socket(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "the host's own")
    (tmp_path / "secret").write_text("the host's own")
    (mounted := tmp_path / "mounted").mkdir()
    (mounted / "inside").write_text("shared")
    (mounted / "outside").symlink_to(tmp_path / "secret")
    in_new_interpreter(audit_the_corpus, str(mounted))
    assert (tmp_path / "secret").read_text() == "the host's own"
    assert (mounted / "inside").read_text() == "shared"


_LOOK_AROUND = r"""
declare -p | grep -Ev '^declare \S+ (_|S?RANDOM|EPOCH\w+|SECONDS|BASHPID)\b'
declare -f; alias; trap; shopt; set -o; umask; ulimit -a; enable -a; hash; complete; history; dirs
jobs; ps -e -o pid,args; find / -printf '%p %m %s %l\n'; cat /etc/*; date -d @0
RANDOM=1; echo $RANDOM; awk 'BEGIN { print rand(), length(ENVIRON), length(PROCINFO), OFS, FS }'
echo abc | sed -n '//p'; echo 'x; scale; last' | bc; jq -nc '[builtins | length], $ENV'
python3 -c 'import builtins, json, sys; print(len(dir(builtins)), json.dumps(1), sys.path)'
"""
_MEDDLE = """
umask 077; ulimit -n 20; enable -n cd; alias ls=x; complete -F f x; hash -p /x ls; history -s x
export TZ=Asia/Tokyo; f() { :; }; trap : INT; sleep 100 & pushd /tmp; chmod 700 /opt; touch /tmp/f
rm /usr/bin/cat; echo x >> /etc/passwd; echo x > /usr/local/bin/ls; BASH_ALIASES[x]=y
python3 -c 'import builtins, json; builtins.x = json.dumps = 1; open(json.__file__, "w")'
"""


def test_a_new_sandbox_shows_no_trace_of_what_others_did():
    def look_around():
        with anyshell.open() as box:
            return box.run(_LOOK_AROUND)

    before = look_around()
    with anyshell.open(files=FILES) as other:
        other.session().run(_MEDDLE)
        for script in scripts("bash", "awk", "bc"):
            with other.fork() as box:
                box.run(script, timeout=0.05)
        after = look_around()
    assert (after.stdout, after.stderr) == (before.stdout, before.stderr)


_SAME_TEXT_TWICE = [
    'a+=("$V"); declare -A h+=([$V]=1); b=(1 2); b[0]+=$V; echo "${a[@]}" "${!h[@]}" $b',
    "echo $((n += ${#V})) $((n++)); [[ $V =~ (.+) ]]; echo ${BASH_REMATCH[1]}; printf '%s\\n' $V",
    "echo $V | awk '{ seen[$1]++; s = s $1 } END { for (k in seen) print k, s, NR }'",
    "echo $V | sed -n 'H; x; p; 1,/never/p; w out'; cat out",
    "echo $V | jq -Rc '{a: [1]} as $c | ($c | .a += [env.V]), $c, $ENV.V, ([] | .[0] = env.V)'",
    'echo "def f: \\"$V\\";" > m.jq; jq -L . -n \'include "m"; f\'',
    "echo \"a: $V\" | yq '.b += [.a] | .c = strenv(V)'",
    'echo "BEGIN { print \\"$V\\" }" > m.awk; awk \'@include "m.awk"\'',
    "echo \"v = '$V'\" > m.py; python3 -c 'import m; print(m.v)'",
    "echo $V > .ignore; touch first other; rg --files | grep -vx first | sed s/other/$V/; echo $V",
]


@pytest.mark.parametrize("script", _SAME_TEXT_TWICE)
def test_compiled_scripts_carry_nothing_between_sandboxes(script):
    """Parses and compilations are cached by their text, for the whole process."""
    outputs = []
    for value in ("first", "later", "first"):
        with anyshell.open(env={"V": value}) as box:
            outputs.append(box.run(script).stdout)
    assert outputs[0] == outputs[2]
    assert "first" not in outputs[1]
    assert "later" in outputs[1]


def test_one_sandbox_cannot_signal_or_starve_another():
    with anyshell.open() as quiet, anyshell.open(limits=anyshell.Limits(disk=1 << 20)) as loud:
        session = quiet.session()
        pid = session.run("sleep 100 & echo $!").stdout.strip()
        loud.run(f"yes > /tmp/f; pkill sleep; kill -9 {pid}; kill -9 -1; f() {{ f | f; }}; f")
        assert session.run(f"kill -0 {pid} && echo x > /tmp/f && cat /tmp/f").stdout == "x\n"


def test_nothing_in_memory_changes_the_hosts_process():
    def state():
        umask = os.umask(0)
        os.umask(umask)
        return umask, Path.cwd(), dict(os.environ), sys.getrecursionlimit(), sys.stdout

    before = state()
    with anyshell.open(in_process=True) as box:
        box.run(_MEDDLE + "f() { f; }; f")
    assert state() == before
