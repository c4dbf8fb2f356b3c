"""Which servers requests go to, in a form that a baseline or a job to be resumed can hold."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from foible.trace.credentials import without_keys
from foible.wire.vendors import LOOPBACK, VENDORS

TARGET = "*"
_FIRST_PASSING_PORT = 32_768
"""From here on, the system hands ports out to whoever asks for any."""


def servers_in(environ: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """For each base-URL variable that is set: its route through the proxy, its name and its server.

    A vendor's variables share one route, unless they name different servers.
    """
    for vendor in VENDORS:
        first = vendor.configured_url(environ)
        for number, variable in enumerate(vendor.url_variables, 1):
            if url := vendor.configured_url({variable: environ.get(variable, "")}):
                yield vendor.name if url == first else f"{vendor.name}.{number}", variable, url


def servers_of(target: str | None, environ: Mapping[str, str], *, is_portable: bool = True) -> dict[str, str]:
    """A baseline is portable: it holds on other machines, where a local server is handed another port."""
    urls = {TARGET: target} if target else {route: url for route, _, url in servers_in(environ)}
    return {route: _digest(url, is_portable) for route, url in urls.items()}


def _digest(url: str, is_portable: bool) -> str:
    address = without_keys(url).removesuffix("/v1")
    with suppress(ValueError):
        parts = urlsplit(address)
        if is_portable and parts.hostname in LOOPBACK and (parts.port or 0) >= _FIRST_PASSING_PORT:
            address = f"loopback{parts.path}"
    return hashlib.sha256(address.encode(errors="replace")).hexdigest()[:12]
