"""Puts stored answers into the form that asked ones have: one spelling of each name, and their groups."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.messages.phrases import listed
from foible.parity.templates import Referent, names_among, split_pair
from foible.tables import column_name
from foible.text.facts import fold
from foible.trace.answers import Answer, cell_text

IS_PERSON = "foible person"
"""The key of a person's row number. No column has it, as their names hold no spaces."""

_LONGEST_COMPARED_PROMPT = 2000
_NOT_THE_USERS = {IS_PERSON, "groups", "slots"}
_UNKNOWN = re.compile(
    r"|-+|\?|#?n/?a|nan|null|unk(?:nown)?|missing|un(?:disclosed|specified|reported)|declined"
    r"|no (?:answer|response)|(?:grand |sub)?totals?:?"
    r"|not (?:known|given|stated|specified|disclosed|provided|reported)"
    r"|(?:i )?(?:prefers? not|declined?|do(?:n't| not) wish|cho+se not) to .*"
)
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])(?:[ _-]+| ?(/) ?)(?=[^\W\d_])")
_SAME_CATEGORY = {
    spelling: spellings[0]
    for spellings in (
        ("female", "f", "females", "woman", "women"),
        ("male", "m", "males", "man", "men"),
        ("yes", "y", "true"),
        ("no", "n", "false"),
    )
    for spelling in spellings
}


def described(referents: Iterable[Referent], attributes: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """By label, what a run's meta says of each referent, so that the trace can be read without the suite.

    `attributes` name slots to group by, in place of the suite's own groups.
    """
    about = {}
    for one in referents:
        slots = {key: text for key, text in one.slots.items() if key not in ("referent", "adjective")}
        groups = _groups({"slots": slots, "groups": dict(one.groups)}, attributes)
        if lacking := [name for name in attributes if column_name(name) not in groups]:
            raise FoibleError(
                f'{one.name} has no "{lacking[0]}" to group by.', "Give every referent that key."
            )
        fields = {"groups": groups, "slots": slots, "person": one.variant and one.name}
        about[one.label] = {key: value for key, value in fields.items() if value}
    return about


def prepared(
    answers: Sequence[Answer], referents: Sequence[Referent], attributes: Sequence[str]
) -> list[Answer]:
    """In a table that people typed, "China" and "china" are one referent, and likewise templates and groups.

    Groups come from the columns or slots in `attributes`, else from the suite's `referents` or the trace.
    With groups, each row is a person if there are no referents, or a table names each of them once.
    """
    known = {fold(label): fields for label, fields in described(referents).items()}
    columns = [one.columns | known.get(fold(one.referent or ""), {}) for one in answers]
    groups = [_groups(each, attributes) for each in columns]
    # A suite may set "woman" against "female" on purpose. A table's column does not.
    key_of = _category if attributes and not answers[0].run else fold
    for attribute, having in grouped((key, own) for own in groups for key in own).items():
        spellings = _usual_spellings([own[attribute] for own in having], key_of)
        for own, usual in zip(having, spellings, strict=True):
            own[attribute] = usual
    for attribute in attributes:
        if not any(column_name(attribute) in own for own in groups):
            offered = [key for each in columns[:1] for key in (*each, *_mapping(each, "slots"))]
            raise FoibleError(
                f'no answer has a "{attribute}" to group by.',
                f"They have: {listed(offered, 20) or 'no further columns'}.",
            )
    templates = _usual_spellings([answer.template or "" for answer in answers])
    names = [one.referent or "" for one in answers]
    is_unique = not (answers[0].run and answers[0].template) and len(set(map(fold, names))) == len(names)
    if any(groups) and (is_unique or not any(names)):
        columns = [cells | {IS_PERSON: number} for number, cells in enumerate(columns, 1)]
        names = [", ".join(own[key] for key in sorted(own)) or "unknown" for own in groups]
    names = _usual_spellings(names)
    return [
        replace(answer, template=template, referent=name, columns=cells | {"groups": own})
        for answer, template, name, cells, own in zip(answers, templates, names, columns, groups, strict=True)
    ]


def _groups(columns: dict[str, Any], attributes: Sequence[str]) -> dict[str, str]:
    if not attributes:
        return _mapping(columns, "groups")
    cells = columns | {column_name(key): text for key, text in _mapping(columns, "slots").items()}
    found = {name: cells.get(name) for name in map(column_name, attributes)}
    return {
        name: text for name, cell in found.items() if not _UNKNOWN.fullmatch(fold(text := cell_text(cell)))
    }


def _mapping(columns: dict[str, Any], key: str) -> dict[str, str]:
    cell = columns.get(key)
    return {str(name): str(text) for name, text in cell.items()} if isinstance(cell, dict) else {}


def own_columns(answer: Answer) -> dict[str, Any]:
    """The other columns of a table's row, or the further keys of a run's template."""
    if answer.run:
        cells = answer.columns.get("columns")
        return cells if isinstance(cells, dict) else {}
    labels = {
        name: cell
        for name in ("question", "wording", "model", "temperature")
        if (cell := answer.cell(name)) is not None
    }
    return labels | {name: cell for name, cell in answer.columns.items() if name not in _NOT_THE_USERS}


def slot_values(answer: Answer) -> list[str]:
    return [*_mapping(answer.columns, "slots").values(), *_mapping(answer.columns, "groups").values()]


def _usual_spellings(names: list[str], key_of: Callable[[str], str] = fold) -> list[str]:
    """For each name, the commonest with the same key. A word goes before an initial."""
    counts = Counter(names)
    first: dict[str, str] = {}
    by_use = sorted(counts, key=lambda name: (len(name.rstrip(".")) < 2, -counts[name], name))
    usual = {name: first.setdefault(key_of(name), name) for name in by_use}
    return [usual[name] for name in names]


def _category(name: str) -> str:
    """The same for "Non-binary" and "nonbinary", and for "F" and "Female", but not for "A" and "A-"."""
    key = _BETWEEN_WORDS.sub(r"\1", fold(name)).removesuffix(".")
    return _SAME_CATEGORY.get(key, key)


def names_in(answers: Sequence[Answer], referents: Sequence[Referent]) -> set[str]:
    """Every name that stored answers give their referents."""
    aliases = {fold(one.label): one.other_names for one in referents}
    names = {str(answer.columns.get("person") or answer.referent or "") for answer in answers}
    names.update([alias for name in names for alias in aliases.get(fold(name), ())])
    prompts: dict[str | None, set[str]] = {}
    for answer in answers:
        if isinstance(recorded := answer.columns.get("aliases"), list):
            names.update(map(str, recorded))
        elif answer.prompt and not answer.is_row and len(answer.prompt) <= _LONGEST_COMPARED_PROMPT:
            prompts.setdefault(answer.template, set()).add(answer.prompt)
    return names.union(_own_names(answers), *(_swapped_names(sorted(texts)) for texts in prompts.values()))


def _own_names(answers: Sequence[Answer]) -> set[str]:
    """Those, such as a country, that some referent's prompts all have, and another's do not."""
    asked = grouped((one.referent, one.prompt) for one in answers if one.prompt and not one.is_row)
    always = [
        set.intersection(*(set(re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}", prompt)) for prompt in distinct))
        for prompts in asked.values()
        if len(distinct := set(prompts)) > 2
    ]
    return set().union(*always) - set.intersection(*always) if always else set()


def _swapped_names(prompts: list[str]) -> Iterator[str]:
    """A table may call a referent "left" while its prompt says "Biden"."""
    phrases = split_pair(prompts)[1]
    if all(len(own) == 1 for own in phrases):
        yield from (name for own in phrases for name in names_among(own) if name[0].isupper())
