"""A chat backend with a sandbox for each conversation. It can be killed and restarted at any time.

    export CHAT_MODEL=anthropic:claude-sonnet-4-5 CHAT_STORE=conversations
    uvicorn --app-dir examples --factory chat_server:create_app --workers 2
    curl -d 'Write a haiku to haiku.txt' localhost:8000/chat/first

It has no login. Build each key from the user that your own login has established.
"""

import os
from contextlib import asynccontextmanager

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

import anyshell
from anyshell.integrations.pydantic_ai import as_tools

# In the sandbox, so that one save holds the messages together with the files they speak of.
HISTORY = "/home/user/.chat.json"


def create_app(model=None):
    agent = Agent(model or os.environ["CHAT_MODEL"])
    store = anyshell.SandboxStore(
        os.environ.get("CHAT_STORE", "conversations"),
        limits=anyshell.Limits(memory=512 << 20, disk=1 << 30),
    )

    async def chat(request):
        prompt = (await request.body()).decode()
        async with store.aio.open(request.path_params["conversation"]) as box:
            saved = await box.aio.read_bytes(HISTORY) if await box.aio.exists(HISTORY) else b"[]"
            history = ModelMessagesTypeAdapter.validate_json(saved)
            run = await agent.run(prompt, message_history=history, toolsets=[as_tools(box)])
            await box.aio.write_bytes(HISTORY, run.all_messages_json())
        # The block has ended, so the turn is saved before the user hears of it.
        return JSONResponse({"reply": run.output})

    @asynccontextmanager
    async def lifespan(_):
        async with store:
            yield

    routes = [Route("/chat/{conversation}", chat, methods=["POST"])]
    return Starlette(routes=routes, lifespan=lifespan)
