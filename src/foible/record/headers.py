"""Which headers cross the proxy, and what the others tell it."""

import functools
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress

from foible.trace.redact import is_credential
from foible.wire.vendors import VENDORS

_RUN_HEADERS = ("x-foible-run", "x-whatbroke-run")
_ONE_HOP = ("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade")
_NOT_FORWARDED = frozenset((*_ONE_HOP, *_RUN_HEADERS, "proxy-authorization"))
_CREDENTIAL = re.compile("auth|key|token|secret|cookie|password")
_SHORTEST_SESSION = 12
"""A shorter cookie is a preference, such as a language."""
_ACCOUNT_HEADERS = {header for vendor in VENDORS for header in vendor.account_headers.values()}
# Docker Desktop reaches the host's loopback under the last name, which no public DNS can claim.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\]|0\.0\.0\.0|host\.docker\.internal)(:\d+)?", re.I)


def is_from_a_web_page(headers: Mapping[str, str]) -> bool:
    """Browsers mark what pages send, and a page that points its own name at loopback sends that as Host."""
    if "origin" in headers or "sec-fetch-site" in headers:
        return True
    return not _LOCAL_HOST.fullmatch(headers.get("host", "localhost"))


def run_name(headers: Mapping[str, str]) -> str | None:
    name = next(filter(None, map(headers.get, _RUN_HEADERS)), "").strip()
    try:
        return name.encode("latin-1").decode() or None
    except UnicodeDecodeError:
        # Some clients send Latin-1.
        return name


def for_upstream(headers: Mapping[str, str]) -> dict[str, str]:
    forwarded = {name: value for name, value in headers.items() if name not in _NOT_FORWARDED}
    # Of the encodings that clients accept, gzip is the one that every Python can read.
    forwarded["accept-encoding"] = "gzip" if "gzip" in headers.get("accept-encoding", "") else "identity"
    return forwarded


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


def without_credentials(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        n: value for n, value in headers.items() if not (_may_hold_a_credential(n) or n in _ACCOUNT_HEADERS)
    }


def retries_taken(headers: Mapping[str, str]) -> int | None:
    """What the OpenAI and Anthropic SDKs say of each attempt. None from a client that does not say."""
    taken = headers.get("x-stainless-retry-count", "")
    return int(taken) if taken.isdecimal() and len(taken) < 9 else None


@functools.lru_cache(maxsize=512)
def _may_hold_a_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name)) and "idempotency" not in name
