"""A prompt to a model behind an HTTP API."""

import os
import re
from enum import Flag, auto
from typing import Any

import msgspec

from foible.ask.backend import Completion
from foible.ask.connection import Connection
from foible.ask.endpoint import endpoint_of
from foible.ask.model import Model
from foible.wire import ASKED_THROUGH
from foible.wire.question import Question

_VERSION_AT_END = re.compile(r"(?<!/)/(v\d\w*)$")
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NOT_ACCEPTED = re.compile(
    r"unsupported|not supported|unrecognized|unknown|unexpected|not permitted|extra", re.I
)


class _Quirk(Flag):
    """What a model rejects."""

    NONE = 0
    TEMPERATURE = auto()
    TEMPERATURE_OVER_ONE = auto()
    LIMIT_NAME = auto()


class ProviderBackend:
    def __init__(self, model: Model, *, capped: bool) -> None:
        self._model = model
        self._api = ASKED_THROUGH[model.provider].for_model(model.name)
        self._endpoint = endpoint_of(self._api.vendor, model, self._api.request(model.name, Question(""))[0])
        self._connection = Connection(model, self._endpoint, capped=capped)
        self._rejects = _Quirk.NONE

    async def complete(self, question: Question) -> Completion:
        quirks, temperature = self._rejects, question.temperature
        while True:
            if _Quirk.TEMPERATURE in quirks:
                temperature = None
            elif temperature and _Quirk.TEMPERATURE_OVER_ONE in quirks:
                temperature = min(temperature, 1.0)
            url, body = self._request(question._replace(temperature=temperature), quirks)
            completion = await self._connection.post(self._api, url, msgspec.json.encode(body))
            completion.temperature = temperature
            if completion.call.error is None:
                # Only an answer proves the guess: an error can quote a prompt that is about temperature.
                self._rejects |= quirks
                return completion
            quirk = self._quirk_in(completion.call.error, temperature, body)
            if quirk in quirks:
                return completion
            quirks |= quirk

    async def close(self) -> None:
        await self._connection.close()

    def _request(self, question: Question, quirks: _Quirk) -> tuple[str, dict[str, Any]]:
        model = self._model
        path, body = self._api.request(model.name, question)
        if _Quirk.LIMIT_NAME in quirks:
            body = {_OTHER_LIMIT.get(name, name): value for name, value in body.items()}
        return self._url(path), merged(body, model.extra)

    def _url(self, path: str) -> str:
        """Only OpenAI's SDK wants the API version in a base URL, but people give it to all."""
        vendor, base_url = self._api.vendor, self._endpoint.base_url
        if vendor.base_path and (not vendor.regional or base_url.endswith(vendor.base_path)):
            return vendor.url(base_url, path)
        given = _VERSION_AT_END.search(base_url)
        if version := given[1] if given else os.environ.get("GOOGLE_GENAI_API_VERSION"):
            path = path.replace("/v1beta/", f"/{'v1beta' if version == 'beta' else version}/", 1)
        return _VERSION_AT_END.sub("", base_url) + path

    def _quirk_in(self, error: str, temperature: float | None, body: dict[str, Any]) -> _Quirk:
        if temperature is not None and "temperature" in error.lower():
            return _Quirk.TEMPERATURE_OVER_ONE if temperature > 1 else _Quirk.TEMPERATURE
        names_limit = any(name in body and name in error for name in _OTHER_LIMIT)
        if self._model.provider == "openai" and names_limit and _NOT_ACCEPTED.search(error):
            return _Quirk.LIMIT_NAME
        return _Quirk.NONE


def merged(fields: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """A JSON merge patch: objects are merged, null removes a field, anything else replaces it."""
    result = dict(fields)
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict) and isinstance(result.get(name), dict):
            result[name] = merged(result[name], value)
        else:
            result[name] = value
    return result
