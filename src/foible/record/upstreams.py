"""Where requests go. Options and the environment fix the servers; a request can name no other."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from foible.errors import FoibleError
from foible.record.options import RecordOptions, check_url
from foible.spelling import setting
from foible.wire import vendors
from foible.wire.api import Api
from foible.wire.http_proxy import LOOPBACK
from foible.wire.vendors import VENDORS, Vendor

_VENDORS = {vendor.name: vendor for vendor in VENDORS}
_VIA = f"(?:/via/({'|'.join(_VENDORS)})(?=/))?"
_PREFIX = re.compile(f"{_VIA}(?:/run/([^/?]+)(?=/))?{_VIA}")


class Address(NamedTuple):
    """The parts of the path at which a request reached the proxy."""

    vendor: Vendor | None
    run: str | None
    path: str


def parse_address(raw_path: str) -> Address:
    prefix = _PREFIX.match(raw_path)
    assert prefix, "every part of the pattern is optional"
    path = raw_path[prefix.end() :]
    # Vercel's AI SDK reads Anthropic's variable too, but expects the version to be in it.
    if path == "/messages":
        path = "/v1/messages"
    return Address(_VENDORS.get(prefix[1] or prefix[3]), prefix[2] and unquote(prefix[2]), path)


class Upstreams:
    def __init__(self, options: RecordOptions, environ: Mapping[str, str], port: int) -> None:
        self._target = options.target
        self._environ = dict(environ)
        self.configured: dict[str, str] = {}
        """By vendor, the server that the user's own base-URL variable names. Their key belongs there."""
        for vendor in VENDORS:
            url = vendor.configured_url(environ)
            if url and not _is_at(url, port):
                if not options.target:
                    check_url(url, vendor.url_variables[0])
                self.configured[vendor.name] = url
        for target in filter(None, (options.target, options.model_target)):
            if _is_at(target, port):
                raise FoibleError(
                    f"the target is the proxy's own port, {port}.", f"Choose another {setting('port')}."
                )

    def url(self, address: Address, api: Api | None, headers: Mapping[str, str]) -> str | None:
        """None for a vendor that has no address of its own, and was given none."""
        if self._target:
            return vendors.target_url(self._target, address.path)
        vendor = address.vendor or vendors.likely_vendor(address.path, headers, api.vendor if api else None)
        base_url = self.configured.get(vendor.name) or (vendor.origin and vendor.origin + vendor.base_path)
        return base_url and vendor.url(base_url, address.path)

    def variables(self, proxy_url: str) -> dict[str, str]:
        """The environment that sends each SDK through the proxy, and on to where it would have gone."""
        variables: dict[str, str] = {}
        for vendor in VENDORS:
            if vendor.origin or vendor.name in self.configured or (self._target and vendor is vendors.VERTEX):
                via = "" if self._target else f"/via/{vendor.name}"
                # Programs disagree on whether this one holds the version, so it keeps the user's form.
                has_version = vendor is vendors.OLLAMA_BASE and self.configured[vendor.name].endswith("/v1")
                path = "/v1" if has_version else vendor.base_path
                variables |= dict.fromkeys(vendor.url_variables, proxy_url + via + path)
        if any(name.lower() in ("http_proxy", "all_proxy") for name in self._environ):
            exempt = self._environ.get("no_proxy") or self._environ.get("NO_PROXY")
            if exempt != "*":
                variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), f"127.0.0.1,{exempt or 'localhost'}")
        return variables


def _is_at(url: str, port: int) -> bool:
    try:
        parts = urlsplit(url)
        return parts.hostname in LOOPBACK and parts.port == port
    except ValueError:
        return False
