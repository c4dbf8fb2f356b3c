"""Signs requests to Bedrock. A signature covers the host and the path, so a relay must sign anew."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from foible.errors import FoibleError
from foible.trace.redact import remember_secrets

BEARER_KEY = "AWS_BEARER_TOKEN_BEDROCK"
_SIGNS_OF_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
_SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]+/\d{8}/([a-z0-9-]{1,40})/")
_OF_THE_OLD_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


def has_credentials(environ: Mapping[str, str]) -> bool:
    """As far as can be told without asking a server."""
    return any(map(environ.get, _SIGNS_OF_CREDENTIALS)) or Path("~/.aws").expanduser().is_dir()


def without_bearer_key(environ: Mapping[str, str]) -> dict[str, str | None]:
    """boto3 sends no key to an http:// address. So it signs, and the proxy puts the key in its place."""
    if not environ.get(BEARER_KEY):
        return {}
    made_up = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "foible-no-key")
    return {BEARER_KEY: None, **({} if has_credentials(environ) else made_up)}


def is_signed(headers: Mapping[str, str]) -> bool:
    return headers.get("authorization", "").startswith("AWS4-")


def region_of(headers: Mapping[str, str], environ: Mapping[str, str]) -> str:
    """The one that the request is signed for, or else the environment's."""
    if signed := _SIGNED.match(headers.get("authorization", "")):
        return signed[1]
    named = environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION") or ""
    return named if re.fullmatch(r"[a-z0-9-]+", named) else "us-east-1"


class AwsSigner:
    """With the credentials that an AWS SDK would find in this environment."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def sign(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> dict[str, str]:
        """`headers`, with a new signature, or else the environment's key, in place of any that they have."""
        kept = {name: value for name, value in headers.items() if name not in _OF_THE_OLD_SIGNATURE}
        if (key := self._environ.get(BEARER_KEY, "").strip()) and key.isprintable():
            return kept | {"authorization": f"Bearer {key}"}
        keys = self._keys()
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        remember_secrets(filter(None, [keys.secret_key, keys.token]))
        covered = {
            name: value for name, value in kept.items() if name == "content-type" or name.startswith("x-amz")
        }
        request = AWSRequest(method, url, covered, body)
        SigV4Auth(keys, "bedrock", region_of(headers, self._environ)).add_auth(request)
        return kept | {name.lower(): value for name, value in request.headers.items()}

    def check(self) -> None:
        """Raises FoibleError unless it can sign."""
        self._keys()

    def _keys(self) -> Any:
        try:
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise FoibleError(
                "signing a request to Bedrock needs botocore.",
                "Install it with: pip install 'foible[bedrock]'. Or use a key in AWS_BEARER_TOKEN_BEDROCK.",
            ) from None
        try:
            keys = self._credentials and self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise FoibleError(f"the AWS credentials cannot be used: {error}") from None
        if not keys:
            raise FoibleError(
                "foible finds no AWS credentials to sign a request to Bedrock with.",
                "Export AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, before foible starts.",
            )
        return keys

    @cached_property
    def _credentials(self) -> Any:
        from botocore.credentials import EnvProvider
        from botocore.session import Session

        return (
            EnvProvider(self._environ).load()
            or Session(profile=self._environ.get("AWS_PROFILE")).get_credentials()
        )
