"""Provider formats, a module each, for the proxy and the model client alike."""

from foible.wire import (
    anthropic,
    bedrock_converse,
    bedrock_invoke,
    cohere,
    gemini,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_completions,
    openai_responses,
    vertex,
)
from foible.wire.api import Api

APIS: dict[str, Api] = {
    api.name: api
    for api in (
        openai_chat.OpenAiChat(),
        openai_responses.OpenAiResponses(),
        anthropic.Anthropic(),
        gemini.Gemini(),
        ollama.OllamaChat(),
        ollama.OllamaGenerate(),
        openai_completions.OpenAiCompletions(),
        gemini_interactions.GeminiInteractions(),
        vertex.VertexClaude(),
        bedrock_converse.BedrockConverse(),
        *bedrock_invoke.FORMATS,
        cohere.Cohere(),
    )
}
ASKED_THROUGH: dict[str, Api] = {
    api.vendor.name: api for api in (*APIS.values(), vertex.VertexGemini()) if api.is_asked
}
"""By the prefix of a model's name, the API through which foible's own client asks it."""


def api_for(path: str) -> Api | None:
    """The API that a POST to this path calls."""
    route = path.partition("?")[0].rstrip("/")
    for api in APIS.values():
        if api.takes(route):
            return api
    return None
