"""What yq does beyond the real program: in-place edits that leave the rest of a file alone."""

import json
import tomllib
from copy import deepcopy

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

import anyshell
from tests.oracle import ours

WORKFLOW = """\
---
# Builds everything.
name:   CI    # shown in the badge

on:
    push: {branches: [ main ]}

defaults: &defaults
    shell: 'bash'

jobs:
    test:
        <<: *defaults
        steps:
        - uses: actions/checkout@v3   # pinned

        # The slow part.
        - run: |   # two commands
            make

            make test
          timeout: 010
        - name: a long
            folded name
# The end.
"""


def edited(expression, text, name="f.yaml"):
    outcome = ours(f"yq -i '{expression}' {name} && cat {name}", {name: text})
    assert outcome.stderr == b""
    return outcome.stdout.decode()


@pytest.mark.parametrize(
    ("expression", "old", "new"),
    [
        (".", "", ""),
        ('.jobs.test.steps[0].uses |= sub("v3", "v4")', "@v3", "@v4"),
        (".jobs.test.steps[1].timeout = 5", "010", "5"),
        ('.defaults.shell = "sh"', "'bash'", "'sh'"),
        ('.on.push.branches += ["dev"]', "[ main ]", "[ main, dev ]"),
        ("del(.jobs.test.steps[0])", "        - uses: actions/checkout@v3   # pinned\n", ""),
        ('.jobs.test.steps += {"run": "x"}', "# The end", "        - run: x\n# The end"),
        (".env.A = [1]", "# The end", "env:\n    A:\n    - 1\n# The end"),
        ('.jobs.test.shell = "sh"', "*defaults\n", "*defaults\n        shell: sh\n"),
        ('(.name | key) = "title"', "name:   CI", "title: CI"),
    ],
)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_an_edit_changes_only_its_own_lines(expression, old, new, save):
    assert edited(expression, save(WORKFLOW)) == save(WORKFLOW.replace(old, new, 1))


@pytest.mark.parametrize("expression", ["del(.defaults)", ".jobs.test.steps.x", "nope", ".a |"])
def test_a_failed_edit_leaves_the_file(expression):
    outcome = ours(f"yq -i '{expression}' f.yaml; echo $?; cat f.yaml", {"f.yaml": WORKFLOW})
    assert outcome.stdout.decode() == "1\n" + WORKFLOW
    assert outcome.stderr.startswith(b"Error: ")


def test_a_flow_collection_keeps_its_lines_and_comments():
    text = "a: [\n  x, # one\n  {k: y},  # two\n]\n"
    expected = "a: [\n  x, # one\n  {k: q},  # two\n  z,\n]\n"
    assert edited('.a[1].k = "q" | .a += ["z"]', text) == expected


def test_other_documents_and_their_markers_stay():
    text = "%YAML 1.2\n--- !t\n[1,  2]\n...\n# b\n--- # two\nk: 1\n---\n---\n'x'\n"
    assert edited("select(di == 1).k = 2", text) == text.replace("k: 1", "k: 2")


def test_toml_keeps_its_comments():
    text = '# top\n[a]\nv = "1" # why\nd = 2020-01-02\nl = [\n  1, # one\n  2,\n]\n[b]\nx = 1.50\n'
    assert edited('.a.v = "2" | del(.a.l[1])', text, "f.toml") == text.replace(
        '"1"', '"2"'
    ).replace("  2,\n", "")
    result = tomllib.loads(edited(".c.d = [1] | .a.l += [3] | del(.b)", text, "f.toml"))
    assert (result["c"], result["a"]["l"], "b" in result) == ({"d": [1]}, [1, 2, 3], False)


def test_properties_and_xml_keep_their_comments():
    assert edited(".a.b = 2", "# c\na.b=1\nz:  9\n", "f.properties") == "# c\na.b = 2\nz:  9\n"
    assert "<!--c-->" in edited(".r.a = 2", "<r><!--c--><a>1</a></r>", "f.xml")


def test_codes_in_a_table_keep_their_zeros():
    assert edited(".[0].n += 1", "zip,n\n01234,1\n", "f.csv") == "zip,n\n01234,2\n"


def test_the_python_wrappers_command_line():
    script = "yq -y --arg v x '.a[] | {b: ., c: $v}, .' f.yaml"
    assert ours(script, {"f.yaml": "a: [1]"}).stdout == b"b: 1\nc: x\n1\n"


def test_what_is_missing_is_reported_by_name():
    outcome = ours("yq -n 'pivot' 2>/dev/null; yq -n -o lua . 2>/dev/null")
    assert b"pivot/0" in outcome.stderr
    assert b"'lua'" in outcome.stderr


TEXTS = st.text("ab1 :#-'\"\n\t[,{&*!|>é\x85\\.~", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(VALUES, VALUES, st.sampled_from([False, None, True]), st.sampled_from([None, '"', "|", ">"]))
@example(None, {":1": None, "a?": 1}, None, None)
def test_any_value_can_replace_any_other(old, new, flow, style):
    text = yaml.safe_dump(
        {"k": old, "z": [deepcopy(old)]}, default_flow_style=flow, default_style=style
    )
    with anyshell.open("memory", files={"f.yaml": text, "new": json.dumps(new)}) as box:
        read = "yq -o json . f.yaml"
        before = json.loads(box.run(read).stdout)
        result = box.run(f"""yq -i '.k = load_json("new") | .z += [.k]' f.yaml && {read}""")
        assert result.stderr == ""
        assert json.loads(result.stdout) == {"k": new, "z": [*before["z"], new]}
        assert box.run("yq . f.yaml | yq -o json").stdout == result.stdout


def test_merge_keys_follow_their_anchor_through_a_whole_program():
    text = "d: &d\n  a: 1\n  b: 2\nuse:\n  <<: *d\n  b: 3\n"
    script = "yq -o json -I0 '.d.a = 5 | .d.b = 6 | .d.c = .use.a | del(.d.a) | .use' f.yaml"
    assert json.loads(ours(script, {"f.yaml": text}).stdout) == {"b": 3, "c": 5}
    assert edited(".d.a = 5", text) == text.replace("1", "5")


def test_edits_to_an_anchor_and_inside_its_alias_both_survive():
    text = "base: &b {a: 1, b: 1}\ncopy: *b\n"
    result = yaml.safe_load(edited("(.base.a, .copy.b) = 5", text))
    assert result["base"]["a"] == result["copy"]["b"] == 5


def test_repeated_columns_come_back_with_their_own_cells():
    assert edited(".[0].y = 4", "x,x,y\n1,2,3\n", "f.csv") == "x,x,y\n1,2,4\n"
