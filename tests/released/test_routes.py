"""The proxy's addresses and headers, which users have written into their clients."""

import json
import urllib.request
from pathlib import Path

import pytest

from foible import Recorder
from tests.support.provider import Provider

BODY = {"model": "shop-1", "messages": [{"role": "user", "content": "Hello"}]}
VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "ollama": "OLLAMA_HOST",
    "azure": "AZURE_OPENAI_ENDPOINT",
    "vertex": "GOOGLE_VERTEX_BASE_URL",
    "gemini-base": "GEMINI_API_BASE",
    "ollama-base": "OLLAMA_BASE_URL",
}


def send(url, headers=()):
    request = urllib.request.Request(
        url, json.dumps(BODY).encode(), {"content-type": "application/json", **dict(headers)}
    )
    urllib.request.urlopen(request).read()


def events(kind):
    lines = map(json.loads, Path("new.jsonl").read_text(encoding="utf-8").splitlines())
    return [event for event in lines if event["type"] == kind]


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("/run/a%20b", {}),
        ("/run/a%20b/via/openai", {}),
        ("/via/openai/run/a%20b", {}),
        ("", {"x-foible-run": "a b"}),
        ("", {"x-whatbroke-run": "a b"}),
    ],
)
def test_a_request_names_its_scenario(serve, prefix, headers):
    provider = Provider(serve)
    with Recorder("new.jsonl", target=provider.origin) as recorder:
        send(f"{recorder.base_url}{prefix}/v1/chat/completions", headers)
    assert [event["run"] for event in events("run_start")] == ["a b#1"]
    assert [request.path for request in provider.requests] == ["/v1/chat/completions"]


def test_a_path_names_its_vendor(serve, monkeypatch):
    provider = Provider(serve)
    for vendor, variable in VARIABLES.items():
        monkeypatch.setenv(variable, f"{provider.origin}/{vendor}")
    with Recorder("new.jsonl") as recorder:
        for vendor in VARIABLES:
            send(f"{recorder.base_url}/via/{vendor}/chat/completions")
    assert [request.path for request in provider.requests] == [f"/{v}/chat/completions" for v in VARIABLES]


@pytest.mark.parametrize(
    ("path", "api"),
    [
        ("/v1/chat/completions", "openai-chat"),
        ("/openai/deployments/shop-1/chat/completions", "openai-chat"),
        ("/v1/responses", "openai-responses"),
        ("/v1/messages", "anthropic"),
        ("/messages", "anthropic"),
        ("/v1beta/models/shop-1:generateContent", "gemini"),
        ("/v1beta/models/shop-1:streamGenerateContent", "gemini"),
        ("/api/chat", "ollama"),
    ],
)
def test_a_model_call_is_recorded_under_the_name_of_its_api(serve, path, api):
    with Recorder("new.jsonl", target=Provider(serve).origin) as recorder:
        send(recorder.base_url + path)
    assert [event["api"] for event in events("request")] == [api]


def test_each_sdk_is_given_its_variable(serve):
    with Recorder("new.jsonl", target=Provider(serve).origin) as recorder:
        assert recorder.env["OPENAI_BASE_URL"] == recorder.openai_base_url == f"{recorder.base_url}/v1"
        for vendor in ("anthropic", "gemini", "ollama"):
            assert recorder.env[VARIABLES[vendor]] == recorder.base_url
