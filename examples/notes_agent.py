"""An agent loop on Pydantic AI, with one bash tool on the in-memory runtime.

    python examples/notes_agent.py anthropic:claude-sonnet-4-5

Any model name that Pydantic AI knows works, given its key.
"""

import sys

from pydantic_ai import Agent, Tool, UsageLimitExceeded, UsageLimits

import anyshell
from anyshell import tools

MAX_STEPS = 5


def summarise(model):
    with anyshell.open("memory") as box:
        box.write_text("notes.txt", "Apples: 10\nPears: 20\n")
        bash = tools.bash(box.restricted())
        agent = Agent(
            model,
            tools=[Tool.from_schema(bash.aio, bash.name, bash.description, bash.input_schema)],
        )
        try:
            agent.run_sync(
                "Read notes.txt and write a one-line summary of it to summary.txt.",
                usage_limits=UsageLimits(request_limit=MAX_STEPS),
            )
        except UsageLimitExceeded:
            print(f"Stopped after {MAX_STEPS} steps.", file=sys.stderr)
        return box.read_text("summary.txt") if box.exists("summary.txt") else None


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(summarise(sys.argv[1]) or "The agent wrote no summary.")
