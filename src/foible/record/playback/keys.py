"""Give a made-up key to an application that has none, since SDKs do not start without one."""

from collections.abc import Iterable, Mapping

from foible.record.exchange import Exchange
from foible.wire import APIS
from foible.wire.aws import has_credentials
from foible.wire.vendors import BEDROCK, VENDORS, is_vendors_own

_MADE_UP = "foible-no-key"


def made_up_keys(apis: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only for the vendors in use: an application may choose its provider by the keys that are set."""
    vendors = [APIS[api].vendor for api in apis] + [each for each in VENDORS if each.configured_url(environ)]
    if has_credentials(environ):
        # A key would take the place of the signature, in calls that are asked live too.
        vendors = [vendor for vendor in vendors if vendor is not BEDROCK]
    return {
        next(iter(vendor.key_headers)): _MADE_UP
        for vendor in vendors
        if vendor.key_headers and vendor.sells_tokens and not any(map(environ.get, vendor.key_headers))
    }


def lacks_key(exchange: Exchange) -> bool:
    """Whether a made-up key is on its way to a vendor. A server of the user's own may need none."""
    return _MADE_UP in exchange.secrets and is_vendors_own(exchange.url or "")
