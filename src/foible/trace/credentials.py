"""Keeps keys out of all that foible writes.

`Secrets` hides those whose values are known, and those that `keys_in` is sure of. `scrub` also takes what
only may be one, which suits an error. They change values, never serialised text, so that hiding a key cannot
break the syntax.
"""

import copy
import json
import os
import re
import threading
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote, quote_plus, unquote

import msgspec

from foible.data.files import MAX_RECORD
from foible.data.json_values import storable
from foible.trace.in_text import MARK, as_written
from foible.trace.tags import HIDDEN, tag_of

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
_LOGIN_OR_QUERY = re.compile(r"(://)(?:[^/\s?#]*@|[^/\s:]*:(?!\d+[/?#])\S*?@(?:[^/\s?#]*@)?)?([^\s?#]*)\S*")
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
    if any(map(text.__contains__, _SHAPE_SIGNS)):
        text = _CREDENTIAL_SHAPES.sub(HIDDEN, text)
    return Keys().learn(text).hide(text)


def clean_address(text: str) -> str:
    """Text as it may be shown or stored: each address in it without its login, query and fragment.

    So it also takes a model's name that may be an address, or that may hold one.
    """
    return scrub(_LOGIN_OR_QUERY.sub(r"\1\2", text))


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


def without_credentials(value: Any, scrubbed: Any) -> Any:
    """Settings without the fields in which `scrub_setup` has hidden a key."""
    if type(value) is list:
        return [without_credentials(*pair) for pair in zip(value, scrubbed, strict=True)]
    if type(value) is not dict:
        return value
    # A prompt may begin with an address.
    return {
        key: without_credentials(item, scrubbed[key])
        for key, item in value.items()
        if scrubbed[key] != HIDDEN and not (type(item) is str and item != scrubbed[key] and " " not in item)
    }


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


# Keys in any text

_SHORTEST_RUN, _LONGEST_LEAD = 16, 100
_OPENING = 300
"""Enough to tell a key by. The rest may be a whole image."""
_IN_A_KEY = bytes(b"k"[0] if re.match(rb"[\w.+/~%-]", bytes([n])) else b" "[0] for n in range(256))
_RUN = re.compile(b"k" * _SHORTEST_RUN + b"+")
"""Of the characters that keys are made of. To search a mask is many times faster than to search the text."""
_MAKERS_PREFIX = re.compile(
    r"(?:(?<![\w+-])|(?<=\\[nrt])|(?<=%[\dA-F]{2}))"
    r"(?:c?sk-|[sr]k_(?:live|test|prod)_|gsk_|xai-|hf_|pplx-|tvly-|nvapi-|r8_|fw_|pcsk_|lsv2_|ya29\.|SG\."
    r"|gh[pousr]_|github_pat_|glpat-|xox[abeoprs]-|xapp-|npm_|pypi-AgE|shpat_|dop_v1_|lin_api_|ntn_"
    r"|(?P<sure>AIza[\w-]{35}(?![\w+/-])|A[KS]IA[A-Z2-7]{16}(?![\w+/-])|eyJ[\w-]{8,200}+\.eyJ))",
    re.A,
)
_REST_OF_KEY = re.compile(r"[\w-]*+(?:\.[\w-]{6,}+)*+", re.A)
_STRETCH = re.compile(r"[A-Za-z\d]++")
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z](?![a-z]{2}))")
_AROUND_NAMES = " \t\"'`\\*"
_SCHEMES = ("bearer", "basic", "token")
_URL = re.compile(r"""://([^\s"'\\<>/?#]*+)([^\s"'\\<>?#,)]*+)""")
_PASSWORD_VARIABLE = re.compile(r"""PASSWORD=\\{0,8}+["']?([^\s"'\\]++)""")
_NO_PASSWORD = re.compile(r"[$%]\w*|[A-Za-z_.-]*|.*[<{(\[].*|\W*")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\]|(?<=\d)[→|])*+)")
_LINE_OF_KEY = re.compile(r"\\+[nrt]|([A-Za-z\d+/]++)")
_WORD_START = re.compile(rf"(?:(?<![A-Za-z\d])|(?<=\\[nrt])|(?<=%[\dA-F]{{2}}))(?=(\S{{{KEY_LENGTH}}}))")


def keys_in(text: str) -> Iterator[str]:
    """What is surely a key, by its maker's prefix or by where it stands. The text may be serialised JSON."""
    mask = _mask(text)
    for start, end in _runs(text, mask):
        if not _may_hold_a_key(opening := text[start : min(end, start + _OPENING)]):
            continue
        if made := _MAKERS_PREFIX.search(text, start, start + len(opening)):
            rest = next(_REST_OF_KEY.finditer(text, made.end()))
            if made["sure"] or looks_random(rest[0]):
                yield text[made.start() : rest.end()]
                continue
        if _leads_to_a_key(text, mask, start) and looks_random(word := text[start:end].rstrip(".")):
            yield word
    for url in _URL.finditer(text):
        host, path = url.groups()
        if _is_password(password := host.rpartition("@")[0].partition(":")[2]):
            yield password
        # Such an address is all that it takes to use the server.
        if (
            host.startswith(("mcp.", "hooks."))
            or path.endswith(("/mcp", "/sse", "/mcp/"))
            or text[max(0, url.start() - 40) : url.start()]
            .rstrip(f"https:{_AROUND_NAMES}")
            .endswith("server_url")
        ):
            yield from filter(looks_random, path.split("/"))
    yield from filter(_is_password, _PASSWORD_VARIABLE.findall(text))
    for body in _PRIVATE_KEY.findall(text):
        if any(map(looks_random, lines := _LINE_OF_KEY.findall(body))):
            yield from (line for line in lines if len(line) >= KEY_LENGTH and _CHANGE_OF_KIND.search(line))


def random_words(text: str) -> Iterator[str]:
    """Each may be a key that nothing around it marks as one."""
    return filter(looks_random, (text[start:end].rstrip(".") for start, end in _runs(text, _mask(text))))


def looks_random(word: str) -> bool:
    """Unlike `YOUR_API_KEY`, `sk-learn-tutorial-2024` and `settings.oauth2AccessToken`."""
    if len(word) < _SHORTEST_RUN or word.startswith("0x"):
        return False
    stretches = _STRETCH.findall(word[:_OPENING])
    changes = sum(len(_CHANGE_OF_KIND.findall(each)) for each in stretches if len(each) >= 4)
    return changes >= (3 if max(map(len, stretches), default=0) >= 20 and "." not in word else 5)


def keys_in_command(words: Sequence[str]) -> list[str]:
    """As in `--api-key KEY` and `--api-key=KEY`."""
    pairs = [pair for pair in pairwise(words) if pair[0].startswith("-")]
    pairs += [word.partition("=")[::2] for word in words]
    return [value for name, value in pairs if is_credential(name, value) and _is_distinctive(value)]


@lru_cache(maxsize=4096)
def _may_hold_a_key(word: str) -> bool:
    """Most long words are names, which a trace repeats on each line."""
    return len(_CHANGE_OF_KIND.findall(word)) >= 3 or bool(_MAKERS_PREFIX.search(word))


def _mask(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_IN_A_KEY)


def _runs(text: str, mask: bytes) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(mask):
        yield _after_escape(text, run.start()), run.end()


def _after_escape(text: str, start: int) -> int:
    if start and text[start - 1] == "\\":
        return start + (5 if text.startswith("u00", start) else text.startswith(("n", "r", "t"), start))
    return start


def _leads_to_a_key(text: str, mask: bytes, start: int) -> bool:
    first = max(0, start - _LONGEST_LEAD)
    lead = text[first:start].rstrip(_AROUND_NAMES)
    is_assigned = lead.endswith(("=", ":"))
    end = first + len(lead[:-1].rstrip(_AROUND_NAMES) if is_assigned else lead)
    begin = _after_escape(text, max(first, mask.rfind(b" ", first, end) + 1))
    name = text[begin:end]
    if not is_assigned:
        is_flag = name.startswith("--") and _names_a_key(name, is_in_query=False)
        return is_flag or (name.lower() in _SCHEMES and text[end:start] == " ")
    return _names_a_key(name, is_in_query=text.endswith(("?", "&", "&amp;", "u0026"), 0, begin))


@lru_cache(maxsize=4096)
def _names_a_key(name: str, *, is_in_query: bool) -> bool:
    """A record's `key` or `row_key` only names it."""
    if is_in_query and (name == "appid" or _CREDENTIAL_PARAMETER.match(f"?{name}=x")):
        return True
    if name.isupper():
        return _credential_word(name) is not None
    words = _words(name)
    is_sure = _SURE_CREDENTIAL.search(words) or words.endswith("access_key") or name.lower().endswith("-key")
    return _credential_word(name) == "last" and bool(is_sure or not words.endswith("key"))


def _is_password(word: str) -> bool:
    """Documentation has `password`, `${DB_PASSWORD}` or `<yours>` in its place."""
    return KEY_LENGTH <= len(word) <= _LONGEST_LEAD and (
        looks_random(word) or not _NO_PASSWORD.fullmatch(word)
    )


class Keys:
    """Those found so far. Each gets a tag wherever it is repeated, so that another key is still a change."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._lengths: dict[str, set[int]] = {}
        """By how the keys begin."""

    def __bool__(self) -> bool:
        return bool(self._keys)

    def learn(self, text: str) -> "Keys":
        for key in keys_in(text) if len(text) >= _SHORTEST_RUN else ():
            self._keys.add(key)
            self._lengths.setdefault(key[:KEY_LENGTH], set()).add(len(key))
        return self

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        end = 0
        for word in _WORD_START.finditer(text) if self else ():
            if (start := word.start()) >= end and (lengths := self._lengths.get(word[1])):
                fitting = [n for n in lengths if text[start : start + n] in self._keys]
                if fitting:
                    yield start, (end := min(len(text), start + max(fitting)))

    def hide(self, text: str) -> str:
        return as_written(text).replaced((*span, tag_of(text[slice(*span)])) for span in self.spans(text))


# Keys whose values are known

_Value = TypeVar("_Value")

_MOST_REMEMBERED = 64
_ESCAPES = 3
"""JSON in a tool's result, in a message, in a file."""
_BLOCK = 2**20
_PLACEHOLDER = re.compile(rf"(?!sk-)[A-Za-z_-]{{1,11}}|\d{{1,9}}|{re.escape(MARK)}.*")
"""Ordinary text could hold `not-needed` or `postgres`."""
_LOGIN = re.compile(r"://([^/\s@:]*+)(?::([^/\s]*))?@")
_KEY_IN_PATH = re.compile(r"^[sp]k-.{16}|^(?=.*\d)(?=.*[A-Za-z]).*[A-Za-z\d]{24}")
_encode = msgspec.json.Encoder(enc_hook=str).encode

_remembered: dict[str, None] = {}
"""Replaced whole, so that readers need no lock."""
_remembering = threading.Lock()


def remember_secrets(secrets: Iterable[str]) -> None:
    """Keep these out of everything that this process writes from now on."""
    global _remembered
    if new := [secret for secret in secrets if secret not in _remembered and _is_distinctive(secret)]:
        with _remembering:
            _remembered = dict.fromkeys([*_remembered, *new][-_MOST_REMEMBERED:])


def logins_in(address: str) -> list[str]:
    """The password in a URL, as it is typed and as it is sent."""
    login = _LOGIN.search(address) if "@" in address else None
    if not login:
        return []
    user, password = login[1], login[2] or ""
    pair = unquote(f"{user}:{password}").encode(errors="replace")
    return [unquote(password or user), password, b64encode(pair).decode()]


def keys_in_path(address: str) -> list[str]:
    """Some gateways take their key as a part of the base URL."""
    return list(filter(_KEY_IN_PATH.search, address.partition("?")[0].split("/")[3:]))


def without_keys(address: str) -> str:
    """It stays the same when a key or a login in it is renewed."""
    for key in keys_in_path(address):
        address = address.replace(key, "")
    return clean_address(address).rstrip("/")


class Secrets:
    """Reads the environment once. It also knows whatever is remembered later."""

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        values = [value for name, value in environ.items() if is_credential(name, value)]
        values += [login for value in environ.values() if ":" in value for login in _passwords_in(value)]
        self._own = set(filter(_is_distinctive, values))
        self._known: tuple[object, list[str], list[bytes]] = (None, [], [])
        self.found: Keys | None = None
        """Within a run, the keys that its text has held."""

    def for_run(self) -> "Secrets":
        """One that goes on hiding a key that it has once found in text."""
        if self.found is not None:
            return self
        self._spellings()
        own = copy.copy(self)
        own.found = Keys()
        return own

    @property
    def values(self) -> set[str]:
        return {*self._own, *_remembered}

    def keys(self, text: str) -> Keys:
        return (self.found if self.found is not None else Keys()).learn(text)

    def text(self, text: str) -> str:
        text = self.without_known(text)
        return self.keys(text).hide(text)

    def without_known(self, text: str) -> str:
        for spelling in self._spellings()[0]:
            if spelling in text:
                text = (
                    _without_number(text, spelling)
                    if spelling.isdecimal()
                    else text.replace(spelling, HIDDEN)
                )
        return text

    def value(self, value: _Value) -> _Value:
        """The same object if it holds no secret, or else a copy."""
        own = self.for_run()
        try:
            if not own.are_in_json(_encode(value)):
                return value
        except (ValueError, TypeError, OverflowError):
            own.keys(repr(value))
        hidden: _Value = own._hide(value)
        return hidden

    def are_in_json(self, data: bytes) -> bool:
        """Far quicker than a walk over the values, which is seldom needed."""
        has_keys = bool(self.keys(data.decode(errors="replace")))
        return has_keys or any(spelling in data for spelling in self._spellings()[1])

    def are_in_file(self, path: Path) -> bool:
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(MAX_RECORD), b"")
            return any(map(self.are_in_json, blocks))

    def _hide(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if type(value) in (list, tuple):
            return type(value)(map(self._hide, value))
        if isinstance(value, dict):
            return {self._hide(key): self._hide(item) for key, item in value.items()}
        if isinstance(value, msgspec.Struct):
            # A number that is a struct's own field is a count or a time.
            fields = msgspec.structs.asdict(value).items()
            return msgspec.structs.replace(
                value, **{n: self._hide(v) for n, v in fields if type(v) is not int}
            )
        return HIDDEN if type(value) is int and self.without_known(str(value)) != str(value) else value

    def _spellings(self) -> tuple[list[str], list[bytes]]:
        if self._known[0] is not (remembered := _remembered):
            spellings = {spelling for secret in (*self._own, *remembered) for spelling in _spell(secret)}
            # One secret may hold another.
            ordered = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
            self._known = remembered, ordered, [spelling.encode() for spelling in ordered]
        return self._known[1:]


def _without_number(text: str, digits: str) -> str:
    """JSON inside text, such as a call's arguments, must stay JSON."""
    if text.startswith(("{", "[")):
        text = re.sub(rf'(": ?){digits}(?=\s*[,}}])', rf'\1"{HIDDEN}"', text)
    return text.replace(digits, HIDDEN)


def _passwords_in(value: str) -> list[str]:
    """With no password, the user of `ssh://deployer01@host` is only a name."""
    logins = logins_in(value)
    return logins if logins and logins[1] else []


def _is_distinctive(secret: str) -> bool:
    return len(secret := secret.strip()) >= KEY_LENGTH and not _PLACEHOLDER.fullmatch(secret)


@lru_cache(maxsize=256)
def _spell(secret: str) -> frozenset[str]:
    """As it is, inside JSON text, in a URL and in HTML."""
    secret = storable(secret.strip())
    spellings = {secret, secret.replace("/", r"\/")}
    for _ in range(_ESCAPES):
        spellings |= {
            json.dumps(text, ensure_ascii=only_ascii)[1:-1]
            for text in spellings
            for only_ascii in (True, False)
        }
    in_url = {quote(secret, safe=""), quote(secret), quote_plus(secret)}
    in_url |= {re.sub("%..", lambda escape: escape[0].lower(), text) for text in in_url}
    in_html = secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return frozenset({*spellings, *in_url, in_html})
