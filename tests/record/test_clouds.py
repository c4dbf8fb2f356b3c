"""Bedrock, Vertex, Interactions and Cohere through their own SDKs, with made-up credentials."""

import itertools
import json
import sys
from pathlib import Path

import openai
import pytest
from aiohttp import web
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google import genai
from google.oauth2.credentials import Credentials as GoogleCredentials

import foible as package
from foible.ask.provider import endpoint_of
from foible.ask.session import Prompt, Session
from foible.errors import FoibleError
from foible.record.options import RecordOptions
from foible.record.unrecorded import gaps_in
from foible.record.upstreams import Upstreams, parse_address
from foible.trace.read import read_trace
from foible.wire import api_for, vertex
from foible.wire.api import Question
from foible.wire.reply import Call, Reply, Usage
from foible.wire.vendors import BEDROCK, VERTEX
from tests.support import cloud_agents, forks

AWS = {
    "AWS_ACCESS_KEY_ID": "AKIAMADEUPMADEUP0000",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret-for-signing-only",
    "AWS_DEFAULT_REGION": "eu-west-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "none",
    "AWS_SHARED_CREDENTIALS_FILE": "none",
    "NO_GCE_CHECK": "true",
}
NEW_MODELS = {
    "converse": "bedrock:us.amazon.lazy-v1:0",
    "invoke": "anthropic.lazy-v1:0",
    "vertex_claude": "vertex:lazy",
}


def is_rightly_signed(request, body):
    """As AWS checks it: over the host and the path that the request came to."""
    authorization = request.headers["authorization"]
    names = authorization.partition("SignedHeaders=")[2].partition(",")[0].split(";")
    again = AWSRequest(
        "POST", f"http://{request.host}{request.raw_path}", {n: request.headers[n] for n in names}, body
    )
    again.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(
        Credentials(AWS["AWS_ACCESS_KEY_ID"], AWS["AWS_SECRET_ACCESS_KEY"]),
        authorization.split("/")[3],
        "eu-west-1",
    )
    return authorization.endswith(
        signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
    )


@pytest.fixture
def cloud(serve, monkeypatch):
    for name, value in AWS.items():
        monkeypatch.setenv(name, value)
    numbers = itertools.count()

    async def answer(request):
        raw, api = await request.read(), api_for(request.raw_path)
        cloud.requests.append(request)
        if request.headers.get("authorization", "").startswith("AWS4") and not is_rightly_signed(
            request, raw
        ):
            return web.json_response({"message": "The signature does not match."}, status=403)
        body, number = json.loads(raw), next(numbers)
        model = api.model_of(request.raw_path, body)
        reply = Reply(model=model, id=f"reply-{number}", text="It is cancelled.", usage=Usage(9, 4))
        if (
            b"cancel_plan" in raw
            and "lazy" not in model
            and api.history(api.split(body)[1])[-1].role == "user"
        ):
            reply.text, reply.calls = "", [Call("cancel_plan", {"plan": "tea"}, f"call_{number:016}")]
        kind, data = api.respond(reply, request.raw_path, body)
        return web.Response(body=data, content_type=kind)

    cloud.requests, cloud.origin = [], serve(answer)
    return cloud


def cloud_agent(sdk):
    if sdk == "cohere":  # It reads its base URL as it is imported, so a fork would call the real host.
        return [sys.executable, cloud_agents.__file__, sdk]
    libraries = {"converse": ["boto3"], "interactions": ["google.genai.interactions"], "mantle": []}
    return [forks.python(*libraries.get(sdk, ["anthropic.resources.messages"])), cloud_agents.__file__, sdk]


@pytest.mark.parametrize(
    ("sdk", "mode"),
    [
        *itertools.product(["converse", "interactions"], ["whole", "stream"]),
        ("invoke", "stream"),
        ("vertex_claude", "stream"),
        ("cohere", "stream"),
    ],
)
def test_swap_catches_a_dropped_call_and_the_baseline_plays(cloud, foible, sdk, mode):
    agent = [*cloud_agent(sdk), mode]
    options = {"target": cloud.origin, "repeat": 1, "out": "kept"}
    report = package.swap_model(agent, to=NEW_MODELS.get(sdk, "lazy"), **options)
    assert [(f.kind, f.subject) for f in report.findings if f.severity == "breaking"] == [
        ("tool_removed", "cancel_plan")
    ]
    [run] = read_trace("kept/before.jsonl").runs
    assert (run.first_input, run.outputs, run.llm_calls[0].tokens.input) == (
        cloud_agents.ASK,
        ["It is cancelled."],
        9,
    )
    assert [(call.args, bool(call.result)) for call in run.tool_calls] == [({"plan": "tea"}, True)]
    assert AWS["AWS_SECRET_ACCESS_KEY"] not in Path("kept/before.jsonl").read_text()
    sent = len(cloud.requests)
    if mode == "stream":
        played = foible("play", "kept/before.jsonl", "--", *agent)
        assert (played.returncode, len(cloud.requests)) == (0, sent), played.stdout + played.stderr
    else:
        to_lazy = {"model": "lazy", "target": cloud.origin, "out": "new.jsonl"}
        package.replay_trace("kept/before.jsonl", **to_lazy)
        assert package.diff_traces("kept/before.jsonl", "new.jsonl").exit_code() == 1


@pytest.mark.parametrize("sdk", ["converse", "mantle"])
def test_a_bearer_key_stays_set_and_reaches_bedrock(cloud, foible, monkeypatch, sdk):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    agent, key = cloud_agent(sdk), {"AWS_BEARER_TOKEN_BEDROCK": "ABSKmade-up"}
    result = foible("record", "-o", "t.jsonl", "--port", 0, "--target", cloud.origin, "--", *agent, env=key)
    assert read_trace("t.jsonl").runs[0].outputs == ["It is cancelled."], result.stderr
    assert {request.headers["authorization"] for request in cloud.requests} == {"Bearer ABSKmade-up"}


def test_mantle_is_recorded_and_signed_for_its_own_service(cloud, record, monkeypatch):
    session = record(cloud.origin, environ=AWS)
    for name, value in session.upstreams.variables(session.url).items():
        monkeypatch.setenv(name, value)
    assert cloud_agents.mantle_claude() == "It is cancelled."
    assert cloud.requests[0].path == "/anthropic/v1/messages"
    assert "/eu-west-1/bedrock-mantle/" in cloud.requests[0].headers["authorization"]


@pytest.mark.parametrize(
    ("profile", "origin"),
    [
        ("region = eu-north-1", "https://bedrock-runtime.eu-north-1.amazonaws.com"),
        (
            "region = us-west-2\nuse_fips_endpoint = true",
            "https://bedrock-runtime-fips.us-west-2.amazonaws.com",
        ),
        ("region = cn-north-1", "https://bedrock-runtime.cn-north-1.amazonaws.com.cn"),
        ("endpoint_url = http://127.0.0.1:9", "http://127.0.0.1:9"),
        (
            "services = s\n[services s]\nbedrock_runtime =\n  endpoint_url = http://127.0.0.1:8",
            "http://127.0.0.1:8",
        ),
        ("output = json", None),
    ],
)
def test_an_aws_profile_gives_the_address(monkeypatch, tmp_path, profile, origin):
    (tmp_path / "config").write_text(f"[profile work]\n{profile}\n")
    for name, value in (AWS | {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_PROFILE": "work"}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    if origin:
        assert endpoint_of(BEDROCK, package.Model("bedrock:m")).base_url == origin
    else:
        with pytest.raises(FoibleError, match="no AWS region"):
            endpoint_of(BEDROCK, package.Model("bedrock:m"))


def test_vertex_takes_its_token_and_projects_from_google_auth(monkeypatch):
    credentials = GoogleCredentials("made-up-token", quota_project_id="billed")
    monkeypatch.setattr("google.auth.default", lambda _: (credentials, "teas"))
    monkeypatch.setattr(vertex, "_default_project", vertex._default_project.__wrapped__)
    model = package.Model("vertex:gemini-2.5-pro")
    path = model.api.request(model.name, Question("Hi"))[0]
    assert path.startswith("/v1/projects/teas/")
    monkeypatch.setenv("GOOGLE_API_KEY", "for-the-gemini-api")
    signed = endpoint_of(VERTEX, model, path).sign("", b"")
    assert (signed["authorization"], signed["x-goog-user-project"]) == ("Bearer made-up-token", "billed")
    assert "x-goog-api-key" not in signed
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "given")
    assert endpoint_of(VERTEX, model, path).sign("", b"") == {"authorization": "Bearer given"}


def test_a_reply_that_is_made_in_the_background_leaves_no_verdict(cloud, record):
    session = record(cloud.origin)
    client = openai.OpenAI(base_url=f"{session.url}/v1", api_key="made-up")
    client.responses.create(model="old", input="Hi", background=True)
    assert [gap.blocks for gap in gaps_in(session.summary.left_out)] == [True]


def test_google_genai_keeps_a_vertex_project_from_the_environment(cloud, record, monkeypatch):
    session = record(cloud.origin)
    place = {"GOOGLE_CLOUD_PROJECT": "teas", "GOOGLE_CLOUD_LOCATION": "europe-west1"}
    for name, value in (session.upstreams.variables(session.url) | place).items():
        monkeypatch.setenv(name, value)
    with genai.Client(vertexai=True, credentials=GoogleCredentials("made-up")) as client:
        assert client.models.generate_content(model="old", contents="Hi").text == "It is cancelled."
    assert cloud.requests[0].path.startswith("/v1beta1/projects/teas/locations/europe-west1/publishers/")


@pytest.mark.parametrize("stream", [False, True])
def test_the_older_completions_are_recorded(cloud, record, stream):
    session = record(cloud.origin)
    client = openai.OpenAI(base_url=f"{session.url}/v1", api_key="made-up")
    response = client.completions.create(model="old", prompt="Hi", stream=stream)
    assert (
        "".join(each.choices[0].text for each in (response if stream else [response])) == "It is cancelled."
    )
    assert [(run.first_input, run.outputs) for run in session.runs().values()] == [
        ("Hi", ["It is cancelled."])
    ]


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("bedrock:us.amazon.nova-pro-v1:0", "/model/us.amazon.nova-pro-v1%3A0/converse"),
        (
            "vertex:gemini-2.5-pro",
            "/v1/projects/teas/locations/global/publishers/google/models/gemini-2.5-pro:generateContent",
        ),
        (
            "vertex:claude-haiku-4-5",
            "/v1/projects/teas/locations/global/publishers/anthropic/models/claude-haiku-4-5:rawPredict",
        ),
    ],
)
def test_each_cloud_is_a_model(cloud, monkeypatch, model, path):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "teas")
    with Session(package.Model(model, base_url=cloud.origin), "out.jsonl", source="test") as session:
        [answer] = session.ask([Prompt("Hi")])
    assert (answer.response, cloud.requests[0].raw_path) == ("It is cancelled.", path)


@pytest.mark.parametrize(
    ("path", "headers", "origin"),
    [
        (
            "/via/bedrock/model/m/converse",
            {"authorization": "AWS4-HMAC-SHA256 Credential=A/20260101/ap-south-1/bedrock/aws4_request"},
            "https://bedrock-runtime.ap-south-1.amazonaws.com",
        ),
        (
            "/via/bedrock/model/m/converse",
            {"authorization": "AWS4-HMAC-SHA256 Credential=A/20260101/evil.example#/"},
            "https://bedrock-runtime.eu-west-1.amazonaws.com",
        ),
        ("/via/mantle/openai/v1/responses", {}, "https://bedrock-mantle.eu-west-1.api.aws"),
        ("/via/mantle-claude/anthropic/v1/messages", {}, "https://bedrock-mantle.eu-west-1.api.aws"),
        (
            "/v1beta1/projects/p/locations/us-east5/interactions",
            {},
            "https://us-east5-aiplatform.googleapis.com",
        ),
        (
            "/via/vertex-claude/v1/projects/p/locations/us-east5/publishers/anthropic/models/m:rawPredict",
            {},
            "https://us-east5-aiplatform.googleapis.com",
        ),
        (
            "/via/vertex/.googleapis.com/v1/projects/p/locations/global/publishers/google/models/m:generateContent",
            {},
            "https://aiplatform.googleapis.com",
        ),
    ],
)
def test_a_request_is_addressed_to_its_region(path, headers, origin):
    address = parse_address(path)
    assert Upstreams(RecordOptions(), AWS, 1).url(address, api_for(path), headers) == origin + address.path


def test_without_botocore_a_signed_request_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    url = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse"
    with pytest.raises(FoibleError, match=r"foible\[bedrock\]"):
        Upstreams(RecordOptions(), AWS, 1).signed("POST", url, {"authorization": "AWS4-HMAC-SHA256"}, b"")


def test_a_reply_that_gemini_continues_is_one_run_with_one_reply(record):
    async def in_two_parts(request):
        is_rest = "continuationToken" in await request.json()
        stop = (
            {"finishReason": "STOP"}
            if is_rest
            else {"finishReason": "CONTINUATION", "continuationToken": "YQ=="}
        )
        content = {"role": "model", "parts": [{"text": "a time." if is_rest else "Once upon "}]}
        return web.json_response({"candidates": [{"content": content, **stop}]})

    session = record(in_two_parts)
    with genai.Client(api_key="made-up", http_options={"base_url": session.url}) as client:
        client.models.generate_content(model="m", contents="Tell a story.")
    assert [(len(run.llm_calls), run.outputs) for run in session.runs().values()] == [
        (2, ["Once upon a time."])
    ]
