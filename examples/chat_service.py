"""A streaming chat service with long-term memory. It needs the extra `ui`, for Starlette.

    python examples/chat_service.py ./memory
    curl -N localhost:8000/chats/monday -H 'Authorization: Bearer ada-token' \
        -d '[{"role": "user", "content": "I live in Leeds."}]'
    curl -N localhost:8000/chats/tuesday -H 'Authorization: Bearer ada-token' \
        -d '[{"role": "user", "content": "Where do I live?"}]'

The model is scripted, so no key is needed. Replace `stream_model` with a call to yours, and give
`PromptExtractor` a name such as "ollama:MODEL" in place of `complete`.
"""

import contextlib
import json
import re
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from memtrove import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.extraction import PromptExtractor

USERS = {"Bearer ada-token": "ada", "Bearer bob-token": "bob"}  # stands in for your login


async def stream_model(messages):
    home = re.search(r"lives? in (\w+)", messages[0]["content"])
    answer = f"Your home is {home[1]}." if home else "Tell me more."
    for word in re.findall(r"\S+\s*", answer):
        yield word


async def complete(prompt):
    homes = re.findall(r"I live in (\w+)", prompt.partition("new_messages")[2])
    return json.dumps({"facts": [{"content": f"The user lives in {home}."} for home in homes]})


def user_id(request):
    """It comes from the login, and never from the path or the body."""
    if id := USERS.get(request.headers.get("Authorization")):
        return id
    raise HTTPException(401)


async def chat(request):
    user = request.state.store.for_user(user_id(request))
    messages, thread = await request.json(), request.path_params["thread"]
    if not isinstance(messages, list):
        raise InvalidInput("Send a list of messages.")
    await user.add_messages(messages, thread=thread)  # kept even if the client hangs up
    memory = await user.context(messages)
    system = {"role": "system", "content": f"You remember:\n{memory.text}"}

    async def stream():
        answer = ""
        async for piece in stream_model([system, *messages]):
            answer += piece
            yield piece
        await user.add_messages([*messages, ("assistant", answer)], thread=thread)

    return StreamingResponse(stream(), media_type="text/plain")


async def memories(request):
    user = request.state.store.for_user(user_id(request))
    return JSONResponse([memory.to_dict() async for memory in user.list()])


async def delete_chat(request):
    user = request.state.store.for_user(user_id(request))
    return JSONResponse((await user.purge_thread(request.path_params["thread"])).to_dict())


async def close_account(request):
    return JSONResponse((await request.state.store.purge_user(user_id(request))).to_dict())


async def bad_request(request, error):
    return JSONResponse({"error": str(error)}, 400)


def create_app(location, embedder="auto"):
    @contextlib.asynccontextmanager
    async def lifespan(app):
        async with AsyncMemoryStore.open(
            location,
            project="chat",
            embedder=embedder,
            extractor=PromptExtractor(complete),
            defer_extraction=True,
        ) as store:
            yield {"store": store}
            await store.flush()

    routes = [
        Route("/chats/{thread}", chat, methods=["POST"]),
        Route("/chats/{thread}", delete_chat, methods=["DELETE"]),
        Route("/memories", memories),
        Route("/account", close_account, methods=["DELETE"]),
    ]
    handlers = dict.fromkeys([InvalidInput, json.JSONDecodeError, UnicodeDecodeError], bad_request)
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers=handlers)


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[1] if sys.argv[1:] else "./memory"))
