"""The addresses and credentials of AWS and Google, as botocore and google-auth find them."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foible.errors import FoibleError
from foible.trace.credentials import remember_secrets

BEARER_KEY = "AWS_BEARER_TOKEN_BEDROCK"
MADE_UP_KEY = "foible-no-key"
_SIGNS_OF_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ROLE_ARN", "AWS_CONTAINER_CREDENTIALS_")
_SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]+/\d{8}/([a-z0-9-]{1,40})/([a-z-]{1,40})/")
_OF_THE_OLD_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")
_INSTALL_BOTOCORE = "Install it with: pip install 'foible[bedrock]'."
_GOOGLE_TOKEN = "Or set GOOGLE_OAUTH_ACCESS_TOKEN to what gcloud auth print-access-token gives."


def has_aws_credentials(environ: Mapping[str, str]) -> bool:
    """As far as can be told without asking a server, which botocore would do."""
    is_named = any(value and name.startswith(_SIGNS_OF_CREDENTIALS) for name, value in environ.items())
    return is_named or Path("~/.aws").expanduser().is_dir()


def signing_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """boto3 sends no key to an http:// address. These have it sign, and the proxy puts the key back."""
    if not environ.get(BEARER_KEY):
        return {}
    folders = filter(None, [str(Path(__file__).with_name("botocore_data")), environ.get("AWS_DATA_PATH")])
    keys = () if has_aws_credentials(environ) else ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    return {"AWS_DATA_PATH": os.pathsep.join(folders), **dict.fromkeys(keys, MADE_UP_KEY)}


def is_signed(headers: Mapping[str, str]) -> bool:
    return headers.get("authorization", "").startswith("AWS4-")


def bedrock_origin(_path: str, headers: Mapping[str, str], environ: Mapping[str, str]) -> str:
    return _aws(environ).endpoint(_scope(headers)[0])


def mantle_origin(path: str, headers: Mapping[str, str], environ: Mapping[str, str]) -> str:
    """Bedrock's OpenAI and Anthropic APIs. OpenAI's client can also sign for the runtime's copy of them."""
    region, service = _scope(headers)
    if region and service == "bedrock":
        return bedrock_origin(path, headers, environ)
    return f"https://bedrock-mantle.{_aws(environ).required_region(region)}.api.aws"


def _scope(headers: Mapping[str, str]) -> tuple[str | None, str]:
    """The region and the service that a request is signed for."""
    signed = _SIGNED.match(headers.get("authorization", ""))
    return (signed[1], signed[2]) if signed else (None, "bedrock")


def _aws(environ: Mapping[str, str]) -> "Aws":
    return _cached_aws(frozenset(item for item in environ.items() if item[0].startswith("AWS_")))


@functools.lru_cache(maxsize=4)
def _cached_aws(variables: frozenset[tuple[str, str]]) -> "Aws":
    return Aws(dict(variables))


class Aws:
    """What an AWS SDK would find in this environment."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._endpoints: dict[str | None, str] = {}

    def required_region(self, signed_for: str | None) -> str:
        if not re.fullmatch(r"[a-z0-9-]+", region := signed_for or self._region() or ""):
            raise FoibleError(
                "no AWS region is set, so a request to Bedrock has no address.",
                "Export AWS_REGION, or an AWS_PROFILE that has a region, before foible starts.",
            )
        return region

    def endpoint(self, region: str | None) -> str:
        if region not in self._endpoints:
            self._endpoints[region] = self._find_endpoint(region).rstrip("/")
        return self._endpoints[region]

    def sign(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> dict[str, str]:
        """`headers`, with a new signature, or else the environment's key, in place of any that they have.

        A signature covers the host and the path, so a relay must sign anew.
        """
        kept = {name: value for name, value in headers.items() if name not in _OF_THE_OLD_SIGNATURE}
        if (key := self._environ.get(BEARER_KEY, "").strip()) and key.isprintable():
            return kept | {"authorization": f"Bearer {key}"}
        keys = self.keys()
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        covered = {name: value for name, value in kept.items() if name.startswith(("content-type", "x-amz"))}
        request, (region, service) = AWSRequest(method, url, covered, body), _scope(headers)
        # Only a server of the user's own is reached with no region.
        SigV4Auth(keys, service, region or self._region() or "us-east-1").add_auth(request)
        return kept | {name.lower(): value for name, value in request.headers.items()}

    def keys(self) -> Any:
        """Raises FoibleError unless it can sign."""
        if not self._session:
            remedy = f"{_INSTALL_BOTOCORE} Or use a key in {BEARER_KEY}."
            raise FoibleError("signing a request to Bedrock needs botocore.", remedy)
        if not (keys := self._ask(lambda: self._credentials and self._credentials.get_frozen_credentials())):
            raise FoibleError(
                "foible finds no AWS credentials to sign a request to Bedrock with.",
                "Export AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, before foible starts.",
            )
        remember_secrets(filter(None, [keys.secret_key, keys.token]))
        return keys

    def _region(self) -> str | None:
        named = self._environ.get("AWS_REGION") or self._environ.get("AWS_DEFAULT_REGION")
        return named or (self._session and self._ask(lambda: self._session.get_config_variable("region")))

    def _find_endpoint(self, region: str | None) -> str:
        environ, session = self._environ, self._session
        if not session:
            settings = ("AWS_PROFILE", "AWS_CONFIG_FILE", "AWS_USE_FIPS_ENDPOINT", "AWS_ENDPOINT_URL")
            if any(map(environ.get, settings)) or Path("~/.aws/config").expanduser().exists():
                raise FoibleError("reading your AWS settings needs botocore.", _INSTALL_BOTOCORE)
            return f"https://bedrock-runtime.{self.required_region(region)}.amazonaws.com"
        from botocore import UNSIGNED
        from botocore.config import Config
        from botocore.configprovider import ConfiguredEndpointProvider

        def find() -> Any:
            # The process's own variables may by now name the proxy.
            own = ConfiguredEndpointProvider(
                session.full_config, session.get_scoped_config(), "bedrock-runtime", environ
            )
            if not session.get_config_variable("ignore_configured_endpoint_urls") and (url := own.provide()):
                return url
            config = Config(signature_version=UNSIGNED, ignore_configured_endpoint_urls=True)  # type: ignore[call-arg]
            client = session.create_client("bedrock-runtime", self.required_region(region), config=config)
            return client.meta.endpoint_url

        return str(self._ask(find))

    def _ask(self, question: Any) -> Any:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return question()
        except (BotoCoreError, ClientError) as error:
            raise FoibleError(f"the AWS settings cannot be used: {error}") from None

    @functools.cached_property
    def _session(self) -> Any:
        try:
            from botocore.session import Session
        except ImportError:
            return None
        return Session(profile=self._environ.get("AWS_PROFILE") or None)

    @functools.cached_property
    def _credentials(self) -> Any:
        from botocore.credentials import EnvProvider

        return EnvProvider(self._environ).load() or self._session.get_credentials()


class Google:
    """The default credentials and their project. Raises FoibleError where there are none."""

    def __init__(self) -> None:
        try:
            import google.auth
            from google.auth.exceptions import GoogleAuthError
            from google.auth.transport.requests import Request
        except ImportError:
            remedy = f"Install it with: pip install 'foible[vertex]'. {_GOOGLE_TOKEN}"
            raise FoibleError("signing in to Vertex needs google-auth.", remedy) from None
        self._request, self._failure = Request(), GoogleAuthError
        scopes = ["https://www.googleapis.com/auth/cloud-platform"]
        self._credentials, self.project = self._ask(google.auth.default, scopes)

    def sign(self, url: str, _body: bytes) -> dict[str, str]:
        """A fresh token, and the project that is billed."""
        headers: dict[str, str] = {}
        self._ask(self._credentials.before_request, self._request, "POST", url, headers)
        remember_secrets([self._credentials.token])
        return headers

    def _ask(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except self._failure as error:
            cause = f"Google's credentials cannot be used: {error}"
            raise FoibleError(cause, f"Sign in with gcloud. {_GOOGLE_TOKEN}") from None
