"""Swap the model in a request and, for another vendor, its address and key."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from msgspec import Struct

from foible.errors import FoibleError
from foible.record.headers import without_credentials
from foible.record.options import RecordOptions
from foible.trace.redact import take_credentials
from foible.wire.api import Api
from foible.wire.vendors import target_url


class UpstreamRequest(Struct, gc=False):
    """A request on its way upstream."""

    url: str
    path: str
    headers: dict[str, str]
    body: bytes


class Rewriter:
    def __init__(self, model: str, options: RecordOptions, environ: Mapping[str, str]) -> None:
        self._model = model
        self._replace = options.replace
        self._target = options.model_target
        self._key = None
        if variable := options.model_key_variable:
            self._key = environ.get(variable, "").strip()
            if not (self._key and self._key.isprintable()):
                # Not named: people pass the key itself here by mistake.
                raise FoibleError(
                    "the variable named for the new model's key is not set to one.",
                    "Export the key in a variable, and give that variable's name.",
                )

    def applies_to(self, model: str | None) -> bool:
        if not (model and self._replace):
            return bool(model)
        return model == self._replace or fnmatchcase(model, self._replace)

    def rewrite(self, api: Api, request: UpstreamRequest, plain_body: bytes) -> UpstreamRequest:
        path, body = api.with_model(request.path, plain_body, self._model)
        url = api.with_model(request.url, b"{}", self._model)[0]
        headers = request.headers
        headers.pop("content-encoding", None)
        new_url = target_url(self._target, path) if self._target else url
        if self._key or urlsplit(new_url).netloc != urlsplit(url).netloc:
            new_url = take_credentials(new_url)[0]
            headers = without_credentials(headers)
        if self._key:
            used = next((name for name in api.vendor.key_headers.values() if name in request.headers), None)
            headers = api.vendor.sign(self._key, used) | headers
        return UpstreamRequest(new_url, path, headers, body)
