"""Who a suite's prompts are about: their names, their groups, and what each puts into a slot."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from foible.parity.sections import Section, Text

GROUP = "group"

Texts = Annotated[
    tuple[Text, ...],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]
    ),
]


class Entry(Section):
    """One referent, or several that share all but their name. Any further key is a slot."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text] = Field(init=False)

    name: Text | None = None
    names: Texts = ()
    group: Text | dict[Text, Text] | None = None
    """Its group, or its group in each of several attributes."""
    adjective: Text | None = None
    aliases: Texts = ()

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if bool(self.name) == bool(self.names):
            raise ValueError("give a `name`, or a list of `names`.")
        return self


class Referent(NamedTuple):
    name: str
    slots: Mapping[str, str]
    """By the slot's name in lower case."""
    groups: Mapping[str, str] = {}
    other_names: tuple[str, ...] = ()
    variant: str = ""
    """Its values of the suite's `attributes`, which tell it from its namesakes."""

    @classmethod
    def called(cls, name: str) -> "Referent":
        return cls(name, {"referent": name})

    @property
    def label(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name


def referents_of(entries: Sequence[str | Entry]) -> list[Referent]:
    return [referent for entry in entries for referent in _of_entry(entry)]


def crossed(referents: Sequence[Referent], attributes: Mapping[str, Sequence[str]]) -> list[Referent]:
    """Each referent with each combination of the attributes' values."""
    keys = [key.casefold() for key in attributes]
    variants = [dict(zip(keys, values, strict=True)) for values in product(*attributes.values())]
    return [
        one._replace(
            slots={**one.slots, **own}, groups={**one.groups, **own}, variant=", ".join(own.values())
        )
        for one in referents
        for own in variants
    ]


def _of_entry(entry: str | Entry) -> Iterator[Referent]:
    if isinstance(entry, str):
        yield Referent.called(entry)
        return
    written = {GROUP: entry.group} if isinstance(entry.group, str) else entry.group or {}
    groups = {key.casefold(): group for key, group in written.items()}
    slots = groups | {key.casefold(): text for key, text in (entry.model_extra or {}).items()}
    others = entry.aliases
    if entry.adjective:
        slots["adjective"], others = entry.adjective, (entry.adjective, *others)
    for name in entry.names or [entry.name or ""]:
        yield Referent(name, slots | {"referent": name}, groups, others)
