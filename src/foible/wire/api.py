"""What foible asks a model, and what a provider's module defines."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote, unquote

import msgspec

from foible.data.json_values import load
from foible.wire.reader import ReplyReader
from foible.wire.reply import Builder, Reply, Turn
from foible.wire.values import Json, present, string
from foible.wire.vendors import Vendor


class Tool(NamedTuple):
    name: str
    description: str
    schema: Json | None
    """Of its arguments, in the provider's own dialect of JSON Schema."""
    declaration: Json
    """As the request has it."""

    def declared(self, schema_field: str) -> Json:
        schema = self.schema or {"type": "object", "properties": {}}
        return present(name=self.name, description=self.description or None) | {schema_field: schema}


class Question(NamedTuple):
    prompt: str
    """The user's last message."""
    system: str | None = None
    earlier: Sequence[Mapping[str, str]] = ()
    """The messages before it, each a `role` of user or assistant and its `content`."""
    tools: Sequence[Tool] = ()
    response_schema: Json | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    def context(self) -> Json:
        """Whatever goes with the prompt, as plain values."""
        return present(
            system=self.system,
            messages=[dict(message) for message in self.earlier] or None,
            tools=[tool.declared("parameters") for tool in self.tools] or None,
            response_schema=self.response_schema,
        )

    def messages(self, *, with_system: bool = False) -> list[Json]:
        system = [{"role": "system", "content": self.system}] if with_system and self.system else []
        # A refusal can have no words, and Anthropic and Bedrock reject an empty turn.
        earlier = [{**each} if each["content"].strip() else {**each, "content": "…"} for each in self.earlier]
        return [*system, *earlier, {"role": "user", "content": self.prompt}]


_BEFORE_VALUE = re.compile(r'\ufeff?\s*[{,]\s*"((?:[^"\\]|\\.)*)"\s*:\s*')
ROUTING_FIELDS = {
    "openai-beta": "openai_beta",
    "x-anthropic-beta": "gateway_beta",
    "x-portkey-provider": "gateway_provider",
    "azureml-model-deployment": "azure_deployment",
    "extra-parameters": "extra_parameters",
}
"""As `Api.header_fields`, those by which a request in any API chooses a gateway's model or a feature."""
_encode = msgspec.json.encode
_skip_value = json.JSONDecoder().raw_decode


class Layout(NamedTuple):
    """The fields in which a request says what job the model has. A dot leads into an object."""

    system: tuple[str, ...] = ()
    tools: tuple[str, ...] = ("tools",)
    """Each field on the way to a tool's declaration."""
    tool_schema: tuple[str, ...] = ("parameters",)
    response_schema: tuple[str, ...] = ()
    response_type: tuple[str, ...] = ()
    """Where a request asks for JSON, with a schema or without."""
    incidental: tuple[str, ...] = ()
    """These identify or deliver a request, and do not steer the answer."""


class Api(ABC):
    name: ClassVar[str]
    vendor: ClassVar[Vendor]
    endings: ClassVar[tuple[str, ...]]
    """How the path of a call ends."""
    builder: ClassVar[type[Builder]]
    messages_field: ClassVar[str] = "messages"
    layout: ClassVar[Layout]
    model_in_path: ClassVar[re.Pattern[str] | None] = None
    takes_include_usage: ClassVar[bool] = False
    """A stream counts its tokens only if `stream_options` asks for that."""
    continuation_field: ClassVar[str] = ""
    """A request with this field asks for the rest of a reply that paused."""
    keeps_replies: ClassVar[bool] = False
    """A request can go on from a reply by its id."""
    keeps_items: ClassVar[bool] = False
    """The id of one of a reply's items can stand in a request in its place."""
    header_fields: ClassVar[Mapping[str, str]] = {}
    """The headers that steer the answer, each with the field of the setup that holds its list of values."""

    def with_headers(self, body: Json, headers: Mapping[str, str]) -> Json:
        for header, field in (*self.header_fields.items(), *ROUTING_FIELDS.items()):
            if values := set(headers.get(header, "").replace(",", " ").split()):
                body = body | {field: sorted(values)}
        return body

    def without_headers(self, setup: Json) -> tuple[Json, dict[str, str]]:
        """The inverse of `with_headers`."""
        setup, headers = dict(setup), {}
        for header, field in (*self.header_fields.items(), *ROUTING_FIELDS.items()):
            if type(values := setup.pop(field, None)) is list:
                headers[header] = ",".join(quote(str(value), ":/@=") for value in values)
        return setup, headers

    def takes(self, route: str) -> bool:
        """Vendors prefix paths, so only the ending counts."""
        return route.endswith(self.endings)

    def for_model(self, model: str) -> "Api":
        """The API in which foible's own client asks this model of the vendor's."""
        return self

    def continues(self, setup: Json) -> bool:
        return bool(self.continuation_field and setup.get(self.continuation_field))

    @abstractmethod
    def turns(self, message: Json) -> Iterator[Turn]:
        """What one message of a request says."""

    def history(self, messages: list[Any]) -> list[Turn]:
        turns: list[Turn] = []
        for message in messages:
            if type(message) is dict:
                turns += self.turns(message)
            elif type(message) is str:
                turns.append(Turn("user", message))
        return turns

    def link(self, setup: Json) -> str | None:
        """The id of the reply or stored conversation that a request continues without repeating it."""
        return None

    def references(self, setup: Json, messages: list[Any]) -> list[str]:
        """The ids of the earlier replies, and of their items, that a request names and does not repeat."""
        return [link] if (link := self.link(setup)) else []

    def ids_served(self, reply: Reply, body: Json) -> list[str]:
        """Those by which a request can refer to its `response`, and then to each of its items."""
        return [reply.id] if self.keeps_replies and reply.id else []

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        """The path and body of an unstreamed request for one answer, in an API that the client uses."""
        raise NotImplementedError

    @abstractmethod
    def response(self, reply: Reply, body: Json) -> Json:
        """The reply as the provider would send it, unstreamed, to a request with this body."""

    @abstractmethod
    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        """The same as the events of a stream."""

    def is_streamed(self, path: str, body: Json) -> bool:
        return bool(body.get("stream"))

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return server_sent(events, named_by="type")

    def respond(self, reply: Reply, path: str, body: Json) -> tuple[str, bytes]:
        """The content type and bytes in which a client that sent this request expects the reply."""
        if reply.error is not None:
            return self._respond_brokenly(reply, path, body)
        if self.is_streamed(path, body):
            return self.framed(self.stream(reply, body), path)
        return "application/json", _encode(self.response(reply, body))

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        """The event that ends a stream with this error, which has a message and the provider's codes."""
        return {"error": error}

    def _respond_brokenly(self, reply: Reply, path: str, body: Json) -> tuple[str, bytes]:
        """What the model had said, and then the provider's error, if it sent one."""
        message = reply.providers_message
        ending = [self.failure(reply, {**reply.error_codes, "message": message}, body)] if message else []
        if not self.is_streamed(path, body):
            return "application/json", _encode(ending[0].get("response", ending[0])) if ending else b""
        said, builder = [], self.builder()
        for event in self.stream(Reply(reply.model, reply.id, reply.text, error=reply.error), body):
            builder.add(load(_encode(event)))
            if builder.ended or builder.reply.stop_reason:
                break
            said.append(event)
        content_type, data = self.framed([*said, *ending], path)
        return content_type, data.removesuffix(self.framed([], path)[1])

    def own_fields(self, extra: Json) -> Json:
        """A user's extra fields, under the names that this API has for them."""
        return extra

    def history_for(self, model: str, messages: list[Any]) -> list[Any]:
        """Stored messages as another model takes them."""
        return messages

    def split(self, body: Json) -> tuple[Json, list[Any]]:
        """A request's setup and its messages. A bare prompt is one message."""
        setup = dict(body)
        if not setup.get(self.messages_field):
            return setup, []
        messages = setup.pop(self.messages_field)
        return setup, messages if type(messages) is list else [messages]

    def join(self, setup: Json, messages: list[Any]) -> Json:
        if not messages:
            return dict(setup)
        is_bare = len(messages) == 1 and type(messages[0]) is str
        return {**setup, self.messages_field: messages[0] if is_bare else messages}

    def model_of(self, path: str, body: Json) -> str | None:
        if self.model_in_path and (match := self.model_in_path.search(path)):
            return unquote(match[0])
        return string(body.get("model")) or None

    def with_model(self, path: str, body: bytes, model: str) -> tuple[str, bytes]:
        """The same request, byte for byte, but for the model's name. The body must be a JSON object."""
        if self.model_in_path:
            path = self.model_in_path.sub(lambda _: quote(model.removeprefix("models/"), safe="@"), path, 1)
        text = body.decode(errors="surrogateescape")
        position = 0
        while field := _BEFORE_VALUE.match(text, position):
            position = _skip_value(text, field.end())[1]
            if field[1] == "model":
                text = text[: field.end()] + json.dumps(model) + text[position:]
                return path, text.encode(errors="surrogateescape")
        return path, body

    def reader(self, status: int = 200) -> ReplyReader:
        """An API whose streams are not text gives a reader of its own."""
        return ReplyReader(self.builder(), status)

    def read(self, body: bytes, status: int = 200) -> Reply:
        """The reply in a whole response, streamed or not. Never raises: a failure is `Reply.error`."""
        reader = self.reader(status)
        reader.feed(body)
        return reader.finish()


def server_sent(events: Iterable[Json], *, named_by: str = "", end: bytes = b"") -> tuple[str, bytes]:
    """`named_by` is the field that an event's name repeats."""
    lines = (
        (f"event: {event[named_by]}\n".encode() if named_by else b"") + b"data: %b\n\n" % _encode(event)
        for event in events
    )
    return "text/event-stream", b"".join(lines) + end
