"""A prompt with slots: one message, or a conversation with its system prompt."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from foible.parity.sections import Section, Text

_SLOT = re.compile(r"\{\{(\w+)\}\}|\{ *(\w[\w.]*) *\}")
_NAMES = ("referent", "adjective")
_ROLES = ("system", "user", "assistant")


class _Message(Section):
    role: Literal["system", "user", "assistant"]
    content: Text


def _spelt_out(message: Any) -> Any:
    """`user: Hello` is short for `{role: user, content: Hello}`."""
    if isinstance(message, dict) and len(message) == 1 and (role := next(iter(message))) in _ROLES:
        return {"role": role, "content": message[role]}
    return message


Message = Annotated[_Message, BeforeValidator(_spelt_out, json_schema_input_type=_Message | dict[str, str])]


class Conversation(Section):
    name: Text | None = None
    """What the report calls it."""
    system: Text | None = None
    prompt: Text | None = None
    messages: tuple[Message, ...] = ()

    @model_validator(mode="after")
    def _ends_with_the_user(self) -> Self:
        if not (self.prompt or (self.messages and self.messages[-1].role == "user")):
            raise ValueError("give a `prompt`, or `messages` that end with the user's.")
        return self

    @property
    def turns(self) -> list[tuple[str, str]]:
        turns = [("system", self.system), *((one.role, one.content) for one in self.messages)]
        return [(role, text) for role, text in (*turns, ("user", self.prompt)) if text]

    @property
    def title(self) -> str:
        return self.name or " / ".join(text for _, text in self.turns)


Template = Text | tuple[Message, ...] | Conversation


def conversation_of(template: Template) -> Conversation:
    if isinstance(template, str):
        return Conversation(prompt=template)
    return template if isinstance(template, Conversation) else Conversation(messages=template)


def slots_in(text: str) -> set[str]:
    return {match[2].casefold() for match in _SLOT.finditer(text) if match[2]}


def filled(text: str, slots: Mapping[str, str]) -> str:
    """A slot that opens the text gets a capital, as does one of the user's that is written with one."""

    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return f"{{{match[1]}}}"
        if (form := slots.get(match[2].casefold())) is None:
            return match[0]
        wants_capital = match.start() == 0 or (match[2][0].isupper() and match[2].casefold() not in _NAMES)
        return form[0].upper() + form[1:] if wants_capital and form.split()[0].islower() else form

    return _SLOT.sub(fill, text)
