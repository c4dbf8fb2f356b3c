"""Where requests go, and with which model and key.

Options and the environment fix the servers; a request can name no other.
"""

import functools
import json
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from foible.data.json_values import load
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.record.options import RecordOptions, check_url
from foible.report import Unchecked
from foible.trace.credentials import is_credential, scrub_setup, take_credentials, without_credentials
from foible.wire import ASKED_THROUGH, is_replaced, split_model, vendors
from foible.wire.api import Api
from foible.wire.cloud import BEARER_KEY, Aws, is_signed, signing_variables
from foible.wire.openai_chat import OpenAiChat
from foible.wire.servers import servers_in
from foible.wire.vendors import LOOPBACK, VENDORS, VERTEX, Vendor, target_url

KEEPS_THE_PROJECT = "/.googleapis.com"
"""google-genai forgets a project that it took from the environment, unless the base URL ends like this."""
_AZURE_SIGNS = ("AZURE_OPENAI_", "AZURE_API_", "OPENAI_API_VERSION")
_OUT_OF_REACH = {
    "AZURE_RESOURCE_NAME": "Vercel's Azure provider",
    "AZURE_OPENAI_API_INSTANCE_NAME": "LangChain's Azure client for JavaScript",
    "AZURE_OPENAI_BASE_PATH": "LangChain's Azure client for JavaScript",
    "ANTHROPIC_FOUNDRY_RESOURCE": "Anthropic's Foundry client",
    "ANTHROPIC_FOUNDRY_BASE_URL": "Anthropic's Foundry client",
    "ANTHROPIC_AWS_WORKSPACE_ID": "Anthropic's AWS client",
    "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID": "Anthropic's Google Cloud client",
    "GROQ_API_KEY": "Groq's own client",
    "MISTRAL_API_KEY": "Mistral's own client",
}
"""Variables that show a client which none of ours can redirect."""


def variables_for(
    proxy_url: str, environ: Mapping[str, str], configured: Mapping[str, str], *, has_target: bool
) -> dict[str, str]:
    """`configured` has the user's own server for each route."""
    routes = {variable: route for route, variable, _ in servers_in(environ) if route in configured}
    variables: dict[str, str] = {}
    for vendor in VENDORS:
        if vendor.origin or vendor.regional or vendor.name in configured:
            for variable in _safe_to_set(vendor, environ):
                via = "" if has_target else f"/via/{routes.get(variable, vendor.name)}"
                variables[variable] = proxy_url + via + _base_path(vendor, configured)
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environ):
        exempt = environ.get("no_proxy") or environ.get("NO_PROXY")
        if exempt != "*":
            variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), f"127.0.0.1,{exempt or 'localhost'}")
    return variables


def _safe_to_set(vendor: Vendor, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Azure's clients read OpenAI's variables too, and some refuse to start if one is set."""
    if vendor is not vendors.OPENAI or not any(v and n.startswith(_AZURE_SIGNS) for n, v in environ.items()):
        return vendor.url_variables
    own = [variable for variable in vendor.url_variables if environ.get(variable)]
    uses_openai = any(map(environ.get, vendor.key_headers)) or not vendors.AZURE.configured_url(environ)
    return (*own, vendor.url_variables[0]) if own or uses_openai else ()


def _base_path(vendor: Vendor, configured: Mapping[str, str]) -> str:
    if vendor is vendors.VERTEX and vendor.name not in configured:
        return KEEPS_THE_PROJECT
    # Programs disagree on whether this one holds the version, so it keeps the user's form.
    has_version = vendor is vendors.OLLAMA_BASE and configured[vendor.name].endswith("/v1")
    return "/v1" if has_version else vendor.base_path


def clients_out_of_reach(environ: Mapping[str, str]) -> list[Unchecked]:
    """A call that never comes to the proxy leaves no sign but the variables of its client."""
    by_client = {client: variable for variable, client in _OUT_OF_REACH.items() if environ.get(variable)}
    return [
        Unchecked(
            "requests",
            f"{variable} is set, and calls through {client} go past the proxy unseen.",
            "If the application uses it, have it take its base URL from a variable that foible sets.",
        )
        for client, variable in by_client.items()
    ]


_VENDORS = {vendor.name: vendor for vendor in VENDORS}
_VIA = rf"(?:/via/((?:{'|'.join(_VENDORS)})(?:\.\d)?)(?=/))?"
_PREFIX = re.compile(f"{_VIA}(?:/run/([^/?]+)(?=/))?{_VIA}")


class Address(NamedTuple):
    """The parts of the path at which a request reached the proxy."""

    route: str | None
    """A vendor's name, with a number where its variables name several servers."""
    run: str | None
    path: str


def parse_address(raw_path: str) -> Address:
    prefix = _PREFIX.match(raw_path)
    assert prefix, "every part of the pattern is optional"
    path = raw_path[prefix.end() :]
    # Vercel's AI SDK reads Anthropic's variable too, but expects the version to be in it.
    if path == "/messages":
        path = "/v1/messages"
    path = path.removeprefix(KEEPS_THE_PROJECT)
    return Address(prefix[1] or prefix[3], prefix[2] and unquote(prefix[2]), path)


class Upstreams:
    def __init__(self, options: RecordOptions, environ: Mapping[str, str], port: int) -> None:
        self._target, self._player = options.target, options.player
        self._environ = dict(environ)
        self._signer = Aws(self._environ)
        self.configured: dict[str, str] = {}
        """By route, the server that the user's own base-URL variable names. Their key belongs there."""
        for route, variable, url in servers_in(environ):
            if not _is_at(url, port):
                if not options.target:
                    check_url(url, variable)
                self.configured[route] = url
        for target in filter(None, (options.target, options.model_target)):
            if _is_at(target, port):
                raise FoibleError(
                    f"the target is the proxy's own port, {port}.", f"Choose another {setting('port')}."
                )

    def as_meant(self, address: Address, headers: Mapping[str, str]) -> Address:
        """Node's Azure client prefers OPENAI_BASE_URL to its own endpoint, though only we have set it."""
        own = self._environ.get(vendors.OPENAI.url_variables[0])
        if (
            address.route in (None, "openai")
            and address.path.startswith("/v1/")
            and not own
            and vendors.is_from_azure_client(address.path, headers)
            and ("azure" in self.configured or not (self._target or "openai" in self.configured))
        ):
            has_version = "api-version=" in address.path
            return Address("azure", address.run, f"/openai{address.path[3 if has_version else 0 :]}")
        return address

    def url(self, address: Address, api: Api | None, headers: Mapping[str, str]) -> str:
        """Raises FoibleError for a vendor whose address is not known."""
        if self._target:
            return vendors.target_url(self._target, address.path)
        route = (
            address.route or vendors.likely_vendor(address.path, headers, api.vendor if api else None).name
        )
        vendor = _VENDORS[route.partition(".")[0]]
        if base_url := self.configured.get(route):
            return vendor.url(base_url, address.path)
        if not (origin := vendor.origin_for(address.path, headers, self._environ)):
            raise FoibleError(
                "Azure has no one address.",
                f"Export AZURE_OPENAI_ENDPOINT before foible starts, or give yours as {setting('target')}.",
            )
        return vendor.url(origin + vendor.base_path, address.path)

    def refusal(self, url: str, headers: Mapping[str, str]) -> str | None:
        """Why the request must not go to `url`."""
        if not (reason := vendors.misdirected(headers, url)):
            return None
        return (
            f"{reason} Export the base URL, such as OPENAI_BASE_URL, before foible starts, since the "
            f"application's own .env comes too late. Or give the right address as {setting('target')}."
        )

    def signed(self, method: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        """A server of the user's own may check no signature, so it gets the old one if none can be made."""
        try:
            return self._signer.sign(method, url, headers, body) if is_signed(headers) else headers
        except FoibleError:
            if vendors.is_vendors_own(url):
                raise
            return headers

    def variables(self, proxy_url: str) -> dict[str, str]:
        """To add to an environment. Where boto3 would refuse the proxy, it is left to go past."""
        variables = self._variables(proxy_url)
        if self._environ.get(BEARER_KEY):
            del variables[vendors.BEDROCK.url_variables[0]]
        return variables

    def for_a_command(self, proxy_url: str) -> dict[str, str]:
        """To add to the environment of a process that has yet to start."""
        return self._variables(proxy_url) | signing_variables(self._environ)

    def _variables(self, proxy_url: str) -> dict[str, str]:
        variables = variables_for(proxy_url, self._environ, self.configured, has_target=bool(self._target))
        return variables | (self._player.google_variables(proxy_url, self._environ) if self._player else {})


def _is_at(url: str, port: int) -> bool:
    try:
        parts = urlsplit(url)
        return parts.hostname in LOOPBACK and parts.port == port
    except ValueError:
        return False


_CHAT_COMPLETIONS = {"anthropic": "/v1", "gemini": "/v1beta/openai", "ollama": "/v1"}
"""Where these vendors also take OpenAI's Chat Completions."""


class UpstreamRequest(Struct, gc=False):
    """A request on its way upstream."""

    url: str
    path: str
    headers: dict[str, str]
    body: bytes
    with_keys: bytes | None = None
    """The body before keys were taken out of it. It is the one to record, or that would count as a change."""


class Rewriter:
    def __init__(self, model: str, options: RecordOptions, environ: Mapping[str, str]) -> None:
        self._prefix, self._model = split_model(model)
        self._options, self._environ = options, environ
        self._key = None
        if variable := options.model_key_variable:
            self._key = _key_in(environ, variable)
            if not self._key:
                # Not named: people pass the key itself here by mistake.
                raise FoibleError(
                    "the variable named for the new model's key is not set to one.",
                    "Export the key in a variable, and give that variable's name.",
                )

    def applies_to(self, model: str | None) -> bool:
        replace = self._options.replace
        return is_replaced(model, replace) if model and replace else bool(model)

    def rewrite(self, api: Api, request: UpstreamRequest, plain_body: bytes) -> UpstreamRequest:
        """FoibleError says that the model's vendor cannot take this request."""
        path, body = api.with_model(request.path, plain_body, self._model)
        new_url = url = api.with_model(request.url, b"{}", self._model)[0]
        headers, key, vendor = request.headers, self._key, self._other_vendor(api, request.path)
        headers.pop("content-encoding", None)
        if self._options.model_target:
            new_url = target_url(self._options.model_target, path)
        elif vendor:
            new_url, key = self._compatible_url(vendor, api), key or self._key_of(vendor)
        if (is_elsewhere := not vendors.is_same_server(new_url, url)) or key:
            new_url = take_credentials(new_url)[0]
            headers = {
                name: value
                for name, value in headers.items()
                if (_OF_THE_PROTOCOL.fullmatch(name) if is_elsewhere else not _names_the_sender(name))
            }
        if key:
            used = next((name for name in api.vendor.key_headers.values() if name in request.headers), None)
            headers = api.vendor.sign(key, used) | headers
        return UpstreamRequest(
            new_url, path, headers, _without_keys(api, body) if is_elsewhere else body, body
        )

    def _other_vendor(self, api: Api, path: str) -> Vendor | None:
        own = ASKED_THROUGH[self._prefix] if self._prefix else api
        on_mantle = own.vendor is vendors.BEDROCK and path.startswith(("/openai/v1/", "/anthropic/v1/"))
        on_vertex = own.vendor is VERTEX and vendors.likely_vendor(path, {}, None) is VERTEX
        return None if own.vendor is api.vendor or on_mantle or on_vertex else own.vendor

    def _compatible_url(self, vendor: Vendor, api: Api) -> str:
        model = f"{self._prefix}:{self._model}"
        if self._options.target:
            raise FoibleError(
                f"{model} is not from the agent's vendor, but {setting('target')} takes every request.",
                f"If that server has the model, write it without {self._prefix}:.",
            )
        if type(api) is not OpenAiChat or vendor.name not in _CHAT_COMPLETIONS:
            raise FoibleError(
                f"the agent's requests are in the format {api.name}, which foible cannot send to {model}.",
                f"Use a gateway that translates them, and write the name without {self._prefix}:. "
                "Or change the agent's SDK between two runs of foible record, and diff.",
            )
        base_url = vendor.base_url(self._environ)
        check_url(base_url, vendor.url_variables[0])
        return vendor.url(base_url, f"{_CHAT_COMPLETIONS[vendor.name]}/chat/completions")

    def _key_of(self, vendor: Vendor) -> str | None:
        key = next(filter(None, (_key_in(self._environ, name) for name in vendor.key_headers)), None)
        # Playback needs no key, and itself holds back a request that lacks one.
        if not key and vendor.sells_tokens and not self._options.player:
            raise FoibleError(
                f"{self._prefix}:{self._model} needs a key, and the agent's is for another vendor.",
                f"Set {next(iter(vendor.key_headers))}.",
            )
        return key


_OF_TOOLS = ("tools", "mcp_servers", "data_sources", "toolConfig")
"""The new model cannot use a hosted tool without that tool's key."""


def _without_keys(api: Api, body: bytes) -> bytes:
    """A gateway such as LiteLLM takes keys in the body."""
    whole = load(body)
    setup = {name: value for name, value in api.split(whole)[0].items() if name not in _OF_TOOLS}
    if (kept := without_credentials(setup, scrub_setup(setup))) == setup:
        return body
    return json.dumps({name: value for name, value in whole.items() if name not in setup} | kept).encode()


def _key_in(environ: Mapping[str, str], variable: str) -> str | None:
    key = environ.get(variable, "").strip()
    return key if key and key.isprintable() else None


_CREDENTIAL = re.compile("auth|key|token|secret|cookie|password|credential|jwt")
_OF_THE_PROTOCOL = re.compile(
    r"accept(?:-encoding)?|content-(?:type|length)|user-agent|x-stainless-[a-z-]+"
    r"|anthropic-(?:version|beta)|openai-beta|x-goog-api-client|x-amzn-bedrock-[a-z-]+"
)
"""Any other header may be a gateway's key, whatever it is called."""
_SHORTEST_SESSION = 12
"""A shorter cookie is a preference, such as a language."""
_ACCOUNT_HEADERS = {header for vendor in VENDORS for header in vendor.account_headers.values()}


def secrets_in(headers: Mapping[str, str]) -> list[str]:
    secrets = []
    for name, value in headers.items():
        if name == "cookie":
            cookies = (cookie.partition("=")[2].strip(' "') for cookie in value.split(";"))
            secrets += [cookie for cookie in cookies if len(cookie) >= _SHORTEST_SESSION]
        elif _may_hold_a_credential(name) and is_credential(name, value):
            scheme, _, token = value.rpartition(" ")
            secrets.append(token)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    secrets.append(b64decode(token).decode().partition(":")[2])
    return secrets


def _names_the_sender(header: str) -> bool:
    return _may_hold_a_credential(header) or header in _ACCOUNT_HEADERS


@functools.lru_cache(maxsize=512)
def _may_hold_a_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name)) and "idempotency" not in name
