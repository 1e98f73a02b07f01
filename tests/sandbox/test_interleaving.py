"""Whatever a person and a family of sandboxes do to one folder, nothing is lost in silence."""

import os
import shutil
import tempfile
import time
import warnings
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import anyshell
from tests.sandbox.folders import fill, killed_at, mount, texts

FILES = ["a", "b", "d/a", "d/e/b", "n", "d/n", "m/a"]
PATHS = st.sampled_from([*FILES, "d", "d/e", "m"])
FILE = st.sampled_from(FILES)
# Each prints what it has read, which is all that it may knowingly destroy.
COMMANDS = [
    "cat {0}",
    "mkdir -p $(dirname {0}); echo {line} >> {0}; cat {0}",
    "mkdir -p $(dirname {0}); echo {line} > {0}",
    "sed -i '1i {line}' {0}; cat {0}",
    "rm -r {1}",
    "rm -rf {1}; echo {line} > {1}",
    "mv -T {1} {2} && find {2} -type f -exec cat {{}} +",
    "chmod +x {0}; cat {0}",
]
STEP = st.one_of(
    *[st.tuples(st.just("command"), st.sampled_from(COMMANDS), FILE, PATHS, PATHS)] * 2,
    st.tuples(st.just("edit"), st.sampled_from(["append", "save", "delete"]), FILE),
    st.tuples(st.just("move"), PATHS, PATHS),
    st.tuples(st.sampled_from(["checkpoint", "fork", "switch", "undo"]), st.integers(0, 3)),
    st.tuples(st.just("apply"), st.sampled_from(["all", "all", "since", "only"]), PATHS),
    st.tuples(st.just("kill"), st.integers(0, 25), st.none() | FILE),
)
EXAMPLES = int(os.environ.get("ANYSHELL_TEST_EXAMPLES", 0))


@dataclass
class Agent:
    box: anyshell.Sandbox
    seen: set = field(default_factory=set)
    marks: list = field(default_factory=list)
    is_alone: bool = True
    """Nobody else has changed the folder since it opened."""


def lines(files):
    return {line for text in files.values() for line in text.split()}


class World:
    def __init__(self, runtime, root, stack):
        self.root, self.stack, self.numbers = root, stack, count()
        fill(root, {name: f"first-{name}\n" for name in FILES[:4]})
        self.agents = [Agent(stack.enter_context(mount(runtime, root)))]
        self.disturbances = 0
        time.sleep(0.005)  # the clock that stamps files is coarse

    @property
    def agent(self):
        return self.agents[-1]

    def disturbed(self, but=None):
        self.disturbances += 1
        for agent in self.agents:
            agent.is_alone &= agent is but

    def command(self, template, *paths):
        script = template.format(*paths, line=f"agent-{next(self.numbers)}")
        self.agent.seen.update(self.agent.box.run(script).stdout.split())

    def edit(self, how, name):
        path, line = self.root / name, f"person-{next(self.numbers)}\n"
        self.disturbed()
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            text = path.read_text() if path.exists() else ""
            if how == "delete":
                path.unlink()
            elif how == "save":
                (self.root.parent / "draft").write_text(text + line)
                os.replace(self.root.parent / "draft", path)
            else:
                path.write_text(text + line)

    def move(self, source, target):
        self.disturbed()
        with suppress(OSError):
            if not (self.root / target).exists():
                os.rename(self.root / source, self.root / target)

    def checkpoint(self, _):
        box = self.agent.box
        self.agent.marks.append((box.checkpoint(), texts(box), self.disturbances))

    def fork(self, _):
        if len(self.agents) < 3:
            box, agent = self.stack.enter_context(self.agent.box.fork()), self.agent
            assert not agent.is_alone or texts(box) == texts(agent.box)
            self.agents.append(replace(agent, box=box, seen=set(agent.seen), marks=agent.marks[:]))

    def switch(self, number):
        self.agents.append(self.agents.pop(number % len(self.agents)))

    def undo(self, number):
        if marks := self.agent.marks:
            mark, files, _ = marks[number % len(marks)]
            self.agent.box.undo(mark)
            if self.agent.is_alone:
                assert texts(self.agent.box) == files
                assert not self.agent.box.changes(mark)

    def nothing_is_lost(self, before):
        written = {line for line in lines(before) if line.startswith("person")}
        assert not written - lines(texts(self.root)) - self.agent.seen

    def apply(self, which, path):
        agent, before = self.agent, texts(self.root)
        since = agent.marks[-1][0] if which == "since" and agent.marks else None
        changes = agent.box.changes(since)
        try:
            (changes.only(path) if which == "only" else changes).apply()
        except anyshell.Conflict:
            assert texts(self.root) == before
            assert not (agent.is_alone and which == "all")
            return
        self.nothing_is_lost(before)
        if agent.is_alone and which == "all":
            assert texts(self.root) == texts(agent.box)
            assert not agent.box.changes()
        self.disturbed(but=agent)

    def kill(self, step, edited):
        changes, before = self.agent.box.changes(), texts(self.root)
        after = {path: text for path, text in before.items() if path not in changes.deleted}
        after |= {it.path: it.new.data.decode() for it in changes if it.new}
        killed_at(step, changes.apply)
        self.disturbed()
        if edited:
            self.edit("append", edited)
            known = before | {f"now/{it}": text for it, text in texts(self.root).items()}
        with warnings.catch_warnings(action="ignore"):
            anyshell.open(mounts=[anyshell.Mount(self.root)], in_process=True).close()
        assert not any(path.name.startswith(".anyshell") for path in self.root.iterdir())
        self.nothing_is_lost(known if edited else before)
        assert edited or texts(self.root) in (before, after)


@pytest.mark.parametrize("runtime, examples", [("memory", 150), ("jail", 12), ("landlock", 4)])
def test_no_byte_that_a_person_wrote_is_lost_without_a_conflict(runtime, examples, tmp_path):
    mount(runtime, tmp_path).close()

    @settings(max_examples=EXAMPLES or examples)
    @given(st.lists(STEP, min_size=12, max_size=30))
    def interleave(steps):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder)
            world = World(runtime, folder / "root", stack)
            for name, *arguments in steps:
                getattr(world, name)(*arguments)
            for _ in world.agents:
                world.switch(0)
                world.apply("all", None)

    interleave()
