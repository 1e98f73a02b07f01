import runpy
from pathlib import Path

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.oracle import require_real

EXAMPLES = Path(__file__).parent.parent / "examples"


def scripted_model(commands, requests):
    """Not a real model: it sends these commands in turn, whatever it is told."""
    commands = iter(commands)

    def respond(messages, info):
        requests.append(messages[-1].parts[-1].content)
        command = next(commands, None)
        part = ToolCallPart("bash", {"command": command}) if command else TextPart("Done.")
        return ModelResponse([part])

    return FunctionModel(respond)


def test_the_notes_agent_writes_a_summary_with_a_scripted_model():
    summarise, requests = runpy.run_path(str(EXAMPLES / "notes_agent.py"))["summarise"], []
    total = """awk -F': ' '{n += $2} END {print n, "pieces of fruit"}' notes.txt > summary.txt"""
    assert summarise(scripted_model(["cat notes.txt", total], requests)) == "30 pieces of fruit\n"
    assert requests[1] == {"stdout": "Apples: 10\nPears: 20\n", "stderr": "", "exitCode": 0}


def test_the_notes_agent_stops_after_five_steps_of_a_scripted_model():
    summarise, requests = runpy.run_path(str(EXAMPLES / "notes_agent.py"))["summarise"], []
    assert summarise(scripted_model(["ls"] * 20, requests)) is None
    assert len(requests) == 5


def test_two_approaches_are_shown_and_one_reaches_the_host(tmp_path, capsys):
    require_real("python3")
    example = runpy.run_path(str(EXAMPLES / "two_approaches.py"))
    for name, text in example["PROJECT"].items():
        (tmp_path / name).write_text(text)
    example["fix"](tmp_path)
    printed = capsys.readouterr().out
    assert "+    return sum(fares)\n" in printed and "+    return fares[0] + sum" in printed
    assert "Ran 1 test" in printed
    assert (tmp_path / "fares.py").read_text() == "def total(fares):\n    return sum(fares)\n"
    assert {path.name for path in tmp_path.iterdir()} == set(example["PROJECT"])
