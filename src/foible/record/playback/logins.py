"""Made-up credentials, since SDKs do not start without any."""

import json
import os
import re
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import urljoin

from foible.errors import FoibleError
from foible.record.exchange import Exchange
from foible.record.net import Response
from foible.wire import APIS
from foible.wire.cloud import MADE_UP_KEY, Google, has_aws_credentials
from foible.wire.vendors import BEDROCK, VENDORS, is_vendors_own

TOKEN_PATH = "/foible-token"
TOKEN = Response(
    200, "application/json", json.dumps({"access_token": MADE_UP_KEY, "expires_in": 3600}).encode()
)
_PROJECT = re.compile(r"/projects/([^/]+)/locations/")


def made_up_keys(apis: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only for the vendors in use: an application may choose its provider by the keys that are set."""
    vendors = [APIS[api].vendor for api in apis] + [each for each in VENDORS if each.configured_url(environ)]
    if has_aws_credentials(environ):
        # A key would take the place of the signature, in calls that are asked live too.
        vendors = [vendor for vendor in vendors if vendor is not BEDROCK]
    return {
        next(iter(vendor.key_headers)): MADE_UP_KEY
        for vendor in vendors
        if vendor.key_headers and vendor.sells_tokens and not any(map(environ.get, vendor.key_headers))
    }


def lacks_key(exchange: Exchange) -> bool:
    """Whether a made-up key is on its way to a vendor. A server of the user's own may need none."""
    return MADE_UP_KEY in exchange.secrets and is_vendors_own(exchange.url)


def made_up_google_login(
    paths: Iterable[str], proxy_url: str, environ: Mapping[str, str], *, asks_live: bool, owner: object
) -> dict[str, str]:
    """The variables with which Vertex's SDKs get a token from the proxy, for as long as `owner` lives."""
    if not (project := _PROJECT.search(" ".join(paths))) or _has_google_login(environ, asks_live):
        return {}
    url = urljoin(proxy_url, TOKEN_PATH)
    account = {"type": "external_account", "audience": "foible", "subject_token_type": "foible"}
    with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
        json.dump({**account, "token_url": url, "credential_source": {"url": url}}, file)
    weakref.finalize(owner, os.unlink, file.name)
    return {
        "GOOGLE_APPLICATION_CREDENTIALS": file.name,
        "GOOGLE_CLOUD_PROJECT": environ.get("GOOGLE_CLOUD_PROJECT") or project[1],
    }


def _has_google_login(environ: Mapping[str, str], asks_live: bool) -> bool:
    """A server's own credentials are found only over the network, which plain playback does without."""
    gcloud = Path(environ.get("CLOUDSDK_CONFIG") or Path(environ.get("APPDATA") or "~/.config", "gcloud"))
    saved = gcloud.expanduser() / "application_default_credentials.json"
    if environ.get("GOOGLE_APPLICATION_CREDENTIALS") or saved.exists():
        return True
    try:
        return asks_live and bool(Google())
    except FoibleError:
        return False
