"""The two kinds of side: an agent that is recorded, and a model that foible asks the scenarios itself."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from msgspec import structs

from foible.ask.backend import redacting, words_of
from foible.ask.model import Model, Pricing
from foible.ask.session import Prompt, Session
from foible.ask.spend import Spend
from foible.ask.user import COST, Client, play_user
from foible.data.processes import termination_as_interrupt
from foible.errors import FoibleError
from foible.messages.progress import Progress, no_progress
from foible.messages.spelling import setting
from foible.record.command import Command, record_whole
from foible.record.open_runs import Listener
from foible.record.options import RecordOptions
from foible.record.recording import Recording
from foible.record.scenario_runs import Say, ScenarioRuns, Script
from foible.record.scenarios import Scenario, fill
from foible.record.service import Service, ServiceRuns
from foible.record.summary import Summary
from foible.record.upstreams import clients_out_of_reach
from foible.report import Unchecked
from foible.settings.agent import SECONDS_FOR_A_SCENARIO, SECONDS_TO_LINGER, AgentSettings
from foible.settings.swap import SidesSettings
from foible.trace.events import Event, Input, LlmCall, Request, RunEnd
from foible.trace.read import StrPath
from foible.trace.write import TraceWriter
from foible.wire.api import Question
from foible.wire.requests import RequestLog
from foible.workflows.sides import LATER_TURN, Side, row_of

if TYPE_CHECKING:
    from foible.workflows.playback import Playback

SCENARIOS_VARIABLE = "FOIBLE_SCENARIOS"
# Windows limits one variable to 32,767 characters.
_VARIABLE_LENGTH = 30_000
_WORDS_IN_A_NAME = 3
_logger = logging.getLogger(__name__)


class Agent(Side):
    """A command that runs as a whole, or once for each scenario of a file."""

    def __init__(
        self,
        settings: AgentSettings,
        out: StrPath,
        options: RecordOptions,
        *,
        env: Mapping[str, str] | None = None,
        cwd: StrPath | None = None,
        progress: Progress = no_progress,
        listener: Listener | None = None,
        shows_output: bool = False,
    ) -> None:
        """Nothing runs yet, but a command that cannot be found, or a bad file of scenarios, is refused.

        Without `shows_output`, our standard output stays free for a report.
        """
        super().__init__(settings, out, options.redact)
        self._settings, self._cwd = settings, cwd
        self.models: set[str] = set()
        """As its requests named them."""
        options = structs.replace(options, on_unrecorded=self.note_unrecorded)
        if self.scenarios:
            options = structs.replace(options, names_in_headers=False)
        # A command that is recorded by hand may be a server, or wait for a person.
        timeout = settings.timeout or (
            None if shows_output and not self.scenarios else SECONDS_FOR_A_SCENARIO
        )
        self._limits_idle_time = not settings.timeout
        self._service = _service_of(settings, self.scenarios or ())
        self._user = _User(settings, self, options.prices, cast(Spend | None, options.meter))
        for scenario in self.scenarios or ():
            # As turns they would be another conversation, with the agent's own replies and writes.
            if scenario.context and scenario.context.earlier:
                raise FoibleError(
                    f"the request {scenario.name} has earlier messages, which a command cannot be given.",
                    "Write the user's turns as a list under `input`, or ask the model with no command.",
                    file=settings.scenarios,
                )
        if any(scenario.context for scenario in self.scenarios or ()):
            _logger.warning("the command gets the message of each batch request, and none of its settings.")
        self._command = Command(settings.command, env, cwd, timeout)
        self._concurrency = settings.concurrency or 1
        self._options, self._listener = options, listener
        self._has_called = False
        self._progress, self._shows_output = progress, shows_output

    @property
    def environ(self) -> Mapping[str, str]:
        return self._command.environ

    def played_by(self, playback: "Playback") -> "Agent":
        """The same agent and scenarios, with the replies of a trace wherever it holds the request."""
        meter = self._options.meter if playback.player.asks_live else None
        options = structs.replace(self._options, player=playback.player, meter=meter, redact=self.redact)
        env = {**self.environ, **playback.keys}
        agent = Agent(
            self._settings, playback.recording, options, env=env, cwd=self._cwd, progress=self._progress
        )
        agent.scenarios, agent._only, agent._named = self.scenarios, self._only, self._named
        return agent

    def say_again(self, turns: Mapping[str, Sequence[str]]) -> None:
        """By scenario, what a played user once said, in place of asking its model."""
        self._user.said = turns

    def record(self, times: int, only: Collection[str] | None = None) -> Summary:
        """Add `times` samples of each scenario, or of those in `only`. A crash is a failed run.

        A recording that is empty, incomplete or never answered raises FoibleError.
        """
        options = structs.replace(self._options, redact=self.redact)
        with (
            termination_as_interrupt(),
            redacting(redactor := self.redactor()),
            self._user.playing() as script,
            Recording(self.out, options, self.environ, self._listener) as recording,
        ):
            recording.redactor.rows = redactor.rows
            if self.scenarios is None:
                for _ in range(times):
                    record_whole(
                        self._command,
                        recording,
                        _asking_for(only),
                        name=self._options.run,
                        shows_output=self._shows_output,
                        limits_idle_time=self._limits_idle_time,
                    )
            else:
                wanted = None if only is None else set(only)
                # A round at a time, so that two samples of a scenario seldom work on the same data at once.
                jobs = [each for each in self.scenarios if wanted is None or each.name in wanted] * times
                self._run(jobs, recording, script)
        self.models |= recording.summary.models
        # Once the proxy has been reached, a scenario with no call is the application's doing.
        if self._has_called and self.scenarios is not None and not recording.summary.exchanges:
            recording.summary.require_whole()
        else:
            recording.summary.require_usable()
        self._has_called = True
        return recording.summary

    def _run(self, jobs: list[Scenario], recording: Recording, script: Script) -> None:
        runs: ServiceRuns | ScenarioRuns
        if self._service:
            runs = ServiceRuns(self._service, self._command, recording, script)
        else:
            runs = ScenarioRuns(self._command, recording, script, shows_output=self._shows_output)
        runs.run(jobs, self._concurrency, self._progress)

    def unchecked(self, allowed: Collection[str]) -> list[Unchecked]:
        """What the recordings so far have missed. A model call leaves no verdict, unless it is `allowed`."""
        return [*super().unchecked(allowed), *clients_out_of_reach(self.environ)]

    def _add(self, times: int, only: Collection[str] | None) -> bool:
        summary = self.record(times, only)
        self.crashes += summary.crashes
        return summary.last_error is not None


class _User:
    """The user's part in a side's conversations: a scenario's own turns, or a model that plays its user."""

    def __init__(
        self, settings: AgentSettings, side: Side, prices: Pricing | None, spend: Spend | None
    ) -> None:
        self._spend, self._max_turns = spend or Spend(None), settings.max_turns
        self.said: Mapping[str, Sequence[str]] = {}
        self._model = settings.user and _user_model(settings, prices)
        if not self._model and "{user}" not in (settings.prompt or ""):
            _check_nobody_is_described(side.scenarios or ())
        if self._model and spend:
            paid = sum(run.meta.get(COST, 0) for run in side.stored())
            spend.add_stored("earlier users", [LlmCall(model="", cost_usd=paid or None)])

    @contextmanager
    def playing(self) -> Iterator[Script]:
        with Client(self._model, self._spend) if self._model else nullcontext() as client:

            def script(scenario: Scenario, say: Say) -> dict[str, Any]:
                if client and scenario.user and scenario.name not in self.said:
                    return play_user(
                        client, self._max_turns, scenario.user, next(iter(scenario.turns), None), say
                    )
                for turn in self.said.get(scenario.name, scenario.turns) if scenario.user else scenario.turns:
                    if say(turn) is None:
                        break
                return {}

            yield script


def _check_nobody_is_described(scenarios: Sequence[Scenario]) -> None:
    """An opening alone would end each conversation at the agent's first question, and pass."""
    for scenario in scenarios:
        if len(scenario.turns) == 1 and len(str(scenario.columns.get("user")).split()) > _WORDS_IN_A_NAME:
            raise FoibleError(
                f"the scenario {scenario.name} describes a user, and nobody plays them.",
                f"Give {setting('user', 'MODEL')}. To send the input alone, rename the column `user`.",
            )


def _user_model(settings: AgentSettings, prices: Pricing | None) -> Model:
    """A bare name is on the server of foible's own models, or else on the agent's target."""
    assert settings.user
    model, given = Model.of(settings.user), settings.given()
    if not isinstance(settings.user, Model):
        tested = Model.of(given["model"]) if "model" in given and not settings.command else model
        if tested.provider == model.provider:
            model = replace(model, base_url=given.get("base_url"), key_variable=given.get("key_env"))
        if settings.target and not model.base_url and model.spec == model.name:
            model = model.moved_to(settings.target, model.key_variable)
    return replace(model, price=model.price or prices, concurrency=settings.concurrency or model.concurrency)


def _service_of(settings: AgentSettings, scenarios: Sequence[Scenario]) -> Service | None:
    if not settings.service:
        return None
    request = settings.request or {"prompt": "{prompt}"}
    linger = SECONDS_TO_LINGER if settings.linger is None else settings.linger
    service = Service(
        settings.service, request, settings.answer_path, settings.timeout or SECONDS_FOR_A_SCENARIO, linger
    )
    service.check(scenarios)
    return service


def _asking_for(scenarios: Collection[str] | None) -> dict[str, str]:
    """Tell the command which scenarios are wanted, one a line. It is free to run them all."""
    names = "\n".join(scenarios or ())
    return {SCENARIOS_VARIABLE: names} if 0 < len(names) <= _VARIABLE_LENGTH and "\0" not in names else {}


class Prompted(Side):
    """A side with no agent."""

    def __init__(
        self, settings: SidesSettings, out: StrPath, model: Model, redact: Sequence[str], spend: Spend
    ) -> None:
        super().__init__(settings, out, redact)
        self._settings, self.model, self._spend = settings, model, spend
        self._user = _User(settings, self, model.price, spend)
        self.unplayed: dict[str, Request] = {}
        self.marks: dict[str, object] = {}
        """More meta for each run."""
        self._system = system = model.system
        for scenario in () if model.is_users_own else self.scenarios or ():
            scenario.require_inputs_sent(system)
        if system and any(fill(system, scenario.columns) != system for scenario in self.scenarios or ()):
            self.model = replace(model, system=None)

    def fill(self, times: int, only: Collection[str] | None = None) -> None:
        """All samples so far are asked for again. The session pays only for those that the trace lacks."""
        if self._settings.user:
            super().fill(times, only)
            return
        wanted = None if only is None else set(map(row_of, only))
        talks: list[tuple[Scenario, int, list[dict[str, str]]]] = []
        for scenario in self.scenarios or ():
            if wanted is None or scenario.name in wanted:
                talks += [(scenario, sample, []) for sample in range(times)]
        with (
            redacting(redactor := self.redactor()),
            Session(
                self.model,
                self.out,
                source="swap",
                resume=True,
                progress=self._settings.progress,
                spend=self._spend,
                earlier=self.earlier,
                redactor=redactor,
            ) as session,
        ):
            while talks:
                prompts = [self._next(*talk) for talk in talks]
                going_on = []
                for talk, prompt, answer in zip(talks, prompts, session.ask(prompts), strict=True):
                    talk[2].append({"role": "user", "content": prompt.text})
                    talk[2].append({"role": "assistant", "content": answer.response})
                    if not answer.error and len(talk[2]) < 2 * len(talk[0].turns):
                        going_on.append(talk)
                talks = going_on
            self.unplayed = session.unplayed

    def _add(self, times: int, only: Collection[str] | None) -> bool:
        """Where a model plays the user, no two samples have the same turns, so a conversation is one run."""
        jobs = [each for each in self.scenarios or () if only is None or each.name in only] * times
        pool, has_errors = ThreadPoolExecutor(self.model.concurrency, "foible-user"), False
        with (
            redacting(redactor := self.redactor()),
            TraceWriter(self.out, redactor) as writer,
            Client(self.model, self._spend) as client,
            self._user.playing() as script,
        ):
            try:
                talks = [pool.submit(self._converse, each, client, script, writer) for each in jobs]
                for done, talk in enumerate(as_completed(talks), 1):
                    has_errors |= talk.result()
                    self._settings.progress(done, len(jobs))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        return has_errors

    def _converse(self, scenario: Scenario, client: Client, script: Script, writer: TraceWriter) -> bool:
        """Write one conversation, and say whether a call of the model under test failed."""
        asked = Question("", self._system_for(scenario), temperature=self._settings.temperature)
        events, earlier, log, error = list[Event](), list[dict[str, str]](), RequestLog(), None

        def say(text: str) -> str | None:
            nonlocal error
            question = asked._replace(prompt=text, earlier=tuple(earlier))
            completion = client.ask(question._replace(max_tokens=self.model.max_tokens))
            # One layout for every provider, so that the two sides compare.
            messages, setup = question.messages(with_system=True), {"model": self.model.name}
            request = log.next("openai-chat", "/v1/chat/completions", setup, messages)
            events.extend([Input(content=text), request, completion.call, *completion.said])
            reply, error = words_of(completion), completion.call.error
            earlier.extend([{"role": "user", "content": text}, {"role": "assistant", "content": reply}])
            return None if error else reply

        meta = {"source": "swap", "model": self.model.name, **scenario.meta, **script(scenario, say)}
        if error:
            meta.pop("ending", None)
        writer.start(scenario.name, meta, [*events, RunEnd(status="error" if error else "ok", error=error)])
        return bool(error)

    def _system_for(self, scenario: Scenario) -> str | None:
        if self._system:
            return fill(self._system, scenario.columns)
        return scenario.context.system if scenario.context else None

    def _next(self, scenario: Scenario, sample: int, earlier: list[dict[str, str]]) -> Prompt:
        turn = len(earlier) // 2
        meta = scenario.meta
        if turn + 1 < len(scenario.turns):
            meta.pop("expected", None)
        context = scenario.context or Question("")
        return Prompt(
            scenario.turns[turn],
            scenario=f"{scenario.name}{LATER_TURN}{turn + 1}" if turn else scenario.name,
            temperature=self._settings.temperature,
            meta={"sample": sample + 1, **meta, **self.marks},
            system=None if self.model.system else self._system_for(scenario),
            earlier=[*context.earlier, *earlier],
            tools=[tool.declaration for tool in context.tools],
            response_schema=context.response_schema,
        )
