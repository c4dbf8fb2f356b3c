"""Signs requests to Bedrock and Vertex with the credentials that their own SDKs would find."""

import os
from typing import Any

from foible.errors import FoibleError
from foible.trace.redact import remember_secrets
from foible.wire.aws import AwsSigner
from foible.wire.vendors import BEDROCK, Signer, Vendor, is_vendors_own


def cloud_signer(vendor: Vendor, base_url: str) -> Signer | None:
    """A server of the user's own gets no Google token, and may need no AWS signature."""
    if vendor is not BEDROCK:
        return _google_signer() if is_vendors_own(base_url) else None
    signer = AwsSigner(os.environ)
    try:
        signer.check()
    except FoibleError:
        if is_vendors_own(base_url):
            raise
        return None
    return lambda url, body: signer.sign("POST", url, {"content-type": "application/json"}, body)


def _google_signer() -> Signer:
    remedy = "Or set GOOGLE_OAUTH_ACCESS_TOKEN to what gcloud auth print-access-token gives."
    try:
        import google.auth
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request
    except ImportError:
        raise FoibleError(
            "signing in to Vertex needs google-auth.",
            f"Install it with: pip install 'foible[vertex]'. {remedy}",
        ) from None
    found: list[Any] = []

    def sign(_url: str, _body: bytes) -> dict[str, str]:
        try:
            found[:] = found or google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
            if not found[0].valid:
                found[0].refresh(Request())
        except GoogleAuthError as error:
            raise FoibleError(
                f"Google's credentials cannot be used: {error}", f"Sign in with gcloud. {remedy}"
            ) from None
        remember_secrets([found[0].token])
        return {"authorization": f"Bearer {found[0].token}"}

    return sign
