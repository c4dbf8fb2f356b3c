"""Provider formats, a module each, for the proxy and the model client alike."""

from foible.wire import anthropic, gemini, ollama, openai_chat, openai_responses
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
    )
}
ASKED_THROUGH: dict[str, Api] = {api.vendor.name: api for api in APIS.values() if api.is_asked}
"""By the prefix of a model's name, the API through which foible's own client asks it."""


def api_for(path: str) -> Api | None:
    """The API that a POST to this path calls. Vendors prefix paths, so only the ending counts."""
    route = path.partition("?")[0].rstrip("/")
    for api in APIS.values():
        if route.endswith(api.endings):
            return api
    return None
