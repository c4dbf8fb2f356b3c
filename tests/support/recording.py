"""A plain HTTP client, scripted upstreams and the real `foible record`, for tests of the proxy."""

import http.client
import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from foible.record.options import RecordOptions
from foible.settings.agent import AgentSettings
from foible.workflows.agent import Agent
from tests.support.cli import FOIBLE
from tests.support.server import chat_completion

CHAT = "/v1/chat/completions"


def send(base_url, path=CHAT, body=None, headers=None, method="POST"):
    """The response, with its body unread."""
    address = urlsplit(base_url)
    connection = http.client.HTTPConnection(address.netloc, timeout=120)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    connection.request(method, address.path + path, data, {"Connection": "close", **(headers or {})})
    # The response keeps the socket open until it is read or closed.
    with connection.sock:
        return connection.getresponse()


def user(text):
    return {"role": "user", "content": text}


def result(message, content, position=0):
    return {"role": "tool", "tool_call_id": message["tool_calls"][position]["id"], "content": content}


def chat(base_url, *messages, headers=None, model="mock", **fields):
    """The assistant's message, or None after an error."""
    response = send(base_url, CHAT, {"model": model, "messages": messages, **fields}, headers)
    body = response.read()
    return json.loads(body)["choices"][0]["message"] if response.status == 200 else None


async def lookup_agent(request):
    """Answers a user with a call to `lookup`, and a result with a sentence that quotes it."""
    body = await request.json()
    last = body["messages"][-1]
    if last["role"] == "tool":
        return chat_completion(f"Found {last['content']}.", model=body["model"])
    return chat_completion(calls=[("lookup", {"query": last["content"]})], model=body["model"])


def converse(base_url, text, found="it", **options):
    call = chat(base_url, user(text), **options)
    return chat(base_url, user(text), call, result(call, found), **options)


def sse(*events):
    return b"".join(b"data: %s\n\n" % (e if isinstance(e, bytes) else json.dumps(e).encode()) for e in events)


def delta(finish_reason=None, **fields):
    return {"model": "mock", "choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def lines(path="trace.jsonl"):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@contextmanager
def raw_upstream(answer):
    """A server that leaves each connection, once its request has come, to `answer(socket)`."""
    listener = socket.create_server(("127.0.0.1", 0))

    def accept():
        with suppress(OSError):
            while True:
                connection = listener.accept()[0]
                with connection, connection.makefile("rb") as request:
                    if request.readline():
                        request.read(int(http.client.parse_headers(request).get("content-length", 0)))
                        answer(connection)

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def record_command(command, out, options=None, repeat=1, **surroundings):
    return Agent(AgentSettings(command), out, options or RecordOptions(), **surroundings).record(repeat)


@contextmanager
def foible_record(*arguments, **popen_options):
    """Yield the serving process and its origin."""
    command = [*FOIBLE, "record", "--port", "0", *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, encoding="utf-8", **popen_options) as process:
        try:
            yield process, process.stdout.readline().strip().partition("=")[2].removesuffix("/v1")
        finally:
            process.kill()
