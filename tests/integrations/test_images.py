"""A chart reaches a scripted model as an image, through each framework's own loop."""

import base64
import re
import runpy
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

import anyshell
from anyshell import tools
from anyshell.integrations import anthropic, langchain, openai_agents, plain, pydantic_ai, strands
from tests.oracle import require_real

CHART = {"code": "import matplotlib.pyplot as plt\nplt.bar([1], [2], color='red'); plt.show()"}


@pytest.fixture(scope="module")
def box():
    require_real("python3")
    options = {"python_packages": ["matplotlib"], "preload": ["matplotlib.pyplot"]}
    with anyshell.open("jail", **options) as sandbox:
        yield sandbox


@pytest.fixture
def api(scripted_api):
    scripted_api.script.append(("python_repl", CHART))
    return scripted_api


def assert_is_the_chart(encoded):
    chart = Image.open(BytesIO(base64.b64decode(re.sub("^data:image/png;base64,", "", encoded))))
    middle = chart.convert("RGB").getpixel((chart.width // 2, chart.height // 2))
    assert (chart.format, middle) == ("PNG", (255, 0, 0))


def assert_claude_saw_it(api):
    (result,) = api.requests[-1]["messages"][-1]["content"]
    text, image = result["content"]
    assert "exit_code" in text["text"] and image["source"]["media_type"] == "image/png"
    assert_is_the_chart(image["source"]["data"])


def assert_chat_completions_saw_it(api):
    *_, result, following = (it for it in api.requests[-1]["messages"] if it["role"] != "system")
    assert "exit_code" in str(result["content"]) and following["role"] == "user"
    (image,) = (it for it in following["content"] if it["type"] == "image_url")
    assert_is_the_chart(image["image_url"]["url"])


def test_strands(box, api):
    from strands import Agent
    from strands.models.openai import OpenAIModel

    model = OpenAIModel(client_args={"base_url": api.url, "api_key": "none"}, model_id="scripted")
    Agent(model, sandbox=strands.as_sandbox(box), callback_handler=None)("Draw.")
    assert_chat_completions_saw_it(api)


def test_pydantic_ai(box, api):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=api.url, api_key="none"))
    Agent(model, toolsets=[pydantic_ai.as_tools(box)]).run_sync("Draw.")
    assert_chat_completions_saw_it(api)


def test_langchain(box, api):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic

    model = ChatAnthropic(model="scripted", base_url=api.url, api_key="none")
    create_agent(model, tools=langchain.as_tools(box)).invoke({"messages": ["Draw."]})
    assert_claude_saw_it(api)


def test_anthropic(box, api):
    from anthropic import Anthropic

    Anthropic(base_url=api.url, api_key="none").beta.messages.tool_runner(
        model="scripted",
        max_tokens=100,
        messages=[{"role": "user", "content": "Draw."}],
        tools=anthropic.as_tools(tools.python_repl(box)),
    ).until_done()
    assert_claude_saw_it(api)


def test_openai_agents(box):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call

    call = function_call("python_repl", {**CHART, "timeout": None}, call_id="1")
    model = ScriptedModel([[call], [assistant_message("Done.")]])
    agent = Agent(name="artist", model=model, tools=openai_agents.as_tools(box))
    Runner.run_sync(agent, "Draw.", run_config=RunConfig(tracing_disabled=True))
    _, image = model.calls[-1].input[-1]["output"]
    assert image["type"] == "input_image"
    assert_is_the_chart(image["image_url"])


def test_no_framework(box, api):
    from openai import OpenAI

    work = runpy.run_path(str(Path(__file__).parents[2] / "examples/no_framework.py"))["work"]
    work(box, OpenAI(base_url=api.url, api_key="none"), "scripted")
    assert_chat_completions_saw_it(api)
    answer = plain.as_tools(box).answer
    block = {"type": "tool_use", "id": "1", "name": "python_repl", "input": CHART}
    assert_is_the_chart(answer(block)["content"][1]["source"]["data"])
    item = {"type": "function_call", "call_id": "1", "name": "python_repl", "arguments": CHART}
    assert_is_the_chart(answer(item)["output"][1]["image_url"])
    chat = {"id": "1", "function": {"name": "python_repl", "arguments": CHART}}
    assert "cannot be shown" in answer(chat)["content"]


async def test_mcp(box):
    from mcp import Client

    from anyshell.integrations.mcp import as_server

    async with Client(as_server(box)) as client:
        _, image = (await client.call_tool("python_repl", CHART)).content
    assert (image.type, image.mime_type) == ("image", "image/png")
    assert_is_the_chart(image.data)
