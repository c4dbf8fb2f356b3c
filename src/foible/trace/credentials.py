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
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

import msgspec

from foible.data.files import MAX_RECORD
from foible.data.json_values import storable
from foible.trace.events import Input, Request, RunStart
from foible.trace.in_text import MARK, replace_all, uncoloured
from foible.trace.keys import (
    CREDENTIAL_PARAMETER,
    KEY_LENGTH,
    SURE_CREDENTIAL,
    Keys,
    credential_word,
    snake_case,
)
from foible.trace.tags import HIDDEN, tag_of

_KEY_PREFIXES = ("sk-", "gsk_", "xai-", "hf_", "AIza", "ya29.")
_SHAPE_SIGNS = (*_KEY_PREFIXES, "Bearer ", "://")
_CREDENTIAL_SHAPES = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, _KEY_PREFIXES))})[\w*.-]{{8,}}(?<!\.)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@\"'?:]*+(?::[^/\s@\"]*+)?(?<!/)(?=@)"
)
_ADDRESS = re.compile(r"[a-z][a-z\d+.-]{1,30}://")
_LOGIN_OR_QUERY = re.compile(r"(://)(?:[^/\s?#]*@|[^/\s:]*:(?!\d+[/?#])\S*?@(?:[^/\s?#]*@)?)?([^\s?#]*)\S*")

_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])\S{16}")
# It reads a name as `snake_case` gives it.
_HOLDS_CREDENTIALS = re.compile(
    r"(?:^|_)(?:headers|auth|authentication|secrets|credentials?|cookies|env)(?:_|$)"
)
_DESCRIBES = frozenset({"type", "name", "domain", "content_type", "accept", "user_agent"})
_DECLARES_NAMES = ("properties", "$defs", "definitions")


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    """An error message or URL without the given keys, or anything else that looks like one."""
    for secret in secrets:
        if len(secret) >= KEY_LENGTH:
            text = replace_all(text, secret, HIDDEN)
        elif len(secret) >= 4:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
    # Looking for a plain string is many times faster than either pattern.
    if "=" in text:
        text = CREDENTIAL_PARAMETER.sub(rf"\1{HIDDEN}", text)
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
        if name == "code" or CREDENTIAL_PARAMETER.match(f"?{parameter}"):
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
    if type(value) is str and within_credentials and snake_case(name) not in _DESCRIBES:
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
        if type(item) is str and len(item) >= KEY_LENGTH and SURE_CREDENTIAL.search(snake_case(key))
        else scrub_setup({key: item})[key]
        if key == "headers" and "server_url" in value
        else scrub_content(item)
        for key, item in value.items()
    }


def is_credential(name: str, value: str = "") -> bool:
    """`x-goog-api-key` and `DB_PASSWORD` hold one, `prompt_cache_key` and `TOKEN_FILE` do not.

    The value decides between `TOKEN_STAGING` and `TOKEN_ENCODING`.
    """
    place = credential_word(name)
    return place == "last" or (place == "earlier" and bool(_RANDOM.match(value.rpartition(" ")[2])))


def keys_in_command(words: Sequence[str]) -> list[str]:
    """As in `--api-key KEY` and `--api-key=KEY`."""
    pairs = [pair for pair in pairwise(words) if pair[0].startswith("-")]
    pairs += [word.partition("=")[::2] for word in words]
    return [value for name, value in pairs if is_credential(name, value) and _is_distinctive(value)]


def _holds_credentials(name: str) -> bool:
    return bool(_HOLDS_CREDENTIALS.search(snake_case(name))) or is_credential(name)


# Keys whose values are known

_Value = TypeVar("_Value")

_MOST_REMEMBERED = 64
_ESCAPES = 3
"""JSON in a tool's result, in a message, in a file."""
_BLOCK = 2**16
"""The search makes several copies of what it reads, which are cheap while they fit the processor's cache."""
_BETWEEN_OBJECTS = re.compile(rb'\},(?=\{"\w)')
"""Inside a string, the quote would be escaped."""
_PLACEHOLDER = re.compile(rf"(?!sk-)[A-Za-z_-]{{1,11}}|\d{{1,9}}|{re.escape(MARK)}.*")
"""Ordinary text could hold `not-needed` or `postgres`."""
_LOGIN = re.compile(r"://([^/\s@:]*+)(?::([^/\s]*))?@")
_KEY_IN_PATH = re.compile(r"^[sp]k-.{16}|^(?=.*\d)(?=.*[A-Za-z]).*[A-Za-z\d]{24}")
_encode = msgspec.json.Encoder(enc_hook=str).encode

_SENT_KEY = "$(sent)"
"""Stands for any key that requests are sent with. Playback makes one up, so its value cannot give the tag."""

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
    """Reads the environment once. It also knows whatever is remembered later.

    Within a run, a value of the environment has the tag that a found key has. One that the application itself
    sends may differ between machines, so it has that of its variable, or none if requests are sent with it.
    """

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        self._own: dict[str, list[str]] = {}
        """Each with the variables that hold it."""
        for name, value in sorted(environ.items()):
            for secret in [*[value] * is_credential(name, value), *_passwords_in(value)]:
                if _is_distinctive(secret):
                    self._own.setdefault(storable(secret.strip()), []).append(f"${name}")
        self._known: tuple[object, dict[str, str]] = (None, {})
        self.found: Keys | None = None
        """Within a run, the keys that its text has held."""
        self.marks: dict[str, str] = {}
        """Within a run, what stands for each known value that it has held."""

    def for_run(self) -> "Secrets":
        """One that goes on hiding a key that it has once found in text."""
        if self.found is not None:
            return self
        self._spellings()
        own = copy.copy(self)
        own.found, own.marks = Keys(), {}
        return own

    def hear(self, said: Iterable[Any]) -> None:
        """Of a run's events in order, the first to hold a value settles its mark."""
        for each in said:
            is_applications = isinstance(each, RunStart | Input | Request | dict)
            for secret in self._held_in(each):
                if secret not in self.marks:
                    tag = tag_of(self._names_of(secret)[0 if is_applications else -1])
                    self.marks[secret] = HIDDEN if is_applications and secret in _remembered else tag

    def unmarked(self, text: str) -> str:
        """As it is hidden outside a run, where no value of the environment has its variable's tag."""
        variables = {tag_of(self._own[secret][0]) for secret in self.marks if secret in self._own}
        for tag in variables.intersection(self.marks.values()):
            text = text.replace(tag, HIDDEN)
        return text

    def marks_among(self, tags: Collection[str], value: Any) -> dict[str, str]:
        """Those of a recording's tags that stand for the values of the environment in `value`."""
        return {
            secret: tag
            for secret in self._held_in(value)
            for tag in map(tag_of, self._names_of(secret))
            if tag in tags
        }

    def all_marks(self) -> tuple[set[str], set[str]]:
        """The tags of the environment's values, and those of their variables."""
        return set(map(tag_of, [*self._own, _SENT_KEY])), {tag_of(names[0]) for names in self._own.values()}

    def _names_of(self, secret: str) -> list[str]:
        """What its tag may be made from. The last is for one that a tool or the model says first."""
        return (
            [*self._own[secret], secret] if secret in self._own and secret not in _remembered else [_SENT_KEY]
        )

    def _held_in(self, value: Any) -> list[str]:
        if not (self._own or _remembered):
            return []
        try:
            text = _encode(value).decode()
        except (ValueError, TypeError, OverflowError):
            text = repr(value)
        text, held = uncoloured(text).text, dict[str, None]()
        for spelling, secret in self._spellings().items():
            if spelling in text:
                text, held[secret] = text.replace(spelling, HIDDEN), None
        return list(held)

    @property
    def values(self) -> set[str]:
        return {*self._own, *_remembered}

    def keys(self, text: str) -> Keys:
        return (self.found if self.found is not None else Keys()).learn(text)

    def text(self, text: str) -> str:
        text = self.without_known(text)
        return self.keys(text).hide(text)

    def without_known(self, text: str) -> str:
        spellings = self._spellings()
        seen = uncoloured(text).text if spellings else text
        for spelling, secret in spellings.items():
            if spelling in seen:
                text = _quoting(text, spelling) if spelling.isdecimal() else text
                text = replace_all(text, spelling, self.marks.get(secret, HIDDEN))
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
        has_keys, start = bool(self.found), 0
        while start < len(data):
            end = cut.end() if (cut := _BETWEEN_OBJECTS.search(data, start + 2 * _BLOCK)) else len(data)
            text, start = data[start:end].decode(errors="replace"), end
            has_keys |= bool(self.keys(text)) or self._holds_known(text)
        return has_keys

    def _holds_known(self, text: str) -> bool:
        return bool(spellings := self._spellings()) and any(
            map(uncoloured(text).text.__contains__, spellings)
        )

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
        if type(value) is int and (hidden := self.without_known(str(value))) != str(value):
            return HIDDEN if HIDDEN in hidden else tag_of(value)
        return value

    def _spellings(self) -> dict[str, str]:
        """Each with its secret."""
        if self._known[0] is not (remembered := _remembered):
            secrets = {
                spelling: secret for secret in (*self._own, *remembered) for spelling in _spell(secret)
            }
            # One secret may hold another.
            self._known = remembered, dict(sorted(secrets.items(), key=lambda each: (-len(each[0]), each[0])))
        return self._known[1]


def _quoting(text: str, digits: str) -> str:
    """JSON inside text, such as a call's arguments, must stay JSON."""
    return re.sub(rf'(": ?)({digits})(?=\s*[,}}])', r'\1"\2"', text) if text.startswith(("{", "[")) else text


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
