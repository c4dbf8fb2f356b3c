"""The variables that send each SDK through the proxy, and on to where it would have gone."""

from collections.abc import Iterator, Mapping

from foible.report import Unchecked
from foible.wire import vendors
from foible.wire.vendors import VENDORS, Vendor

KEEPS_THE_PROJECT = "/.googleapis.com"
"""google-genai forgets a project that it took from the environment, unless the base URL ends like this."""
_AZURE_SIGNS = ("AZURE_OPENAI_", "AZURE_API_", "OPENAI_API_VERSION")
_OUT_OF_REACH = {
    "AZURE_RESOURCE_NAME": "Vercel's Azure provider",
    "AZURE_OPENAI_API_INSTANCE_NAME": "LangChain's Azure client for JavaScript",
    "AZURE_OPENAI_BASE_PATH": "LangChain's Azure client for JavaScript",
    "ANTHROPIC_FOUNDRY_RESOURCE": "Anthropic's Foundry client",
    "ANTHROPIC_FOUNDRY_BASE_URL": "Anthropic's Foundry client",
    "GROQ_API_KEY": "Groq's own client",
    "MISTRAL_API_KEY": "Mistral's own client",
}
"""Variables that show a client which none of ours can redirect."""


def servers_in(environ: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """For each base-URL variable that is set: its route through the proxy, its name and its server.

    A vendor's variables share one route, unless they name different servers.
    """
    for vendor in VENDORS:
        first = vendor.configured_url(environ)
        for number, variable in enumerate(vendor.url_variables, 1):
            if url := vendor.configured_url({variable: environ.get(variable, "")}):
                yield vendor.name if url == first else f"{vendor.name}.{number}", variable, url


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
