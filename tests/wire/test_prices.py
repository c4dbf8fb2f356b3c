import json

import genai_prices
import pytest

from foible.errors import FoibleError
from foible.wire import APIS
from foible.wire.prices import Price, Prices, parse_price
from foible.wire.reply import Usage


@pytest.mark.parametrize("model", ["gpt-4o", "o3", "claude-haiku-4-5", "claude-sonnet-4-5", "gemini-2.5-pro"])
@pytest.mark.parametrize("scale", [1, 300])
def test_listed_prices_agree_with_the_library(model, scale):
    usage = Usage(1000 * scale, 70, 300 * scale, 200)
    counts = genai_prices.Usage(
        input_tokens=usage.input, output_tokens=70, cache_read_tokens=usage.cache_read, cache_write_tokens=200
    )
    assert Prices().cost(usage, model) == pytest.approx(
        float(genai_prices.calc_price(counts, model).total_price)
    )


def test_the_users_price_wins_under_either_name():
    prices = Prices(dict([parse_price("gpt-4o=$1, 2, 0.5")]))
    assert prices.cost(Usage(1_000_000, 1_000_000, 500_000), "gpt-4o-2024-08-06", "gpt-4o") == 2.75


def test_what_is_unknown_has_no_cost():
    assert Prices().cost(Usage(5, 5), "unheard-of") is None
    assert Prices({"*": Price(1, 1)}).cost(Usage(5, None), "any") is None


@pytest.mark.parametrize("text", ["1,2", "m=1", "m=-1,2", "m=nan,1", "m=a,b"])
def test_a_malformed_price_is_refused(text):
    with pytest.raises(FoibleError, match="is not a price"):
        parse_price(text)


def modality(name, tokens):
    return [{"modality": name, "tokenCount": tokens}]


CHAT = {"prompt_tokens": 1000, "completion_tokens": 1000}
AUDIO = {"prompt_tokens_details": {"audio_tokens": 900}, "completion_tokens_details": {"audio_tokens": 800}}
GEMINI = {"promptTokenCount": 100, "candidatesTokenCount": 1300}
FOR_AN_HOUR = {"cache_creation_input_tokens": 10**5, "cache_creation": {"ephemeral_1h_input_tokens": 10**5}}


@pytest.mark.parametrize(
    ("api", "model", "usage", "tier"),
    [
        ("openai-chat", "gpt-audio", CHAT | AUDIO, None),
        ("openai-chat", "gpt-5", CHAT, "priority"),
        ("openai-responses", "gpt-5", {"input_tokens": 1000, "output_tokens": 1000}, "flex"),
        ("anthropic", "claude-sonnet-4-5", {"input_tokens": 9, "output_tokens": 9} | FOR_AN_HOUR, None),
        ("gemini", "gemini-2.5-flash", GEMINI | {"toolUsePromptTokenCount": 50_000}, None),
        (
            "gemini",
            "gemini-2.5-flash-image",
            GEMINI | {"candidatesTokensDetails": modality("IMAGE", 1290)},
            None,
        ),
    ],
)
def test_every_count_of_a_response_is_priced_as_the_library_prices_it(api, model, usage, tier):
    provider, _, flavor = api.replace("gemini", "google").partition("-")
    body = {"type": "message", "choices": [{}], "output": [], "service_tier": tier, "model": model}
    body["usageMetadata" if api == "gemini" else "usage"] = usage
    counts = genai_prices.extract_usage(body, provider_id=provider, api_flavor=flavor or "default").usage
    wanted = genai_prices.calc_price(counts, model, price_context={"service_tier": tier} if tier else None)
    read = APIS[api].read(json.dumps(body).encode()).usage
    assert Prices().cost(read, model) == pytest.approx(float(wanted.total_price))
    assert Prices().cost(
        Usage(read.input, read.output, read.cache_read, read.cache_write), model
    ) != pytest.approx(float(wanted.total_price))


def test_a_gateways_name_for_cached_tokens_is_read():
    usage = {"prompt_tokens": 5010, "completion_tokens": 20, "cache_read_input_tokens": 5000}
    reply = APIS["openai-chat"].read(json.dumps({"choices": [{}], "usage": usage}).encode())
    assert Prices().cost(reply.usage, "claude-sonnet-4-5") == pytest.approx(0.00183)
