"""The one door between what foible sees and what it writes.

`scrub` finds keys by their shape, `Secrets` hides those whose values are known, and a `Redactor` adds the
fields and patterns that a user chooses. They look in values, never in serialised text, so that escaping
cannot disguise a secret and hiding one cannot break the syntax around it.
"""

import copy
import json
import os
import re
import threading
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote, quote_plus, unquote

import msgspec

from foible.data.json_values import storable
from foible.data.patterns import BadPattern, UserPattern
from foible.errors import FoibleError
from foible.trace.events import Event
from foible.trace.in_text import (
    FieldsInText,
    KnownValues,
    Reader,
    as_written,
    has_escapes,
    normal_name,
    readers_of,
    unescaped,
)
from foible.trace.names import joined, scenario_name
from foible.trace.run import Run
from foible.trace.tool_errors import as_text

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
    return _CREDENTIAL_SHAPES.sub(HIDDEN, text) if any(map(text.__contains__, _SHAPE_SIGNS)) else text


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


_Value = TypeVar("_Value")

_MOST_REMEMBERED = 64
_ESCAPES = 3
"""JSON in a tool's result, in a message, in a file."""
_BLOCK = 2**20
_PLACEHOLDER = re.compile(r"(?!sk-)[A-Za-z_-]{1,11}|\d{1,9}|\[redacted.*")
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

    def __bool__(self) -> bool:
        return bool(self._own or _remembered)

    def text(self, text: str) -> str:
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
        return self._hide(value) if self.are_in(value) else value

    def are_in(self, value: Any) -> bool:
        if not self:
            return False
        try:
            return self.are_in_json(_encode(value))
        except (ValueError, TypeError, OverflowError):
            return True

    def are_in_json(self, data: bytes) -> bool:
        """Far quicker than a walk over the values, which is seldom needed."""
        return any(spelling in data for spelling in self._spellings()[1])

    def are_in_file(self, path: Path) -> bool:
        overlap = max(map(len, self._spellings()[1]), default=0)
        with path.open("rb") as file:
            tail = b""
            while overlap and (block := file.read(_BLOCK)):
                if self.are_in_json(tail + block):
                    return True
                tail = block[-overlap:]
        return False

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
        return HIDDEN if type(value) is int and self.text(str(value)) != str(value) else value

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


_FIELD_NAME = re.compile(r"[\w-]+")
OWN_PATTERN = "(?#foible)"
"""Opens a rule that foible made from values. It may be long, and no error may quote it."""
OWN_VALUES = "(?#values)"
"""Opens a rule that lists values, in JSON."""
_PLAIN_WORD = re.compile(r"[a-z_][A-Za-z_-]*")
_CONTENT = ("meta", "content", "text", "setup", "messages", "args", "result", "error", "path")
"""The fields of events that hold what users, tools and models said."""
_originals: ContextVar[dict[str, Any] | None] = ContextVar("originals", default=None)


class Redactor:
    """Each rule is a field's name, at any depth and in any spelling, or else a regular expression.

    A value becomes a tag with a short digest, so diff still sees when it changes. The digest is too
    short to single out the value: one guess in 4,096 fits any tag.
    """

    def __init__(self, rules: Iterable[str] = (), environ: Mapping[str, str] = os.environ) -> None:
        self.secrets = Secrets(environ)
        self._fields: set[str] = set()
        self._patterns: dict[str, UserPattern | re.Pattern[str]] = {}
        self._rules = tuple(rules)
        self._found: set[str] = set()
        """The patterns, and the fields in their normal form, that have hidden something."""
        self._cells: set[str] = set()
        """The values of the columns that the rules name."""
        for rule in self._rules:
            if rule.startswith(OWN_VALUES):
                self._cells.update(json.loads(rule.removeprefix(OWN_VALUES)))
                continue
            if _FIELD_NAME.fullmatch(rule):
                self._fields.add(normal_name(rule))
            # "Alice" or "4242-4242" may be a field, but is more likely the very text to hide.
            if _PLAIN_WORD.fullmatch(rule):
                continue
            try:
                self._patterns[rule] = (re.compile if rule.startswith(OWN_PATTERN) else UserPattern)(rule)
            except BadPattern as error:
                raise FoibleError(
                    f"{rule!r} is neither a field's name nor a regular expression: {error.reason}.",
                    r"Redact a field by its name, such as card_number, or text by a pattern, such as \d{16}.",
                ) from None
        self._in_text = FieldsInText(self._fields)
        self._known = KnownValues(self._cells)

    def __bool__(self) -> bool:
        """Whether there are rules."""
        return bool(self._fields or self._patterns)

    def hides(self, field: str) -> bool:
        return normal_name(field) in self._fields

    def unused(self) -> list[str]:
        fields = {rule: normal_name(rule) for rule in self._rules if _FIELD_NAME.fullmatch(rule)}
        return [rule for rule in self._rules if not {rule, fields.get(rule)} & self._found]

    def cells_in(self, row: Any, *, is_hidden: bool = False) -> Iterator[str]:
        """The values under the fields that it hides, at any depth."""
        if isinstance(row, dict):
            kept = () if is_hidden else _structure_of(row)
            for key, cell in row.items():
                if key not in kept and not _is_schema(cell):
                    yield from self.cells_in(cell, is_hidden=is_hidden or self.hides(str(key)))
        elif isinstance(row, list):
            for cell in row:
                yield from self.cells_in(cell, is_hidden=is_hidden)
        elif is_hidden and row is not None and not _TAG.search(text := as_text(row).strip()):
            yield text

    def knowing(self, cells: Iterable[str]) -> "Redactor":
        """One that also hides these in all text."""
        if not (new := set(cells) - self._cells):
            return self
        wider = copy.copy(self)
        wider._cells = self._cells | new
        wider._known = KnownValues(wider._cells)
        return wider

    def check_name(
        self,
        name: str,
        file: Path | None = None,
        line: int | None = None,
        *,
        of: str = "a scenario",
        remedy: str = "Give it another name.",
    ) -> None:
        """A name is stored and shown as it is, since two tags can be equal."""
        if self and self.text(name) != name:
            raise FoibleError(
                f"{of}'s name holds a value that is redacted, and names are never hidden.",
                remedy,
                file=file,
                line=line,
            )

    @contextmanager
    def remembering(self, found: dict[str, Any]) -> Iterator[None]:
        """Note in `found` the value that each tag made in this block stands for."""
        token = _originals.set(found)
        try:
            yield
        finally:
            _originals.reset(token)

    def runs(self, runs: Iterable[Run]) -> list[Run]:
        """Redacted copies. A value in one row's column is hidden in all the rows."""
        runs = list(runs)
        redactor = self.knowing(cell for run in runs for cell in self._cells_of(run))
        copies = list(map(redactor.run, runs))
        # Two tags can be equal, which must not make two scenarios one.
        olds: dict[str, dict[str, int]] = {}
        renamed = [
            (run.scenario, new) for run, new in zip(runs, copies, strict=True) if new.scenario != run.scenario
        ]
        for old, new in sorted(renamed, key=lambda pair: pair[0]):
            alike = olds.setdefault(new.scenario, {})
            if (number := alike.setdefault(old, len(alike) + 1)) > 1:
                _rename(new, f"{new.scenario}-{number}")
        return copies

    def run(self, run: Run) -> Run:
        """A redacted copy, or the run itself where there is nothing to hide."""
        new, redactor = run, self.knowing(self._cells_of(run))
        if self:
            meta, error = redactor.value([run.meta, run.error])
            new = msgspec.structs.replace(run, meta=meta, events=redactor.events(run.events), error=error)
        new = self.secrets.value(new)
        if new is not run:
            _rename(new, redactor._name_of(run, new))
        return new

    def _cells_of(self, run: Run) -> Iterable[str]:
        """A table of answers keeps its columns in the meta itself."""
        is_answer = run.meta.get("source") in ("parity", "explore")
        return self.cells_in(run.meta if is_answer else run.meta.get("columns")) if self._fields else ()

    def _name_of(self, old: Run, new: Run) -> str:
        """A name made from the first message, or from the columns, would give away what they held."""
        sources = [(old.first_input or "", new.first_input or "")]
        if type(columns := old.meta.get("columns")) is dict and type(new.meta.get("columns")) is dict:
            sources.append((joined(columns), joined(new.meta["columns"])))
        for was, now in sources:
            if was != now and old.scenario.startswith(name := scenario_name(was)):
                return scenario_name(now) + old.scenario.removeprefix(name)
        return _without(new.scenario, self._known.spans) if self._cells else new.scenario

    def events(self, events: Iterable[Event]) -> list[Event]:
        """Redacted copies, or the events themselves where there is nothing to hide."""
        events = list(events)
        if self:
            events = [
                msgspec.structs.replace(
                    event,
                    **{name: self.value(getattr(event, name)) for name in _CONTENT if hasattr(event, name)},
                )
                for event in events
            ]
        return self.secrets.value(events)

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in self._under_headings(value, value[:1], 1)]
        if isinstance(value, dict):
            kept, value = _structure_of(value), self._named_apart(value)
            return {
                self._match(str(key)): item if key in kept else self._field(str(key), item)
                for key, item in value.items()
            }
        if type(value) in (int, float) and (hidden := self._match(str(value))) != str(value):
            return HIDDEN if HIDDEN in hidden else _tag(value)
        return value

    def text(self, text: str) -> str:
        if self and text.lstrip().startswith(("{", "[")):
            try:
                parsed = msgspec.json.decode(text)
            except (ValueError, RecursionError):
                pass
            else:
                redacted = self.value(parsed)
                return self._match(text if redacted == parsed else as_text(redacted))
        return self._match(self._fields_in(text) if self._fields else text)

    def _fields_in(self, text: str) -> str:
        # As it is written first: there, an escaped space or comma does not end a value.
        for read in (as_written, unescaped):
            reading = read(text)
            for find in self._in_text.finders_for(reading.text):
                pieces = []
                for name, start, end, value, form in find(reading.text):
                    self._found.add(normal_name(name))
                    pieces.append((start, end, form.format(_tag(value))))
                if pieces:
                    reading = read(text := reading.replaced(pieces))
            if not has_escapes(text):
                break
        return text

    def _field(self, key: str, value: Any) -> Any:
        if self.hides(key) and value is not None and not _is_schema(value):
            self._found.add(normal_name(key))
            return _tag(value)
        return self.value(value)

    def _named_apart(self, fields: dict[str, Any]) -> dict[str, Any]:
        """As in `{"name": "pin", "value": 1}` and `{"columns": ["pin"], "rows": [[1]]}`."""
        if "value" in fields and (name := self._named_in(fields)):
            return fields | {"value": self._field(name, fields["value"])}
        if sum(type(item) is list for item in fields.values()) < 2:
            return fields
        return {key: self._under_headings(item, fields.values(), 0) for key, item in fields.items()}

    def _named_in(self, heading: Any) -> str | None:
        names = map(heading.get, ("name", "key", "field", "label")) if type(heading) is dict else [heading]
        return next((name for name in names if type(name) is str and self.hides(name)), None)

    def _under_headings(self, rows: Any, headings: Iterable[Any], first: int) -> Any:
        """A list of rows, without the cells from row `first` on that one of these lists names."""
        if not (self._fields and type(rows) is list and rows and all(type(row) is list for row in rows)):
            return rows
        lists = (each for each in headings if type(each) is list)
        names = {n: name for each in lists for n, name in enumerate(map(self._named_in, each)) if name}
        rows = rows[:first] + [
            [self._field(names[n], cell) if n in names else cell for n, cell in enumerate(row)]
            for row in rows[first:]
        ]
        # They may be pairs of a name and a value.
        return [
            [row[0], self._field(name, row[1])] if len(row) == 2 and (name := self._named_in(row[0])) else row
            for row in rows
        ]

    def _match(self, text: str) -> str:
        """Tags are left as they are, whatever later patterns would find in them."""
        text = self.secrets.text(text)
        return _without(text, self._spans) if self._patterns or self._cells else text

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Those that overlap are joined, so that hiding one leaves no rest of another."""
        spans = list(self._known.spans(text)) if self._cells else []
        for rule, pattern in self._patterns.items():
            find = pattern.matches if isinstance(pattern, UserPattern) else pattern.finditer
            if found := [(match.start(), match.end()) for match in find(text) if match[0]]:
                self._found.add(rule)
                spans += found
        whole: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if whole and start < whole[-1][1]:
                start, end = whole[-1][0], max(end, whole.pop()[1])
            whole.append((start, end))
        return whole


def _rename(run: Run, scenario: str) -> None:
    run.id, run.scenario = run.id.replace(run.scenario, scenario), scenario


def _without(
    text: str, find: Callable[[str], Iterable[tuple[int, int]]], readers: Sequence[Reader] | None = None
) -> str:
    """A value has one tag, however it is escaped."""
    pieces = _TAG.split(text)
    for n in range(0, len(pieces), 2):
        read, *others = readers or readers_of(pieces[n])
        reading = read(pieces[n])
        piece = reading.replaced(
            (start, end, _tag(reading.text[start:end])) for start, end in find(reading.text)
        )
        pieces[n] = _without(piece, find, others) if others else piece
    return "".join(pieces)


_TAG = re.compile(r"(\[redacted(?::[0-9a-f]{3})?\])")
_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


def is_redacted(value: Any) -> bool:
    """Whether a user's rule has hidden something in it. A hidden key does not count."""
    return "[redacted:" in as_text(value)


def tags_in(value: Any) -> set[str]:
    """The marks that stand for what was hidden."""
    return set(_TAG.findall(as_text(value)))


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and ("$ref" in value or "anyOf" in value or _has_type(value))


def _has_type(value: dict[str, Any]) -> bool:
    """A tool's schema describes a field without holding its value."""
    kind = None if "value" in value else value.get("type")
    kinds = kind if isinstance(kind, list) and kind else [kind]
    return all(isinstance(kind, str) and kind.lower() in _SCHEMA_TYPES for kind in kinds)


def _structure_of(value: dict[str, Any]) -> tuple[str, ...]:
    """What readers rely on: a run's format and origin, and the name of a tool, which is no person's."""
    if "foible" in value:
        return ("foible", "source", "role", "settings", "servers", "asked", "replaces", "replay_of")
    is_call = value.get("type") in ("tool_use", "function_call") or value.keys() == {"name", "arguments"}
    schema = value.get("parameters") or value.get("input_schema")
    return ("name",) if is_call or (isinstance(schema, dict) and _has_type(schema)) else ()


def _tag(value: Any) -> str:
    if isinstance(value, str) and _TAG.fullmatch(value):
        return value
    import hashlib  # It loads OpenSSL, which a diff has no other use for.

    tag = f"[redacted:{hashlib.sha256(as_text(value).encode(errors='replace')).hexdigest()[:3]}]"
    if (originals := _originals.get()) is not None:
        # A tag that two values share cannot be traced back.
        originals[tag] = value if as_text(originals.get(tag, value)) == as_text(value) else tag
    return tag
