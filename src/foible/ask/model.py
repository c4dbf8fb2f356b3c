"""Which model to ask, how, and within what limits."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from foible.errors import FoibleError
from foible.trace.credentials import clean_address
from foible.wire import ASKED_THROUGH
from foible.wire.vendors import Vendor, is_same_server, is_vendors_own, target_url

if TYPE_CHECKING:
    from foible.wire.api import Api
    from foible.wire.prices import Price

Pricing = tuple[float, float] | Mapping[str, "Price"]
"""US dollars for a million input and output tokens: of one model, or of several by name."""

MOST_AT_ONCE = 1024
_PROVIDERS = (*ASKED_THROUGH, "hf", "python", "cmd")


def key_follows(vendor: Vendor, target: str, base_url: str | None = None) -> bool:
    """Whether the target is the server that the vendor's key is meant for."""
    home = base_url or vendor.configured_url(os.environ) or vendor.origin
    return is_same_server(home, target) if home else is_vendors_own(target)


@dataclass(frozen=True)
class Model:
    """A model and the settings to ask it with."""

    spec: str | Callable[..., Any]
    """`openai:NAME`, `openai-responses:NAME`, `anthropic:NAME`, `gemini:NAME`, `ollama:NAME`, `bedrock:NAME`,
    `vertex:NAME`, `hf:ID_OR_FOLDER`, `python:module:function`, `cmd:COMMAND`, the address of an application,
    a name on an OpenAI-compatible server, or a function from prompt to text."""
    _: KW_ONLY
    system: str | None = None
    base_url: str | None = None
    key_variable: str | None = None
    """The environment variable that holds the key, in place of the vendor's own."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Fields merged into each request."""
    max_tokens: int | None = None
    concurrency: int = 8
    timeout: float = 300
    """Seconds for one attempt."""
    retries: int = 5
    price: Pricing | None = None
    max_cost: float | None = None
    """US dollars for everything in the trace."""
    request: dict[str, Any] = field(default_factory=dict)
    """For an application's address: the JSON to post, with {prompt} where the prompt goes."""
    answer_path: str | None = None
    """Where its response has the answer, such as data.0.text."""
    key_header: str | None = None
    """The header that takes its key, in place of Authorization."""
    anonymous: bool = False
    """Its server gets nothing from the vendor's own variables: no key, signature or header."""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise FoibleError(f"{self.spec!r} names no model.", "Write it like openai:gpt-4o-mini.")
        lowest = {"max_tokens": 1, "concurrency": 1, "timeout": 0.001, "retries": 0, "max_cost": 0}
        for setting, least in lowest.items():
            value = getattr(self, setting)
            if value is not None and not least <= value < math.inf:
                raise FoibleError(f"{setting} is {value}.", f"Give a number that is at least {least}.")
        if self.concurrency > MOST_AT_ONCE:
            raise FoibleError(f"concurrency is {self.concurrency}.", f"Give at most {MOST_AT_ONCE}.")
        if isinstance(self.price, tuple) and not all(0 <= dollars < math.inf for dollars in self.price):
            raise FoibleError(f"the price is {self.price}.", "Give two numbers that are at least 0.")

    @staticmethod
    def of(model: "str | Callable[..., Any] | Model") -> "Model":
        return model if isinstance(model, Model) else Model(model)

    @property
    def provider(self) -> str:
        return self._parts()[0].removesuffix("-responses")

    @property
    def api(self) -> "Api":
        """The one that it is asked through, if it is a vendor's."""
        return ASKED_THROUGH[self._parts()[0]].for_model(self.name)

    @property
    def name(self) -> str:
        """The provider's own model string."""
        return self._parts()[1]

    @property
    def label(self) -> str:
        """For a report or a file's name. It holds no login or key."""
        return clean_address(self.spec) if isinstance(self.spec, str) else f"python:{self.name}"

    @property
    def is_free(self) -> bool:
        """It is not paid for by the token."""
        return self.provider in ("hf", "ollama")

    @property
    def is_users_own(self) -> bool:
        """What it spends cannot be seen."""
        return self.provider in ("python", "cmd", "http")

    @property
    def has_server(self) -> bool:
        """It is asked at a `base_url`."""
        return self.provider in ASKED_THROUGH

    @property
    def unused(self) -> dict[str, Any]:
        """The server and key that it was given and cannot use. They are for the model that helps it."""
        server = None if self.has_server else self.base_url
        key = None if self.has_server or self.provider == "http" else self.key_variable
        return {name: value for name, value in (("base_url", server), ("key_variable", key)) if value}

    def sibling(self, spec: str) -> "Model":
        """Another model within the same limits. It shares the server of its provider, and what is unused."""
        other = Model(spec, concurrency=self.concurrency, timeout=self.timeout, retries=self.retries)
        if isinstance(self.price, Mapping) or other.name == self.name:
            other = replace(other, price=self.price)
        if other.provider == self.provider:
            other = replace(
                other, base_url=self.base_url, key_variable=self.key_variable, anonymous=self.anonymous
            )
        return replace(other, **self.unused) if other.has_server else other

    def moved_to(self, target: str, key_variable: str | None = None) -> "Model":
        """The model at another origin or base URL. Its key follows it only within one server."""
        if self.provider not in ASKED_THROUGH:
            return self
        if self.provider == "openai":
            target = target_url(target, "/v1/chat/").removesuffix("/chat/")
        if key_follows(self.api.vendor, target, self.base_url):
            return replace(self, base_url=target, key_variable=key_variable or self.key_variable)
        return replace(self, base_url=target, key_variable=key_variable, anonymous=True)

    def _parts(self) -> tuple[str, str]:
        if not isinstance(self.spec, str):
            owner = self.spec if hasattr(self.spec, "__qualname__") else type(self.spec)
            return "python", f"{owner.__module__}:{owner.__qualname__}"
        if self.spec.lower().startswith(("http://", "https://")):
            return "http", clean_address(self.spec)
        prefix, colon, name = self.spec.partition(":")
        return (prefix.lower(), name) if colon and prefix.lower() in _PROVIDERS else ("openai", self.spec)
