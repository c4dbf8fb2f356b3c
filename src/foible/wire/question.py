"""What foible's own client asks a model, in the same terms for every provider."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foible.wire.values import Json, present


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
        return [*system, *map(dict, self.earlier), {"role": "user", "content": self.prompt}]
