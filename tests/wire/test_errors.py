"""Whose fault an error is."""

import json
import zlib

import pytest

from foible.wire import APIS
from foible.wire.errors import Cause, cause_of, is_providers_trouble


def event(fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


def failed(code):
    error = {"code": code, "message": "It went wrong."}
    return event({"type": "response.failed", "response": {"status": "failed", "error": error}})


def exception(kind, message="It went wrong."):
    named = {b":message-type": b"exception", b":exception-type": kind.encode()}
    head = b"".join(bytes([len(n)]) + n + b"\7" + len(v).to_bytes(2) + v for n, v in named.items())
    body = head + json.dumps({"message": message}).encode()
    sizes = (len(body) + 16).to_bytes(4) + len(head).to_bytes(4)
    frame = sizes + zlib.crc32(sizes).to_bytes(4) + body
    return frame + zlib.crc32(frame).to_bytes(4)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "body",
    [
        b"<html>Sign in to the network</html>",
        b"",
        b'{"choices": [], "candidates": [], "usageMetadata": {}}',
        b'{"error": {"message": "Try later."}}',
        b'{"error": {"message": "Provider returned error", "code": 502}}',
        b'{"detail": "Try later."}',
    ],
)
def test_a_200_without_a_reply_is_the_providers_trouble(api, body):
    assert is_providers_trouble(APIS[api].read(body).error, ever_answered=True)


@pytest.mark.parametrize(
    ("api", "body", "is_trouble"),
    [
        ("openai-chat", b'{"choices": [{}]}', True),
        ("openai-responses", failed("server_error"), True),
        ("openai-responses", failed("vector_store_timeout"), True),
        ("openai-responses", failed("invalid_prompt"), False),
        ("openai-responses", failed("image_too_large"), False),
        ("openai-chat", event({"error": {"message": "No.", "code": "tool_use_failed"}}), False),
        ("openai-chat", event({"error": {"message": "No.", "code": 400}}), False),
        ("anthropic", event({"type": "error", "error": {"type": "api_error", "message": "No."}}), True),
        ("gemini", event({"error": {"code": 504, "status": "DEADLINE_EXCEEDED", "message": "No."}}), True),
        ("bedrock-converse", exception("internalServerException"), True),
        ("bedrock-anthropic", exception("modelTimeoutException"), True),
        ("bedrock-converse", exception("validationException"), False),
        (
            "bedrock-converse",
            exception("modelStreamErrorException", "Model produced invalid sequence"),
            False,
        ),
    ],
)
def test_an_error_in_a_stream_is_read_by_its_code(api, body, is_trouble):
    assert is_providers_trouble(APIS[api].read(body).error, ever_answered=True) is is_trouble


SPENT = "You exceeded your current quota."


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (429, f'{SPENT} "quotaId": "RequestsPerMinute", "retryDelay": "7s"', Cause.RATE_LIMITED),
        (429, f"{SPENT} Please retry in 7.2s.", Cause.RATE_LIMITED),
        (429, f'{SPENT} "quotaId": "RequestsPerDay", "retryDelay": "7s"', Cause.OUT_OF_CREDIT),
        (429, f'{SPENT} "code": "insufficient_quota"', Cause.OUT_OF_CREDIT),
        (400, "Budget has been exceeded! Current cost: 10.02, Max budget: 10.0", Cause.OUT_OF_CREDIT),
        (403, "Key limit exceeded", Cause.OUT_OF_CREDIT),
        (400, "max_tokens must be greater than thinking.budget_tokens", Cause.REJECTED),
        (400, "The provided model identifier is invalid.", Cause.WRONG_MODEL),
        (400, "Invocation of model ID m with on-demand throughput isn't supported.", Cause.WRONG_MODEL),
    ],
)
def test_the_cause_of_a_status(status, body, cause):
    assert cause_of(status, {}, body) is cause


@pytest.mark.parametrize(
    ("message", "is_trouble"),
    [
        ("The security token included in the request is expired", True),
        ("Signature expired: 20260101T000000Z is now earlier than 20260101T001000Z", True),
        ("Your API key was reported as leaked. Please use another API key.", True),
        ("You may not read this file.", False),
    ],
)
def test_credentials_that_lapse_midway_say_nothing_of_the_model(message, is_trouble):
    assert is_providers_trouble(f"HTTP 403: {message}", ever_answered=True) == is_trouble
