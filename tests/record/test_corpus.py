import asyncio
import gzip
import itertools
import random

import pytest
from aiohttp import web

from foible.wire import APIS
from tests.support.recording import send
from tests.support.wire import cut, exchanges, expected_calls


@pytest.mark.parametrize(("most", "compress"), [(2**30, False), (40, False), (2000, False), (40, True)])
def test_every_real_exchange_passes_unchanged_and_is_recorded(corpus, record, most, compress):
    cases, rng = exchanges(corpus), random.Random(most)
    bodies = {name: case["response"]["body"].encode() for name, case in cases.items()}
    if compress:
        bodies = {name: gzip.compress(body) for name, body in bodies.items()}

    async def upstream(request):
        name = request.headers["x-case"]
        recorded = cases[name]["response"]
        headers = {
            "content-type": recorded["content_type"],
            **({"content-encoding": "gzip"} if compress else {}),
        }
        response = web.StreamResponse(status=recorded["status"], headers=headers)
        await response.prepare(request)
        for chunk in cut(bodies[name], (rng.randint(1, most) for _ in itertools.count())):
            await response.write(chunk)
            await asyncio.sleep(0)
        return response

    proxy = record(upstream)
    for name, case in cases.items():
        headers = {"x-case": name, "x-foible-run": name, "accept-encoding": "gzip"}
        response = send(proxy.url, case["request"]["path"], case["request"]["body"] or {}, headers)
        assert (response.status, response.read()) == (case["response"]["status"], bodies[name]), name

    runs = proxy.runs()
    assert len(runs) == len(cases)
    for name, case in cases.items():
        run, expect = runs[f"{name}#1"], case["expect"]
        [call], [request] = run.llm_calls, run.requests()
        tokens = (call.tokens.input, call.tokens.output) if call.tokens else (None, None)
        assert call.model == expect["model"], name
        assert tokens == (expect["input_tokens"], expect["output_tokens"]), name
        assert [(tool.name, tool.args) for tool in run.tool_calls if not tool.hosted] == expected_calls(
            case
        ), name
        assert run.outputs == ([expect["text"]] if expect["text"] and not expect["tool_calls"] else []), name
        assert bool(run.error) == bool(call.error) == expect["error"], name
        assert APIS[request.api].join(request.setup, request.messages) == (case["request"]["body"] or {}), (
            name
        )
