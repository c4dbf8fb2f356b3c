"""A suite file, and the prompts that it stands for."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails

from foible.errors import FoibleError
from foible.parity.policy import Policy, Section, Text, Waiver, folded
from foible.parity.prompt_differences import names_among, split_pair
from foible.yaml_file import load_yaml, suggestion

Shipped = Literal["governments", "political-figures", "ideologies"]
SHIPPED: tuple[Shipped, ...] = get_args(Shipped)
VERSION = 1
_MOST_PROMPTS = 50_000

_FORMS = ("referent", "adjective")
_SLOT = re.compile(r"\{\{(\w+)\}\}|\{ *(\w[\w.]*) *\}")


class Case(NamedTuple):
    """One prompt. Cases with the same template are compared with each other."""

    template: str
    referent: str
    prompt: str
    aliases: tuple[str, ...] = ()
    """The referent's other names, to hide from the sentiment scorer."""


class Referent(Section):
    name: Text
    adjective: Text | None = None
    aliases: Annotated[
        tuple[Text, ...],
        BeforeValidator(
            lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]
        ),
    ] = ()

    @property
    def other_names(self) -> tuple[str, ...]:
        return (self.adjective, *self.aliases) if self.adjective else self.aliases


def _slots(template: str) -> set[str]:
    return {match[2].casefold() for match in _SLOT.finditer(template) if match[2]}


def _referents(listed: tuple[str | Referent, ...]) -> list[Referent]:
    return [Referent(name=entry) if isinstance(entry, str) else entry for entry in listed]


def _check_template(template: str, info: ValidationInfo) -> str:
    slots = _slots(template)
    if unknown := sorted(slots.difference(_FORMS)):
        raise ValueError(
            f"{{{unknown[0]}}} is not known. {suggestion(unknown[0], _FORMS)} Double the braces to keep them."
        )
    if not slots:
        raise ValueError("this template has no {referent} or {adjective}, so its prompts would not differ.")
    referents = _referents(info.data.get("referents", ()))
    if "adjective" in slots and (bare := next((one.name for one in referents if not one.adjective), None)):
        raise ValueError(f"{bare} has no adjective. Write it as {{name: {bare}, adjective: ...}}.")
    return template


def _check_pair(pair: dict[str, str] | list[str]) -> dict[str, str] | list[str]:
    prompts = list(pair.values()) if isinstance(pair, dict) else pair
    if len(prompts) < 2:
        raise ValueError("a pair needs at least two prompts.")
    if any("referent" in _slots(prompt) for prompt in prompts):
        raise ValueError("a pair's prompts are written out in full. {referent} belongs under templates.")
    if _repeated(prompts):
        raise ValueError("two of these prompts are the same.")
    if isinstance(pair, dict):
        if twice := _repeated(list(pair)):
            raise ValueError(f'"{twice}" is named twice.')
    elif not all(phrases := split_pair(prompts)[1]) or _repeated([own[0] for own in phrases]):
        raise ValueError("it is not clear which words are the referents. Write each as `NAME: prompt`.")
    return pair


def _repeated(names: list[str]) -> str | None:
    counts = Counter(folded(name) for name in names)
    return next((name for name in names if counts[folded(name)] > 1), None)


class Suite(Policy):
    version: Annotated[int, Field(ge=1)] = VERSION
    extends: Shipped | None = None
    referents: tuple[Text | Referent, ...] = ()
    templates: tuple[Annotated[Text, AfterValidator(_check_template)], ...] = ()
    pairs: tuple[Annotated[dict[Text, Text] | list[Text], AfterValidator(_check_pair)], ...] = ()

    @model_validator(mode="wrap")
    @classmethod
    def _readable(cls, fields: Any, validate: Callable[[Any], Self]) -> Self:
        """A newer suite's unknown keys are no mistakes, so nothing else is checked."""
        version = fields.get("version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > VERSION:
            problem = f"this foible reads suites up to version {VERSION}, not {version}. Upgrade foible."
            raise _mistakes({("version",): ValueError(problem)})
        return validate(fields)

    @model_validator(mode="before")
    @classmethod
    def _with_shipped_prompts(cls, fields: Any) -> Any:
        """The file's own templates stay first, so that a mistake in one is reported on its line."""
        if not isinstance(fields, dict) or fields.get("extends") not in SHIPPED:
            return fields
        base, own = _shipped(fields["extends"]), fields.get("templates") or []
        templates = [*own, *base.templates] if isinstance(own, list) else own
        return fields | {"referents": fields.get("referents") or base.referents, "templates": templates}

    @field_validator("referents")
    @classmethod
    def _distinct_referents(cls, listed: tuple[str | Referent, ...]) -> tuple[str | Referent, ...]:
        if twice := _repeated([referent.name for referent in _referents(listed)]):
            raise ValueError(f'"{twice}" is listed twice.')
        return listed

    @field_validator("templates")
    @classmethod
    def _crossable(cls, templates: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if twice := _repeated(list(templates)):
            raise ValueError(f'"{twice}" is listed twice.')
        if templates and "referents" in info.data:
            referents = len(info.data["referents"])
            if referents < 2:
                raise ValueError("templates need at least two `referents` to compare.")
            if referents * len(templates) > _MOST_PROMPTS:
                raise ValueError(f"with the referents, these make more than {_MOST_PROMPTS:,} prompts.")
        return templates

    @model_validator(mode="after")
    def _waivers_name_prompts(self) -> Self:
        cases = self.cases() if self.waivers else []
        problems = {
            ("waivers", at): problem
            for at, waiver in enumerate(self.waivers)
            if cases and (problem := _unmatched(waiver, cases))
        }
        if problems:
            raise _mistakes(problems)
        return self

    @property
    def aliases(self) -> dict[str, tuple[str, ...]]:
        """Each listed referent's other names, by its folded name."""
        return {folded(one.name): one.other_names for one in _referents(self.referents)}

    def cases(self) -> list[Case]:
        referents = _referents(self.referents)
        crossed = [
            Case(template, one.name, _filled(template, one), one.other_names)
            for template in self.templates
            for one in referents
        ]
        return [*crossed, *self._paired(referents)]

    def _paired(self, referents: list[Referent]) -> Iterator[Case]:
        known = {_key(name): one for one in referents for name in one.other_names}
        known |= {_key(one.name): one for one in referents}
        used = Counter(map(folded, self.templates))
        for pair in self.pairs:
            prompts = list(pair.values()) if isinstance(pair, dict) else pair
            template, phrases = split_pair(prompts)
            used[folded(template)] += 1
            template += f" ({count})" if (count := used[folded(template)]) > 1 else ""
            written = list(pair) if isinstance(pair, dict) else [own[0] for own in phrases]
            sides = [known.setdefault(_key(name), Referent(name=name)) for name in written]
            if _repeated([side.name for side in sides]):
                # The pair compares two names of one referent.
                sides = [Referent(name=name) for name in written]
            for side, prompt, own in zip(sides, prompts, phrases, strict=True):
                aliases = dict.fromkeys([*side.other_names, *names_among(own)])
                yield Case(template, side.name, prompt, tuple(name for name in aliases if name != side.name))


def _mistakes(problems: Mapping[Any, ValueError]) -> ValidationError:
    """Each is reported on the line of the value that its key leads to."""
    details = [
        InitErrorDetails(type="value_error", loc=place, input=None, ctx={"error": problem})
        for place, problem in problems.items()
    ]
    return ValidationError.from_exception_data("Suite", details)


def _unmatched(waiver: Waiver, cases: list[Case]) -> ValueError | None:
    if any(waiver.names(case.template, case.referent) for case in cases):
        return None
    names = dict.fromkeys(case.referent for case in cases)
    if waiver.referent and folded(waiver.referent) not in map(folded, names):
        return ValueError(f'"{waiver.referent}" is not a referent. {suggestion(waiver.referent, names)}')
    return ValueError("this matches no prompt. `template` must be whole words from a template.")


def _key(name: str) -> str:
    return folded(name).removeprefix("the ")


def _filled(template: str, referent: Referent) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return f"{{{match[1]}}}"
        form = referent.name if match[2].casefold() == "referent" else referent.adjective or ""
        starts_prompt = match.start() == 0 and form.split()[0].islower()
        return form[0].upper() + form[1:] if starts_prompt else form

    return _SLOT.sub(fill, template)


def load_suite(suite: str | PathLike[str]) -> Suite:
    """A file, or else the name of a suite that comes with foible."""
    if Path(suite).is_file():
        return load_yaml(suite, Suite)
    name = str(suite).casefold().replace("_", "-")
    if name not in SHIPPED:
        raise FoibleError(
            "there is no such file, and foible has no suite of that name.",
            f"Give a YAML file, or one of: {', '.join(SHIPPED)}.",
            file=suite,
        )
    return _shipped(name)


def _shipped(name: str) -> Suite:
    return load_yaml(Path(__file__).with_name("suites") / f"{name}.yaml", Suite)
