"""Ask a model batches of prompts, keeping every answer in a trace."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Self

from foible.ask.backend import Backend, Completion, hidden
from foible.ask.caller import CallCounts, Caller, show_progress
from foible.ask.loop import LoopThread
from foible.ask.model import Model
from foible.ask.resume import (
    REUSED,
    AnswerLog,
    Earlier,
    at_server,
    began_at,
    digest,
    identity,
    open_stored,
    resumable,
)
from foible.ask.spend import Spend
from foible.data.files import CODE, edited_since
from foible.errors import FoibleError, missing_extra
from foible.messages.phrases import counted, dollars
from foible.messages.progress import Progress, no_progress
from foible.messages.spelling import flag, setting
from foible.trace.answers import Answer
from foible.trace.events import ATTACHED, Event, Input, Request
from foible.trace.names import scenario_name
from foible.trace.read import StrPath
from foible.trace.redact import Redactor
from foible.trace.tool_errors import as_text
from foible.wire import APIS, ASKED_THROUGH
from foible.wire.api import Question
from foible.wire.requests import SETTINGS, RequestLog
from foible.wire.setup import declared_tools
from foible.wire.values import obj

_OnAnswer = Callable[[Answer], object]

_HELPER_TOKENS = 512
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prompt:
    text: str
    _: KW_ONLY
    scenario: str | None = None
    temperature: float | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    system: str | None = None
    """It follows the model's own."""
    earlier: Sequence[Mapping[str, str]] = ()
    """The messages before `text`, each a `role` of user or assistant and its `content`."""
    tools: Sequence[Mapping[str, Any]] = ()
    """Each a `name`, `description` and `parameters`, or a declaration in any provider's form."""
    response_schema: dict[str, Any] | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """Those of a batch's request. The job's own come first."""
        return obj(self.meta.get(SETTINGS))

    def question(self, system: str | None = None, max_tokens: int | None = None) -> Question:
        system = "\n\n".join(filter(None, [system, self.system])) or None
        tools = list(declared_tools({"tools": [dict(tool) for tool in self.tools]}))
        temperature = self.settings.get("temperature") if self.temperature is None else self.temperature
        max_tokens = max_tokens or self.settings.get("max_tokens")
        return Question(self.text, system, self.earlier, tools, self.response_schema, temperature, max_tokens)

    def key(self, respondent: dict[str, Any]) -> str:
        """Equal for prompts that may stand in for each other on a resume."""
        context = filter(None, [self.question().context()])
        return digest(respondent, self.scenario, self.text, self.temperature, self.meta, *context)

    def request(self, respondent: dict[str, Any], base_url: str | None) -> str:
        """Equal for the same sample of the same request, whatever its scenario is named or expects."""
        more = self.meta.get("sample"), *filter(None, [self.settings])
        # A digest sorts keys, but a model writes a schema's properties in their order.
        more += (as_text([self.tools, self.response_schema]),) if self.tools or self.response_schema else ()
        return digest(respondent, base_url, self.text, self.temperature, self.question().context(), *more)


@dataclass
class _Respondent:
    """The model under test, or a helper such as the judge."""

    model: Model
    meta: dict[str, Any]
    caller: Caller
    counts: CallCounts
    backend: Backend | None = None
    _with_fields: dict[str, Backend] = field(default_factory=dict)

    def backend_for(self, prompt: Prompt) -> Backend:
        """Where a prompt has fields of its own, a copy that shares the connection."""
        assert self.backend
        if not (fields := fields_for(self.model, prompt.settings, prompt.scenario)):
            return self.backend
        if (key := digest(fields)) not in self._with_fields:
            self._with_fields[key] = self.backend.with_fields(fields)
        return self._with_fields[key]


class Session:
    def __init__(
        self,
        model: Model,
        out: StrPath | None = None,
        *,
        source: str,
        resume: bool = False,
        seed: int = 0,
        progress: Progress = no_progress,
        spend: Spend | None = None,
        redactor: Redactor | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        """`seed` steers the sampling of an `hf:` model. `spend` is a larger job's, with its own limit."""
        if "temperature" in model.extra:
            raise FoibleError(
                f"{setting('extra')} would override the temperature of every prompt.",
                f"Use {setting('temperature')}.",
            )
        # A larger job keeps track of its servers itself.
        self._identity = identity(source, model) if spend else at_server(identity(source, model), model)
        stored = open_stored(out, self._identity, resume=resume)
        self.path = stored.path
        self.temperature_ignored = False
        self._temperature_lowered = False
        self._source, self._seed, self._progress = source, seed, progress
        self._spend = spend or Spend(model.max_cost)
        for run in () if spend else stored.runs:
            self._spend.add_stored(str(run.meta.get("model")), run.llm_calls)
        # A larger job has its own way to know the trace, and asks for a part at a time.
        self._expects_stored = not spend and any(
            run.outputs and "role" not in run.meta for run in stored.runs
        )
        if stored.runs and not spend:
            edited = edited_since(began_at(stored.runs, self.path)) if model.is_users_own else ()
            for file in (each for each in edited if each.suffix in CODE):
                raise FoibleError(
                    f"{file} was edited after these answers, so {model.label} may no longer give them.",
                    f"Start again without {setting('resume')}.",
                    file=self.path,
                )
            _logger.info("Resuming %s, which holds %s.", self.path, counted(len(stored.runs), "call"))
        self._answers: list[Answer] = []
        self._respondents: list[_Respondent] = []
        self._subject = self._respondent(model)
        self._is_offline = bool(earlier and earlier.is_all_there_is)
        self.unplayed: dict[str, Request] = {}
        """By scenario, a request that no trace answers, where no model may be asked."""
        # What the user's own application answers depends on more than the request.
        if self._is_offline and model.is_users_own:
            raise FoibleError(f"{model.label} cannot be played.", f"To ask it: {flag('live')} changed")
        self._log = AnswerLog(stored, redactor, earlier if earlier and not model.is_users_own else Earlier())
        self._loop = LoopThread()

    def ask(self, prompts: Sequence[Prompt], on_answer: _OnAnswer | None = None) -> list[Answer]:
        """One answer for each prompt, in their order. A failed call is an answer with `error`.

        `on_answer` gets each new one as it arrives, on the thread that makes the calls.
        """
        return self._ask(self._subject, prompts, on_answer)

    def helper(
        self,
        role: str,
        model: Model | None = None,
        temperature: float | None = 0.0,
        *,
        sees_all: bool = False,
    ) -> Callable[[Sequence[str]], list[str | None]]:
        """A judge, or another aid, that shares the trace and the cost limit. Its replies are not answers."""
        if model is None:
            limit = self._subject.model.max_tokens
            model = replace(self._subject.model, system=None, max_tokens=limit and max(limit, _HELPER_TOKENS))
        respondent = self._respondent(model, role=role)
        # A judge that cannot be used should say so before any answer is paid for.
        self._connect(respondent)

        def reply_to(texts: Sequence[str]) -> list[str | None]:
            shown = texts if sees_all else map(hidden, texts)
            prompts = [Prompt(text, scenario=role, temperature=temperature) for text in shown]
            return [None if answer.error else answer.response for answer in self._ask(respondent, prompts)]

        return reply_to

    @property
    def answers(self) -> list[Answer]:
        """Those of the model under test so far, in the order of the trace."""
        return sorted(self._answers, key=self._log.position)

    @property
    def spent(self) -> float | None:
        return self._spend.total

    @property
    def notes(self) -> list[str]:
        label = self._subject.model.label
        notes = [each.note() for each in self._counts if each.failed]
        if self.temperature_ignored:
            notes.append(f"{label} takes no temperature, so it was asked at its default.")
        elif self._temperature_lowered:
            notes.append(f"{label} takes no temperature over 1, so higher ones were asked at 1.")
        if self.spent:
            notes.append(f"The calls cost {dollars(self.spent)}.")
        return notes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._log), self._loop:
            for respondent in self._respondents:
                if respondent.backend:
                    self._loop.run(respondent.backend.close())

    @property
    def _counts(self) -> list[CallCounts]:
        return [respondent.counts for respondent in self._respondents]

    def _respondent(self, model: Model, **meta: str) -> _Respondent:
        # A helper may be asked just once, and its caller has a way to do without.
        counts = CallCounts(model.label, always_tolerated=1 if meta else 0)
        respondent = _Respondent(
            model, identity(self._source, model) | meta, Caller(model, self._spend), counts
        )
        self._respondents.append(respondent)
        return respondent

    def _connect(self, respondent: _Respondent) -> None:
        # After a resume, the same seed would draw the stored answers again.
        seed = f"{self._seed}/{len(self._log)}"
        respondent.backend = respondent.backend or backend_of(respondent.model, self._spend, seed)

    def _ask(
        self, respondent: _Respondent, prompts: Sequence[Prompt], on_answer: _OnAnswer | None = None
    ) -> list[Answer]:
        keys = [prompt.key(respondent.meta) for prompt in prompts]
        answers = {
            n: answer for n, key in enumerate(keys) if (answer := self._log.take(key, prompts[n].meta))
        }
        if respondent is self._subject and prompts:
            self._check_same_job(found=bool(answers))
        for position, prompt in enumerate(prompts):
            if position not in answers and (paid := self._log.paid_for(self._request(respondent, prompt))):
                answers[position] = self._write(respondent, prompt, keys[position], paid, {REUSED: True})
            elif position not in answers and self._is_offline:
                self.unplayed[prompt.scenario or ""] = _stored_request(respondent.model, prompt)
        if self._is_offline:
            return [answers.get(n) or Answer(error="no model may be asked") for n in range(len(prompts))]
        respondent.counts.planned += len(prompts)
        for position, answer in answers.items():
            self._count(respondent, prompts[position], answer)

        async def fetch(position: int) -> None:
            answers[position] = await self._fetch(respondent, prompts[position], keys[position])
            if on_answer:
                on_answer(answers[position])
            respondent.counts.check()

        with resumable(self.path, self._counts):
            respondent.counts.check()
            if missing := [position for position in range(len(prompts)) if position not in answers]:
                self._connect(respondent)
                show_progress(self._progress, self._counts, self._spend)
                # What the user's own function prints must not end up in a report.
                with redirect_stdout(sys.stderr):
                    self._loop.run(respondent.caller.work(partial(fetch, position) for position in missing))
        return [answers[position] for position in range(len(prompts))]

    async def _fetch(self, respondent: _Respondent, prompt: Prompt, key: str) -> Answer:
        question = prompt.question(respondent.model.system, respondent.model.max_tokens)
        completion = await respondent.caller.call(partial(respondent.backend_for(prompt).complete, question))
        answer = self._write(respondent, prompt, key, completion, {})
        self._count(respondent, prompt, answer)
        show_progress(self._progress, self._counts, self._spend)
        return answer

    def _request(self, respondent: _Respondent, prompt: Prompt) -> str:
        """Empty for a job that numbers no samples, and so reuses none."""
        return prompt.request(respondent.meta, respondent.model.base_url) if "sample" in prompt.meta else ""

    def _write(
        self, respondent: _Respondent, prompt: Prompt, key: str, completion: Completion, more: dict[str, Any]
    ) -> Answer:
        made_by = self._identity if respondent is self._subject else respondent.meta
        meta = {**prompt.meta, **made_by, "asked": key, **more}
        meta["request"] = self._request(respondent, prompt) or None
        meta[ATTACHED] = completion.attached if meta["request"] else None
        meta["temperature"] = prompt.temperature if completion.call.error else completion.temperature
        meta = {name: value for name, value in meta.items() if value is not None}
        asked: list[Event] = [Input(content=prompt.text)]
        if "request" in meta:
            asked.append(_stored_request(respondent.model, prompt))
        context = [
            respondent.model.system or "",
            prompt.system or "",
            *(m["content"] for m in prompt.earlier),
        ]
        return self._log.write(
            prompt.scenario or scenario_name(prompt.text), asked, meta, completion, context
        )

    def _count(self, respondent: _Respondent, prompt: Prompt, answer: Answer) -> None:
        respondent.counts.count(answer.error)
        if respondent is self._subject:
            self._answers.append(answer)
            if prompt.temperature is not None and answer.temperature != prompt.temperature:
                self.temperature_ignored |= answer.temperature is None
                self._temperature_lowered = True

    def _check_same_job(self, *, found: bool) -> None:
        if self._expects_stored and not found:
            raise FoibleError(
                "cannot be resumed: its answers are to other prompts, or at other temperatures.",
                f"Use the same settings as before, or name another file with {setting('out')}.",
                file=self.path,
            )
        self._expects_stored = False


def fields_for(model: Model, settings: Mapping[str, Any], scenario: str | None) -> dict[str, Any]:
    """Those of a batch's request. A model that cannot be sent one that matters is refused."""
    if not settings.get("fields"):
        return {}
    # Ollama's own API looks like OpenAI's, and ignores most of its fields.
    if model.provider in ASKED_THROUGH.keys() - {"ollama"} and isinstance(
        model.api, type(APIS[settings["api"]])
    ):
        return obj(settings["fields"])
    if settings["needs"]:
        raise FoibleError(
            f"the request {scenario} sets {', '.join(settings['needs'])} in the {settings['api']} format, "
            f"which cannot be sent to {model.label}.",
            "Name a model that takes that format, or remove the setting from the file.",
        )
    return {}


def _stored_request(model: Model, prompt: Prompt) -> Request:
    """For whoever reads the run later. It has one layout for every provider, so that two sides compare."""
    api = APIS["openai-chat"]
    path, body = api.request(model.name, prompt.question(model.system)._replace(temperature=None))
    return RequestLog().next(api.name, path, *api.split(body))


def describe_plan(model: Model, calls: int, *, most: int | None = None) -> str:
    """What --dry-run prints."""
    more = f", and up to {most:,} if more are needed" if most and most > calls else ""
    return f"Would make {counted(calls, 'call')} to {model.label}{more}. Nothing was sent."


def backend_of(model: Model, spend: Spend, seed: str) -> Backend:
    if model.provider == "hf":
        try:
            from foible.ask.local import LocalBackend
        except ImportError as error:
            raise missing_extra(f"hf:{model.name}") from error
        return LocalBackend(model, seed)
    if model.is_users_own and spend.limit is not None:
        raise FoibleError(
            f"{setting('max_cost')} cannot be kept, because foible does not see what {model.label} spends.",
            f"Leave {setting('max_cost')} out.",
        )
    if model.provider == "python":
        from foible.ask.function import FunctionBackend

        return FunctionBackend(model)
    if model.is_users_own:
        from foible.ask.application import CommandBackend, HttpBackend

        return CommandBackend(model) if model.provider == "cmd" else HttpBackend(model)
    from foible.ask.provider import ProviderBackend

    return ProviderBackend(model, capped=spend.limit is not None)
