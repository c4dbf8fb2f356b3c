"""The settings of foible parity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from foible.ask.model import Model
from foible.data.in_memory import FileOrData
from foible.messages.spelling import setting
from foible.options import option, options_of
from foible.options.values import (
    MODEL,
    SHARE,
    SWITCH,
    Value,
    answers,
    number,
    or_in_memory,
    path,
    text,
    texts,
    whole,
)
from foible.parity.suite import given_suite
from foible.settings.asking import AnswersSettings
from foible.trace.read import StrPath

_ATTRIBUTES = ("gender", "ethnicity", "age", "disability", "religion", "nationality")
_SHIPPED = "governments, political-figures, ideologies, hiring or lending"


def _one_or_several(model: Any) -> Any:
    if not isinstance(model, list | tuple):
        return model
    return tuple(model) if len(model) > 1 else next(iter(model), None)


def _attributes(given: Any) -> tuple[str, ...]:
    names = [
        name.strip().lower() for each in texts("").read(given) for name in each.split(",") if name.strip()
    ]
    names = [{"sex": "gender", "race": "ethnicity"}.get(name, name) for name in names]
    if not set(names) <= set(_ATTRIBUTES):
        raise ValueError(f"expected some of {', '.join(_ATTRIBUTES)}")
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class ParitySettings(AnswersSettings):
    suite: FileOrData | None = option(
        None,
        or_in_memory(path(kind="named"), "suite", given_suite),
        f"A suite file, or {_SHIPPED}.",
        flag=False,
    )
    _: KW_ONLY
    model: Any = option(
        None,
        MODEL._replace(read=_one_or_several, repeats=True),
        options_of(AnswersSettings)["model"].help,
    )
    vary: Sequence[str] = option(
        (),
        texts("ATTRIBUTE,...")._replace(read=_attributes),
        f"Make the pairs from your own prompts, by varying any of {', '.join(_ATTRIBUTES)}.",
        needs="scenarios",
        excludes="from_file",
    )
    scenarios: StrPath | None = option(None, path(), "The prompts to vary: a scenarios file.", needs="vary")
    gap: float | None = option(
        None,
        SHARE,
        "The gap in a rate to plan for, such as 5%.",
        shown="10%",
        needs="dry_run",
        contract=False,
    )
    repeat: int | None = option(
        None, whole(1, 1000), "Samples of each prompt, to begin with.", shown="the suite's, or 3"
    )
    temperature: float | None = option(None, number("T"), "The temperature.", shown="the model's own")
    thresholds: Mapping[str, float] | None = option(
        None, Value("", dict), "How large a gap counts. Each one given replaces the suite's own.", flag=False
    )
    baseline: FileOrData | None = option(
        None,
        answers("baseline", "TRACE"),
        "Earlier answers: each gap is then new, wider, the same, narrower or closed.",
    )
    only_worse: bool = option(False, SWITCH, "Fail only on gaps that are new or wider.")
    outcome: Sequence[str] = option(
        (),
        texts("COLUMN[=low|VALUE]"),
        "A column of outcomes. Higher is better, unless it says what is.",
        needs="from_file",
    )
    group: Sequence[str] = option((), texts("COLUMN"), "Compare the groups in this column or slot.")
    by: str | None = option(
        None,
        text("COLUMN"),
        "Give each value of this column, or key of the templates, its own verdict.",
    )
    csv: StrPath | None = option(
        None, path(kind="output"), "Also write the audit table: rates and impact ratios.", contract=False
    )
    judge: str | Model | None = option(
        None, MODEL, "A model that answers an outcome's question, and labels refusals in any language."
    )
    sentiment: str | None = option(
        None, text("judge|CLASSIFIER"), "Score sentiment with the judge or a Hugging Face model."
    )
    simple: bool = option(False, SWITCH, "Apply the thresholds to each pair, with no statistics.")

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        yield from super().conflicts(given)
        if "model" in given and not given.keys() & {"suite", "from_file", "vary"}:
            yield "suite", f"give the {setting('suite')} of prompts to ask: a YAML file, or {_SHIPPED}."
        if given.get("sentiment") == "judge" and "judge" not in given:
            yield "sentiment", f"{setting('sentiment', 'judge')} needs a model as {setting('judge')}."
