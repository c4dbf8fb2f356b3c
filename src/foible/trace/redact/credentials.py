"""Find credentials by their shape, or by the shape of the field, parameter or variable that holds them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import unquote

HIDDEN = "[redacted]"
KEY_LENGTH = 8
"""No real key is shorter."""

_CREDENTIAL_PARAMETER = re.compile(
    # A short code is a country's or a coupon's, and a token that marks a page opens nothing.
    r"([?&](?![\w-]*(?:page|paging|pagination|next|continuation|sync|cursor)[-_]?token=)"
    r"(?:key|sig|jwt|pwd|auth(?:orization)?|code(?==[^&\s\"'#]{20})"
    r"|[\w-]*(?:(?:api|access)[-_]?key|-key|token|secret|passw(?:or)?d|signature|credential))=)"
    r"([^&\s\"'#\\]+)",
    re.I,
)
_KEY_PREFIXES = ("sk-", "gsk_", "xai-", "hf_", "AIza", "ya29.")
_SHAPE_SIGNS = (*_KEY_PREFIXES, "Bearer ", "://")
_CREDENTIAL_SHAPES = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, _KEY_PREFIXES))})[\w*.-]{{8,}}(?<!\.)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@\"'?:]*+(?::[^/\s@\"]*+)?(?<!/)(?=@)"
)
_ADDRESS = re.compile(r"[a-z][a-z\d+.-]{1,30}://")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# Each of these reads a name as lower-case words, joined by _.
_CREDENTIAL = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|passphrase|pwd|authorization|credentials?|cookie|connection_?string"
    r"|(?:^|_)(?:auth|pass|pat|jwt|dsn))(?![a-z])"
)
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])\S{16}")
_OPENS_NOTHING = re.compile(
    r"(?:cache|idempotency|partition|sort|primary|foreign|hash|range|routing|object|project|issue|gpg)_?key"
    r"|(?:page|paging|pagination|next|continuation|sync|cursor|stop|start|end|eos|bos|pad|max|per)_?token"
    r"|public|publishable|^(?:old)?pwd$"
    r"|(?<!access_key)_(?:id|name|file|path|dir|url|uri|endpoint|host|sock|type|mode|method|header|prefix|limit|count|usage"
    r"|env|var|arn|user|username|email|domain|provider|scope|version|format|algorithm|expiry|at)$"
)
_SURE_CREDENTIAL = re.compile(
    r"(?:api_?key|(?:secret|private|account|subscription)_(?:access_)?key|^authorization|connection_?string"
    r"|(?:access|auth|authorization|bearer|refresh|session)_?token|client_?secret)$"
)
_HOLDS_CREDENTIALS = re.compile(
    r"(?:^|_)(?:headers|auth|authentication|secrets|credentials?|cookies|env)(?:_|$)"
)
_DESCRIBES = frozenset({"type", "name", "domain", "content_type", "accept", "user_agent"})
_DECLARES_NAMES = ("properties", "$defs", "definitions")


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    """An error message or URL without the given keys, or anything else that looks like one."""
    for secret in secrets:
        if len(secret) >= KEY_LENGTH:
            text = text.replace(secret, HIDDEN)
        elif len(secret) >= 4:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
    # Looking for a plain string is many times faster than either pattern.
    if "=" in text:
        text = _CREDENTIAL_PARAMETER.sub(rf"\1{HIDDEN}", text)
    return _CREDENTIAL_SHAPES.sub(HIDDEN, text) if any(map(text.__contains__, _SHAPE_SIGNS)) else text


def take_credentials(path: str) -> tuple[str, list[str]]:
    """A path without the query parameters that hold credentials, and their values."""
    route, _, query = path.partition("?")
    kept, secrets = [], list[str]()
    for parameter in query.split("&") if query else ():
        name, _, value = parameter.partition("=")
        # In a model call's own URL, a code of any length is Azure's key.
        if name == "code" or _CREDENTIAL_PARAMETER.match(f"?{parameter}"):
            secrets += {value, unquote(value)}
        else:
            kept.append(parameter)
    return f"{route}?{'&'.join(kept)}" if kept else route, secrets


def scrub_setup(setup: Any, found: list[str] | None = None) -> Any:
    """A request's settings without their keys for third parties, such as a tool server or a search index.

    `found` gets the values that were surely credentials.
    """
    return _scrub_settings(setup, [] if found is None else found, "", within_credentials=False)


def _scrub_settings(value: Any, found: list[str], name: str, *, within_credentials: bool) -> Any:
    if type(value) is list:
        return [_scrub_settings(item, found, name, within_credentials=within_credentials) for item in value]
    if type(value) is dict:
        within = within_credentials or _holds_credentials(name)
        return {
            key: item
            if key in _DECLARES_NAMES and _declares_fields(item)
            else _scrub_settings(item, found, _name_of(key, value, within), within_credentials=within)
            for key, item in value.items()
        }
    if type(value) not in (str, int):
        return value
    text = str(value)
    if len(text) >= KEY_LENGTH and is_credential(name, text):
        found.append(text.removeprefix("Bearer "))
        return HIDDEN
    if type(value) is str and within_credentials and _words(name) not in _DESCRIBES:
        return HIDDEN
    if _ADDRESS.match(text):
        found += take_credentials(text)[1]
        return scrub(text)
    return value


def _name_of(key: str, fields: dict[str, Any], within_credentials: bool) -> str:
    """What the field would be called on its own."""
    if key == "value":
        return "secret" if within_credentials else str(fields.get("name") or fields.get("key") or key)
    # Away from an address, a bare `key` is a filter's or a pair's.
    is_a_name = "value" in fields or not (within_credentials or {"endpoint", "url"} & fields.keys())
    return "name" if key == "key" and is_a_name else key


def _declares_fields(value: Any) -> bool:
    """A schema names a password without holding one."""
    return type(value) is dict and all(type(item) in (dict, bool) for item in value.values())


def scrub_content(value: Any) -> Any:
    """What users and tools said, without what is surely a credential. There, a `token` may be a coin."""
    if type(value) is list:
        return [scrub_content(item) for item in value]
    if type(value) is not dict:
        return scrub(value) if type(value) is str else value
    return {
        key: HIDDEN
        if type(item) is str and len(item) >= KEY_LENGTH and _SURE_CREDENTIAL.search(_words(key))
        else scrub_setup({key: item})[key]
        if key == "headers" and "server_url" in value
        else scrub_content(item)
        for key, item in value.items()
    }


def is_credential(name: str, value: str = "") -> bool:
    """`x-goog-api-key` and `DB_PASSWORD` hold one, `prompt_cache_key` and `TOKEN_FILE` do not.

    The value decides between `TOKEN_STAGING` and `TOKEN_ENCODING`.
    """
    place = _credential_word(name)
    return place == "last" or (place == "earlier" and bool(_RANDOM.match(value.rpartition(" ")[2])))


@lru_cache(maxsize=4096)
def _credential_word(name: str) -> Literal["last", "earlier"] | None:
    words = _words(name)
    ends = [word.end() for word in _CREDENTIAL.finditer(words)]
    if not ends or _OPENS_NOTHING.search(words):
        return None
    return "last" if ends[-1] == len(words) else "earlier"


def _holds_credentials(name: str) -> bool:
    return bool(_HOLDS_CREDENTIALS.search(_words(name))) or is_credential(name)


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return "_".join(_WORD.findall(name[-200:])).lower()
