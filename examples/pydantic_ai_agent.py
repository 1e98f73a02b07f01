"""A Pydantic AI agent whose tools work in the run's workspace.

python examples/pydantic_ai_agent.py anthropic:claude-sonnet-4-5
"""

import sys

from pydantic_ai import Agent

import anyshell
from anyshell.integrations.pydantic_ai import as_sandbox, as_tools


def work(box, model):
    agent = Agent(model, toolsets=[as_tools()])
    task = "Add up the numbers in numbers.txt and write the sum to sum.txt."
    return agent.run_sync(task, workspace=as_sandbox(box))


if __name__ == "__main__":
    with anyshell.open("memory", files={"numbers.txt": "3\n4\n"}) as box:
        print(work(box, sys.argv[1]).output)
