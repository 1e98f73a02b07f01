"""Claude's own bash and text-editor tools, through the SDK's tool runner.

python examples/anthropic_agent.py claude-sonnet-4-5
"""

import sys

from anthropic import Anthropic

import anyshell
from anyshell.integrations.anthropic import as_tools


def work(box, client, model):
    task = "Add up the numbers in numbers.txt and write the sum to sum.txt."
    return client.beta.messages.tool_runner(
        model=model,
        max_tokens=2000,
        system=anyshell.tools.bash(box).description,
        messages=[{"role": "user", "content": task}],
        tools=as_tools(box),
    ).until_done()


if __name__ == "__main__":
    with anyshell.open("memory", files={"numbers.txt": "3\n4\n"}) as box:
        print(work(box, Anthropic(), sys.argv[1]).content[-1].text)
