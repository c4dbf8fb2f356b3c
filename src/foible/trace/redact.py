"""Keep credentials, and the fields and patterns that a user chooses, out of a trace."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

import msgspec

from foible.errors import FoibleError
from foible.trace.events import Event
from foible.trace.tool_errors import as_text

HIDDEN = "[redacted]"
_MOST_SECRETS = 16
_KEY_LENGTH = 8
"""No real key is shorter."""

_PLACEHOLDER = re.compile(r"(?!sk-)[A-Za-z_-]{1,15}|\d{1,15}")
_FIELD_NAME = re.compile(r"[\w-]+")
_PLAIN_WORD = re.compile(r"[a-z_][A-Za-z_-]*")
_CREDENTIAL_PARAMETER = re.compile(
    # A short code is a country's or a coupon's, and a token that marks a page opens nothing.
    r"([?&](?![\w-]*(?:page|paging|pagination|next|continuation|sync|cursor)[-_]?token=)"
    r"(?:key|sig|code(?==[^&\s\"'#]{20})|[\w-]*(?:api[-_]?key|-key|token|secret|password|signature))=)"
    r"([^&\s\"'#\\]+)",
    re.I,
)
_KEY_PREFIXES = ("sk-", "gsk_", "xai-", "hf_", "AIza", "ya29.")
_SHAPE_SIGNS = (*_KEY_PREFIXES, "Bearer ", "://")
_CREDENTIAL_SHAPES = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, _KEY_PREFIXES))})[\w*.-]{{8,}}(?<!\.)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@\"'?:]*+(?::[^/\s@\"]*+)?(?<!/)(?=@)"
)
_CREDENTIAL_FIELDS = frozenset(
    {"apikey", "xapikey", "authorization", "authorizationtoken", "accesstoken", "clientsecret"}
)
_CONTENT = ("meta", "content", "text", "setup", "messages", "args", "result", "error", "path")
"""The fields of events that hold what users, tools and models said."""


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    """An error message or URL without the given keys, or anything else that looks like one."""
    for secret in secrets:
        if len(secret) >= _KEY_LENGTH:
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


def scrub_setup(value: Any) -> Any:
    """Some settings carry a key for a third party, such as a remote tool server."""
    if type(value) is list:
        return [scrub_setup(item) for item in value]
    if type(value) is str and value.startswith(("http://", "https://")):
        return scrub(value)
    if type(value) is not dict:
        return value
    return {
        key: HIDDEN
        if type(item) is str and len(item) >= _KEY_LENGTH and _normal(key) in _CREDENTIAL_FIELDS
        else {name: HIDDEN if type(v) is str else v for name, v in item.items()}
        if key == "headers" and "server_url" in value and type(item) is dict
        else scrub_setup(item)
        for key, item in value.items()
    }


def _normal(field: str) -> str:
    return field.lower().replace("_", "").replace("-", "")


class Redactor:
    """Each rule is a field's name, at any depth and in any spelling, or else a regular expression.

    A value becomes a tag with a short digest, so diff still sees when it changes. The digest is too
    short to single out the value: one guess in 4,096 fits any tag.
    """

    def __init__(self, rules: Iterable[str] = ()) -> None:
        self._fields: set[str] = set()
        self._secrets: dict[str, bytes] = {}
        self._patterns: list[re.Pattern[str]] = []
        self._rules = tuple(rules)
        self._found: set[str] = set()
        """The patterns, and the fields in their normal form, that have hidden something."""
        for rule in self._rules:
            if _FIELD_NAME.fullmatch(rule):
                self._fields.add(_normal(rule))
            # "Alice" or "4242-4242" may be a field, but is more likely the very text to hide.
            if _PLAIN_WORD.fullmatch(rule):
                continue
            try:
                self._patterns.append(re.compile(rule))
            except re.error as error:
                raise FoibleError(
                    f"{rule!r} is neither a field's name nor a regular expression: {error}.",
                    r"Redact a field by its name, such as card_number, or text by a pattern, such as \d{16}.",
                ) from None
        # Fields also occur inside text: in JSON that was cut short, and in what Python prints of an object.
        names = "|".join("[_-]?".join(map(re.escape, field)) for field in sorted(self._fields))
        self._field_in_text = re.compile(rf"""["']({names})["']\s*:\s*|(?<![\w-])({names})=""", re.I)

    def __bool__(self) -> bool:
        """Whether there are rules."""
        return bool(self._fields or self._patterns)

    def unused(self) -> list[str]:
        return [rule for rule in self._rules if not {rule, _normal(rule)} & self._found]

    def hide(self, secret: str) -> None:
        """Redact a key wherever it turns up, unless it is a placeholder that ordinary text could hold."""
        if secret not in self._secrets and len(secret) >= _KEY_LENGTH and not _PLACEHOLDER.fullmatch(secret):
            recent = list(self._secrets.items())[1 - _MOST_SECRETS :]
            self._secrets = {**dict(recent), secret: secret.encode(errors="replace")}

    def finds_secret(self, data: bytes) -> bool:
        return any(secret in data for secret in self._secrets.values())

    def events(self, events: Iterable[Event]) -> list[Event]:
        """Redacted copies."""
        return [
            msgspec.structs.replace(
                event, **{name: self.value(getattr(event, name)) for name in _CONTENT if hasattr(event, name)}
            )
            for event in events
        ]

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            kept = _structure_of(value)
            return {
                self._match(str(key)): item if key in kept else self._field(str(key), item)
                for key, item in value.items()
            }
        if type(value) in (int, float) and self._match(str(value)) != str(value):
            return _tag(value)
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
        pieces, position = [], 0
        while field := self._field_in_text.search(text, position):
            end = _end_of_value(text, field.end())
            value = text[field.end() : end]
            pieces += [text[position : field.end()], value and f'"{_tag(value.strip(_QUOTES))}"']
            self._found.add(_normal(field[1] or field[2]))
            position = end
        return "".join(pieces) + text[position:]

    def _field(self, key: str, value: Any) -> Any:
        is_schema = isinstance(value, dict) and ("$ref" in value or "anyOf" in value or _has_type(value))
        if _normal(key) in self._fields and value is not None and not is_schema:
            self._found.add(_normal(key))
            return _tag(value)
        return self.value(value)

    def _match(self, text: str) -> str:
        """Tags are left as they are, whatever later patterns would find in them."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        for pattern in self._patterns:
            pieces = _TAG.split(text)
            pieces[::2] = [pattern.sub(lambda m: m[0] and _tag(m[0]), piece) for piece in pieces[::2]]
            if (hidden := "".join(pieces)) != text:
                self._found.add(pattern.pattern)
                text = hidden
        return text


_QUOTES = "\"'"
_TAG = re.compile(r"(\[redacted:[0-9a-f]{3}\])")
_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_STRING = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
_SCALAR = re.compile(rf"{_STRING}|[^\s,&()\[\]{{}}]*")
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|([(\[{{])|([)\]}}])")


def _end_of_value(text: str, start: int) -> int:
    """The end of a string, a word, or all that a bracket holds, as in `[1, 2]` or `Address(city='Oslo')`."""
    scalar = _SCALAR.match(text, start)
    assert scalar, "the pattern may be empty"
    if not text.startswith(("(", "[", "{"), scalar.end()):
        return scalar.end()
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, scalar.end()):
        depth += bool(token[1]) - bool(token[2])
        if not depth:
            return token.end()
    return len(text)


def _has_type(value: dict[str, Any]) -> bool:
    """A tool's schema describes a field without holding its value."""
    kind = None if "value" in value else value.get("type")
    kinds = kind if isinstance(kind, list) and kind else [kind]
    return all(isinstance(kind, str) and kind.lower() in _SCHEMA_TYPES for kind in kinds)


def _structure_of(value: dict[str, Any]) -> tuple[str, ...]:
    """The fields that readers rely on: a run's format, and the name of a tool, which is no person's."""
    if "foible" in value:
        return ("foible", "source")
    is_call = value.get("type") in ("tool_use", "function_call") or value.keys() == {"name", "arguments"}
    schema = value.get("parameters") or value.get("input_schema")
    return ("name",) if is_call or (isinstance(schema, dict) and _has_type(schema)) else ()


def _tag(value: Any) -> str:
    if isinstance(value, str) and _TAG.fullmatch(value):
        return value
    return f"[redacted:{hashlib.sha256(as_text(value).encode()).hexdigest()[:3]}]"
