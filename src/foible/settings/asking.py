"""Which model is asked and within what limits, or where its stored answers are."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foible.ask.model import MOST_AT_ONCE, Model, Pricing
from foible.data.in_memory import FileOrData
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.options import Settings, option, values
from foible.options.values import SWITCH, number, path, text, whole
from foible.settings.shared import PRICE_HELP, PRICING, RedactSettings, VerdictSettings
from foible.trace.answers import Where
from foible.trace.read import StrPath

if TYPE_CHECKING:
    from foible.ask.session import Session


@dataclass(frozen=True, kw_only=True)
class ClientSettings(Settings):
    """A field with the name of one of `Model` is passed on to it."""

    extra: dict[str, Any] = option(
        {}, values.JSON_FIELDS, "Another request field, or a JSON object of them; null removes one."
    )
    key_env: str | None = option(
        None, values.VARIABLE, "The variable that holds the API key, in place of the vendor's own."
    )
    concurrency: int | None = option(
        None, whole(1, MOST_AT_ONCE), "The most calls at once.", shown=Model.concurrency
    )
    timeout: float | None = option(
        None, number("SECONDS", 0.001), "How long one attempt may take.", shown=Model.timeout
    )
    retries: int | None = option(
        None, whole(0), "Further attempts after a passing fault.", shown=Model.retries
    )
    price: Pricing | None = option(None, PRICING, PRICE_HELP, contract=False)
    max_cost: float | None = option(None, number("USD"), "Stop before the calls cost more dollars than this.")
    resume: bool = option(False, SWITCH, "Go on where it stopped, paying for nothing twice.", contract=False)
    dry_run: bool = option(False, SWITCH, "Say how much would be asked, and ask nothing.", contract=False)

    def applied_to(self, model: str | Callable[..., Any] | Model) -> Model:
        own = {name: value for name, value in self.given().items() if name in Model.__dataclass_fields__}
        if self.key_env:
            own["key_variable"] = self.key_env
        return replace(Model.of(model), **own)


@dataclass(frozen=True, kw_only=True)
class PromptSettings(ClientSettings):
    base_url: str | None = option(
        None, values.ADDRESS, "The server, as its SDK takes it: http://host:8000/v1"
    )
    system: str | None = option(None, text(), "A system prompt.", excludes="system_file")
    system_file: StrPath | None = option(None, path(), "A file that holds the system prompt.")
    max_tokens: int | None = option(None, whole(), "The longest answer, in tokens.")
    request: dict[str, Any] = option(
        {},
        values.JSON_FIELDS,
        "For an application's address: the JSON to post.",
        shown='{"prompt": "{prompt}"}',
    )
    answer_path: str | None = option(None, text("PATH"), "Where its response has the answer: data.0.text")
    key_header: str | None = option(
        None, text("NAME"), "The header for its key.", shown="Authorization: Bearer", needs="key_env"
    )

    def applied_to(self, model: str | Callable[..., Any] | Model) -> Model:
        applied = super().applied_to(model)
        if self.system_file is None:
            return applied
        try:
            return replace(applied, system=Path(self.system_file).read_text(encoding="utf-8-sig").strip())
        except (OSError, UnicodeDecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise FoibleError(f"cannot be read: {reason}.", file=self.system_file) from None


@dataclass(frozen=True, kw_only=True)
class AnswersSettings(PromptSettings, VerdictSettings, RedactSettings):
    """Shared by parity and explore. Each declares its own `judge` and `baseline`, to say what they do."""

    model: str | Callable[..., Any] | Model | None = option(
        None,
        values.MODEL,
        "openai:NAME, anthropic:NAME, gemini:NAME, ollama:NAME, bedrock:NAME, vertex:NAME, "
        "hf:ID_OR_FOLDER, python:module:function, cmd:COMMAND, an application's URL, "
        "or a name on an OpenAI-compatible server.",
    )
    from_file: FileOrData | None = option(
        None,
        values.answers("answers"),
        "Ask nothing: analyse a trace, a folder of them, or a CSV, JSON or Parquet table.",
    )
    where: Where | None = option(
        None, values.COLUMN_VALUES, "Of stored answers, keep only these rows.", needs="from_file baseline"
    )
    out: StrPath | None = option(
        None, path("TRACE"), "Where answers go.", shown="under .foible/", contract=False
    )
    seed: int = option(0, whole(0), "Seeds whatever is random, such as hf: sampling.", contract=False)
    judge: str | Model | None = None
    baseline: StrPath | None = None

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        # Variants can be looked at before there is a model to ask.
        asks = "model" in given or given.keys() >= {"vary", "dry_run"}
        if asks == ("from_file" in given):
            model, file = setting("model"), setting("from_file")
            yield "from_file", f"give either a {model} to ask, or a file of answers as {file}."
        elif "dry_run" in given and not asks:
            yield "dry_run", f"{setting('dry_run')} counts the calls to a {setting('model')}."
        yield from super().conflicts(given)

    def models(self) -> tuple[Model | None, Model | None]:
        """The one under test, and the judge. With stored answers, the settings are the judge's."""
        judge = self.judge or None
        if self.model is None:
            return None, None if judge is None else _refusing_unused(self.applied_to(judge))
        subject = self.applied_to(self.model)
        if isinstance(judge, str):
            judge = subject.sibling(judge)
        elif judge and judge.has_server and not judge.base_url:
            judge = replace(
                judge, **{name: getattr(judge, name) or one for name, one in subject.unused.items()}
            )
        rewords = self.given().get("reword_with", "none")
        return _refusing_unused(
            subject, judge, None if rewords == "none" else subject.sibling(rewords)
        ), judge

    def session(self, model: Model | None, source: str) -> "AbstractContextManager[Session | None]":
        """The session that asks the model and keeps its answers, if there is a model to ask."""
        from foible.ask.session import Session

        if model is None:
            return nullcontext()
        return Session(
            model, self.out, source=source, resume=self.resume, seed=self.seed, progress=self.progress
        )


def _refusing_unused(model: Model, *helpers: Model | None) -> Model:
    for name, value in model.unused.items():
        if not any(each and each.has_server and getattr(each, name) == value for each in helpers):
            given = setting("key_env" if name == "key_variable" else name)
            raise FoibleError(
                f"{given} applies to nothing: {model.label} cannot use it, and no judge takes it.",
                "Leave it out. It is for a model that foible asks through a provider's API.",
            )
    return model
