"""The OpenAI Agents SDK, with its shell tool and our file tools on one sandbox.

python examples/openai_agent.py gpt-5.1
"""

import sys

from agents import Agent, Runner

import anyshell
from anyshell.integrations.openai_agents import as_shell_tool, as_tools


def work(box, model):
    tools = [as_shell_tool(box), *as_tools(box, include=["read", "write", "edit"])]
    agent = Agent(name="analyst", model=model, tools=tools)
    return Runner.run_sync(agent, "Add up the numbers in numbers.txt and write the sum to sum.txt.")


if __name__ == "__main__":
    with anyshell.open("memory", files={"numbers.txt": "3\n4\n"}) as box:
        print(work(box, sys.argv[1]).final_output)
