"""A LangChain agent with our tools, or a deep agent on our sandbox.

python examples/langchain_agent.py anthropic:claude-sonnet-4-5
"""

import sys

from deepagents import create_deep_agent
from langchain.agents import create_agent

import anyshell
from anyshell.integrations.langchain import as_sandbox, as_tools

TASK = {"messages": "Add up the numbers in /workspace/numbers.txt and write the sum to sum.txt."}


def work(box, model):
    return create_agent(model, tools=as_tools(box)).invoke(TASK)


def work_deeply(box, model):
    return create_deep_agent(model, backend=as_sandbox(box)).invoke(TASK)


if __name__ == "__main__":
    for run in (work, work_deeply):
        with anyshell.open("memory", files={"numbers.txt": "3\n4\n"}) as box:
            print(run(box, sys.argv[1])["messages"][-1].text)
