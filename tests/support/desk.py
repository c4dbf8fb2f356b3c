"""A support desk as a real FastAPI service, a model for it, and a model that plays its customers."""

import json
import re
import secrets
import sys
from pathlib import Path

from aiohttp import web

from tests.support.server import chat_completion

SERVICE = """
import asyncio, json, os, uuid
import httpx
from fastapi import BackgroundTasks, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

HABITS = os.environ.get("HABITS", "").split()
TOOLS = [{"type": "function", "function": {"name": "issue_refund", "parameters": {"type": "object"}}}]
app, sessions, late = FastAPI(), {}, []
client = httpx.AsyncClient(base_url=os.environ["OPENAI_BASE_URL"], timeout=None, verify=False)
open("pids", "a").write(f"{os.getpid()}\\n")

async def ask(messages, headers={}, **more):
    body = {"model": "old", "messages": messages, **more}
    response = await client.post("/chat/completions", json=body, headers=headers)
    return response.json()["choices"][0]["message"]

@app.post("/chat")
async def chat(request: Request, response: Response, later: BackgroundTasks):
    body = await request.json()
    text, session = body["message"], body.get("session") or request.cookies.get("sid") or uuid.uuid4().hex
    if "cookie" in HABITS:
        response.set_cookie("sid", session, secure=True)
    if text == "die":
        os._exit(3)
    if text == "hang":
        await asyncio.sleep(600)
    if text == "crash":
        raise ValueError("no such customer")
    headers = {"x-foible-run": request.headers["x-foible-run"]} if "forwards" in HABITS else {}
    messages = sessions.setdefault("all" if "mixes" in HABITS else session, [])
    messages.append({"role": "user", "content": text})
    while late:
        await ask(late.pop())
    if "guards" in HABITS:
        await ask([{"role": "user", "content": "Is the desk open?"}], headers)
    if "classifies" in HABITS:
        await ask([{"role": "system", "content": "Classify."}, messages[-1]], headers)
    while (message := await ask(messages, headers, tools=TOOLS)).get("tool_calls"):
        result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": session}
        messages += [message, result]
    messages.append(message)
    if "titles" in HABITS:
        later.add_task(ask, [{"role": "system", "content": "Give a title."}, *messages], headers)
    if "queues" in HABITS and text != "Hi":
        job = ask([{"role": "system", "content": "Give a title."}, *messages], headers)
        asyncio.get_running_loop().call_later(0.5, asyncio.ensure_future, job)
    if text != "Hi" and len(sessions) == 2 and {"lags", "lags-in-one-message"} & set(HABITS):
        quoted = messages if "lags" in HABITS else [{"role": "user", "content": json.dumps(messages)}]
        late.append([{"role": "system", "content": "Give a title."}, *quoted])
    if "streams" in HABITS:
        events = (f"data: {json.dumps({'delta': letter})}\\n\\n" for letter in message["content"])
        return StreamingResponse(events, media_type="text/event-stream")
    decision = {"approved": False} if "decides" in HABITS else {}
    return {"reply": message["content"], "session": session, **decision}
"""
URL = "http://127.0.0.1:{port}/chat"
REQUEST = {"message": "{prompt}", "session": "{session}"}


def desk():
    """The command that serves it, from the current folder."""
    Path("desk.py").write_text(SERVICE, encoding="utf-8")
    return [sys.executable, "-m", "uvicorn", "desk:app", "--port", "{port}"]


def desk_model(request):
    """Asks for an order and refunds it. `curious` asks for a reason first, and `lazy` refunds nothing."""
    model, messages = request.body["model"], request.body["messages"]
    if model == "customer":
        return chat_completion(customer(messages), model=model)
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    if messages[0]["content"] in ("Classify.", "Give a title.", "Is the desk open?"):
        return chat_completion("Billing", model=model)
    if model == "curious" and "broken" not in said:
        return chat_completion("What is the reason?", model=model)
    if not (order := re.search(r"A-\d+", said)):
        return chat_completion("Which order is it?", model=model)
    if model == "lazy" or not request.body.get("tools") or any(each["role"] == "tool" for each in messages):
        return chat_completion(f"{order[0]} is refunded.", model=model)
    reply = json.loads(chat_completion(None, [("issue_refund", {"order": order[0]})], model).text)
    reply["choices"][0]["message"]["tool_calls"][0]["id"] = f"call_{secrets.token_hex(8)}"
    return web.json_response(reply)


def customer(messages):
    heard, order = messages[-1]["content"], re.search(r"A-\d+", messages[0]["content"])
    if "refunded" in heard:
        return "[DONE]"
    if "Which order" in heard:
        return order[0] if order else "I do not know."
    return "It is broken." if "reason" in heard else "I want my money back."
