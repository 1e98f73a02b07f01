"""A whole agent loop on OpenAI's Chat Completions API.

python examples/no_framework.py gpt-5.1
"""

import sys

from openai import OpenAI

import anyshell
from anyshell.integrations.plain import as_tools


def work(box, client, model):
    tools = as_tools(box)
    task = "Add up the numbers in numbers.txt and write the sum to sum.txt."
    messages = [{"role": "user", "content": task}]
    schemas = tools.schemas("openai")
    for _ in range(10):
        response = client.chat.completions.create(model=model, messages=messages, tools=schemas)
        message = response.choices[0].message
        if not message.tool_calls:
            return message.content
        messages += [message, *tools.answers(message.tool_calls)]
    return "Stopped after ten steps."


if __name__ == "__main__":
    with anyshell.open("memory", files={"numbers.txt": "3\n4\n"}) as box:
        print(work(box, OpenAI(), sys.argv[1]))
