"""A model behind an HTTP API: its address and key, one attempt at a request, and what it rejects."""

import os
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from dataclasses import replace
from enum import Flag, auto
from typing import Any, NamedTuple

import aiohttp
import msgspec
from yarl import URL

from foible.ask.backend import (
    Backend,
    Completion,
    RateLimited,
    TransientError,
    Unreachable,
    error_may_quote,
    error_text,
)
from foible.ask.model import Model
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.trace.credentials import clean_address, is_credential, keys_in_path, logins_in, remember_secrets
from foible.trace.events import LlmCall, Output
from foible.wire import APIS
from foible.wire.api import Api, Question
from foible.wire.cloud import BEARER_KEY, Aws, Google
from foible.wire.errors import Cause, cause_of, is_providers_trouble, requested_wait
from foible.wire.prices import Prices, price_list, unpriced
from foible.wire.reply import Reply, Usage
from foible.wire.vendors import Signer, Vendor, is_same_server, is_vendors_own, misdirected, outbound_proxy


def _cloud_signer(vendor: Vendor, base_url: str, *, is_needed: bool) -> Signer | None:
    """A server of the user's own gets no Google token, and may need no AWS signature."""
    try:
        if BEARER_KEY not in vendor.key_headers:
            return Google().sign if is_vendors_own(base_url) else None
        aws = Aws(os.environ)
        aws.keys()
    except FoibleError:
        if is_needed and is_vendors_own(base_url):
            raise
        return None
    return lambda url, body: aws.sign("POST", url, {"content-type": "application/json"}, body)


class Endpoint(NamedTuple):
    base_url: str
    sign: Signer
    key_variable: str
    secrets: tuple[str, ...]


def endpoint_of(vendor: Vendor, model: Model, path: str = "") -> Endpoint:
    """`path` is that of a request, which may name a region."""
    given = {vendor.url_variables[0]: model.base_url} if model.base_url else os.environ
    base_url = vendor.base_url(given, path)
    address = _checked(base_url)
    variable, key = _key_of(vendor, model)
    cloud = None
    # As in Google's SDK, a project's credentials come before a key that nobody named for it.
    is_second_choice = variable == "GOOGLE_API_KEY" and "/projects/" in path and not model.key_variable
    if vendor.regional and not model.anonymous and (not key or is_second_choice):
        cloud = _cloud_signer(vendor, base_url, is_needed=not key)
    if not key and address.scheme == "https" and str(address.origin()) == vendor.origin:
        raise FoibleError(
            f"{variable} is not set, and {address.host} needs a key.",
            f"Set it, or name another server with {vendor.url_variables[0]}.",
        )
    headers = vendor.sign(key, vendor.key_headers.get(variable)) if key and not cloud else {**vendor.headers}
    if address.user and "authorization" in headers:
        raise FoibleError(f"both the address and {variable} hold credentials.", "Remove one of them.")
    if reason := misdirected(headers, base_url):
        raise FoibleError(reason, f"Name the variable of that server's own key with {setting('key_env')}.")
    # They may hold a gateway's key, which is for the server that the SDK would ask.
    usual = vendor.configured_url(os.environ) or (model.key_variable and vendor.origin)
    is_elsewhere = usual and not is_same_server(usual, base_url)
    custom = {} if model.anonymous or is_elsewhere else vendor.custom_headers(os.environ)
    keys = [key, *logins_in(base_url), *keys_in_path(base_url)]
    secrets = (*keys, *custom.values())
    remember_secrets([*keys, *(v for n, v in custom.items() if is_credential(n, v))])

    def sign(url: str, body: bytes) -> dict[str, str]:
        return headers | (cloud(url, body) if cloud else {}) | custom

    return Endpoint(base_url, sign, variable, secrets)


def _key_of(vendor: Vendor, model: Model) -> tuple[str, str]:
    """The variable that holds the key, and the key or nothing."""
    if model.key_variable:
        return model.key_variable, key_in(model.key_variable)
    if model.anonymous:
        return f"the variable that {setting('key_env')}, or a swap's {setting('new_key_env')}, names", ""
    variable = next((name for name in vendor.key_headers if os.environ.get(name, "").strip()), None)
    return (variable, key_in(variable)) if variable else (next(iter(vendor.key_headers)), "")


def key_in(variable: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        # What was given may be the key itself, so it is not repeated.
        raise FoibleError(
            f"the variable that {setting('key_env')} names is not set.", "Give its name, not its value."
        )
    if not (key.isascii() and key.isprintable()):
        raise FoibleError(f"{variable} holds characters that no key has.", "Copy the key again.")
    return key


def _checked(base_url: str) -> URL:
    with suppress(ValueError):
        address = URL(base_url)
        if address.scheme in ("http", "https") and address.host:
            return address
    raise FoibleError(
        f"{clean_address(base_url)!r} is not a server's address.", "Start it with http:// or https://."
    )


_CONNECT_SECONDS = 10
_ERROR_BYTES = 2**16


class HttpClient:
    """Posts JSON to one server. Whatever goes wrong on the way is a TransientError."""

    def __init__(self, base_url: str, timeout: float, secrets: tuple[str, ...] = ()) -> None:
        self._base_url, self._timeout, self._secrets = base_url, timeout, secrets
        self._session: aiohttp.ClientSession | None = None

    @asynccontextmanager
    async def post(
        self, url: str | URL, body: bytes, headers: dict[str, str]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"content-type": "application/json", "user-agent": "foible"},
            timeout=aiohttp.ClientTimeout(total=self._timeout, sock_connect=_CONNECT_SECONDS),
            proxy=outbound_proxy(self._base_url),
        )
        try:
            # A redirect would carry the key to an address that the user did not name.
            async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Unreachable(self._shown(f"{self._base_url} cannot be reached: {error}")) from None
        except TimeoutError:
            raise TransientError(f"no answer within {self._timeout:g} s") from None
        except aiohttp.ClientError as error:
            # The text of a response error would list the request's headers.
            reason = error.message if isinstance(error, aiohttp.ClientResponseError) else error
            raise TransientError(self._shown(f"the connection broke: {reason}")) from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _shown(self, message: str) -> str:
        return error_text(clean_address(message), self._secrets)


def raise_if_transient(response: aiohttp.ClientResponse, body: str, message: str) -> None:
    cause = cause_of(response.status, response.headers, body)
    if cause in (Cause.RATE_LIMITED, Cause.OUTAGE):
        fault = RateLimited if cause is Cause.RATE_LIMITED else TransientError
        raise fault(message, wait=requested_wait(response.headers, body))


class Connection:
    def __init__(self, model: Model, vendor: Vendor, path: str, *, capped: bool) -> None:
        """`capped` says that a cost limit is in force, which cannot be kept without a price."""
        self._model = model
        self._endpoint = endpoint = endpoint_of(vendor, model, path)
        self.base_url = endpoint.base_url
        self._prices = Prices(price_list(model.price))
        self._http = HttpClient(endpoint.base_url, model.timeout, endpoint.secrets)
        self._has_answered = False
        is_priced = self._cost(Reply(usage=Usage(1, 1))) is not None
        if capped and not model.is_free and not is_priced:
            raise unpriced(model.name, model.label)

    async def post(
        self, api: Api, url: str, body: bytes, headers: dict[str, str] | None = None
    ) -> Completion:
        started = time.perf_counter()
        reply = await self._exchange(api, url, body, headers or {})
        self._has_answered |= reply.error is None
        call, *said = reply.events(
            self._model.name, (time.perf_counter() - started) * 1000, self._cost(reply)
        )
        assert isinstance(call, LlmCall)
        if not (reply.text or reply.calls) and reply.refusal:
            said = [Output(content=reply.refusal)]
        return Completion(call, said)

    async def close(self) -> None:
        await self._http.close()

    async def _exchange(self, api: Api, url: str, body: bytes, headers: dict[str, str]) -> Reply:
        headers = headers | self._endpoint.sign(url, body)
        # As it was signed: yarl would decode the colon in the name of a Bedrock model.
        address = URL(url, encoded=True) if "x-amz-date" in headers else url
        async with self._http.post(address, body, headers) as response:
            if not 200 <= response.status < 300:
                error_may_quote(body)
                return await self._turned_down(api, url, response)
            reader = api.reader()
            async for chunk in response.content.iter_any():
                reader.feed(chunk)
        reply = reader.finish()
        if reply.unreadable and not self._has_answered and response.content_type == "text/html":
            raise self._fatal(Cause.WRONG_ADDRESS, url, "a web page")
        if reply.error:
            error_may_quote(body)
        reply.error = self._clean(reply.error) if reply.error and not reply.refused else None
        if reply.error and is_providers_trouble(reply.error, ever_answered=self._has_answered):
            raise TransientError(reply.error)
        return reply

    async def _turned_down(self, api: Api, url: str, response: aiohttp.ClientResponse) -> Reply:
        body = b""
        while len(body) < _ERROR_BYTES and (chunk := await response.content.readany()):
            body += chunk
        text = body.decode(errors="replace")
        error = self._clean(api.read(body, response.status).error or "")
        cause = cause_of(response.status, response.headers, text)
        if cause is Cause.BLOCKED:
            return Reply(stop_reason="content_filter", refused=True)
        if cause is Cause.REJECTED or _needs_responses(api, error):
            return Reply(error=error)
        raise_if_transient(response, text, error)
        # With the key and the name shown to work, it is this one request that is forbidden or not found.
        if self._has_answered and response.status not in (401, 402) and cause is not Cause.OUT_OF_CREDIT:
            return Reply(error=error)
        raise self._fatal(cause, url, error)

    def _fatal(self, cause: Cause, url: str, answer: str) -> FoibleError:
        remedies = {
            Cause.WRONG_KEY: f"Check the API key in {self._endpoint.key_variable}, and what it may use.",
            Cause.WRONG_MODEL: f"Check the model name, {self._model.name}, and the address.",
            Cause.WRONG_ADDRESS: "Check the address: an OpenAI-compatible base URL usually ends in /v1.",
            Cause.OUT_OF_CREDIT: "The account is out of credit or quota.",
        }
        return FoibleError(f"{self._clean(clean_address(url))} answered with {answer}", remedies[cause])

    def _cost(self, reply: Reply) -> float | None:
        if self._model.is_free:
            return None
        return self._prices.cost(reply.usage, reply.model, self._model.name, url=self.base_url)

    def _clean(self, message: str) -> str:
        return error_text(message, self._endpoint.secrets)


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
    CHAT_COMPLETIONS = auto()


class ProviderBackend(Backend):
    def __init__(self, model: Model, *, capped: bool) -> None:
        self._model = model
        self._api = model.api
        path = self._api.request(model.name, Question(""))[0]
        self._connection = Connection(model, self._api.vendor, path, capped=capped)
        self._rejects = _Quirk.NONE

    async def complete(self, question: Question) -> Completion:
        quirks, temperature = self._rejects, question.temperature
        while True:
            if _Quirk.TEMPERATURE in quirks:
                temperature = None
            elif temperature and _Quirk.TEMPERATURE_OVER_ONE in quirks:
                temperature = min(temperature, 1.0)
            api = APIS["openai-responses"] if _Quirk.CHAT_COMPLETIONS in quirks else self._api
            url, body = self._request(api, question._replace(temperature=temperature), quirks)
            completion = await self._connection.post(api, url, msgspec.json.encode(body))
            completion.temperature = temperature
            if completion.call.error is None:
                # Only an answer proves the guess: an error can quote a prompt that is about temperature.
                self._rejects |= quirks
                return completion
            quirk = self._quirk_in(completion.call.error, temperature, body)
            if quirk in quirks:
                return completion
            quirks |= quirk

    def with_fields(self, fields: Mapping[str, Any]) -> Backend:
        other = copy(self)
        other._model = replace(self._model, extra={**fields, **self._model.extra})
        return other

    async def close(self) -> None:
        await self._connection.close()

    def _request(self, api: Api, question: Question, quirks: _Quirk) -> tuple[str, dict[str, Any]]:
        model = self._model
        path, body = api.request(model.name, question)
        if _Quirk.LIMIT_NAME in quirks:
            body = {_OTHER_LIMIT.get(name, name): value for name, value in body.items()}
        return self._url(path), merged(body, api.own_fields(model.extra))

    def _url(self, path: str) -> str:
        """Only OpenAI's SDK wants the API version in a base URL, but people give it to all."""
        vendor, base_url = self._api.vendor, self._connection.base_url
        if vendor.base_path and (not vendor.regional or base_url.endswith(vendor.base_path)):
            return vendor.url(base_url, path)
        given = _VERSION_AT_END.search(base_url)
        if version := given[1] if given else os.environ.get("GOOGLE_GENAI_API_VERSION"):
            path = path.replace("/v1beta/", f"/{'v1beta' if version == 'beta' else version}/", 1)
        return _VERSION_AT_END.sub("", base_url) + path

    def _quirk_in(self, error: str, temperature: float | None, body: dict[str, Any]) -> _Quirk:
        if _needs_responses(self._api, error):
            return _Quirk.CHAT_COMPLETIONS
        if temperature is not None and "temperature" in error.lower():
            return _Quirk.TEMPERATURE_OVER_ONE if temperature > 1 else _Quirk.TEMPERATURE
        names_limit = any(name in body and name in error for name in _OTHER_LIMIT)
        if self._model.provider == "openai" and names_limit and _NOT_ACCEPTED.search(error):
            return _Quirk.LIMIT_NAME
        return _Quirk.NONE


def _needs_responses(api: Api, error: str) -> bool:
    """OpenAI says so of some models, and of others once they have both tools and reasoning."""
    return api.name == "openai-chat" and "v1/responses" in error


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
