"""Strands' own tools on one of our runtimes, beside our persistent bash.

python examples/strands_agent.py [BEDROCK_MODEL_ID]
"""

import sys

from strands import Agent
from strands.vended_tools import python_repl, shell

import anyshell
from anyshell.integrations.strands import as_sandbox, as_tools


def work(box, model=None):
    tools = [shell, python_repl, *as_tools(include=["bash"])]
    agent = Agent(model, sandbox=as_sandbox(box, include=[]), tools=tools)
    return agent("Add up the numbers in numbers.txt and write the sum to sum.txt.")


if __name__ == "__main__":
    with anyshell.open("memory", files={"numbers.txt": "3\n4\n"}) as box:
        work(box, *sys.argv[1:])
