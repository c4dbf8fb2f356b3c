"""Trace one small agent with each product's own library, and save the exports that the tests import.

The libraries are heavy, so they have an environment of their own. Nothing reaches the network.

    pip install mlflow-skinny pandas sqlalchemy alembic langfuse langsmith braintrust openai pytest
    python -m tools.make_exports
"""

import json
import os
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import openai

FOLDER = Path(__file__).parents[1] / "tests" / "importers" / "exports"
QUESTION = "Is it cold in Oslo?"
ASK = {"name": "get_weather", "arguments": '{"city": "Oslo"}'}
LOCAL_PATHS = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]))


def provider(request):
    if json.loads(request.content)["messages"][-1]["role"] == "tool":
        message, reason, usage = {"content": "Yes, it is 3 degrees."}, "stop", (150, 8)
    else:
        calls = [{"id": "call_1", "type": "function", "function": ASK}]
        message, reason, usage = {"content": None, "tool_calls": calls}, "tool_calls", (100, 20)
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    head = {"id": reason, "object": "chat.completion", "created": 1, "model": "gpt-4o"}
    return httpx2.Response(200, json={**head, "choices": [choice], "usage": counts})


def client():
    transport = httpx2.Client(transport=httpx2.MockTransport(provider))
    return openai.OpenAI(api_key="none", base_url="http://127.0.0.1:9/v1", http_client=transport)


def get_weather(city):
    return "3 C"


def converse(model, tool, question):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
    while messages[-1]["role"] != "assistant":
        reply = model.chat.completions.create(model="gpt-4o", messages=list(messages)).choices[0].message
        messages.append(reply.model_dump())
        for call in reply.tool_calls or ():
            result = tool(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return messages


def agent(model, tool):
    def weather(question):
        return converse(model, tool, question)[-1]["content"]

    return weather


def save(name, text):
    for path in LOCAL_PATHS:
        text = text.replace(path, "")
    (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8")


def make_chat():
    save("chat.jsonl", json.dumps({"messages": converse(client(), get_weather, QUESTION)}))


def make_mlflow():
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    import mlflow

    with TemporaryDirectory() as store, chdir(store):
        mlflow.set_tracking_uri(f"sqlite:///{store}/mlflow.db")
        mlflow.openai.autolog()
        tool = mlflow.trace(get_weather, span_type="TOOL")
        mlflow.trace(agent(client(), tool), span_type="AGENT")(QUESTION)
        mlflow.flush_trace_async_logging()
        mlflow.openai.autolog(disable=True)
        (trace,) = mlflow.search_traces(return_type="list")
        # These describe the machine and its checkout.
        trace.info.tags.clear()
        trace.info.trace_metadata.clear()
        save("mlflow.json", trace.to_json())
        save("mlflow.csv", mlflow.tracing.utils.search.traces_to_df([trace]).to_csv(index=False))


def make_braintrust():
    import braintrust
    from braintrust.test_helpers import init_test_logger, simulate_login

    simulate_login()
    with braintrust.logger._internal_with_memory_background_logger() as memory:
        init_test_logger("weather")
        tool = braintrust.traced(type="tool")(get_weather)
        braintrust.traced(agent(braintrust.wrap_openai(client()), tool))(QUESTION)
        save("braintrust.json", json.dumps({"events": memory.pop()}))


def make_langsmith():
    import langsmith
    from langsmith.pagination import SyncItemsCursorPostPagination as Page
    from langsmith.types.run import Run
    from langsmith.wrappers import wrap_openai

    def flattened(run, ancestors):
        usage = (run.outputs or {}).get("usage_metadata") or run.metadata.get("usage_metadata") or {}
        yield Run(
            id=str(run.id),
            trace_id=str(run.trace_id),
            parent_run_ids=ancestors,
            run_type=run.run_type.upper(),
            status="SUCCESS",
            metadata=run.metadata,
            prompt_tokens=usage.get("input_tokens"),
            completion_tokens=usage.get("output_tokens"),
            **{name: getattr(run, name) for name in ("name", "start_time", "end_time", "inputs", "outputs")},
        )
        for child in run.child_runs:
            yield from flattened(child, [*ancestors, str(run.id)])

    roots = []
    offline = langsmith.Client(api_url="http://127.0.0.1:9", api_key="none", auto_batch_tracing=False)
    with langsmith.tracing_context(enabled="local", client=offline):
        weather = agent(wrap_openai(client()), langsmith.traceable(run_type="tool")(get_weather))
        langsmith.traceable(weather)(QUESTION, langsmith_extra={"on_end": roots.append})
    runs = list(flattened(roots[0], []))[::-1]
    save("langsmith/1.json", Page[Run](items=runs[:2], next_cursor="2").to_json(indent=None))
    save("langsmith/2.json", Page[Run](items=runs[2:]).to_json(indent=None))


def make_langfuse():
    from langfuse.api import ObservationsV2Meta, ObservationsV2Response, ObservationV2

    def observation(number, type, name, given, returned, **more):
        start = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(seconds=number)
        return ObservationV2(
            id=f"o{number}",
            trace_id="t",
            project_id="p",
            type=type,
            name=name,
            start_time=start,
            end_time=start + timedelta(seconds=0.5 if number else 4),
            input=json.dumps(given),
            output=json.dumps(returned),
            parent_observation_id="o0" if number else None,
            **more,
        )

    def generation(number, sent, read, written):
        usage = {"model": "gpt-4o", "usage_details": {"input": read, "output": written}}
        return observation(number, "GENERATION", "chat", messages[:sent], messages[sent], **usage)

    messages = converse(client(), get_weather, QUESTION)
    newest_first = [
        generation(3, 4, 150, 8),
        observation(2, "TOOL", "get_weather", {"city": "Oslo"}, "3 C"),
        generation(1, 2, 100, 20),
        observation(0, "AGENT", "weather", QUESTION, messages[-1]["content"]),
    ]
    for number, rows, cursor in ((1, newest_first[:2], {"cursor": "2"}), (2, newest_first[2:], {})):
        page = ObservationsV2Response(data=rows, meta=ObservationsV2Meta(**cursor))
        save(f"langfuse/{number}.json", page.json())


if __name__ == "__main__":
    for make in (make_chat, make_langfuse, make_langsmith, make_mlflow, make_braintrust):
        make()
