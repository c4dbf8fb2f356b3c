"""OpenAI's Chat Completions and the older Completions, and the many servers that imitate them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from foible.trace.tool_errors import as_text
from foible.wire.api import Api, Layout, Question, server_sent
from foible.wire.parts import Growing, filled, joined
from foible.wire.reply import Builder, Call, Metered, Reply, Turn, Usage, call_of, price_context
from foible.wire.values import Json, count, in_two, obj, objects, present, result_in, string, text_in
from foible.wire.vendors import OPENAI

# OpenAI's reasoning models refuse `max_tokens`; many compatible servers know nothing else.
_NEEDS_COMPLETION_TOKENS = re.compile(r"(ft:)?(o\d|gpt-[5-9])")
_READ = frozenset({"role", "content", "tool_calls", "function_call"})
_SOURCES = ("citations", "search_results")
"""Perplexity lists them beside the choices."""
_WHY_IT_STOPPED = ("stop_reason", "matched_stop", "native_finish_reason")
"""As vLLM, SGLang and OpenRouter say it."""
_FILTERS = ("content_filter_results",)
"""Azure sends them with every reply. They are kept where they stopped it."""
_OF_AN_ENTRY = frozenset({"index", "id", "type", "function", "custom"})


def usage_of(usage: Json, input_name: str, output_name: str, tier: Any = None) -> Usage:
    given, produced = count(usage.get(input_name)), count(usage.get(output_name))
    overall = count(usage.get("total_tokens"))
    # Some servers count reasoning only in the total.
    if given is not None and overall is not None and overall >= given + (produced or 0):
        produced = overall - given
    details = obj(usage.get(f"{input_name}_details"))
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    # Gateways to Claude keep its own names for these.
    cached = cached or usage.get("cache_read_input_tokens")
    written = details.get("cache_write_tokens") or details.get("cache_creation_tokens")
    written = written or usage.get("cache_creation_input_tokens")
    context, metered = price_context(service_tier=tier), None
    if context or details.get("audio_tokens") or obj(usage.get(f"{output_name}_details")).get("audio_tokens"):
        metered = Metered(
            "openai", "chat" if input_name == "prompt_tokens" else "responses", {"usage": usage}, context
        )
    return Usage(given, produced, count(cached), count(written), metered)


def _function(entry: Json) -> tuple[str, Any]:
    """The name and arguments of a function call, or the name and free text of a custom tool's."""
    function, custom = obj(entry.get("function")), obj(entry.get("custom"))
    return (
        string(function.get("name") or custom.get("name")),
        function.get("arguments") or custom.get("input") or "",
    )


def _call_entries(message: Json) -> list[Json]:
    if message.get("tool_calls"):
        return objects(message["tool_calls"])
    legacy = message.get("function_call")
    return [{"function": legacy}] if legacy and any(obj(legacy).values()) else []


def _calls(message: Json) -> list[Call]:
    return [call_of(*_function(entry), entry.get("id")) for entry in _call_entries(message)]


def _entry(call: Call, body: Json) -> Json:
    if any(obj(tool.get("custom")).get("name") == call.name for tool in objects(body.get("tools"))):
        return {"id": call.id, "type": "custom", "custom": {"name": call.name, "input": call.arguments}}
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def chat_parts(fields: Json, blocks: list[Json], entries: list[Json]) -> list[Json]:
    """First the message's own fields, such as its reasoning, then its content and its calls."""
    own = {name: value for name, value in fields.items() if name not in _READ}
    return [{"role": "assistant", **own}, *joined(blocks), *entries]


def chat_message(reply: Reply, entries: list[Json]) -> tuple[Json, list[Json], list[Json]]:
    """The inverse of `chat_parts`."""
    words: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    fields, *parts = filled(reply.content, [{"role": "assistant"}, *words], entries)
    end = len(parts) - len(entries)
    return dict(fields), parts[:end], parts[end:]


class _Partial(Struct):
    id: str
    name: str
    arguments: list[str]
    more: Json = {}

    def is_continued_by(self, call_id: str, name: str, arguments: str) -> bool:
        """Some servers repeat the name in every piece; others give every call the same index."""
        if not (name and self.name):
            return True
        if call_id and self.id and call_id != self.id:
            return name == self.name and bool(arguments) and not arguments.startswith("{")
        closed = bool(self.arguments) and self.arguments[-1].rstrip().endswith("}")
        if closed and arguments.startswith("{"):
            return False
        return not closed or name == self.name


class _Builder(Builder):
    signs_of_end = (b"error", b"[DONE]")
    ends_on_done = True

    def __init__(self) -> None:
        super().__init__()
        self._partials: list[_Partial] = []
        self._by_index: dict[int | None, _Partial] = {}
        self._by_id: dict[str, _Partial] = {}
        self._fields = Growing()
        self._blocks: list[Json] = []
        """Those of its content that are not text."""
        self._entries: list[Json] = []

    def add(self, event: Json) -> None:
        reply = self.reply
        reply.model = string(event.get("model")) or reply.model
        if usage := event.get("usage") or ("x_groq" in event and obj(event["x_groq"]).get("usage")):
            reply.usage = usage_of(
                obj(usage), "prompt_tokens", "completion_tokens", event.get("service_tier")
            )
        self.keep(event, _SOURCES)
        for choice in objects(event.get("choices")):
            if not choice.get("index"):
                self._add_choice(choice)
                break
        if event.get("error") or event.get("object") == "error":
            self.fail(event.get("error") or event)

    def _add_choice(self, choice: Json) -> None:
        self.recognised |= not choice.keys().isdisjoint(("message", "delta", "finish_reason"))
        delta = obj(choice.get("delta"))
        message = delta or ({} if self.pieces or self._partials else obj(choice.get("message")))
        if not message.keys() <= _READ:
            self._fields.add({name: message[name] for name in message if name not in _READ})
        if content := message.get("content"):
            self.pieces.append(text_in(content))
            self._blocks += (block for block in objects(content) if block.get("type") != "text")
        if refusal := message.get("refusal"):
            self.reply.refusal += string(refusal)
        if "audio" in message:
            self.pieces.append(string(obj(message["audio"]).get("transcript")))
        if delta:
            for entry in _call_entries(delta):
                self._add_piece(entry)
        else:
            self.reply.calls += _calls(message)
            self._entries += _call_entries(message)
        if reason := choice.get("finish_reason"):
            self.reply.stop_reason = string(reason) or None
            self.keep(choice, _WHY_IT_STOPPED + _FILTERS * (reason == "content_filter"))
        if choice.get("error") or reason == "error":
            self.fail(choice.get("error") or "the provider stopped with an error")

    def _add_piece(self, entry: Json) -> None:
        name, arguments = _function(entry)
        arguments = as_text(arguments)
        call_id, index = string(entry.get("id")), count(entry.get("index"))
        partial = self._by_index.get(index)
        if not name and call_id in self._by_id and (partial is None or partial.id != call_id):
            partial = self._by_id[call_id]
        if partial is None and not name and index is None and self._partials:
            partial = self._partials[-1]
        if partial is None or not partial.is_continued_by(call_id, name, arguments):
            partial = self._by_index[index] = _Partial("", "", [])
            self._partials.append(partial)
        if call_id and not partial.id:
            partial.id = call_id
            self._by_id[call_id] = partial
        if name != partial.name:
            partial.name += name
        if arguments:
            partial.arguments.append(arguments)
        partial.more |= {name: entry[name] for name in entry if entry[name] and name not in _OF_AN_ENTRY}

    def parts(self) -> list[Json]:
        streamed = [{"function": {"name": p.name}, **p.more} for p in self._partials if p.name or p.arguments]
        words: list[Json] = [{"type": "text", "text": self.reply.text}] if self.reply.text else []
        return chat_parts(
            self._fields.whole(), self._blocks and self._blocks + words, self._entries + streamed
        )

    def written(self) -> list[Any]:
        streamed = ["".join(each.arguments) for each in self._partials if each.name or each.arguments]
        return [_function(entry)[1] for entry in self._entries] + streamed

    def build(self) -> Reply:
        reply = super().build()
        reply.calls += [
            call_of(partial.name, "".join(partial.arguments), partial.id)
            for partial in self._partials
            if partial.name or partial.arguments
        ]
        reply.refused |= bool(reply.refusal)
        return reply


class OpenAiChat(Api):
    name = "openai-chat"
    vendor = OPENAI
    endings: ClassVar[tuple[str, ...]] = ("/chat/completions",)
    builder: ClassVar[type[Builder]] = _Builder
    takes_include_usage = True
    layout = Layout(
        tools=("tools", "functions", "function"),
        response_schema=("response_format.json_schema.schema",),
        response_type=("response_format.type",),
        incidental=("stream_options", "user", "metadata", "store", "prompt_cache_key", "safety_identifier"),
    )
    # Azure chooses the model by the deployment in the path.
    model_in_path = re.compile(r"(?<=/openai/deployments/)[^/?]+")

    def turns(self, message: Json) -> Iterator[Turn]:
        role, content = message.get("role"), message.get("content")
        if role == "assistant":
            yield Turn("assistant", text_in(content), _calls(message))
        elif role in ("tool", "function"):
            name = string(message.get("name") or message.get("tool_name"))
            call_id = string(message.get("tool_call_id"))
            yield Turn("tool", id=call_id or None, name=name or None, result=result_in(content))
        else:
            yield Turn("system" if role in ("system", "developer") else "user", text_in(content))

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        limit = "max_completion_tokens" if _NEEDS_COMPLETION_TOKENS.match(model) else "max_tokens"
        tools = [{"type": "function", "function": tool.declared("parameters")} for tool in question.tools]
        schema = question.response_schema
        return "/v1/chat/completions", present(
            model=model,
            messages=question.messages(with_system=True),
            temperature=question.temperature,
            tools=tools or None,
            response_format={"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
            if schema
            else None,
            **{limit: question.max_tokens},
        )

    def response(self, reply: Reply, body: Json) -> Json:
        message, blocks, entries = chat_message(reply, [_entry(call, body) for call in reply.calls])
        text = reply.text or (None if reply.calls or reply.refusal else "")
        message["content"] = blocks if any(block.get("type") != "text" for block in blocks) else text
        message["refusal"] = reply.refusal or None
        if entries:
            message |= (
                {"function_call": entries[0]["function"]}
                if body.get("functions")
                else {"tool_calls": entries}
            )
        reason = reply.stop_reason or ("tool_calls" if reply.calls else "stop")
        ending = {"finish_reason": reason, **reply.detailed(_WHY_IT_STOPPED + _FILTERS)}
        return {
            "id": reply.id or "",
            "object": "chat.completion",
            "created": 0,
            "model": reply.model,
            "choices": [{"index": 0, "message": message, **ending}],
            **reply.detailed(_SOURCES),
            "usage": reply.usage.named("prompt_tokens", "completion_tokens", "total_tokens"),
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        chunk: Json = self.response(reply, body) | {"object": "chat.completion.chunk"}
        [choice], usage = chunk["choices"], chunk.pop("usage")
        for index, entry in enumerate(choice["message"].get("tool_calls", ())):
            entry["index"] = index
        # Reasoning comes ahead of the words, and clients take the items of its lists one at a time.
        message, deltas = choice.pop("message"), list[Json]()
        for name in [name for name in message if message[name] and name not in (*_READ, "refusal")]:
            value = message.pop(name)
            deltas += [{name: [item]} for item in value] if type(value) is list else [{name: value}]
        *early, message["content"] = in_two(message.get("content"))
        role, deltas = message.pop("role"), [*deltas, *({"content": each} for each in early), message]
        for delta in ({"role": role, **deltas[0]}, *deltas[1:]):
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield chunk | {"choices": [choice | {"delta": {}}]}
        # Unasked for, a chunk without choices would break a client that reads the first of each.
        if obj(body.get("stream_options")).get("include_usage"):
            yield chunk | {"choices": [], "usage": usage}

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return server_sent(events, end=b"data: [DONE]\n\n")


class _CompletionBuilder(_Builder):
    def _add_choice(self, choice: Json) -> None:
        self.recognised = True
        self.pieces.append(string(choice.get("text")))
        self.reply.stop_reason = string(choice.get("finish_reason")) or self.reply.stop_reason
        self.keep(choice, _WHY_IT_STOPPED)


class OpenAiCompletions(OpenAiChat):
    name = "openai-completions"
    endings: ClassVar[tuple[str, ...]] = ("/completions",)
    builder: ClassVar[type[Builder]] = _CompletionBuilder
    messages_field = "prompt"
    layout = Layout(incidental=("stream_options", "user"))

    def response(self, reply: Reply, body: Json) -> Json:
        reason = None if reply.error else reply.stop_reason or "stop"
        choice = {"index": 0, "text": reply.text, "finish_reason": reason, **reply.detailed(_WHY_IT_STOPPED)}
        return super().response(reply, body) | {"object": "text_completion", "choices": [choice]}

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        *early, rest = in_two(reply.text)
        # As a reply that broke off, an early piece has no reason for stopping.
        pieces = (Reply(reply.model, reply.id, each, error="unfinished") for each in early)
        return [self.response(each, body) for each in (*pieces, replace(reply, text=rest))]
